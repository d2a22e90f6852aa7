"""Cuts one table into the batches in which it arrived."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import polars as pl

from dqdl.common.names import find_column, unknown
from dqdl.engines.polars.splits import split_rows
from dqdl.errors import UsageError
from dqdl.sources.table import Table
from recommender.data.scan import readable
from recommender.options import Period

_INTERVALS = {"day": "1d", "week": "1w", "month": "1mo"}
_MOST_OLDER_KEYS = 10_000  # that a shard sends back only to have them counted
_ISO_DAY = r"^\s*(\d{4}-\d\d-\d\d)(?:\s*$|[ T])"


class Cut(NamedTuple):
    batches: list[Table]  # oldest first
    notes: list[str]


def cut(table: Table, name: str, period: Period | None, latest: int) -> Cut:
    """Return the `latest` batches, by the values of a column or, if it holds dates, by their period."""
    if period and period not in _INTERVALS:
        raise UsageError(f"a period is a day, week or month, not {period!r}")
    if (found := find_column(name, table.columns)) is None:
        raise UsageError(f"cannot cut the data into batches: {unknown('column', name, table.columns)}")
    with readable(table):
        table.confirm(table.columns)
        key, unit = _key(table, found, period)
        most = latest + _MOST_OLDER_KEYS if table.shards else None
        runs = table.map_rows([found], partial(_keys, key, most))
        keys = pl.concat(each for each, _ in runs).unique().sort() if runs else pl.Series()
        if keys.is_empty():
            raise UsageError(f'cannot cut the data into batches: column "{found}" has no values')
        kept = keys.tail(latest)
        batches = _split(table, key.replace_strict(kept, pl.Series(range(len(kept))), default=None), len(kept))
    notes = [f'a batch is the rows of one {unit} of "{found}"']
    if len(kept) < len(keys):
        at_least = "at least " if any(len(each) == most for each, _ in runs) else ""
        notes.append(f"only the latest {len(kept):,} of {at_least}{len(keys):,} batches were used")
    if loose := sum(nulls for _, nulls in runs):
        notes.append(f'the rows with no "{found}" ({loose:,}) were left out')
    return Cut(batches, notes)


def _keys(key: pl.Expr, most: int | None, rows: pl.LazyFrame, first_row: int) -> tuple[pl.Series, int]:
    """Return the latest keys in order, and the number of rows that have none."""
    sizes = rows.group_by(key.alias("key")).len().sort("key").collect()
    keys = sizes["key"].drop_nulls()
    return keys.tail(most or len(keys)), int(sizes.filter(pl.col("key").is_null())["len"].sum())


def _counts(day: pl.Expr, value: pl.Expr, rows: pl.LazyFrame, first_row: int) -> tuple[int, ...]:
    return rows.select(days=day.count(), values=value.count()).collect().row(0)


def _key(table: Table, name: str, period: Period | None) -> tuple[pl.Expr, str]:
    if cause := table.ambiguity(name):
        raise UsageError(f"cannot cut the data into batches: {cause}")
    value, dtype = table.value(name), table.dtype(name)
    if dtype.is_nested():
        raise UsageError(f'cannot cut the data into batches: column "{name}" is nested')
    if dtype == pl.String:
        day = table.plain(name).str.extract(_ISO_DAY).str.to_date("%Y-%m-%d", strict=False)
        counts = table.map_rows([name], partial(_counts, day, value))
        if all(days == values for days, values in counts) and any(days for days, _ in counts):
            value, dtype = day, pl.Date()
    if dtype in (pl.Date, pl.Datetime):
        return value.dt.date().dt.truncate(_INTERVALS[period or "day"]), period or "day"
    if period:
        raise UsageError(f'cannot cut the data by {period}: not all the values of column "{name}" are dates')
    return value, "value"


def _split(table: Table, place: pl.Expr, count: int) -> list[Table]:
    if table.shards:
        from dqdl.engines.spark.tables.parts import split

        return split(table, place, count)
    return split_rows(table, place, count)
