"""What is known of a table, whichever engine holds its rows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Protocol

from dqdl.vocabulary.types import DataType

if TYPE_CHECKING:
    from dqdl.storage.listing import StoredFile


class TableInfo(Protocol):
    """A table's name, origin and schema. The types of a text file's columns are inferred from a sample at first."""

    @property
    def name(self) -> str:
        """The name for people, which never holds a password."""

    @property
    def columns(self) -> Sequence[str]: ...

    @property
    def notes(self) -> Sequence[str]:
        """How the table was read and what was skipped, with no data values."""

    @property
    def files(self) -> Sequence[StoredFile]: ...

    @property
    def places(self) -> Sequence[str]:
        """Where the table was read from, and so where nothing may be written."""

    def data_type(self, name: str) -> DataType:
        """Return the type that holds every value of the column."""

    def usual_data_type(self, name: str) -> DataType:
        """Return the type that the column would have without its odd values."""

    def is_written(self, name: str) -> bool:
        """Return whether rules on text see a text file's characters in the column."""

    def is_converted(self, name: str) -> bool:
        """Return whether the column is held in the standard spelling, because its files differ in theirs."""

    def ambiguity(self, name: str) -> str | None:
        """Return why the column cannot be read as numbers or dates without an option, if that is so."""

    def count_odd(self, name: str) -> int:
        """Return how many values do not fit the column's usual type."""

    def confirm(self, names: Iterable[str]) -> bool:
        """Check these columns' inferred types against every value. Return whether one changed."""

    def require_readable(self) -> None:
        """Raise SourceError if a bare scan fails. It is called after a fault, to learn whether a rule is to blame."""
