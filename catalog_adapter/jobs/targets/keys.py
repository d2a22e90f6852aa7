"""Keys and partitions as a target stores them, and as they are read back to be compared with new ones."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import polars as pl

from catalog_adapter.catalog.hive_types import hive_type
from catalog_adapter.jobs.backends.base import RowEngine
from catalog_adapter.jobs.backends.rowwise import selected, summarised
from catalog_adapter.jobs.identifiers import column_named
from catalog_adapter.jobs.steps.casts import exact
from catalog_adapter.runtime.errors import RefusalError
from dqdl.common.names import find_column
from dqdl.frames.columns import column
from dqdl.sources.row_files import flat
from dqdl.sources.table import Table

TIME_FORMAT = "%H:%M:%S%.f"
_TIMESTAMP_FORMAT = f"%Y-%m-%d {TIME_FORMAT}"


def exact_text(name: str, dtype: pl.DataType) -> pl.Expr:
    """Polars' own cast drops the fraction of a time's second."""
    return column(name).dt.to_string(TIME_FORMAT) if dtype == pl.Time else flat(name, dtype).cast(pl.String)


def partition_label(key: str, dtype: pl.DataType) -> pl.Expr:
    """A partition's value as text. As in Hive and Spark, empty text shares the partition of null."""
    text = exact_text(key, dtype)
    return pl.when(text != "").then(text)


def typed_like(loaded: Table, new: Table, names: Sequence[str], *, keeps_others: bool = False) -> Table:
    """Return the loaded rows' key columns in the new rows' types. A value that no new row could have is null.

    Text files and folders' names have no types, and inferring some would take 1.0 for 1, or a single for a double.
    """
    loaded = replace(loaded, options=replace(loaded.options, decimal_comma=False))
    pairs = {ours: column_named(loaded, ours) for ours in names}
    loaded.confirm(theirs for ours, theirs in pairs.items() if new.dtype(ours) != pl.String)
    keys = (_read_as(loaded, theirs, new.dtype(ours)).alias(ours) for ours, theirs in pairs.items())
    others = (column(name) for name in loaded.columns if keeps_others and name not in pairs.values())
    return selected(loaded, [*keys, *others])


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
        if wanted != pl.String and loaded.ambiguity(name):  # every key would be read as null
            raise RefusalError(
                f'its files have values of "{name}" that can be read in two ways, so they cannot be compared as '
                f"{hive_type(wanted)}; put them in the standard format, or load the key as text "
                "(types: {COLUMN: string})"
            )
        if isinstance(wanted, pl.Datetime):
            time = exact(loaded, name, wanted).cast(wanted, strict=False)
            return pl.coalesce(_to_nanoseconds(text, wanted), time) if wanted.time_unit == "ns" else time
    return exact(loaded, name, wanted)


def _to_nanoseconds(text: pl.Expr, wanted: pl.Datetime) -> pl.Expr:
    """Read times as jobs write them, since the readers of text stop at microseconds."""
    spaced = text.str.replace("T", " ", literal=True)
    forms = (_TIMESTAMP_FORMAT, _TIMESTAMP_FORMAT + "%#z")
    return pl.coalesce(spaced.str.to_datetime(form, time_unit="ns", strict=False).cast(wanted) for form in forms)


def read_keys(read: Callable[[], Table], schema: pl.Schema) -> pl.LazyFrame:
    """Return one file's keys, `typed_like` the schema. One that lacks a column of the key has none."""
    loaded, none = read(), pl.LazyFrame(schema=schema)
    return typed_like(loaded, Table("", none), schema.names()).frame if has_columns(loaded, schema) else none


def has_columns(table: Table, names: Iterable[str]) -> bool:
    return all(find_column(name, table.columns) for name in names)


def is_blurred(loaded: Table, keys: Table) -> bool:
    """Return whether a file's keys may read otherwise among the table's other files than by themselves.

    Files that are read as one are given one spelling and one type, so 13/04/2021 may become 2021-04-13, and 1 be 1.0.
    """
    if not has_columns(loaded, keys.columns):
        return False
    for ours, wanted in keys.stored_schema.items():
        stored = loaded.stored_schema[name := column_named(loaded, ours)]
        if name in loaded.mixed_columns or (name in loaded.formats and loaded.formats[name].is_respelled):
            return True
        if wanted == pl.String and stored.is_float():
            return True
        if stored == pl.String and wanted not in (pl.String, pl.Binary, pl.Time):  # which need no inference
            loaded.confirm([name])
            if (found := loaded.spelling(name)).has_odd_values or found.usual_type == pl.String:
                return True
    return False


def within_bounds(loaded: Table, new: Table, name: str) -> Table:
    """Return the loaded rows, perhaps without those that lie outside the range of a column of the new ones."""
    theirs, dtype = not loaded.shards and find_column(name, loaded.columns), new.stored_schema[name]
    if not (theirs and (dtype.is_integer() or dtype.is_temporal() or dtype == pl.String)):
        return loaded
    if loaded.stored_schema[theirs] != dtype or theirs in loaded.inferred_columns or name in new.inferred_columns:
        return loaded
    ends = summarised(new, [column(name)], lambda rows: pl.concat([rows.min(), rows.max()])).to_series()
    if ends.has_nulls() or getattr(dtype, "time_unit", None) == "ns":  # which Python would cut short
        return loaded
    is_within = column(theirs).is_between(pl.lit(ends[0], dtype), pl.lit(ends[1], dtype))
    return replace(loaded, frame=loaded.frame.filter(is_within))  # the other columns must be read as before


def outside_partitions(engine: RowEngine, loaded: Table, new: Table, keys: Sequence[str]) -> Table:
    """The loaded rows, which are `typed_like` the new, of the partitions that no new row is in."""
    texts = (exact_text(key, new.dtype(key)).alias(str(at)) for at, key in enumerate(keys))
    partition = pl.struct(texts).struct.json_encode()
    written = summarised(new, [partition], pl.LazyFrame.unique).to_series()
    return engine.filter(loaded, ~partition.is_in(written.implode()))
