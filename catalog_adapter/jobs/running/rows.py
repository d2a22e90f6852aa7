"""A node's rows, with the types that a few bad values have kept from its columns. A gate may remove those values."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from catalog_adapter.catalog.declared import with_types
from catalog_adapter.catalog.hive_types import hive_type, parse_type
from catalog_adapter.catalog.records import Column
from catalog_adapter.jobs.engines.rowwise import as_written
from dqdl.names import find_column
from dqdl.sources.table import Table


class Rows(NamedTuple):
    table: Table
    size: int
    texts: frozenset[str] = frozenset()  # columns of a text file that only their values have made text
    unmet: tuple[Column, ...] = ()  # a source's stated types that some value does not fit

    @classmethod
    def of_source(cls, table: Table, size: int, types: Mapping[str, str]) -> Rows:
        inferred = table.text_columns.difference(getattr(table, "declared", ()))
        stated = [Column(found, types[name]) for name in types if (found := find_column(name, table.columns))]
        return cls(table, size, _texts_among(table, inferred), _unmet(table, stated))

    @classmethod
    def of_step(cls, table: Table, size: int, inputs: Sequence[Rows]) -> Rows:
        """A step that gives a column another type has the last word."""
        unmet = tuple(
            stated
            for each in inputs
            for stated in each.unmet
            if stated.name in table.stored_schema and table.dtype(stated.name) == each.table.dtype(stated.name)
        )
        return cls(table, size, _texts_among(table, (name for each in inputs for name in each.texts)), unmet)

    def keeping(self, kept: Table, size: int) -> Rows:
        """Those that a gate lets through."""
        table = _read_again(self.table, kept, self.texts)
        table = with_types(table, self.unmet) if self.unmet else table
        table.confirm(table.text_columns)
        return Rows(table, size, self.texts - table.text_columns, _unmet(table, self.unmet))


def _read_again(checked: Table, kept: Table, texts: frozenset[str]) -> Table:
    """Of a text file's columns, one that only its rejected values made text gets the type that a clean file gives."""
    before, after = (as_written(each, texts, checked.options) for each in (checked, kept))
    after.confirm(texts)
    typed = [name for name in texts if after.dtype(name) != pl.String]
    before.confirm(typed)
    mended = frozenset(name for name in typed if before.dtype(name) == pl.String)
    return as_written(kept, mended.union(filter(checked.ambiguity, texts)), checked.options)


def _texts_among(table: Table, names: Iterable[str]) -> frozenset[str]:
    return frozenset(name for name in names if name in table.stored_schema and table.dtype(name) == pl.String)


def _unmet(table: Table, stated: Iterable[Column]) -> tuple[Column, ...]:
    """Readers give a double for a stated float, and keep a nested column's own fields."""

    def is_met(held: pl.DataType, wanted: pl.DataType) -> bool:
        is_alike = (held.is_float() and wanted.is_float()) or (held.is_nested() and wanted.is_nested())
        return is_alike or hive_type(held) == hive_type(wanted)

    return tuple(each for each in stated if not is_met(table.dtype(each.name), parse_type(each.type)))
