"""Transforms that stack rows, or thin them out."""

from __future__ import annotations

from collections.abc import Sequence

from catalog_adapter.jobs.backends.rowwise import carried, read_like, selected
from catalog_adapter.jobs.identifiers import column_named
from catalog_adapter.jobs.steps.base import StepContext
from catalog_adapter.jobs.steps.stacking import stacked
from catalog_adapter.runtime.errors import RefusalError
from catalog_adapter.runtime.parameters import names
from dqdl.common.names import distinct, find_column, listed
from dqdl.frames.columns import column
from dqdl.sources.table import Table


def union(kind: str, context: StepContext, first: Table, *others: Table) -> Table:
    """Stack the inputs. Columns pair by name, and types widen as they do among the files of a folder."""
    tables = [carried(first, {name: name for name in first.columns})]
    for other in others:
        renames = {name: find_column(name, first.columns) or name for name in other.columns}
        if unpaired := sorted(set(renames.values()) ^ set(first.columns)):
            raise RefusalError(f"only one of {first.name} and {other.name} has {listed(unpaired)}")
        tables.append(carried(other, {new: old for old, new in renames.items()}))
    rows = stacked(context.engine, tables)
    return drop_duplicates(True, context, rows) if kind == "distinct" else rows


def drop_duplicates(compared: bool | str | Sequence[str], context: StepContext, table: Table) -> Table:
    keys = table.columns if isinstance(compared, bool) else [column_named(table, name) for name in names(compared)]
    values = {name: column(name) for name in table.columns}
    key_names = distinct([*table.columns, *keys])[len(values) :]
    read = {
        new: table.key(key) for new, key in zip(key_names, keys, strict=True) if not table.key(key).meta.is_column()
    }
    keyed = selected(table, (value.alias(name) for name, value in (values | read).items()))
    first = context.engine.first_of_each(
        keyed, [new if new in read else key for new, key in zip(key_names, keys, strict=True)]
    )
    return carried(read_like(first, table), {name: name for name in table.columns})
