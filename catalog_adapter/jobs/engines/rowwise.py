"""Work that needs only one row, or one run of rows, at a time.

It is Polars' on every engine, here or on a cluster's executors, so a cast has one meaning and is written once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import polars as pl

from dqdl.sources.columns import column
from dqdl.sources.options import ReadOptions
from dqdl.sources.table import Table


def selected(table: Table, values: Iterable[pl.Expr]) -> Table:
    """No row is read."""
    values = list(values)
    named = dict(zip(table.frame.select(values).collect_schema(), values, strict=True))
    bare = {name: _unaliased(value) for name, value in named.items()}
    changed = table.with_columns({name: value for name, value in bare.items() if not value.meta.eq(column(name))})
    return Table(table.name, changed.frame.select(map(column, named)), shards=changed.shards)


def _unaliased(value: pl.Expr) -> pl.Expr:
    """Spark reads a bare column by itself. Elsewhere an alias may name a struct's field, and must stay."""
    bare = value.meta.undo_aliases()
    return bare if bare.meta.is_column() else value


def typed(table: Table, names: Iterable[str] | None = None) -> Table:
    """These columns, or all, with confirmed types."""
    wanted = table.columns if names is None else list(names)
    table.confirm(table.text_columns.intersection(wanted))
    return selected(table, (table.value(name).alias(name) for name in wanted))


def as_written(table: Table, text_columns: frozenset[str], options: ReadOptions) -> Table:
    """The stored rows, with these columns read afresh as those of a text file."""
    return Table(table.name, table.frame, text_columns, options, table.files, shards=table.shards)


def without_rows(table: Table) -> Table:
    """In its confirmed types."""
    return Table(table.name, pl.LazyFrame(schema=typed(table).stored_schema))


def summarised(
    table: Table, values: Sequence[pl.Expr], summary: Callable[[pl.LazyFrame], pl.LazyFrame]
) -> pl.DataFrame:
    """`summary` must give a few rows in the same columns, and the same for the summaries of parts as for the whole."""
    table = selected(table, values)
    parts = table.map_rows(table.columns, lambda rows, first_row: summary(rows).collect())
    return summary(pl.concat(parts).lazy() if parts else table.frame).collect()


def first_rows(table: Table, limit: int) -> pl.DataFrame:
    if table.shards and table.count():
        return table.shards.head(table.columns, limit)
    return table.frame.head(limit).collect()
