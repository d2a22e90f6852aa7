"""Which lazy frames may be read again, and which must be kept."""

import polars as pl
import pytest

import dqdl
from dqdl.frames.plans import is_steady

ROWS, n = pl.LazyFrame({"n": [1, 2, 2], "s": ["a", "b", "SORT BY"]}), pl.col("n")


def test_scans_filters_and_computed_columns_are_steady(tmp_path):
    ROWS.sink_parquet(tmp_path / "JOIN.parquet")
    ROWS.sink_csv(tmp_path / "a.csv")
    for rows in (ROWS, pl.scan_parquet(tmp_path / "JOIN.parquet"), pl.scan_csv(tmp_path / "a.csv")):
        sign = pl.when(n > 1).then(n.cast(pl.Float64).abs()).otherwise(None)
        assert is_steady(rows)
        assert is_steady(pl.concat([rows, rows]).filter(n > 0).with_columns(pl.col("s").str.to_uppercase(), sign=sign))


@pytest.mark.parametrize(
    "frame",
    [
        ROWS.join(ROWS, on="n"),
        ROWS.group_by("n").len(),
        ROWS.unique().with_row_index(),
        ROWS.sort("n"),
        ROWS.select(n.shuffle() + 1),
        ROWS.select(n.sample(2)),
        ROWS.select(n.unique()),
        ROWS.filter(n.shuffle() > 1),
        ROWS.select(n.map_elements(abs, return_dtype=pl.Int64)),
        ROWS.map_batches(lambda rows: rows),
    ],
)
def test_whatever_may_change_between_runs_is_not(frame):
    assert not is_steady(frame)


def test_a_scan_that_python_resolves_is_inspected_and_not_run(tmp_path):
    ROWS.collect().write_delta(tmp_path)
    assert is_steady(pl.scan_delta(tmp_path))
    assert not is_steady(ROWS.map_batches(lambda rows: pytest.fail("it ran")))


@pytest.mark.parametrize("labels", ["", ' labels=["on_fail"="quarantine"]'])
def test_rows_of_a_callers_query_are_judged_as_they_are_when_taken(tmp_path, labels):
    pl.DataFrame({"code": ["A1", "xx"]}).write_parquet(path := tmp_path / "t.parquet")
    result = dqdl.evaluate(pl.scan_parquet(path), f'Rules = [ColumnValues "code" matches "A[0-9]"{labels}]')
    pl.DataFrame({"code": ["xx", "A1"]}).write_parquet(path)
    found = result.rows().select("code", "DataQualityEvaluationResult").collect()
    assert found.rows() == [("xx", "Failed"), ("A1", "Passed")]
