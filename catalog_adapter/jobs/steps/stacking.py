"""Stacks tables whose columns are read in different ways. A text file's values keep their characters where they can."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from catalog_adapter.jobs.backends.base import RowEngine
from catalog_adapter.jobs.backends.rowwise import as_written, read_by, selected, summarised
from dqdl.frames.columns import column
from dqdl.sources.inference.inferred_columns import Format, InferredColumn
from dqdl.sources.options import ReadOptions
from dqdl.sources.table import Table

_NO_TEXT = pl.lit(None, pl.String)


class _Stacking(NamedTuple):
    """How one column is stacked. With neither a reading nor a format, its values are as they are stored."""

    values: list[pl.Expr]  # for each table
    reading: InferredColumn | None = None
    format: Format | None = None  # of a column with odd values, whose type is inferred anew


def stacked(engine: RowEngine, tables: Sequence[Table]) -> Table:
    """Return the rows of tables that have the same columns, and confirmed types."""
    names = tables[0].columns
    disputed = [name for name in names if _is_disputed(tables, name)]
    blanks = [_blank_columns(table, disputed) for table in tables]
    plans = {
        name: _reconciled(engine, tables, name, [name in each for each in blanks])
        if name in disputed
        else _undisputed(tables, name)
        for name in names
    }
    parts = [selected(t, (plans[name].values[at].alias(name) for name in t.columns)) for at, t in enumerate(tables)]
    result = read_by(engine.stack(parts), {name: plan.reading for name, plan in plans.items() if plan.reading})
    formats = {name: plan.format for name, plan in plans.items() if plan.format}
    # Only in a text file is a field of spaces null.
    stored = {name for name in formats for t in tables if t.dtype(name) == pl.String and name not in t.text_columns}
    texts = result.text_columns.union(formats) - stored
    return replace(result, text_columns=texts, mixed_columns=frozenset(stored), formats=formats) if formats else result


def _is_parsed(table: Table, name: str) -> bool:
    return name in table.inferred_columns and table.usual_type(name) != pl.String


def _are_read_alike(tables: Sequence[Table], name: str) -> bool:
    return all(name in t.text_columns and t.reading(name) == tables[0].reading(name) for t in tables)


def _is_disputed(tables: Sequence[Table], name: str) -> bool:
    return any(_is_parsed(table, name) for table in tables) and not _are_read_alike(tables, name)


def _undisputed(tables: Sequence[Table], name: str) -> _Stacking:
    if _are_read_alike(tables, name):
        return _Stacking([column(name)] * len(tables), tables[0].reading(name))
    return _Stacking([table.value(name) for table in tables])


def _blank_columns(table: Table, names: Sequence[str]) -> set[str]:
    """Return those that have no value, and so no spelling, such as the columns of a source with nothing new."""
    doubtful = [name for name in names if not (name in table.inferred_columns and table.reading(name).spelling)]
    if not doubtful:
        return set()
    flags = [table.value(name).is_not_null().alias(name) for name in doubtful]
    return {name for name, count in summarised(table, flags, pl.LazyFrame.sum).row(0, named=True).items() if not count}


def _reconciled(engine: RowEngine, tables: Sequence[Table], name: str, are_blank: Sequence[bool]) -> _Stacking:
    pairs = list(zip(tables, are_blank, strict=True))
    filled = [table for table, is_blank in pairs if not is_blank]
    typed = [table for table, is_blank in pairs if not is_blank or table.dtype(name) != pl.String]
    if typed and (reading := _shared_reading(filled, name, _widened(engine, typed, name))):
        return _Stacking([_NO_TEXT if is_blank else table.written(name) for table, is_blank in pairs], reading)
    if _widened(engine, tables, name) != pl.String:
        return _Stacking([table.value(name) for table in tables])
    return _as_text(tables, filled, name)


def _widened(engine: RowEngine, tables: Sequence[Table], name: str) -> pl.DataType:
    if len(dtypes := {table.dtype(name) for table in tables}) == 1:
        return dtypes.pop()
    return engine.stack([selected(table, [table.value(name).alias(name)]) for table in tables]).stored_schema[name]


def _shared_reading(tables: Sequence[Table], name: str, dtype: pl.DataType) -> InferredColumn | None:
    """Return a reading that gives each table's values, as `dtype`, from its characters."""
    if not tables or dtype == pl.String or not all(name in table.text_columns for table in tables):
        return None
    first, *_ = readings = [table.reading(name) for table in tables]
    if _are_read_alike(tables, name) and first.dtype == dtype:
        return first
    if any(each.is_declared or each.spelling != first.spelling for each in readings):
        return None
    if not (dtype.is_numeric() or all(each.dtype == dtype for each in readings)):
        return None
    return replace(first, usual_type=dtype, padded=any(each.padded for each in readings), has_blanks=False)


def _as_text(tables: Sequence[Table], filled: Sequence[Table], name: str) -> _Stacking:
    """As among the files of a folder, numbers or dates are made standard only if they are spelled in several ways."""
    unusual = [t for t in filled if _is_parsed(t, name) and not _is_standard(t.reading(name))]
    is_respelled = any(_clash(t.reading(name), _found(other, name)) for t in unusual for other in filled)
    values = [_standard(t, name) if is_respelled and t in unusual else t.written(name) for t in tables]
    kept = [] if is_respelled else unusual
    if mixed := [table for table in tables if table.is_mixed(name)]:
        dtype = mixed[0].usual_type(name)
        formats = (t.reading(name).format for t in kept if _kind(t.usual_type(name)) == _kind(dtype))
        return _Stacking(values, format=replace(next(formats, None) or Format(dtype, decimal_comma=False), dtype=dtype))
    # With its spelling, a later step cannot take `1.200` for 1.2.
    return _Stacking(values, replace(kept[0].reading(name).as_text(), has_blanks=False) if kept else None)


def _found(table: Table, name: str) -> InferredColumn:
    """Return what the column holds. A stored string may hold numbers or dates too."""
    if _is_parsed(table, name):
        return table.reading(name)
    if table.dtype(name) != pl.String:
        return InferredColumn(table.dtype(name))
    return as_written(selected(table, [column(name)]), frozenset([name]), ReadOptions(separator=",")).reading(name)


def _clash(unusual: InferredColumn, other: InferredColumn) -> bool:
    is_neutral = other.usual_type.is_integer() and _is_standard(other)
    return (
        _kind(unusual.usual_type) == _kind(other.usual_type) and unusual.spelling != other.spelling and not is_neutral
    )


def _is_standard(reading: InferredColumn) -> bool:
    return reading.spelling is None or reading.spelling.is_standard


def _kind(dtype: pl.DataType) -> tuple[bool, bool]:
    return dtype.is_numeric(), dtype.is_temporal()


def _standard(table: Table, name: str) -> pl.Expr:
    return pl.when(table.is_odd(name)).then(table.written(name)).otherwise(table.reading(name).plain(column(name)))
