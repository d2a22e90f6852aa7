"""What an engine does for a run."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from dqdl.vocabulary.expressions import Expr, View
from dqdl.vocabulary.probes import SqlProbe, SqlRole
from dqdl.vocabulary.requests import Request
from dqdl.vocabulary.table import TableInfo
from dqdl.vocabulary.types import DataType

if TYPE_CHECKING:
    from pathlib import Path

    from dqdl.storage.listing import StoredFile

PASS_COLUMN = "DataQualityRulesPass"
FAIL_COLUMN = "DataQualityRulesFail"
SKIP_COLUMN = "DataQualityRulesSkip"
RESULT_COLUMN = "DataQualityEvaluationResult"

Progress = Callable[[str, int], None]  # what is being done, and to how many rows so far


class Mark(NamedTuple):
    """Lists `text` under Pass, Fail or Skip for each row where `outcome` is true, false or null."""

    text: str
    outcome: Expr


class Engine(Protocol):
    """Tables go by `PRIMARY` and the references' aliases."""

    @property
    def name(self) -> str:
        """The name and version, as a report shows them."""

    @property
    def tables(self) -> Mapping[str, TableInfo]: ...

    @property
    def has_order(self) -> bool:
        """Whether the rows have places. A database's have none."""

    @property
    def sample_cells(self) -> int:
        """How many values a search may ask for."""

    @property
    def fallbacks(self) -> Sequence[str]:
        """Notes on what it has had to hand to another engine, with no data values."""

    def column_names(self, table: str) -> Collection[str]: ...

    def is_written(self, table: str, column: str) -> bool:
        """Return whether the column comes from a text file, where a blank field is null and types are inferred."""

    def is_converted(self, table: str, column: str) -> bool:
        """Return whether the column is held in the standard spelling, because its files differ in theirs."""

    def column_type(self, table: str, column: str) -> DataType:
        """Return the column's type. For a text file it is inferred from a sample, until `confirm_types`."""

    def usual_type(self, table: str, column: str) -> DataType:
        """Return the type that the column would have without its odd values. It is inferred too."""

    def odd_values(self, sql: str) -> Sequence[tuple[str, int]]:
        """Return, after `measure`, each column whose odd values were null to this SQL, and their number."""

    def probes(self, sql: str, role: SqlRole) -> Sequence[SqlProbe]:
        """Return, after `measure`, the counts that would show what this SQL passes over. No row is read for them."""

    def ambiguity(self, table: str, column: str) -> str | None:
        """Return why a text file's column cannot be read as numbers or dates without an option, if that is so."""

    def confirm_types(self) -> bool:
        """Return, after `measure`, whether an inferred type was wrong. If so, the run must be planned again."""

    def files(self, table: str) -> Sequence[StoredFile]: ...

    def measure(self, requests: Collection[Request[Any]]) -> dict[Request[Any], object]:
        """Answer every request, with a RuleError for each one that cannot be computed."""

    def is_of_its_row(self, sql: str) -> bool:
        """Return whether a SQL condition depends on nothing but its own row: on no subquery, and not on the clock."""

    def rows(self, where: Expr, marks: Sequence[Mark] | None, view: View = View.VALUE) -> Any:
        """Return the engine's own lazy frame of primary rows, in order; with marks, it has the outcome columns."""

    def write_rows(self, path: Path, marks: Sequence[Mark]) -> None: ...

    def split_by_key(
        self, key: Expr, held: DataType, values: Sequence[object], columns: Collection[str]
    ) -> Sequence[PartOpener]:
        """Return the primary rows with each value of the key, as tables of their own with at least these columns."""

    def split_by_files(self, groups: Sequence[Sequence[StoredFile]]) -> Sequence[PartOpener] | None:
        """Return the primary rows of each group of its files, as if read alone; None if they cannot be told apart."""


PartOpener = Callable[[datetime], Engine]
"""Given the time, returns an engine with the same references whose primary table is a part of another's."""
