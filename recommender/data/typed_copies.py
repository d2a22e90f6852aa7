"""A table's rows with their types, kept while it is scanned so that trying rules need not read it again."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

import polars as pl

from dqdl.frames.spool import spool
from dqdl.sources.table import Table
from dqdl.storage.scratch import Scratch

MOST_BYTES_HELD = 2**29  # in memory, for all the batches together
_MOST_BYTES_STORED = 2**32


class TypedCopy:
    """The rows stay in memory while they have `room`. Those of a text file, which is slow to read, go on to scratch
    files that last as long as this object. If any row cannot be kept, there is no copy.
    """

    def __init__(self, table: Table, converted: Collection[str], rows: int, room: int) -> None:
        self._table, self._converted, self._rows, self._room = table, converted, rows, room
        self._scratch, self._bytes, self._seen = Scratch(), 0, 0
        self._held: list[pl.DataFrame] = []
        self._stored: list[pl.LazyFrame] = []
        self._is_abandoned = False

    def add(self, rows: pl.DataFrame) -> None:
        if self._is_abandoned or rows.is_empty():
            return
        self._bytes, self._seen = self._bytes + int(rows.estimated_size()), self._seen + rows.height
        expected = self._bytes * self._rows / self._seen
        self._held.append(rows)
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

    @property
    def table(self) -> Table | None:
        """The rows as a table, whose other columns are read as the original's are."""
        if not (self._held or self._stored):
            return None
        original = self._table
        return replace(
            original.part(pl.concat(self._stored) if self._stored else pl.concat(self._held).lazy()),
            whole=original.whole or original,
            text_columns=original.text_columns.difference(self._converted),
            settled={name: each for name, each in original.settled.items() if name not in self._converted},
        )


def typed_tables(copies: Sequence[TypedCopy | None]) -> list[Table]:
    """Return a table for each batch, or none. Where batches disagree on a type, rules would read it as text."""
    tables = [table for each in copies if each and (table := each.table)]
    return (
        tables if len(tables) == len(copies) and all(t.stored_schema == tables[0].stored_schema for t in tables) else []
    )
