"""Transforms that stack rows, or thin them out."""

from __future__ import annotations

from collections.abc import Sequence

from catalog_adapter.jobs.definition.values import names
from catalog_adapter.jobs.engines.rowwise import selected, typed
from catalog_adapter.jobs.errors import RefusalError
from catalog_adapter.jobs.naming import column_named
from catalog_adapter.jobs.steps.base import Context
from dqdl.names import find_column
from dqdl.sources.table import Table
from dqdl.suggest import listed


def union(kind: str, context: Context, first: Table, *others: Table) -> Table:
    """Columns pair by name, and types widen as they do among the files of a folder."""
    engine = context.engine
    tables = [typed(first)]
    for other in others:
        renames = {name: find_column(name, first.columns) or name for name in other.columns}
        if unpaired := sorted(set(renames.values()) ^ set(first.columns)):
            raise RefusalError(f"only one of {first.name} and {other.name} has {listed(unpaired)}")
        tables.append(selected(other, (other.value(old).alias(new) for old, new in renames.items())))
    stacked = engine.stack(tables)
    return engine.first_of_each(stacked, stacked.columns) if kind == "distinct" else stacked


def drop_duplicates(compared: bool | str | Sequence[str], context: Context, table: Table) -> Table:
    keys = table.columns if isinstance(compared, bool) else [column_named(table, name) for name in names(compared)]
    return context.engine.first_of_each(typed(table), keys)
