"""A table's rows with their types, kept while it is scanned so that trying rules need not read it again."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property

import polars as pl

from dqdl.engines.polars.accumulator import Accumulator
from dqdl.frames.columns import size_in_memory
from dqdl.frames.spool import spool
from dqdl.sources.table import Table
from dqdl.storage.scratch import Scratch

MOST_BYTES_HELD = 2**29  # in memory, for all the batches together
_MOST_BYTES_STORED = 2**32


class TypedCopy(Accumulator):
    """The rows stay in memory while they have `room`. Those of a text file, which is slow to read, go on to scratch
    files that last as long as this object. If any row cannot be kept, there is no copy.
    """

    def __init__(self, table: Table, converted: Collection[str], rows: int, room: int) -> None:
        self._table, self._converted, self._rows, self._room = table, converted, rows, room
        self._scratch, self._bytes, self._seen = Scratch(), 0, 0
        self._held: list[pl.DataFrame] = []
        self._stored: list[pl.LazyFrame] = []
        self._is_abandoned = False

    def add(self, rows: int, *values: pl.Series) -> None:
        if self._is_abandoned:
            return
        self._held.append(pl.DataFrame(dict(zip(self._table.columns, values, strict=True))))
        self._bytes, self._seen = self._bytes + size_in_memory(self._held[-1]), self._seen + rows
        expected = self._bytes * self._rows / self._seen
        if expected <= self._room and not self._stored:
            return
        if not (self._converted and expected <= _MOST_BYTES_STORED and self._store()):
            self._is_abandoned, self._stored = True, []
            self._scratch.remove()
        self._held = []

    def _store(self) -> bool:
        """Return whether the disk took the rows that were held."""
        try:
            with self._scratch.in_use():
                self._stored.append(spool(self._held))
        except (OSError, pl.exceptions.PolarsError):
            return False
        return True

    def answer(self) -> TypedCopy:
        return self

    @cached_property
    def table(self) -> Table | None:
        """All the rows, once they have been added."""
        if self._stored:
            return typed_part(self._table, self._converted, pl.concat(self._stored))
        return typed_part(self._table, self._converted, pl.concat(self._held).lazy()) if self._held else None


def typed_part(table: Table, converted: Collection[str], rows: pl.LazyFrame) -> Table:
    """Return rows in which the `converted` columns have their types, and the others are read as the table's are."""
    return replace(
        table.part(rows),
        whole=table.whole or table,
        text_columns=table.text_columns.difference(converted),
        settled={name: each for name, each in table.settled.items() if name not in converted},
    )


def alike(tables: Mapping[int, Table | None]) -> dict[int, Table]:
    """Return the typed tables, or none if one is missing or they disagree on a type, which rules would read as text."""
    found = {place: table for place, table in tables.items() if table}
    schemas = [table.stored_schema for table in found.values()]
    return found if len(found) == len(tables) and all(each == schemas[0] for each in schemas) else {}
