"""Work that needs only one row, or one run of rows, at a time.

It is Polars' on every engine, here or on a cluster's executors, so a cast has one meaning and is written once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

import polars as pl

from dqdl.frames.columns import column
from dqdl.sources.inference.inferred_columns import InferredColumn
from dqdl.sources.options import ReadOptions
from dqdl.sources.table import Table


def selected(table: Table, values: Iterable[pl.Expr]) -> Table:
    """Return a table of these expressions, without reading a row."""
    values = list(values)
    named = dict(zip(table.frame.select(values).collect_schema(), values, strict=True))
    bare = {name: _unaliased(value) for name, value in named.items()}
    changed = table.with_columns({name: value for name, value in bare.items() if not value.meta.eq(column(name))})
    return Table(table.name, changed.frame.select(map(column, named)), shards=changed.shards)


def _unaliased(value: pl.Expr) -> pl.Expr:
    """Drop the alias of a bare column, which Spark reads by itself. Another alias may name a struct's field."""
    bare = value.meta.undo_aliases()
    return bare if bare.meta.is_column() else value


def typed(table: Table, names: Iterable[str] | None = None) -> Table:
    """Return these columns, or all, with confirmed types."""
    wanted = table.columns if names is None else list(names)
    table.confirm(table.text_columns.intersection(wanted))
    return selected(table, (table.value(name).alias(name) for name in wanted))


def as_written(table: Table, text_columns: frozenset[str], options: ReadOptions) -> Table:
    """Return the stored rows, with these columns read afresh as those of a text file."""
    return Table(table.name, table.frame, text_columns, options, table.files, shards=table.shards)


def read_by(stored: Table, readings: Mapping[str, InferredColumn]) -> Table:
    """Return the stored rows, with these columns read as those of the text files that they came from."""
    settled = {name: replace(each, is_carried=True) for name, each in readings.items()}
    return replace(stored, text_columns=frozenset(settled), settled=settled) if settled else stored


def read_like(stored: Table, whole: Table) -> Table:
    """Return some of a table's stored rows, read as all of them are."""
    return _read_like(stored, whole, {name: name for name in whole.columns})


def carried(table: Table, names: Mapping[str, str], computed: Mapping[str, pl.Expr] | None = None) -> Table:
    """Return these columns, each new name with the old, and the computed ones in their place or after them.

    A text file's columns keep their characters and their readings.
    """
    values = {new: column(old) for new, old in names.items()} | dict(computed or {})
    stored = selected(table, (value.alias(name) for name, value in values.items()))
    like = _read_like(stored, table, {new: old for new, old in names.items() if new not in (computed or ())})
    return replace(like, settled={name: replace(each, is_carried=True) for name, each in like.settled.items()})


def with_odd_columns_as_text(table: Table) -> Table:
    """Return the table for SQL that only hands on or mends such columns, and must then see their very characters."""
    table.confirm(table.inferred_columns)
    if not (mixed := [name for name in table.inferred_columns if table.is_mixed(name)]):
        return table
    settled = {name: table.reading(name) for name in table.inferred_columns}
    return replace(table, settled=settled | {name: settled[name].as_text() for name in mixed})


def _read_like(stored: Table, whole: Table, names: Mapping[str, str]) -> Table:
    inferred = {new: old for new, old in names.items() if old in whole.inferred_columns}
    whole.confirm(inferred.values())
    texts = frozenset(new for new, old in inferred.items() if old in whole.text_columns)
    settled = {new: whole.reading(old) for new, old in inferred.items()}
    return replace(
        stored, text_columns=texts, mixed_columns=frozenset(inferred) - texts, settled=settled, options=whole.options
    )


def without_rows(table: Table) -> Table:
    """Return an empty table in this one's confirmed types."""
    return Table(table.name, pl.LazyFrame(schema=typed(table).stored_schema))


def summarised(
    table: Table, values: Sequence[pl.Expr], summary: Callable[[pl.LazyFrame], pl.LazyFrame]
) -> pl.DataFrame:
    """Summarise the values.

    `summary` must keep the columns, and give the same for parts' summaries as for the whole.
    """
    table = selected(table, values)
    parts = table.map_rows(table.columns, lambda rows, first_row: summary(rows).collect())
    return summary(pl.concat(parts).lazy() if parts else table.frame).collect()


def first_rows(table: Table, limit: int) -> pl.DataFrame:
    if table.shards and table.count():
        return table.shards.head(table.columns, limit)
    return table.frame.head(limit).collect()
