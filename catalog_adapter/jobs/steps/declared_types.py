"""The types that a source or its catalog table states, and the values that do not fit them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

import polars as pl

from catalog_adapter.catalog.errors import CatalogError
from catalog_adapter.catalog.hive_types import hive_type, parse_type
from catalog_adapter.catalog.records import Column, TableRecord
from catalog_adapter.jobs.steps.casts import Misfit, exact, misfits
from dqdl.common.names import find_column
from dqdl.sources.table import Table


def catalog_types(record: TableRecord) -> dict[str, str]:
    """Return the declared numbers, booleans and times.

    Lists and bytes are left out, as text files keep them as text.
    """
    types = {}
    for each in record.all_columns:
        with suppress(CatalogError):  # a type that no reader applies
            dtype = parse_type(each.type)
            if each.declared and (dtype.is_numeric() or dtype in (pl.Boolean, pl.Date, pl.Datetime)):
                types[each.name] = each.type
    return types


def stated_columns(table: Table, types: Mapping[str, str]) -> list[Column]:
    """Return the table's columns that have a stated type. If two types name one column, the later holds."""
    by_column = {found: types[name] for name in types if (found := find_column(name, table.columns))}
    return [Column(*each) for each in by_column.items()]


def stated_misfits(table: Table, stated: Iterable[Column]) -> Iterator[Misfit]:
    return misfits(table, {each.name: exact(table, each.name, parse_type(each.type)) for each in stated})


def unmet_types(table: Table, stated: Iterable[Column]) -> tuple[Column, ...]:
    """Return the columns that lack their stated type. A double meets a float, and any nested type meets another."""

    def is_met(held: pl.DataType, wanted: pl.DataType) -> bool:
        is_alike = (held.is_float() and wanted.is_float()) or (held.is_nested() and wanted.is_nested())
        return is_alike or hive_type(held) == hive_type(wanted)

    return tuple(each for each in stated if not is_met(table.dtype(each.name), parse_type(each.type)))
