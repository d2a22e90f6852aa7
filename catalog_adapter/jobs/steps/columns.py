"""Transforms that keep every row, and need no pass of their own unless they cast."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from catalog_adapter.catalog.hive_types import hive_type, parse_type
from catalog_adapter.jobs.backends.rowwise import carried
from catalog_adapter.jobs.identifiers import column_named, require_distinct
from catalog_adapter.jobs.steps.base import StepContext
from catalog_adapter.jobs.steps.casts import exact, misfits
from catalog_adapter.runtime.errors import RefusalError
from catalog_adapter.runtime.parameters import as_text, names
from dqdl.common.names import find_column
from dqdl.frames.columns import column
from dqdl.sources.table import Table

TIMESTAMP_COLUMN = "current_timestamp"  # as in Glue


def apply_mapping(fields: Mapping[str, Any], context: StepContext, table: Table) -> Table:
    table = _with_nested_fields(table, list(fields))
    pairs, casts, strict = [], {}, dict[str, pl.Expr]()
    for written, field in fields.items():
        name, field = column_named(table, written), field if isinstance(field, Mapping) else {"to": field}
        pairs.append((new := field.get("to") or name, name))
        if "type" in field:
            casts[new] = exact(table, name, parse_type(field["type"]))
            strict |= {} if field.get("or_null") else {name: casts[new]}
    require_distinct(new for new, _ in pairs)
    for misfit in misfits(table, strict):
        advice = misfit.ambiguity or "or_null: true would make such values null"
        raise RefusalError(f"{misfit.problem}; {advice}", misfit.values)
    return carried(table, dict(pairs), casts)


def select(fields: str | Sequence[str], context: StepContext, table: Table) -> Table:
    table = _with_nested_fields(table, names(fields))
    chosen = [column_named(table, name) for name in names(fields)]
    require_distinct(chosen)
    return carried(table, {name: name for name in chosen})


def drop(fields: str | Sequence[str], context: StepContext, table: Table) -> Table:
    """Drop columns. An unknown name is refused, since the column that was meant would be loaded."""
    dropped = {column_named(table, name) for name in names(fields)}
    if len(dropped) == len(table.columns):
        raise RefusalError("no column would be left")
    return carried(table, {name: name for name in table.columns if name not in dropped})


def rename(fields: Mapping[str, str], context: StepContext, table: Table) -> Table:
    """A column that has its new name already is left alone, so that files from before a sender renamed it load."""

    def is_done(old: str, new: str) -> bool:
        return not (find_column(old, table.columns) or find_column(new, fields)) and new in table.columns

    renames = {column_named(table, old): new for old, new in fields.items() if not is_done(old, new)}
    require_distinct(renames.get(name, name) for name in table.columns)
    return carried(table, {renames.get(name, name): name for name in table.columns})


def add_timestamp(settings: bool | str | Mapping[str, str], context: StepContext, table: Table) -> Table:
    given = settings if isinstance(settings, Mapping) else {} if settings is True else {"column": str(settings)}
    name = given.get("column", TIMESTAMP_COLUMN)
    require_distinct([*table.columns, name])
    time = context.now.strftime(given["format"]) if "format" in given else context.now
    return _with_columns(table, {name: pl.lit(time)})


def fill_nulls(fillings: Mapping[str, Any], context: StepContext, table: Table) -> Table:
    filled = {}
    for written, value in fillings.items():
        name = column_named(table, written)
        dtype = pl.String() if table.dtype(name) == pl.Null else table.dtype(name)
        text = Table(name, pl.LazyFrame({name: [as_text(value)]}))
        filling = text.frame.select(exact(text, name, dtype)).collect().to_series()
        if filling.has_nulls():
            raise RefusalError(f'"{name}" is {hive_type(dtype)}, which cannot hold {as_text(value)}')
        filled[name] = table.value(name).fill_null(pl.lit(filling).first())
    return _with_columns(table, filled)


def _with_columns(table: Table, changed: Mapping[str, pl.Expr]) -> Table:
    return carried(table, {name: name for name in table.columns}, changed)


def _with_nested_fields(table: Table, paths: Sequence[str]) -> Table:
    """Add each field of a struct that is named as `a.b`, as a column of that name."""
    nested = {}
    for path in paths:
        first, *rest = path.split(".")
        if rest and not find_column(path, table.columns) and (name := find_column(first, table.columns)):
            value, dtype = column(name), table.dtype(name)
            for part in rest:
                fields = pl.Schema(dtype.to_schema()) if isinstance(dtype, pl.Struct) else pl.Schema()
                if (found := find_column(part, fields)) is None:
                    raise RefusalError(f'its input has no field "{path}"')
                value, dtype = value.struct[fields.names().index(found)], fields[found]
            nested[path] = value
    return _with_columns(table, nested) if nested else table
