"""The types of text columns that plans relied on, while only a sample speaks for them."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from dqdl.vocabulary.table import TableInfo


class InferredTypes:
    def __init__(self, tables: Mapping[str, TableInfo]) -> None:
        self._tables = tables
        self._handed_out: dict[str, dict[str, object]] = {alias: {} for alias in tables}

    def note(self, table: str, column: str) -> None:
        """Remember the type that a plan is about to be told."""
        if column not in self._handed_out[table]:
            self._handed_out[table][column] = self._current(table, column)

    def columns(self, table: str) -> Collection[str]:
        """Return the columns whose types have been handed out since they were last confirmed."""
        return self._handed_out[table].keys()

    def have_changed(self) -> bool:
        """Return whether a type differs already, as when SQL has confirmed the columns that it reads."""
        return any(
            self._current(table, column) != told
            for table, types in self._handed_out.items()
            for column, told in types.items()
        )

    def confirm(self) -> bool:
        """Check the types against every value. Return whether any was wrong."""
        changed = self.have_changed()
        for table, types in self._handed_out.items():
            changed |= self._tables[table].confirm(types)
            types.clear()
        return changed

    def _current(self, table: str, column: str) -> object:
        found = self._tables[table]
        return found.data_type(column), found.usual_data_type(column), found.ambiguity(column)
