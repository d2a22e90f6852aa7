"""What spares the recommender a pass or a query changes no rule."""

import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dqdl
import recommender
from dqdl.backtests.trials import try_on
from recommender.data import batch_columns, grouped_queries, scan, trials, typed_copies
from recommender.queries import OddRows, OddSegments, SegmentTest, Versions
from recommender.survey.table import Survey
from tests.recommender.tables import failing, orders, rules_of

NOW = datetime(2024, 1, 1, tzinfo=UTC)
POOLS = [
    pl.Series([-128, 0, 1, 127, None], dtype=pl.Int8),
    pl.Series([0, 1, 2**64 - 1, None], dtype=pl.UInt64),
    pl.Series([0.0, -0.0, 2.5, -7.0, float("nan"), float("inf"), None]),
    pl.Series([Decimal("1.50"), Decimal("-3.25"), None], dtype=pl.Decimal(10, 2)),
    pl.Series(["a", "A", "a ", "", None]),
    pl.Series(["a", "b", None], dtype=pl.Categorical),
    pl.Series([True, False, None]),
    pl.Series([date(2024, 1, 1), date(2024, 1, 2), None]),
]
NUMBERS = POOLS[:4]


def shop(days=9, rows=400):
    """Orders with a dependency, a near one, and segments."""
    table = pl.concat(orders(day, rows) for day in range(days))
    town = pl.col("order_id") % 7
    return table.with_columns(
        town=pl.format("T{}", town), zone=town // 3, tariff=pl.when(pl.col("order_id") % 500 > 0).then(town // 2)
    )


@settings(max_examples=25)
@given(st.lists(st.sampled_from(POOLS), min_size=2, max_size=2), st.sampled_from(NUMBERS), st.integers(0, 2**16))
def test_grouped_queries_give_what_their_sql_gives(keys, numbers, seed):
    random = np.random.default_rng(seed)
    picks = (pool.gather(random.choice(random.integers(0, len(pool), 3), 90)) for pool in (*keys, numbers))
    frame = pl.DataFrame(dict(zip("abn", picks, strict=True)))
    table = dqdl.read(frame)
    parts = [table.part(rows.lazy()) for rows in (frame[:60], frame[:0], frame[60:])]
    a, b, n = Survey(scan.scan([table])).columns
    queries = [Versions([a], [b, n]), Versions([a, b], [n]), OddRows([a], [b]), OddRows([a, n], [b])]
    for function in ("count", "mean", "mean size"):
        queries.append(OddSegments(a, [SegmentTest(function, n, lambda value, _: f"{value} not between 0.3 and 15")]))
    ruleset = dqdl.parse(f"""Rules = [{", ".join(f'CustomSql "{each.sql}" = 0' for each in queries)}]""")
    assert len(grouped_queries.answers(queries, NOW, table, None)) == len(queries)
    for tables in (parts, [table]):
        quick, slow = trials.Trials({}, NOW, queries).run(ruleset, tables), try_on(tables, ruleset, {}, None, NOW)
        assert [[each.metrics for each in run] for run in quick] == [[each.metrics for each in run] for run in slow]


@pytest.mark.parametrize(
    "columns",
    [
        {"a": ["x"], "b": ["y"], "B": ["z"]},
        {"a": ["x"], "b": pl.Series([1]).cast(pl.Datetime("ns"))},
        {"a": ["x"], "b": [[1]]},
    ],
    ids=["two names alike", "nanoseconds", "a list"],
)
def test_a_query_that_might_mean_something_else_is_left_to_sql(columns):
    table = dqdl.read(pl.DataFrame(columns))
    a, *others = Survey(scan.scan([table])).columns
    assert grouped_queries.answers([Versions([a], others)], NOW, table, None) == {}


@pytest.mark.parametrize("options", [{}, {"batch_by": "placed"}], ids=["whole", "by day"])
@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_the_rules_are_the_same_wherever_the_rows_are_kept(monkeypatch, tmp_path, name, options):
    monkeypatch.setattr(scan, "SAMPLE_ROWS", 5_000)
    table, path = shop(rows=5_500), tmp_path / name
    table.write_csv(path) if name == "t.csv" else table.write_parquet(path, row_group_size=5_000)
    held = recommender.propose(path, **options).text
    assert "fixes" in held and "counts segments" in held
    monkeypatch.setattr(scan, "MOST_BYTES_HELD", 0)
    monkeypatch.setattr("dqdl.backtests.trials._MOST_CELLS_HELD", 0)
    assert recommender.propose(path, **options).text == held
    monkeypatch.setattr(typed_copies, "_MOST_BYTES_STORED", 0)
    monkeypatch.setattr(trials, "answers", lambda *given: {})
    monkeypatch.setattr("recommender.proposal._proven_by_samples", lambda *given: {})
    assert recommender.propose(path, **options).text == held


@pytest.mark.parametrize("value", ["a", None, b"a", ["a"], {"grade": "a"}], ids=repr)
def test_short_texts_count_for_the_memory_that_they_take(monkeypatch, value):
    table = dqdl.read(pl.DataFrame({"grade": pl.Series([value] * 1_000, dtype=pl.String if value is None else None)}))
    for room, is_kept in ((15_000, False), (30_000, True)):
        monkeypatch.setattr(scan, "MOST_BYTES_HELD", room)
        (batch,) = scan.scan([table], copying=True)
        assert (batch.copy.table is not None) == is_kept


@pytest.mark.parametrize(("length", "is_held"), [(10, True), (1_000, False)])
def test_a_cut_table_of_long_texts_is_not_held_in_memory(monkeypatch, length, is_held):
    monkeypatch.setattr("dqdl.backtests.trials._MOST_BYTES_HELD", 50_000)
    table = dqdl.read(pl.DataFrame({"day": [1, 2] * 100, "body": ["x" * length] * 200}))
    batches = batch_columns.cut(table, "day", None, 60).batches
    assert [(each.count(), "Ipc SCAN" not in each.frame.explain()) for each in batches] == [(100, is_held)] * 2


def test_a_full_disk_costs_only_the_copy(monkeypatch, tmp_path):
    def refuse(rows):
        raise OSError(28, "No space left on device")

    shop().write_csv(path := tmp_path / "t.csv")
    held = recommender.propose(path).text
    monkeypatch.setattr(scan, "MOST_BYTES_HELD", 0)
    monkeypatch.setattr(typed_copies, "spool", refuse)
    assert recommender.propose(path).text == held


@pytest.mark.parametrize("late", ["2.5", "1e3", "1e999", "many", "1,000", " 7", "+7", "3000000000", "007"])
def test_a_late_value_of_another_form_passes_the_rules(monkeypatch, tmp_path, late):
    monkeypatch.setattr(scan, "SAMPLE_ROWS", 1_000)
    sizes = [str(row * 7 % 500) for row in range(5_000)]
    pl.DataFrame({"row": range(5_001), "size": [*sizes, late]}).write_csv(path := tmp_path / "t.csv")
    found = recommender.propose(path)
    assert any(rule.startswith('ColumnDataType "size"') for rule in rules_of(found))
    assert failing(path, found.text) == []


def test_neither_scipy_nor_duckdb_is_imported(tmp_path):
    shop().write_parquet(tmp_path / "t.parquet")
    code = "import sys, recommender; recommender.propose('t.parquet', batch_by='placed'); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert not {"scipy", "duckdb"}.intersection(done.stdout.split())
