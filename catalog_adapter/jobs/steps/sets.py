"""Transforms that stack rows, or thin them out."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from catalog_adapter.jobs.definition.values import names
from catalog_adapter.jobs.errors import RefusalError
from catalog_adapter.jobs.steps.base import Context, column_named
from dqdl.names import find_column
from dqdl.sources.table import Table
from dqdl.sources.widening import stack
from dqdl.suggest import listed


def union(kind: str, context: Context, first: Table, *others: Table) -> pl.LazyFrame:
    """Columns pair by name, and types widen as they do among the files of a folder."""
    frames = [first.typed()]
    for other in others:
        renames = {name: find_column(name, first.columns) or name for name in other.columns}
        if unpaired := sorted(set(renames.values()) ^ set(first.columns)):
            raise RefusalError(f"only one of {first.name} and {other.name} has {listed(unpaired)}")
        frames.append(other.typed().rename(renames))
    stacked = stack(frames)
    return context.settled(stacked.unique(maintain_order=True)) if kind == "distinct" else stacked


def drop_duplicates(compared: bool | str | Sequence[str], context: Context, table: Table) -> pl.LazyFrame:
    keys = table.columns if isinstance(compared, bool) else [column_named(table, name) for name in names(compared)]
    return context.settled(table.typed().unique(pl.selectors.by_name(keys), keep="first", maintain_order=True))
