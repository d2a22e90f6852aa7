"""`dqdl check DATABASE`."""

import json
import threading
from datetime import datetime
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest

import dqdl
from catalog_adapter import check_database, check_table, open_catalog, save_ruleset
from catalog_adapter.catalog import table_reader
from catalog_adapter.catalog.names import TableName
from catalog_adapter.catalog.table_check import latest_runs
from dqdl.storage.workspace import Workspace
from dqdl_cli.main import main

KNOWN = 'Rules = [ReferentialIntegrity "id" "shop.customers.id" = 1]'


@pytest.fixture(autouse=True)
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DQDL_CATALOG", raising=False)
    for name, ids in {"customers": [1, 2], "orders": [1, 2, 2], "returns": [2, 9], "visits": [1]}.items():
        Path("lake", name).mkdir(parents=True)
        pl.DataFrame({"id": ids, name: "x"}).write_parquet(f"lake/{name}/1.parquet")
    assert main(["catalog", "crawl", "lake", "--database", "shop"]) == 0
    for name in ("orders", "returns", "visits"):
        save_ruleset(open_catalog(), f"shop.{name}", KNOWN)


def check(capsys, *words):
    capsys.readouterr()
    return main(["check", "shop", *words]), "".join(capsys.readouterr())


def test_one_summary_and_one_exit_status(capsys):
    status, out = check(capsys)
    assert status == 1
    assert "FAIL   shop.returns" in out
    assert "shop: 2 tables passed, 1 failed, 1 without rules" in out


def test_a_table_that_cannot_be_read_stops_no_other_and_is_in_every_format(capsys):
    Path("lake/orders/1.parquet").write_bytes(b"PAR1 torn")
    status, out = check(capsys, "--format", "json", "--html", "site")
    tables = json.loads(out)["Tables"]
    assert (status, [(each["Passed"], "Error" in each) for each in tables]) == (
        2,
        [(False, True), (False, False), (True, False)],
    )
    assert "1 dataset failing, 1 table could not be checked" in Path("site/index.html").read_text()
    suites = ElementTree.fromstring(check(capsys, "--format", "junit")[1])
    assert ([suites.get(name) for name in ("tests", "failures", "errors")], len(suites)) == (["3", "1", "1"], 3)
    assert "Could not run | `shop.orders`" in check(capsys, "--format", "markdown")[1]


def test_rules_can_live_in_a_folder_where_a_mistake_fails_only_its_table(capsys):
    Path("rules").mkdir()
    Path("rules/Orders.dqdl").write_text("Rules = [RowCount = 3]")
    assert check(capsys, "--rules", "rules")[0] == 0
    Path("rules/ordres.dqdl").write_text("Rules = [RowCount = 3]")
    Path("rules/visits.dqdl").write_text("Rules = [RowCuont = 3]")
    status, out = check(capsys, "--rules", "rules")
    assert (status, "1 table passed, 0 failed, 2 could not be checked" in out) == (2, True)


def test_nothing_to_check_is_no_pass(capsys):
    Path("rules").mkdir()
    status, out = check(capsys, "--rules", "rules")
    assert (status, "no table of shop has rules" in out) == (2, True)
    assert "--where is for one table" in check(capsys, "--where", "id > 1")[1]


def test_a_shared_reference_is_read_once(monkeypatch):
    opened, open_table = [], table_reader.open_table
    monkeypatch.setattr(
        table_reader,
        "open_table",
        lambda *given, **more: opened.append(given[1].name.table) or open_table(*given, **more),
    )
    assert [each.result.passed for each in check_database(open_catalog(), "shop").tables] == [True, False, True]
    assert sorted(opened) == ["customers", "orders", "returns", "visits"]


def test_tables_beyond_the_budget_run_one_at_a_time(monkeypatch):
    alone, evaluate = threading.Lock(), dqdl.evaluate

    def exclusive(*given, **more):
        assert alone.acquire(blocking=False)
        try:
            return evaluate(*given, **more)
        finally:
            alone.release()

    monkeypatch.setattr(dqdl, "evaluate", exclusive)
    assert check_database(open_catalog(), "shop", memory=1).summary == "2 tables passed, 1 failed, 1 without rules"


def test_a_tables_name_given_to_evaluate_points_to_check_table():
    with pytest.raises(dqdl.SourceError, match=r'check_table\(open_catalog\(\), "shop.orders"\)'):
        dqdl.evaluate("shop.orders", KNOWN)


def test_each_of_a_tables_rulesets_has_its_say_in_the_overview(capsys):
    for name, rule in {"a": "RowCount = 0", "b": "RowCount > 0"}.items():
        save_ruleset(open_catalog(), "shop.customers", f"Rules = [{rule}]", name=name)
    assert "FAIL   shop.customers[ruleset=a]" in check(capsys, "--html", "site")[1]
    assert "2 datasets failing" in Path("site/index.html").read_text()


def test_a_check_that_could_not_run_is_not_called_well(capsys):
    Path("rules").mkdir()
    for text, status, is_well in (("[RowCount > 0]", 0, True), ("[RowCount", 2, False), ("[RowCount > 0]", 0, True)):
        Path("rules/orders.dqdl").write_text(f"Rules = {text}")
        assert check(capsys, "--rules", "rules")[0] == status
        assert (
            main(["report", "--html", "site"])
            == main(["history", "show", "1"])
            == main(["history", "runs", "shop.orders"])
            == 0
        )
        assert ("Nothing needs attention" in Path("site/index.html").read_text()) is is_well


def test_rules_for_one_day_also_judge_the_rows_without_a_day(capsys):
    Path("days").mkdir()
    Path("days/1.csv").write_text("id,day\n1,2026-01-01\n2,2026-01-02\n")
    assert main(["catalog", "crawl", "days", "--database", "daily"]) == 0
    rules = '# drawn with: {"batch_by": "day", "period": "day"}\nRules = [IsComplete "day"]'
    save_ruleset(open_catalog(), "daily.days", rules)
    assert (main(["check", "daily"]), "only the" in capsys.readouterr().out) == (0, True)
    Path("days/2.csv").write_text("id,day\n3,\n")
    assert main(["check", "daily"]) == 1


def save(**rules):
    for name, rule in rules.items():
        save_ruleset(open_catalog(), "shop.customers", f"Rules = [{rule}]", name=name)


def customers(ruleset, day, **more):
    return check_table(open_catalog(), "shop.customers", ruleset_name=ruleset, now=datetime(2026, 1, day), **more)


def is_well():
    name = TableName("shop", "customers")
    return latest_runs(open_catalog(), [name])[name].passed


def test_a_ruleset_has_one_dataset_however_it_is_checked():
    save(**{"a": "RowCount = 0", "b": "RowCount > 0", "shop.customers": "RowCount > 1"})
    alone = [customers(name, 1).dataset for name in ("a", "b", "shop.customers")]
    assert alone == ["shop.customers[ruleset=a]", "shop.customers[ruleset=b]", "shop.customers"]
    assert not is_well()
    assert [each.result.dataset for each in check_database(open_catalog(), "shop").tables[:3]] == alone
    assert customers("a", 2, where="id > 1").dataset == "shop.customers[id > 1][ruleset=a]"
    assert customers("a", 2, dataset="mine").dataset == "mine"


def test_a_rulesets_dataset_goes_on_from_the_one_that_it_shared():
    save(a="RowCount < sum(last(9))", b="RowCount > 0")
    for day in (1, 2):
        customers("a", day, dataset="shop.customers")
    assert not is_well()
    assert all(customers("a", day).passed for day in (3, 4))
    assert not is_well()  # the other ruleset may be the one that failed
    customers("b", 4)
    assert is_well()
    customers("b", 5, dataset="shop.customers")
    assert customers("a", 6).to_dict()["RuleResults"][0]["EvaluatedRule"] == "RowCount < 8.0"


def test_a_retry_is_not_compared_with_its_attempt_in_the_shared_dataset():
    save(a="RowCount = last()", b="RowCount > 0")
    assert not customers("a", 1, dataset="shop.customers").passed
    assert not customers("a", 1).passed


def test_a_ruleset_keeps_its_dataset_when_it_is_left_alone():
    save(a="RowCount > 0")
    assert customers(None, 1).dataset == "shop.customers"
    save(b="RowCount > 0")
    customers("a", 2)
    assert main(["catalog", "rules", "shop.customers", "--ruleset", "b", "--drop"]) == 0
    assert customers(None, 3).dataset == "shop.customers[ruleset=a]"


def test_a_check_that_breaks_down_is_recorded_once_and_without_the_librarys_words(monkeypatch):
    save(a="RowCount > 0")
    customers("a", 1)
    save(b="RowCount > 0")
    monkeypatch.setattr(dqdl, "evaluate", lambda *_, **__: int("secret"))
    with pytest.raises(ValueError, match="secret"):
        customers("a", 2)
    assert not is_well()
    check_database(open_catalog(), "shop")
    history = dqdl.History(open_catalog().workspace.history_path)
    runs = [history.run(each.id) for name in "ab" for each in history.runs(f"shop.customers[ruleset={name}]")]
    assert [each.verdicts[0].message.partition(";")[0] for each in runs] == ["the check broke down (ValueError)"] * 3


@pytest.mark.parametrize(("basis", "spelled"), [(', "period": "day"', "1/{}/2026"), ("", "{}")])
def test_rules_for_one_batch_judge_each_that_came_since_the_last_check(basis, spelled):
    def arrive(**days):
        for name, amount in days.items():
            Path(f"days/{name}.csv").write_text(f"day,amount\n{spelled.format(name[1:])},{amount}\n")

    def verdict():
        before = len(history.runs("daily.days"))
        result = check_table(open_catalog(), "daily.days")
        return result.passed, len(history.runs("daily.days")) - before

    Path("days").mkdir()
    arrive(d13=-1, d14=1)
    assert main(["catalog", "crawl", "days", "--database", "daily"]) == 0
    rules = f'# drawn with: {{"batch_by": "day"{basis}}}\nRules = [ColumnValues "amount" > 0, RowCount = 1]'
    save_ruleset(open_catalog(), "daily.days", rules)
    history = dqdl.History(Workspace.find().history_path)
    assert [verdict(), verdict()] == [(True, 1), (True, 1)]
    arrive(d15=1, d16=-1, d17=1)
    assert [verdict(), verdict()] == [(False, 3), (False, 2)]
    assert "the one 1 before the latest, the first that failed" in check_table(open_catalog(), "daily.days").notes[0]
    arrive(d16=2)
    assert verdict() == (True, 2)
    arrive(d18=1)
    assert verdict() == (True, 1)
    Path("days/late.csv").write_text(Path("days/d15.csv").read_text())
    assert verdict() == (False, 2)
    for path in Path("days").iterdir():
        path.unlink()
    arrive(d19=-1, d20=1)
    assert [verdict(), verdict()] == [(False, 2), (False, 2)]


def test_earlier_batches_are_read_by_the_same_flags_and_not_judged_by_their_age(capsys):
    Path("days").mkdir()
    Path("days/a.csv").write_text("day,n\n01/02/2026,1\n")
    assert main(["catalog", "crawl", "days", "--database", "daily"]) == 0
    rules = '# drawn with: {"batch_by": "day", "period": "day"}\nRules = [DataFreshness "day" <= 2 days, RowCount = 1]'
    save_ruleset(open_catalog(), "daily.days", rules)
    command = ["check", "daily.days", "--date-order", "dmy", "--now"]
    assert main([*command, "2026-02-02"]) == 0
    Path("days/b.csv").write_text("day,n\n02/02/2026,1\n09/02/2026,1\n")
    assert (main([*command, "2026-02-10"]), "each of the 2" in " ".join(capsys.readouterr().out.split())) == (0, True)
