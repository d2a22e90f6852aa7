"""The conditions and queries of one run, each analysed once and written for the primary table's server."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import NamedTuple, TypeVar

import polars as pl

from dqdl.engines.database.dialect import Unpushable, dialect_of
from dqdl.engines.database.terms import ServerPlan, require_common_form
from dqdl.engines.database.values import Operations, Sql
from dqdl.errors import RuleError
from dqdl.sources.databases.table import DatabaseTable
from dqdl.sources.table import Table
from dqdl.sql.counts import PlainFilter, plain_filter
from dqdl.sql.parser import Statement, parse_predicate, parse_query
from dqdl.sql.session import SqlSession
from dqdl.vocabulary.expressions import PRIMARY

T = TypeVar("T")
_LONGEST_QUOTE = 60


class Query(NamedTuple):
    text: str  # its columns are r0, r1 and so on
    columns: Mapping[str, pl.DataType]  # by the names that the user's query gives them


class Statements:
    """A mistake in the SQL is the RuleError that Polars would give. What is sound may be Unpushable."""

    def __init__(self, tables: Mapping[str, DatabaseTable | Table], now: datetime) -> None:
        primary = tables[PRIMARY]
        assert isinstance(primary, DatabaseTable)
        self._primary, self._ops = primary, Operations(dialect_of(primary))
        outlines = {alias: each if isinstance(each, Table) else each.outline() for alias, each in tables.items()}
        servers = {alias: each for alias, each in tables.items() if isinstance(each, DatabaseTable)}
        self._on_server = {
            id(outlines[alias].frame): each
            for alias, each in servers.items()
            if each.address.login == primary.address.login
        }
        self.session = SqlSession(outlines, now)
        self._conditions: dict[str, Sql] = {}
        self._queries: dict[str, Query] = {}

    def condition(self, text: str) -> Sql:
        """Return it for the primary table under its usual alias."""
        if text not in self._conditions:
            plan = ServerPlan(self._ops, self._on_server, is_condition=True)
            _, values = self.session.analysed(text, plan, is_condition=True)
            found = _written(text, parse_predicate(text), plan, lambda: plan.value(values[""].term))
            count = f"SELECT count(CASE WHEN {found.text} THEN 1 END) FROM {self._primary.relation()}"
            self._require_linear(text, plan, count)
            self._conditions[text] = found
        return self._conditions[text]

    def query(self, text: str) -> Query:
        if text not in self._queries:
            plan = ServerPlan(self._ops, self._on_server, is_condition=False)
            relation, values = self.session.analysed(text, plan, is_condition=False)

            def write() -> str:
                selected = (f"{plan.sql(value.carried)} AS r{at}" for at, value in enumerate(values.values()))
                return f"SELECT {', '.join(selected)} FROM ({relation.sql()}) AS q"

            written = _written(text, parse_query(text), plan, write)
            self._require_linear(text, plan, written)
            self._queries[text] = Query(written, {name: each.carried.type.polars for name, each in values.items()})
        return self._queries[text]

    def row_filter(self, query: str) -> PlainFilter | None:
        """Return the query as a sound `plain_filter`, whose rows need not be joined back."""
        try:
            if kept := plain_filter(query, self._primary.columns):
                self.condition(kept.condition)
        except Unpushable:
            raise
        except RuleError:  # the query will say what is wrong
            return None
        return kept

    def _require_linear(self, text: str, plan: ServerPlan, query: str) -> None:
        if plan.scans[1:] and self._ops.dialect.is_quadratic(self._primary, query):
            raise Unpushable(f"the SQL {_quoted(text)}, for which the server would scan a table once for each row")


def _written(text: str, statement: Statement, plan: ServerPlan, write: Callable[[], T]) -> T:
    try:
        if plan.reads_other_tables:
            raise Unpushable("a table outside this database")
        require_common_form(statement)
        return write()
    except Unpushable as error:
        raise Unpushable(f"the SQL {_quoted(text)}, because of {error}") from None


def _quoted(text: str) -> str:
    line = " ".join(text.split())
    return f'"{line[:_LONGEST_QUOTE]}{"..." * (len(line) > _LONGEST_QUOTE)}"'
