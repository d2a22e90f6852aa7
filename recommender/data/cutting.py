"""Cuts one table into the batches in which it arrived."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import polars as pl

from dqdl.errors import UsageError
from dqdl.names import find_column
from dqdl.sources.scratch import scratch_file
from dqdl.sources.table import Table
from dqdl.suggest import unknown
from recommender.data.scanning import readable
from recommender.options import Period

_INTERVALS = {"day": "1d", "week": "1w", "month": "1mo"}
_ISO_DAY = r"^\s*(\d{4}-\d\d-\d\d)(?:\s*$|[ T])"


class Cut(NamedTuple):
    batches: list[Table]  # oldest first
    notes: list[str]


def cut(table: Table, name: str, period: Period | None, latest: int) -> Cut:
    """The `latest` batches, by the values of a column or, if it holds dates, by their period."""
    if period and period not in _INTERVALS:
        raise UsageError(f"a period is a day, week or month, not {period!r}")
    if (found := find_column(name, table.columns)) is None:
        raise UsageError(f"cannot cut the data into batches: {unknown('column', name, table.columns)}")
    with readable(table):
        table.confirm(table.columns)
        key, unit = _key(table, found, period)
        sizes = table.frame.group_by(key.alias("key")).len().sort("key").collect()
        keys = sizes["key"].drop_nulls()
        if keys.is_empty():
            raise UsageError(f'cannot cut the data into batches: column "{found}" has no values')
        kept = keys.tail(latest)
        files = _spread(table, key, kept)
    notes = [f'a batch is the rows of one {unit} of "{found}"']
    if len(kept) < len(keys):
        notes.append(f"only the latest {len(kept):,} of {len(keys):,} batches were used")
    if loose := sizes.filter(pl.col("key").is_null())["len"].sum():
        notes.append(f'the rows with no "{found}" ({loose:,}) were left out')
    return Cut([table.part(pl.scan_ipc(paths, glob=False)) for paths in files], notes)


def _key(table: Table, name: str, period: Period | None) -> tuple[pl.Expr, str]:
    if cause := table.ambiguity(name):
        raise UsageError(f"cannot cut the data into batches: {cause}")
    value, dtype = table.value(name), table.dtype(name)
    if dtype.is_nested():
        raise UsageError(f'cannot cut the data into batches: column "{name}" is nested')
    if dtype == pl.String:
        day = table.plain(name).str.extract(_ISO_DAY).str.to_date("%Y-%m-%d", strict=False)
        if table.frame.select((day.count() == value.count()) & (day.count() > 0)).collect().item():
            value, dtype = day, pl.Date()
    if dtype in (pl.Date, pl.Datetime):
        return value.dt.date().dt.truncate(_INTERVALS[period or "day"]), period or "day"
    if period:
        raise UsageError(f'cannot cut the data by {period}: not all the values of column "{name}" are dates')
    return value, "value"


def _spread(table: Table, key: pl.Expr, kept: pl.Series) -> list[list[Path]]:
    """In one pass, the rows of each kept key into scratch files of their own."""
    files: defaultdict[int, list[Path]] = defaultdict(list)
    for chunk in table.frame.filter(key.is_in(kept.implode())).collect_batches():
        places = kept.search_sorted(chunk.select(key).to_series())
        for place in places.unique():
            files[place].append(scratch_file())
            chunk.filter(places == place).write_ipc(files[place][-1], compression="lz4")
    return [files[place] for place in sorted(files)]
