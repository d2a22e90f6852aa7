"""Which columns and rows Polars needs of each table, to answer what the server cannot."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from dqdl.engines.pushdown.passes import own_parts
from dqdl.errors import RuleError
from dqdl.vocabulary import expressions as ex
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary.expressions import PRIMARY, TRUE, Expr
from dqdl.vocabulary.requests import Request
from dqdl.vocabulary.table import TableInfo
from dqdl.vocabulary.types import BIGINT


class Needs:
    """`rows` has, for each table, conditions such that every row that matters meets one."""

    def __init__(self, tables: Mapping[str, TableInfo], requests: Iterable[Request[Any]]) -> None:
        self._tables = tables
        self.columns: defaultdict[str, set[str]] = defaultdict(set)
        self.rows: defaultdict[str, list[Expr]] = defaultdict(list)
        for request in requests:
            if isinstance(query := request.bare, rq.QueryRows):
                self._of_sql(query.text, is_condition=False)
            else:
                self.of_rows(request.table, request.where, request.expressions)

    def of_rows(self, table: str, where: Expr, expressions: Sequence[Expr]) -> None:
        self.rows[table].append(where)
        for part in own_parts(expressions):
            match part:
                case ex.Field(name):
                    self.columns[table].add(name)
                case ex.Repeated(_, among):
                    self.rows[table].append(among)
                case ex.InTable(_, other, theirs):
                    self.of_rows(other, TRUE, theirs)
                case ex.SqlCondition(text) | ex.InQuery(text) | ex.QueryKey(text):
                    self._of_sql(text, is_condition=isinstance(part, ex.SqlCondition))

    def _of_sql(self, text: str, *, is_condition: bool) -> None:
        from dqdl.sql.parser import parse_statement

        with suppress(RuleError):
            statement = parse_statement(text, is_condition=is_condition)
            for alias, table in self._tables.items():
                if alias == PRIMARY or alias.lower() in statement.tables:
                    self.columns[alias].update(statement.columns_among(table.columns))
                if alias.lower() in statement.tables:
                    self.rows[alias].append(TRUE)


def without_row_numbers(request: Request[Any]) -> Request[Any]:
    """A row's place in a copy says nothing of the table."""
    if not isinstance(request, rq.FirstRows):
        return request
    return ex.with_expressions(request, lambda part: ex.ConstantValue(None, BIGINT) if part == ex.RowNumber() else part)
