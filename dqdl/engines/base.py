"""What every engine does alike: it tells rules the schema, and keeps track of the inferred types that they rely on."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from dqdl.engines.inferred_types import InferredTypes
from dqdl.errors import RuleError
from dqdl.vocabulary.engine import Progress
from dqdl.vocabulary.expressions import IsTrue, SqlCondition
from dqdl.vocabulary.requests import Count, QueryRows, Request
from dqdl.vocabulary.table import TableInfo
from dqdl.vocabulary.types import DataType

if TYPE_CHECKING:
    from dqdl.storage.listing import StoredFile

OwnTable = TypeVar("OwnTable", bound=TableInfo)


class BaseEngine(ABC, Generic[OwnTable]):
    """The schema methods of `Engine`, which says what each returns. A subclass measures and marks rows."""

    has_order = True
    sample_cells = 1_000_000

    def __init__(self, tables: Mapping[str, OwnTable], progress: Progress | None) -> None:
        self._tables = dict(tables)
        self._progress = progress or (lambda stage, rows: None)
        self._inferred_types = InferredTypes(self._tables)
        self._counted: dict[str, str] = {}  # the condition of each query that was answered as a count
        self._count_odd = cache(lambda table, name: tables[table].count_odd(name))

    @property
    def tables(self) -> Mapping[str, OwnTable]:
        return self._tables

    @property
    def fallbacks(self) -> Sequence[str]:
        return ()

    def column_names(self, table: str) -> Collection[str]:
        return self._tables[table].columns

    def is_written(self, table: str, column: str) -> bool:
        return self._tables[table].is_written(column)

    def is_converted(self, table: str, column: str) -> bool:
        return self._tables[table].is_converted(column)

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
        return [(name, self._count_odd(table, name)) for table, name in self._odd_columns(self._counted.get(sql, sql))]

    def files(self, table: str) -> Sequence[StoredFile]:
        return self._tables[table].files

    def _answer_as_count(self, query: QueryRows, count: Count, rows: int) -> object:
        self._counted[query.text] = next(part.text for part in count.where.walk() if isinstance(part, SqlCondition))
        return ((rows,),)

    @abstractmethod
    def _odd_columns(self, sql: str) -> Iterable[tuple[str, str]]:
        """Return the table and name of each column whose odd values were null to this SQL."""


def counts_for(requests: Iterable[Request[Any]]) -> dict[QueryRows, Count]:
    """Return, for each query that only counts the rows which meet a condition, the count that can share a scan."""
    if not (queries := [request for request in requests if isinstance(request, QueryRows)]):
        return {}
    from dqdl.sql.counts import counted_condition

    conditions = ((query, counted_condition(query.text)) for query in queries)
    return {query: Count(where=IsTrue(SqlCondition(condition))) for query, condition in conditions if condition}


def planned_for_other_types(requests: Iterable[Request[Any]]) -> dict[Request[Any], object]:
    """Return the answers of a run that is about to be planned again."""
    return dict.fromkeys(requests, RuleError("the rule was planned for another column type"))
