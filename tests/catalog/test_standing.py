"""How a table stands in `catalog list` and in the overview."""

from datetime import UTC, datetime
from pathlib import Path

import pytest

from catalog_adapter import check_table, open_catalog, save_ruleset
from catalog_adapter.catalog.datasets import period_of
from catalog_adapter.catalog.errors import CatalogError
from catalog_adapter.catalog.names import TableName
from catalog_adapter.catalog.table_check import latest_runs
from dqdl import History
from dqdl_cli.main import main
from reports.overview import current_concerns
from reports.pipelines import Pipelines

COMPLETE, ANY = 'Rules = [IsComplete "v"]', "Rules = [RowCount > 0]"
ORDERS = TableName("shop", "orders")


def deliver(day, value):
    (folder := Path(f"data/orders/day=2025-01-0{day}")).mkdir(parents=True, exist_ok=True)
    (folder / "a.csv").write_text(f"id,v\n1,1\n2,{value}\n")


@pytest.fixture(autouse=True)
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DQDL_CATALOG", raising=False)
    for day in (1, 2, 3):
        deliver(day, 5)
    assert main(["catalog", "crawl", "data", "--database", "shop"]) == 0
    save_ruleset(open_catalog(), "shop.orders", COMPLETE)


def check(rules=None, day=None, **more):
    return check_table(open_catalog(), ORDERS, rules, partitions=day and f"day=2025-01-0{day}", **more).passed


def is_listed_well():
    return latest_runs(open_catalog(), [ORDERS])[ORDERS].passed


def is_well():
    assert main(["report", "--html", "site", "--runs", "1"]) == 0
    history = History(open_catalog().workspace.history_path)
    concerns = current_concerns(history, Pipelines(), datetime.now(UTC))
    assert all(Path("site", each.address).exists() for each in concerns)
    assert ("Nothing needs attention" in Path("site/index.html").read_text()) is is_listed_well() is (not concerns)
    return not concerns


def test_a_partitions_failure_stands_until_it_or_a_later_one_passes():
    assert check()
    deliver(2, "")
    assert [(check(day=day), is_well()) for day in (2, 1, 3)] == [(False, False), (True, False), (True, True)]


@pytest.mark.parametrize("others", [[], ["loose"]])
def test_the_whole_table_answers_for_a_part_in_the_list_by_the_same_ruleset(others):
    deliver(2, "")
    for name in others:
        save_ruleset(open_catalog(), "shop.orders", ANY, name=name)
    assert not check(day=2, ruleset_name="shop.orders")
    assert all([check(ANY), *(check(ruleset_name=name) for name in others)])
    assert not is_listed_well()
    deliver(2, 5)
    assert (check(ruleset_name="shop.orders"), is_listed_well()) == (True, True)


def test_other_rules_clear_the_saved_ones_failure_only_by_passing_what_failed():
    deliver(2, "")
    assert (check(), check(ANY), is_well()) == (False, True, False)
    deliver(2, 5)
    assert (check('Rules = [RowCount > 1, IsComplete "v"]'), is_well()) == (True, True)


def test_edited_rules_clear_their_own_failure():
    assert (check("Rules = [RowCount > 99]"), check(ANY), is_well()) == (False, True, True)
    deliver(2, "")
    assert not check()
    save_ruleset(open_catalog(), "shop.orders", ANY, replace=True)
    assert (check(), is_well()) == (True, True)


def test_a_batch_that_failed_is_not_hidden_by_a_later_one_of_the_same_check():
    save_ruleset(open_catalog(), "shop.orders", '# drawn with: {"batch_by": "day"}\n' + COMPLETE, replace=True)
    assert check()
    deliver(4, "")
    deliver(5, 5)
    assert (check(), is_well()) == (False, False)
    deliver(4, 5)
    assert (check(), is_well()) == (True, True)


def test_a_ruleset_that_was_dropped_holds_no_failure_open():
    deliver(2, "")
    assert not check()
    assert main(["catalog", "rules", "shop.orders", "--drop"]) == 0
    assert (check(ANY), is_well()) == (True, True)


def test_given_rules_need_no_right_to_read_the_saved_ones(monkeypatch):
    def refuse(*_):
        raise CatalogError("access denied")

    monkeypatch.setattr(type(open_catalog()), "rulesets", refuse)
    assert check(ANY)


@pytest.mark.parametrize("key", ["", ", key: id"])
def test_a_job_does_not_hide_the_table_that_is_named_like_its_target(key):
    Path("new.csv").write_text("id\n1\n")
    Path("job.yaml").write_text(
        f"name: shop\nsources: {{a: new.csv}}\ntargets: {{orders: {{input: a, path: out{key}}}}}"
    )
    assert main(["job", "run", "job.yaml"]) == 0
    deliver(2, "")
    assert (check(), is_well()) == (False, False)


@pytest.mark.parametrize(
    ("condition", "period"),
    [
        ("region=EU/day=2025-03-02", "20250302"),
        ("dt=20250302", "20250302"),
        ("month=202503", "202503"),
        ("day = 2 and year = 2025 and month = 3", "20250302"),
        ("partition_0=2025/partition_1=03", "202503"),
        ("day=2025-03-02/hour=7", "2025030207"),
        ("ts=2025-03-02T07%3A30%3A00", "202503020730"),
        ("year=2025/week=2", "20250108"),
        ("q=2025-Q2", "202504"),
        ("day between '2025-03-01' and '2025-03-09'", "20250309"),
        ("day >= '2025-03-01' and day < date '2025-03-09'", "20250309"),
        ("day >= '2025-03-01'", ""),
        ("month=12", ""),
        ("year=2025/month=13", ""),
        ("store=2025", ""),
    ],
)
def test_the_period_that_a_filter_ends_at(condition, period):
    assert period_of(condition) == period
