"""A text table's rows with their types, kept while it is scanned so that trying rules does not parse it again."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

import polars as pl

from dqdl.frames.spool import spool
from dqdl.sources.table import Table
from dqdl.storage.scratch import Scratch

_MOST_CELLS = 2**28


class TypedCopy:
    """The rows lie in scratch files for as long as this object lives. Without room for them there is no copy."""

    def __init__(self, table: Table, converted: Collection[str]) -> None:
        self._table, self._converted = table, converted
        self._scratch, self._cells = Scratch(), 0
        self._runs: list[pl.LazyFrame] = []

    def add(self, rows: pl.DataFrame) -> None:
        self._cells += rows.height * rows.width
        if self._cells > _MOST_CELLS:
            self._give_up()
            return
        try:
            with self._scratch.in_use():
                self._runs.append(spool([rows]))
        except (OSError, pl.exceptions.PolarsError):
            self._give_up()

    def _give_up(self) -> None:
        self._cells, self._runs = _MOST_CELLS, []
        self._scratch.remove()

    @property
    def table(self) -> Table | None:
        """The rows as a table, whose other columns are read as the original's are."""
        if not self._runs:
            return None
        original = self._table
        return replace(
            original.part(pl.concat(self._runs)),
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
