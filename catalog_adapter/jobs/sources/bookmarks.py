"""Which files, or which rows, a source has not given yet."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path

import polars as pl

from catalog_adapter.jobs.definition.model import OnChange
from catalog_adapter.jobs.engines.base import RowEngine
from catalog_adapter.jobs.engines.rowwise import summarised, typed
from catalog_adapter.jobs.errors import RefusalError
from catalog_adapter.jobs.naming import column_named
from catalog_adapter.jobs.sources.twins import redelivered
from catalog_adapter.jobs.sources.versions import Stamps, kept_by_rename
from catalog_adapter.jobs.state.ledger import Bookmark
from catalog_adapter.jobs.steps.casts import exact
from dqdl.numbers import counted
from dqdl.sources.columns import column
from dqdl.sources.files import StoredFile
from dqdl.sources.partitions import partition_of
from dqdl.sources.table import Table
from dqdl.suggest import listed


def portable(location: str, folder: Path) -> str:
    """From the job's folder if it is below it, so that a project can be moved with its data."""
    return os.path.relpath(location, folder) if location.startswith(f"{folder}{os.sep}") else location


def new_files(
    files: Sequence[StoredFile],
    stamps: Stamps,
    bookmark: Bookmark,
    folder: Path,
    on_change: OnChange,
    count_rows: Callable[[StoredFile], float],
    *,
    folders_are_partitions: bool,
    could_double: bool,
) -> tuple[list[StoredFile], Bookmark]:
    """A file is known by its path and content, never by its date. One with no bytes has yet to arrive.

    One that is just like a loaded file which is no longer there may have been moved, so it too needs a decision.
    So does a second delivery of the same bytes, if a target `could_double` its rows.
    """
    listed_now = {portable(file.uri, folder): file for file in files}
    gone = {mark for path, each in bookmark.files.items() if path not in listed_now for mark in _likeness(path, *each)}
    new, doubtful, known = [], [], dict(bookmark.files)
    for path, file in listed_now.items():
        stamp, (loaded_stamp, loaded_content) = stamps.get(file.uri), known.get(path, (None, None))
        if stamp is None or stamp == loaded_stamp or not (file.size or loaded_stamp):
            continue
        known[path] = [stamp, content := file.digest()]
        if content == loaded_content:
            continue
        if on_change == "reload" or (not loaded_content and gone.isdisjoint(_likeness(path, stamp, content))):
            new.append(path)
        elif on_change == "stop":
            doubtful.append(path)
    if doubtful:
        raise RefusalError(
            f"{counted(len(doubtful), 'file')} moved or changed after being loaded: {listed(doubtful, most=3)}. "
            "Run with --on-change reload to load all of the rows again, or --on-change ignore to keep what was loaded"
        )

    def likeness(path: str) -> tuple[object, ...]:
        return known[path][1], path.rpartition("/")[0] if folders_are_partitions else tuple(partition_of(path).items())

    new = [path for path in new if listed_now[path].size]
    if new and on_change != "reload":
        loaded = list(bookmark.files) if could_double else []
        twins = redelivered(new, loaded, listed_now, likeness, lambda path: count_rows(listed_now[path]))
        if twins and on_change == "stop":
            path, twin = next(iter(twins.items()))
            others = f", and {counted(len(twins) - 1, 'more file')} came twice" if len(twins) > 1 else ""
            raise RefusalError(
                f"{path} has the same bytes as {twin}{', which is loaded' if twin in bookmark.files else ''}{others}. "
                "Run with --on-change ignore to load those rows only once, or --on-change reload to load every copy"
            )
        new = [path for path in new if path not in twins]
    return [listed_now[path] for path in new], replace(bookmark, files=known)


def _likeness(path: str, stamp: str, content: str) -> list[tuple[object, ...]]:
    """A move keeps a file's name, and a rename its date. Under another partition, the same bytes are other rows."""
    rows = (content, *partition_of(path).items())
    return [(path.rpartition("/")[2], *rows), (kept_by_rename(stamp), *rows)]


def new_rows(engine: RowEngine, table: Table, key_names: Sequence[str], bookmark: Bookmark) -> tuple[Table, Bookmark]:
    """The rows whose keys, compared in order, are above the last that were loaded."""
    keys = [column_named(table, name) for name in key_names]
    if bookmark.keys and list(bookmark.keys) != keys:
        raise RefusalError(f"its bookmark is on {listed(list(bookmark.keys))}; reset it to use other keys")
    table = typed(table)
    is_null = pl.any_horizontal(column(key).is_null() for key in keys)
    if nulls := summarised(table, [is_null], pl.LazyFrame.sum).item():
        raise RefusalError(f"a bookmark key is null in {counted(nulls, 'row')}, which no run could place")
    if bookmark.keys:
        limits = [(column(key), _restored(key, text, table.dtype(key))) for key, text in bookmark.keys.items()]
        beyond = reduce(
            lambda later, pair: (pair[0] > pair[1]) | ((pair[0] == pair[1]) & later), reversed(limits), pl.lit(False)
        )
        table = engine.filter(table, beyond)
    last = summarised(table, list(map(column, keys)), lambda rows: rows.top_k(1, by=pl.all()))
    if last.is_empty():
        return table, bookmark
    return table, replace(bookmark, keys={series.name: _spelled(series) for series in last})


def _spelled(value: pl.Series) -> str:
    if isinstance(value.dtype, pl.Datetime):  # as a count, which needs no zone
        return f"{value.to_physical().item()} {value.dtype.time_unit}"
    return str(value.cast(pl.String).item())


def _restored(key: str, text: str, dtype: pl.DataType) -> pl.Expr:
    count, _, unit = text.partition(" ")
    if isinstance(dtype, pl.Datetime) and unit == dtype.time_unit:
        return pl.lit(int(count), pl.Int64).cast(dtype)
    stored = Table(key, pl.LazyFrame({key: [text]}))
    value = stored.frame.select(exact(stored, key, dtype)).collect().to_series()
    if value.has_nulls():
        raise RefusalError(f'the type of the bookmark key "{key}" has changed; reset the bookmark')
    return pl.lit(value).first()
