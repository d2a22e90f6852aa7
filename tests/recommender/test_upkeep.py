"""Rules that are updated from newer batches, and rules that are saved on a table."""

from pathlib import Path

import polars as pl
import pytest

import recommender
from dqdl_cli.main import main
from tests.recommender.tables import failing, in_some, orders

EDITED = """\
# Agreed with finance.
Rules = [
    RowCount between 500 and 1500,   # a quiet day has 600
    IsComplete   "email",
    ColumnValues "status" in [
        "new",  # not yet paid
        "packed", "shipped"
    ] labels=["owner"="ops"],
    ColumnValues "amount" <= 900,
    (IsUnique "order_id") and (Mean "weight" between 40 and 60),
    DetectAnomalies "RowCount",
    # "packer", "sku", "placed" and "shipped" need no rules
    ColumnValues "sku" matches "SKU-[0-9]+"  # the last one
]
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DQDL_CATALOG", raising=False)


def test_batches_that_pass_change_nothing():
    update = recommender.update(EDITED, [orders(0), orders(1).clear()])
    assert (update.text, update.loosened, update.added, update.stuck, update.diff()) == (EDITED, 0, 0, (), "")


@pytest.mark.parametrize(
    ("change", "old", "new"),
    [
        (lambda rows: rows.head(400), "500 and", "350 and"),
        (
            lambda rows: rows.with_columns(in_some("email", None, 10)),
            'IsComplete   "email"',
            'Completeness   "email" >= 0.89',
        ),
        (lambda rows: rows.with_columns(in_some("status", pl.lit("held"))), '"shipped"\n', '"shipped","held"\n'),
        (lambda rows: rows.with_columns(in_some("amount", 1_000, 999)), "<= 900", "<= 1100"),
        (lambda rows: rows.with_columns(pl.col("weight") + 15), "40 and 60", "40 and 75"),
        (lambda rows: rows.with_columns(in_some("sku", pl.lit("x"), 10)), '+"  #', '+" with threshold >= 0.89  #'),
    ],
)
def test_only_what_a_batch_breaks_is_loosened(change, old, new):
    update = recommender.update(EDITED, [orders(0), change(orders(1))])
    assert (update.text, update.loosened, update.stuck) == (EDITED.replace(old, new), 1, ())


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_new_column_gets_rules_after_the_last(line_end):
    data = orders().with_columns(country=pl.when(pl.col("amount") > 20).then(pl.lit("DE")).otherwise(pl.lit("FR")))
    Path("r.dqdl").write_text(EDITED, newline=line_end)
    data.write_parquet("new.parquet")
    assert main(["recommend-rules", "new.parquet", "--update", "r.dqdl"]) == 0
    lines = Path("r.dqdl").read_bytes().decode().split(line_end)
    assert [line for line in EDITED.splitlines() if line not in lines] == [EDITED.splitlines()[-2]]
    assert '    ColumnValues "sku" matches "SKU-[0-9]+",  # the last one' in lines
    assert any("country" in rule for rule in failing(data.with_columns(country=pl.lit("QQ")), Path("r.dqdl")))


def test_the_command_shows_the_diff_and_what_it_cannot_mend(capsys):
    Path("r.dqdl").write_text(EDITED)
    orders().head(400).drop("email").write_parquet("new.parquet")
    assert main(["recommend-rules", "new.parquet", "--update", "r.dqdl"]) == 1
    out, err = capsys.readouterr()
    assert "-    RowCount between 500 and 1500,   # a quiet day has 600\n+    RowCount between 350 and" in out
    assert 'still failing, line 4: no column "email"' in err
    assert Path("r.dqdl").read_text() == EDITED.replace("500 and", "350 and")


def test_recommended_rules_pass_a_much_changed_batch_once_updated():
    text = recommender.propose([orders(day) for day in range(4)]).text
    later = orders(5, 3_000).with_columns(
        pl.col("amount") * 30, in_some("status", None), in_some("sku", pl.lit("x"), 4)
    )
    later = pl.concat([later, later.head(200)])
    update = recommender.update(text, later)
    assert (update.stuck, failing(later, update.text), failing(orders(2), update.text)) == ((), [], [])


def shop():
    data = pl.concat(orders(day, 200) for day in range(15)).with_columns(customer_id=pl.col("order_id") % 50 + 1)
    for name, table in {"orders": data, "customers": pl.DataFrame({"id": range(1, 61)})}.items():
        Path("lake", name).mkdir(parents=True)
        table.write_parquet(f"lake/{name}/1.parquet")
    assert main(["catalog", "crawl", "lake", "--database", "shop"]) == 0
    return data


@pytest.mark.parametrize("period", ["day", "week"])
def test_saved_rules_remember_their_batches_and_references(period, capsys, monkeypatch):
    data = shop()
    data.select("sku").unique().write_parquet("skus.parquet")
    command = [
        "recommend-rules",
        "shop.orders",
        "--batch-by",
        "placed",
        "--period",
        period,
        "--ref",
        "skus=skus.parquet",
    ]
    assert main([*command, "--save"]) == 0
    rules = capsys.readouterr().out
    assert 'ReferentialIntegrity "customer_id" "shop.customers.id" = 1' in rules
    assert '"skus.sku"' in rules
    monkeypatch.chdir("lake")
    assert main(["check", "shop.orders"]) == 0
    assert f'for the rows of one {period} of "placed", so only the latest' in " ".join(capsys.readouterr().out.split())
    orders(30, 200).with_columns(customer_id=99, sku=pl.lit(data[0, "sku"])).cast(data.schema).write_parquet(
        "orders/2.parquet"
    )
    assert main(["check", "shop.orders"]) == 1
    assert "shop.customers" in capsys.readouterr().out


def test_an_update_cuts_the_table_as_the_rules_were_drawn():
    shop()
    assert main(["recommend-rules", "lake/orders", "--batch-by", "placed", "-o", "r.dqdl"]) == 0
    before = Path("r.dqdl").read_text()
    assert main(["recommend-rules", "lake/orders", "--update", "r.dqdl"]) == 0
    assert Path("r.dqdl").read_text() == before


def test_a_list_in_a_constant_is_extended():
    text = 'ok = ["x","y"]\nRules = [ColumnValues "st" in $ok]'
    assert recommender.update(text, pl.DataFrame({"st": list("xyz" * 20)})).text == text.replace('"y"', '"y","z"')


@pytest.mark.parametrize(
    ("rule", "ids", "loosened"),
    [
        ('IsPrimaryKey "id"', [0, *range(99)], 'Uniqueness "id" >= 0.978,\n  IsComplete "id"'),
        (
            'IsPrimaryKey "id" labels=["owner"="ops"]',
            [None, *range(99)],
            'IsUnique "id" labels=["owner"="ops"],\n  Completeness "id" >= 0.989 labels=["owner"="ops"]',
        ),
        (
            '(IsPrimaryKey "id") or (Sum "id" = 7)',
            [0, *range(99)],
            '((Uniqueness "id" >= 0.978) and (IsComplete "id")) or (Sum "id" = 7)',
        ),
    ],
)
def test_a_key_keeps_the_claim_that_the_batch_does_not_break(rule, ids, loosened):
    update = recommender.update(f"Rules = [\n  {rule}\n]", pl.DataFrame({"id": ids}))
    assert (update.text, update.loosened, update.added) == (f"Rules = [\n  {loosened}\n]", 1, 0)


@pytest.mark.parametrize("rule", ['IsUnique "id"', 'RowCount = 0 where "id > 0" labels=["on_fail"="quarantine"]'])
def test_a_rule_is_not_loosened_until_it_cannot_do_its_work(rule):
    update = recommender.update(text := f"Rules = [{rule}]", pl.DataFrame({"id": [1, 1]}))
    assert (update.text, len(update.stuck)) == (text, 1)


@pytest.mark.parametrize(
    ("before", "old", "new"),
    [
        ('Rules = [ColumnValues "status" in ["paid"] where "kind = 1"]', '"paid"', '"paid","held"'),
        ('Rules = [ColumnValues "amount" between 0 and 100 where "kind = 1"]', "100", "120"),
        (
            'ok = ["paid"]\nRules = [ColumnValues "status" in $ok, ColumnValues "was" in $ok]',
            "$ok,",
            '["paid","held","void"],',
        ),
    ],
)
def test_a_rule_gains_nothing_from_rows_or_rules_that_are_not_its_own(before, old, new):
    rows = pl.DataFrame(
        {"kind": [1, 1, 2], "status": ["paid", "held", "void"], "amount": [5, 109, 90_000], "was": "paid"}
    )
    text = f'# "kind", "status", "amount", "was"\n{before}'
    assert recommender.update(text, pl.concat([rows] * 30)).text == text.replace(old, new)
