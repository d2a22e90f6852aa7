"""What every engine does alike: it tells rules the schema, and keeps track of the inferred types that they rely on."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from dqdl.engines.inferred_types import InferredTypes
from dqdl.errors import RuleError
from dqdl.vocabulary.engine import Progress
from dqdl.vocabulary.requests import Request
from dqdl.vocabulary.table import TableInfo
from dqdl.vocabulary.types import DataType

if TYPE_CHECKING:
    from dqdl.storage.listing import StoredFile

OwnTable = TypeVar("OwnTable", bound=TableInfo)


class BaseEngine(ABC, Generic[OwnTable]):
    """The schema methods of `Engine`, which says what each returns. A subclass measures and marks rows."""

    def __init__(self, tables: Mapping[str, OwnTable], progress: Progress | None) -> None:
        self._tables = dict(tables)
        self._progress = progress or (lambda stage, rows: None)
        self._inferred_types = InferredTypes(self._tables)
        self._count_odd = cache(lambda table, name: tables[table].count_odd(name))

    @property
    def tables(self) -> Mapping[str, OwnTable]:
        return self._tables

    def column_names(self, table: str) -> Collection[str]:
        return self._tables[table].columns

    def is_written(self, table: str, column: str) -> bool:
        return self._tables[table].is_written(column)

    def column_type(self, table: str, column: str) -> DataType:
        self._inferred_types.note(table, column)
        return self._tables[table].data_type(column)

    def usual_type(self, table: str, column: str) -> DataType:
        self._inferred_types.note(table, column)
        return self._tables[table].usual_data_type(column)

    def ambiguity(self, table: str, column: str) -> str | None:
        self._inferred_types.note(table, column)
        return self._tables[table].ambiguity(column)

    def odd_values(self, sql: str) -> Sequence[tuple[str, int]]:
        return [(name, self._count_odd(table, name)) for table, name in self._odd_columns(sql)]

    def files(self, table: str) -> Sequence[StoredFile]:
        return self._tables[table].files

    @abstractmethod
    def _odd_columns(self, sql: str) -> Iterable[tuple[str, str]]:
        """Return the table and name of each column whose odd values were null to this SQL."""


def planned_for_other_types(requests: Iterable[Request[Any]]) -> dict[Request[Any], object]:
    """Return the answers of a run that is about to be planned again."""
    return dict.fromkeys(requests, RuleError("the rule was planned for another column type"))
