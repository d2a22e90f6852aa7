from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pytest
from polars.io.plugins import register_io_source

import dqdl
from dqdl.engines.polars import scan, tallies
from dqdl.results.samples import failing_rows
from dqdl.sources.table import Table
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary.expressions import Compare, ConstantValue, RowDraw
from dqdl.vocabulary.types import DOUBLE
from tests.engine.requests import measure
from tests.helpers import judge, outcomes, passing, run, write


def watched(data):
    """A table, and the columns that each scan of it asked for."""
    scans = []

    def read(columns, predicate, n_rows, batch_size):
        scans.append(sorted(columns or data.columns))
        rows = data if predicate is None else data.filter(predicate)
        yield rows.select(columns or data.columns)

    return Table("watched", register_io_source(read, schema=data.schema)), scans


def test_a_ruleset_is_one_scan_of_the_columns_it_needs():
    data, scans = watched(pl.DataFrame({"a": [1, 1, None], "b": ["x", "y", "z"], "unused": [1, 2, 3]}))
    rules = ['IsUnique "a"', 'Mean "a" > 0', 'ColumnValues "b" = "x"', 'IsComplete "a" where "b != \'y\'"']
    assert outcomes(data, *rules) == ["FAIL", "PASS", "FAIL", "FAIL"]
    assert scans == [["a", "b"]]


def test_a_rule_that_breaks_the_scan_spares_the_others():
    data = {"s": ["a" * 60 + "!"], "n": [1]}
    result = run(data, 'IsComplete "s"', r'ColumnValues "s" matches "(?=a)((a|aa)+)+\1b"', 'Sum "n" = 2')
    assert [rule.outcome for rule in result.rules] == ["PASS", "ERROR", "FAIL"]
    assert "\n" not in result.rules[1].message
    assert result.rows().collect()["DataQualityRulesSkip"].list.len().to_list() == [2]


def test_data_that_cannot_be_read_is_no_verdict(tmp_path):
    path = tmp_path / "torn.parquet"
    pl.DataFrame({"a": range(5000)}).write_parquet(path)
    content = bytearray(path.read_bytes())
    content[10:200] = b"\xff" * 190
    path.write_bytes(content)
    with pytest.raises(dqdl.SourceError, match=r"torn\.parquet"):
        run(path, 'Sum "a" > 0', "RowCount > 0")


def test_many_offending_values_are_counted_in_bounded_memory(monkeypatch):
    monkeypatch.setattr(tallies, "_MOST_VALUES_TALLIED", 200)
    monkeypatch.setattr(scan, "_BATCH_ROWS", 500)
    evidence = judge({"n": [value for n in range(1, 2001) for value in (n, 0)]}, 'ColumnValues "n" < 0').evidence
    assert (evidence.failed, evidence.values[0], evidence.exact) == (4000, (0, 2000), False)


@pytest.mark.parametrize(
    "dtype", [pl.Int8, pl.UInt8, pl.UInt64, pl.Int128, pl.Float16, pl.Float32, pl.Decimal(4, 1), pl.String]
)
def test_every_kind_of_number(dtype):
    data = pl.DataFrame({"n": [1, 2, 3]}).cast(dtype)
    rules = ['ColumnValues "n" between -999 and 999', 'ColumnValues "n" not in [-1, 1.5, 300]', 'Sum "n" = 6']
    rules += ['Range "n" = 2', 'InterquartileRange "n" = 1', 'ColumnDataType "n" = "INTEGER"', 'Variance "n" = 2 / 3']
    assert set(outcomes(data, *rules)) == {"PASS"}
    assert passing(data, 'ColumnValues "n" >= 1.5') == [False, True, True]


def test_a_single_precision_column_equals_the_number_written():
    assert outcomes({"x": pl.Series([0.1], dtype=pl.Float32)}, 'ColumnValues "x" <= 0.1') == ["PASS"]


@pytest.mark.parametrize("dtype", [pl.Categorical, pl.Enum(["b", "a"])])
def test_categories_are_text(dtype):
    data = {"s": pl.Series(["a", "b", None], dtype=dtype)}
    assert passing(data, 'ColumnValues "s" in ["a", "z"]') == [True, False, False]
    assert passing(data, 'ColumnLength "s" = 1') == [True, True, False]


def test_sums_and_spreads_of_huge_numbers_are_exact():
    wide = {"d": pl.Series([Decimal("9" * 38)] * 3, dtype=pl.Decimal(38, 0)), "n": [2**60, 2**60 + 1, 2**60 + 2]}
    total = 3 * int("9" * 38)
    rules = [f'Sum "d" = {total}', f'Sum "d" = {total - 1}', 'Variance "n" = 2 / 3']
    assert outcomes(wide, *rules) == ["PASS", "FAIL", "PASS"]


def test_zoned_timestamps_are_read_in_utc():
    at = pl.Series([datetime(2024, 1, 1, 23, 30)], dtype=pl.Datetime("ns")).dt.replace_time_zone("America/New_York")
    rules = ['ColumnValues "at" = "2024-01-02"', 'ColumnValues "at" < "9999-01-01 00:00:00"']
    assert (
        outcomes({"at": at}, *rules, 'DataFreshness "at" = 30 minutes', now=datetime(2024, 1, 2, 5, tzinfo=UTC))
        == ["PASS"] * 3
    )


def test_dates_past_the_year_9999_are_shown():
    days = pl.Series([0, 1_741_600_000, None], dtype=pl.Int32).cast(pl.Date)
    times = pl.Series([0, 1_741_600_000 * 10**9, None]).cast(pl.Datetime("ms"))
    for values, year in [(days, "4,770,3"), (times, "55,1")]:
        for rule in ('ColumnValues "d" <= now()', 'DataFreshness "d" > 1 days'):
            assert passing({"d": values}, rule) == [True, False, False]
            assert judge({"d": values}, rule).values[0][0].startswith(f"in about the year {year}")


def test_a_dotted_name_reaches_into_a_struct_unless_a_column_has_it():
    data = {"geo": [{"lat": 91.0, "at": {"Day": date(2024, 1, 1)}}, None], "geo.lon": [1, 2]}
    assert passing(data, 'ColumnValues "geo.lat" > 90') == [True, False]
    rules = ['ColumnExists "geo.at.Day"', 'ColumnExists "geo.at.day"', 'Sum "geo.lon" = 3', 'IsComplete "geo.alt"']
    assert outcomes(data, *rules, 'Mean "geo" > 0') == ["PASS", "FAIL", "PASS", "ERROR", "ERROR"]
    assert outcomes({"a": [{"b": 1}], "a.b": [2]}, 'Sum "a.b" = 2') == ["PASS"]


def test_nested_columns_can_be_complete_and_repeated():
    data = {"tags": [["a"], ["a"], None], "geo": [{"x": 1}, {"x": 1}, {"x": 2}]}
    assert passing(data, "DuplicateRowCount = 0") == [False, False, True]
    assert passing(data, 'IsComplete "tags"') == [True, True, False]


def test_columns_named_like_the_engines_own():
    data = {"_dqdl_0": [1, 1], "count": [1, 2], "key0": [3, 3], "*": [5, 6], "": [1, 2]}
    result = run(data, 'IsUnique "_dqdl_0" "key0"', 'IsUnique "count"', 'ColumnValues "*" = 5')
    rows = result.rows().collect()
    assert rows.columns[:5] == list(data)
    assert rows["DataQualityRulesFail"].list.len().to_list() == [1, 2]


def test_first_failing_rows_come_as_the_file_has_them(tmp_path):
    result = run(
        write(tmp_path, "t.csv", "id,price\n1,9.50\n2,-1.50\n2,-2.00\n"), 'ColumnValues "price" > 0', "RowCount > 9"
    )
    assert failing_rows(result.engine, result.rules, ["price"], 1) == [[(2, ("-1.50",))], []]


def test_keys_that_cannot_be_joined_spoil_only_their_rule():
    theirs = pl.DataFrame({"k": pl.Series([[datetime(2024, 1, 1)]], dtype=pl.List(pl.Datetime("ms")))})
    rules = ['ReferentialIntegrity "k" "r.k" = 1', 'IsComplete "k"']
    assert outcomes({"k": [[datetime(2024, 1, 1)]]}, *rules, references={"r": theirs}) == ["ERROR", "PASS"]


def test_a_draw_picks_about_its_share_of_the_rows():
    drawn = rq.Count(where=Compare(RowDraw(), "<", ConstantValue(0.25, DOUBLE)))
    assert measure(pl.DataFrame({"n": range(10_000)}), [drawn])[drawn] == pytest.approx(2500, abs=200)


def test_queries_that_count_rows_join_the_scan():
    data, scans = watched(pl.DataFrame({"a": [1, 1, None], "b": ["x", "y", "z"]}))
    queries = ["count(*) from primary where a = 1", "COUNT(1) as n FROM primary p WHERE p.b > 'x' -- why"]
    assert outcomes(data, 'IsComplete "b"', *(f'CustomSql "select {each}" = 2' for each in queries)) == ["PASS"] * 3
    assert scans == [["a", "b"]]
