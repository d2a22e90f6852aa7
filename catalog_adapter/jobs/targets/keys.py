"""Keys and partitions as a target stores them, and as they are read back to be compared with new ones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from catalog_adapter.catalog.hive_types import hive_type
from catalog_adapter.jobs.backends.base import RowEngine
from catalog_adapter.jobs.backends.rowwise import selected, summarised
from catalog_adapter.jobs.identifiers import column_named
from catalog_adapter.jobs.steps.casts import exact
from catalog_adapter.runtime.errors import RefusalError
from dqdl.frames.columns import column
from dqdl.sources.row_files import flat
from dqdl.sources.table import Table

TIME_FORMAT = "%H:%M:%S%.f"


def exact_text(name: str, dtype: pl.DataType) -> pl.Expr:
    """Polars' own cast drops the fraction of a time's second."""
    return column(name).dt.to_string(TIME_FORMAT) if dtype == pl.Time else flat(name, dtype).cast(pl.String)


def partition_label(key: str, dtype: pl.DataType) -> pl.Expr:
    """A partition's value as text. As in Hive and Spark, empty text shares the partition of null."""
    text = exact_text(key, dtype)
    return pl.when(text != "").then(text)


def typed_like(loaded: Table, new: Table, names: Sequence[str]) -> Table:
    """Return the loaded rows' key columns in the new rows' types. A value that no new row could have is null.

    Text files and folders' names have no types, and inferring some would take 1.0 for 1, or a single for a double.
    """
    loaded = replace(loaded, options=replace(loaded.options, decimal_comma=False))
    pairs = {ours: column_named(loaded, ours) for ours in names}
    loaded.confirm(theirs for ours, theirs in pairs.items() if new.dtype(ours) != pl.String)
    return selected(loaded, (_read_as(loaded, theirs, new.dtype(ours)).alias(ours) for ours, theirs in pairs.items()))


def _read_as(loaded: Table, name: str, wanted: pl.DataType) -> pl.Expr:
    text = column(name)
    if loaded.stored_schema[name] == wanted:
        return text
    if loaded.stored_schema[name].is_decimal() and wanted == pl.String:
        return text  # the target will read the new text as a number, and so does the comparison
    if loaded.stored_schema[name] == pl.String:
        if wanted == pl.Binary:
            return text.str.decode("hex", strict=False)
        if wanted == pl.Time:
            return text.str.to_time(TIME_FORMAT, strict=False)
        if wanted.is_float():
            return pl.coalesce(text.cast(wanted, strict=False), exact(loaded, name, wanted))
        if wanted.is_nested() or wanted == pl.Duration:
            raise RefusalError(f'"{name}" is stored as text, which cannot be compared as {hive_type(wanted)}; cast it')
    return exact(loaded, name, wanted)


def outside_partitions(engine: RowEngine, loaded: Table, new: Table, keys: Sequence[str]) -> Table:
    """The loaded rows, which are `typed_like` the new, of the partitions that no new row is in."""
    texts = (exact_text(key, new.dtype(key)).alias(str(at)) for at, key in enumerate(keys))
    partition = pl.struct(texts).struct.json_encode()
    written = summarised(new, [partition], pl.LazyFrame.unique).to_series()
    return engine.filter(loaded, ~partition.is_in(written.implode()))
