"""Rows as a page shows them, with each column's distribution."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from catalog_adapter.catalog.hive_types import hive_type
from dqdl.frames.dtypes import to_python
from reports.phrases import cell_text, clip

_ROWS, _COLUMNS, _BARS, _LONGEST = 100, 100, 12, 120


class GridColumn(NamedTuple):
    name: str
    type: str
    nulls: int
    distinct: int
    bars: Sequence[int]  # a histogram of numbers, or else the commonest values' rows


class Grid(NamedTuple):
    columns: Sequence[GridColumn]
    rows: Sequence[Sequence[str | None]]
    measured: int  # the rows that the distributions are of
    columns_left_out: int


def grid(frame: pl.DataFrame) -> Grid:
    shown = frame.get_columns()[:_COLUMNS]
    cells = (
        [None if each is None else clip(cell_text(each), _LONGEST) for each in to_python(column.head(_ROWS))]
        for column in shown
    )
    return Grid(list(map(_column, shown)), list(zip(*cells, strict=True)), frame.height, frame.width - len(shown))


def _column(values: pl.Series) -> GridColumn:
    filled = values.drop_nulls().alias("value")
    counts = filled.value_counts(sort=True)["count"] if not values.dtype.is_nested() else pl.Series([], dtype=pl.Int64)
    bars = counts.head(_BARS).to_list()
    if len(counts) > _BARS and (values.dtype.is_numeric() or values.dtype.is_temporal()):
        numbers = (filled if values.dtype.is_numeric() else filled.to_physical()).cast(pl.Float64)
        bars = numbers.filter(numbers.is_finite()).hist(bin_count=_BARS)["count"].to_list()
    return GridColumn(values.name, hive_type(values.dtype), values.null_count(), len(counts), bars)
