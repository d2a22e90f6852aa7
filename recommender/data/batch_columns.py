"""Cuts one table into the batches in which it arrived."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np
import polars as pl

from dqdl.backtests.trials import collect_if_small
from dqdl.common.names import find_column, unknown
from dqdl.engines.polars.splits import split_rows
from dqdl.errors import UsageError
from dqdl.sources.table import Table
from dqdl.vocabulary import expressions as ex
from dqdl.vocabulary.expressions import PRIMARY
from dqdl.vocabulary.requests import Count
from dqdl.vocabulary.segments import BySegment, InSegments, Segmented
from dqdl.vocabulary.types import DATE
from recommender.data.scan import ISO_DAY, readable
from recommender.options import Period

if TYPE_CHECKING:
    from dqdl.sources.databases.table import DatabaseTable

_INTERVALS = {"day": "1d", "week": "1w", "month": "1mo"}
_MOST_OLDER_KEYS = 10_000  # that a shard sends back only to have them counted


class Cut(NamedTuple):
    batches: Sequence[Table | DatabaseTable]  # oldest first
    notes: list[str]
    period: Period | None = None  # if the column holds dates


def cut(table: Table | DatabaseTable, name: str, period: Period | None, latest: int) -> Cut:
    """Return the `latest` batches, by the values of a column or, if it holds dates, by their period."""
    if period and period not in _INTERVALS:
        raise UsageError(f"a period is a day, week or month, not {period!r}")
    if (found := find_column(name, table.columns)) is None:
        raise UsageError(f"cannot cut the data into batches: {unknown('column', name, table.columns)}")
    if not isinstance(table, Table):
        return _in_server(table, found, period, latest) or cut(table.copy(), name, period, latest)
    with readable(table):
        table.confirm(table.columns)
        key, unit = _key(table, found, period)
        most = latest + _MOST_OLDER_KEYS if table.shards else None
        runs = table.map_rows([found], partial(_keys, key, most))
        sizes = pl.concat(each for each, _ in runs) if runs else pl.DataFrame({"key": [], "len": []})
        keys = sizes["key"].unique().sort()
        if keys.is_empty():
            raise UsageError(f'cannot cut the data into batches: column "{found}" has no values')
        kept = keys.tail(latest)
        place = key.replace_strict(kept, pl.Series(range(len(kept))), default=None)
        batches = _split(table, place, len(kept), int(sizes["len"].tail(latest).sum()))
    at_least = "at least " if any(len(each) == most for each, _ in runs) else ""
    return Cut(
        batches, _notes(found, unit, len(kept), len(keys), sum(nulls for _, nulls in runs), at_least), _period(unit)
    )


def _period(unit: str) -> Period | None:
    return cast("Period", unit) if unit in _INTERVALS else None


def _notes(name: str, unit: str, kept: int, batches: int, loose: int, at_least: str = "") -> list[str]:
    notes = [f'a batch is the rows of one {unit} of "{name}"']
    if kept < batches:
        notes.append(f"only the latest {kept:,} of {at_least}{batches:,} batches were used")
    if loose:
        notes.append(f'the rows with no "{name}" ({loose:,}) were left out')
    return notes


def _in_server(table: DatabaseTable, name: str, period: Period | None, latest: int) -> Cut | None:
    """Return batches that stay in the server, or None where only a copy can tell what they are."""
    from dqdl.engines.database.engine import DatabaseEngine

    table.confirm([name])
    held, engine = table.data_type(name), DatabaseEngine({PRIMARY: table}, datetime.now(UTC), None)
    if table.has_odd_values(name) or (period and not held.is_time):
        return None
    day = ex.convert(ex.Field(name), held, DATE) if held.is_time else ex.Field(name)
    key = ex.PeriodStart(day, period) if period and period != "day" else day
    sizes = engine.measure([request := BySegment(Count(), (key,))])[request]
    values = [value for (value,) in sizes if value is not None] if isinstance(sizes, Segmented) else []
    if not isinstance(sizes, Segmented) or not values or engine.fallbacks:
        return None
    if all(isinstance(value, str) and re.match(ISO_DAY, value) for value in values):
        return None
    kind = DATE if held.is_time else held
    batches = [engine.limited(InSegments((key,), (kind,), ((value,),))) for value in values[-latest:]]
    unit = period or "day" if held.is_time else "value"
    return Cut(batches, _notes(name, unit, len(batches), len(values), sizes.of((None,))), _period(unit))


def _keys(key: pl.Expr, most: int | None, rows: pl.LazyFrame, first_row: int) -> tuple[pl.DataFrame, int]:
    """Return the latest keys in order with their rows, and the number of rows that have none."""
    sizes = rows.group_by(key.alias("key")).len().sort("key").collect()
    known = sizes.drop_nulls()
    return known.tail(most or len(known)), int(sizes.filter(pl.col("key").is_null())["len"].sum())


def _counts(day: pl.Expr, value: pl.Expr, rows: pl.LazyFrame, first_row: int) -> tuple[int, ...]:
    return rows.select(days=day.count(), values=value.count()).collect().row(0)


def _key(table: Table, name: str, period: Period | None) -> tuple[pl.Expr, str]:
    if cause := table.ambiguity(name):
        raise UsageError(f"cannot cut the data into batches: {cause}")
    value, dtype = table.value(name), table.dtype(name)
    if dtype.is_nested():
        raise UsageError(f'cannot cut the data into batches: column "{name}" is nested')
    if dtype == pl.String:
        day = table.plain(name).str.extract(ISO_DAY).str.to_date("%Y-%m-%d", strict=False)
        counts = table.map_rows([name], partial(_counts, day, value))
        if all(days == values for days, values in counts) and any(days for days, _ in counts):
            value, dtype = day, pl.Date()
    if dtype in (pl.Date, pl.Datetime):
        return value.dt.date().dt.truncate(_INTERVALS[period or "day"]), period or "day"
    if period:
        raise UsageError(f'cannot cut the data by {period}: not all the values of column "{name}" are dates')
    return value, "value"


def _split(table: Table, place: pl.Expr, count: int, rows: int) -> list[Table]:
    """Return the parts. Those of a local table, which have so many `rows` in all, stay in memory if they are small."""
    if table.shards:
        from dqdl.engines.spark.tables.parts import split

        return split(table, place, count)
    if (kept := collect_if_small(table.frame.filter(place.is_not_null()), rows * len(table.columns))) is None:
        return split_rows(table, place, count)
    places = kept.select(place).to_series().to_numpy()
    ordered, sizes = kept[np.argsort(places, kind="stable")], np.bincount(places, minlength=count).tolist()
    return [
        table.part(ordered.slice(end - size, size).lazy()) for end, size in zip(accumulate(sizes), sizes, strict=True)
    ]
