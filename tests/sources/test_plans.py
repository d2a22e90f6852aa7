"""Which lazy frames may be read again, and which must be kept."""

import polars as pl
import pytest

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
