"""The types of text columns that plans relied on, while only a sample speaks for them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from dqdl.sources.table import Table
from dqdl.vocabulary.expressions import Expr


@dataclass(frozen=True, eq=False)
class Doubt(Expr):
    """True in a row that might overturn the column's presumed type. Counting these in the shared scan saves a pass."""

    column: str
    test: pl.Expr


class InferredTypes:
    def __init__(self, tables: Mapping[str, Table]) -> None:
        self._tables = tables
        self._handed_out: dict[str, dict[str, object]] = {alias: {} for alias in tables}

    def note(self, table: str, column: str) -> None:
        if column not in self._handed_out[table]:
            self._handed_out[table][column] = self._reading(table, column)

    def doubts(self, table: str) -> list[Doubt]:
        tests = {column: self._tables[table].violation(column) for column in self._handed_out[table]}
        return [Doubt(column, test) for column, test in tests.items() if test is not None]

    def have_changed(self) -> bool:
        """SQL confirms the columns that it reads, which may overturn one before the scan."""
        return any(
            self._reading(table, column) != reading
            for table, readings in self._handed_out.items()
            for column, reading in readings.items()
        )

    def settle(self) -> bool:
        """True if any was wrong."""
        overturned = self.have_changed()
        for table, readings in self._handed_out.items():
            overturned |= self._tables[table].confirm(readings)
            readings.clear()
        return overturned

    def _reading(self, table: str, column: str) -> object:
        found = self._tables[table]
        return found.dtype(column), found.usual_type(column), found.ambiguity(column)
