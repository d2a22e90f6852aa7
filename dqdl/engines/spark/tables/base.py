"""What the Spark engine reads: a `TableInfo` whose rows Spark can scan."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from dqdl.sources.options import ReadOptions
from dqdl.vocabulary.expressions import Field, View
from dqdl.vocabulary.types import DataType

if TYPE_CHECKING:
    from dqdl.storage.listing import StoredFile

ROW = "_dqdl_row"
NANOSECONDS = "_nanoseconds"  # ends the name of the column that holds what a time has beyond microseconds

Slots = dict[str, tuple[str, View]]  # a scan's column names, each with the table's column and view that it holds


class SparkTable(ABC):
    """A `scan` has the columns that are asked for, and `column` names each one in it.

    A scan's names are its own, since Spark would mistake `a.b` for a field and `A` for `a`.
    """

    spark: SparkSession
    name: str
    columns: Sequence[str]
    text_columns: frozenset[str] = frozenset()
    options: ReadOptions = ReadOptions()
    files: tuple[StoredFile, ...] = ()
    notes: tuple[str, ...] = ()
    places: Sequence[str] = ()  # where it was read from, and so where nothing may be written

    @abstractmethod
    def data_type(self, name: str) -> DataType:
        """Return the column's type. For a text column it is inferred from a sample, until `confirm`."""

    def usual_data_type(self, name: str) -> DataType:
        """Return the type that the column would have without its odd values."""
        return self.data_type(name)

    def is_written(self, name: str) -> bool:
        return False

    def is_converted(self, name: str) -> bool:
        return False

    def is_mixed(self, name: str) -> bool:
        return self.usual_data_type(name) != self.data_type(name)

    def count_odd(self, name: str) -> int:
        return 0

    def ambiguity(self, name: str) -> str | None:
        """Return why the column cannot be read as numbers or dates without an option, if that is so."""
        return None

    def misreading(self, name: str) -> str | None:
        """Return why SQL would get this text wrong if it cast it or put it in order, if that is so."""
        return None

    def confirm(self, names: Iterable[str]) -> bool:
        """Settle how these columns are read, in at most one pass. Return whether an inferred type changed."""
        return False

    def require_readable(self) -> None:  # noqa: B027
        """Raise SourceError if the table cannot even be read."""

    def scan(self, fields: Iterable[Field], *, numbered: bool = False) -> DataFrame:
        """Return every row, with at least these fields' columns. If `numbered`, `ROW` counts them from 1."""
        views = sorted(
            {self._held_as(field.column, field.view) for field in fields}, key=lambda view: self._slot(*view)
        )
        return self._scan({self._slot(*view): view for view in views}, numbered)

    def column(self, name: str, view: View = View.VALUE) -> Column:
        """Return the column in a `scan` that was given its field."""
        column = F.col(self._slot(*self._held_as(name, view)))
        return column.cast("string") if view is View.PLAIN else column

    def nanoseconds(self, name: str) -> Column | None:
        """Return what the column's times have beyond Spark's microseconds, 0 to 999."""
        return None

    @property
    def cut_times(self) -> list[str]:
        """The columns that a Spark frame of its rows would not hold whole."""
        return []

    def typed(self, names: Iterable[str] | None = None) -> DataFrame:
        """Return these columns, or all, under their own names and with confirmed types."""
        wanted = list(self.columns if names is None else names)
        self.confirm(self.text_columns.intersection(wanted))
        return self.scan(map(Field, wanted)).select(*(self.column(name).alias(name) for name in wanted))

    @abstractmethod
    def _scan(self, slots: Slots, numbered: bool) -> DataFrame: ...

    def _held_as(self, name: str, view: View) -> tuple[str, View]:
        """Views that are sure to be alike share a column."""
        return name, View.VALUE

    def _slot(self, name: str, view: View) -> str:
        return f"_dqdl_{view.name.lower()}_{self._positions[name]}"

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.columns)}
