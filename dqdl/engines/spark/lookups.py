"""What a run knows about the expressions that depend on more than a row's own values."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from pyspark.sql import DataFrame

from dqdl.common.names import find_column, unknown
from dqdl.engines.spark.plan import SparkPlan
from dqdl.engines.spark.tables import SparkTable
from dqdl.errors import RuleError
from dqdl.vocabulary import expressions as ex
from dqdl.vocabulary.expressions import FALSE, PRIMARY, Expr, Field, View

if TYPE_CHECKING:
    from dqdl.engines.spark.sql.session import SparkSqlSession
    from dqdl.sql.counts import PlainFilter


class SparkLookups:
    def __init__(self, tables: Mapping[str, SparkTable], now: datetime) -> None:
        self._tables, self._now = tables, now
        self._returned: dict[str, DataFrame] = {}
        self._filters: dict[str, PlainFilter | None] = {}
        self.never_repeated: set[ex.Repeated] = set()

    @cached_property
    def sql(self) -> SparkSqlSession:
        from dqdl.engines.spark.sql.session import SparkSqlSession

        return SparkSqlSession(self._tables, self._now)

    def plan(self, table: str, expressions: Iterable[Expr]) -> SparkPlan:
        return SparkPlan(self._tables[table], expressions, self)

    def simplified(self, expression: Expr) -> Expr:
        """Return the expression without its join, if it needs none. A query that only filters becomes its condition."""
        if isinstance(expression, ex.Repeated) and expression in self.never_repeated:
            return FALSE
        if isinstance(expression, ex.InQuery) and (kept := self._filter(expression.text)):
            return ex.SqlCondition(kept.condition)
        return expression

    def _filter(self, query: str) -> PlainFilter | None:
        if query not in self._filters:
            self._filters[query] = self.sql.row_filter(query)
        return self._filters[query]

    def fields_of(self, expression: Expr) -> list[Field]:
        """Return the fields that it reads itself, not through its parts. Raise RuleError if its SQL cannot run."""
        match self.simplified(expression):
            case Field() as field:
                return [field]
            case ex.SqlCondition(text):
                return self.sql.fields_of(text)
            case ex.QueryKey(text) if kept := self._filter(text):
                return list(map(Field, kept.columns))
            case ex.InQuery(text) | ex.QueryKey(text):
                return [self._field_named(*each) for each in self.returned(text).dtypes]
        return []

    def returned(self, query: str) -> DataFrame:
        if query not in self._returned:
            self._returned[query] = self.sql.query(query)
        return self._returned[query]

    def _field_named(self, name: str, type_name: str) -> Field:
        table = self._tables[PRIMARY]
        if (found := find_column(name, table.columns)) is None:
            missing = unknown("column", name, table.columns)
            raise RuleError(f"without a condition, the query must return columns of primary: {missing}")
        table.confirm([found])
        if table.is_mixed(found):
            return Field(found, view=View.KEY if type_name == "string" else View.USUAL)
        return Field(found)
