"""Evaluate Spark SQL on the tables of one run."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from typing import TypeVar

import polars as pl

from dqdl.errors import RuleError
from dqdl.sources.columns import column
from dqdl.sources.failures import without_plan
from dqdl.sources.naming import distinct
from dqdl.sources.table import Table
from dqdl.sql.analysis import constructs
from dqdl.sql.analysis.expressions import condition
from dqdl.sql.analysis.queries import Queries
from dqdl.sql.analysis.scope import Field, Scope, Value
from dqdl.sql.columns import Column, presented
from dqdl.sql.functions.generators import GENERATORS
from dqdl.sql.functions.lambdas import HIGHER_ORDER
from dqdl.sql.functions.registry import check_name, known_names
from dqdl.sql.parameters import Parameters, bound
from dqdl.sql.parsing import Statement, bounded_depth, filter_of, parse_predicate, parse_query
from dqdl.sql.plan import Plan
from dqdl.sql.values.terms import NOW, Constant, Term, to_polars
from dqdl.sql.values.types import BIGINT
from dqdl.suggest import unknown
from dqdl.vocabulary.expressions import PRIMARY

_SPECIAL_FORMS = (*GENERATORS, *HIGHER_ORDER, "from_json", "grouping", "grouping_id", "range", "struct")
T = TypeVar("T")


class SqlSession:
    """`tables` holds "primary" and the references by alias. Every failure of the SQL itself is a RuleError."""

    def __init__(self, tables: Mapping[str, Table], now: datetime) -> None:
        self._tables = tables
        self._now = now.astimezone(UTC)

    def prepare(self, texts: Iterable[str]) -> None:
        """Settle the types of all columns that these predicates and queries may read, in one pass per table."""
        readers: list[tuple[Statement, frozenset[str]]] = []
        for text in texts:
            with suppress(RuleError):
                readers.append(((query := parse_query(text)), query.tables))
                continue
            with suppress(RuleError):
                readers.append(((predicate := parse_predicate(text)), predicate.tables | {PRIMARY}))
        for alias, table in self._tables.items():
            statements = [statement for statement, tables in readers if alias.lower() in tables]
            table.confirm({name for statement in statements for name in statement.columns_among(table.columns)})

    def predicate(self, text: str) -> pl.Expr | pl.Series:
        """An elementwise expression over primary's frame or, given a subquery, a value for each of its rows."""
        statement = parse_predicate(text)
        self.prepare([text])
        with self._analysing(statement):
            if statement.has_subquery:
                return _with_plan(partial(self._predicate_values, statement)).to_series()
            return self._predicate_expr(statement)

    def row_filter(self, text: str) -> pl.Expr | pl.Series | None:
        """The predicate of `select * from primary where ...`, which spares holding the rows and joining them back."""
        if kept := filter_of(text):
            with suppress(RuleError):  # more than a predicate follows, or the query will say what is wrong
                return self.predicate(kept).fill_null(value=False)
        return None

    def query(self, text: str, limit: int | None = None) -> pl.DataFrame:
        """At most `limit` rows. A table's column comes back under its own name and with its own type."""
        statement = parse_query(text)
        self.prepare([text])
        with self._analysing(statement):
            return _with_plan(partial(self._query_rows, statement, limit))

    def query_in_parts(self, text: str, parameters: Parameters, keep: Callable[[pl.DataFrame], T]) -> list[T]:
        """For a result of any size: what `keep` makes of each part. `:name` in the text stands for a parameter."""
        from dqdl.sql.database import run_in_parts

        def evaluate(plan: Plan) -> list[T]:
            sql, columns = self._planned(statement, plan)
            return run_in_parts(plan, sql, lambda part: keep(part.select(columns)))

        statement = bound(parse_query(text), parameters)
        self.prepare([text])
        with self._analysing(statement):
            return _with_plan(evaluate)

    def vet(self, text: str, parameters: Parameters, *, is_condition: bool) -> None:
        """Raise what analysis finds wrong, for an engine that runs the SQL itself.

        That engine may also look at parts whose values nothing uses, which analysis passes over.
        """
        statement = bound(parse_predicate(text) if is_condition else parse_query(text), parameters)
        with self._analysing(statement):
            if not is_condition:
                self._planned(statement, Plan(cautious=False))
            elif statement.has_subquery:
                self._predicate_query(statement, Plan(cautious=False))
            else:
                self._predicate_expr(statement)
        for name in statement.tables.difference(map(str.lower, self._tables)):
            raise RuleError(unknown("table", name, self._tables))
        for name in statement.functions.difference(known_names(), _SPECIAL_FORMS):
            check_name(name)

    def _query_rows(self, statement: Statement, limit: int | None, plan: Plan) -> pl.DataFrame:
        sql, columns = self._planned(statement, plan)
        return _run(plan, f"{sql} LIMIT {'ALL' if limit is None else limit}").select(columns)

    def _planned(self, statement: Statement, plan: Plan) -> tuple[str, list[pl.Expr]]:
        """The query for DuckDB, and what gives its columns their own names and types."""
        relation = Queries(plan, self._tables).query(statement.tree)
        values = [field.load() for field in relation.fields]
        selected = ", ".join(f"{plan.sql(value.carried)} AS r{index}" for index, value in enumerate(values))
        # Spark lets a name repeat, but a frame does not. A copy named `id_2` could be taken for a column of the table.
        names = distinct([field.name for field in relation.fields], blank="", copy="{} ({})")
        columns = [_restored(pl.nth(at), value).alias(names[at]) for at, value in enumerate(values)]
        return f"SELECT {selected} FROM ({relation.sql()})", columns

    def _predicate_expr(self, statement: Statement) -> pl.Expr:
        table = self._tables[PRIMARY]

        def load(name: str) -> Value:
            source = Column(table, name)
            return Value(source.read(lambda value, kind: Term(kind, kernel=lambda: value)), source)

        fields = [Field.lazy(name, partial(load, name), (PRIMARY,)) for name in table.columns]
        term = condition(statement.tree, Scope(fields))
        truth = to_polars(term)
        if isinstance(term, Constant) and table.columns:  # a literal alone would count as one row
            return pl.when(column(table.columns[0]).is_null()).then(truth).otherwise(truth)
        return truth

    def _predicate_values(self, statement: Statement, plan: Plan) -> pl.DataFrame:
        return _run(plan, self._predicate_query(statement, plan))

    def _predicate_query(self, statement: Statement, plan: Plan) -> str:
        table = self._tables[PRIMARY]
        index_name = distinct([*table.columns, "row"])[-1]
        scan = plan.scan(table.frame.with_row_index(index_name), table.name)
        index = plan.column(scan, pl.col(index_name).cast(pl.Int64), BIGINT)
        queries = Queries(plan, self._tables)
        truth = condition(statement.tree, queries.scope(queries.scanned(scan, table, PRIMARY).fields))
        return f"SELECT {plan.sql(truth)} AS kept FROM {scan.name} ORDER BY {plan.sql(index)}"

    @contextmanager
    def _analysing(self, statement: Statement) -> Iterator[None]:
        constructs.check(statement.tree)
        token = NOW.set(self._now)
        try:
            with bounded_depth():
                yield
        except RuleError as error:
            raise RuleError(without_plan(error), error.values) from error.__cause__
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise RuleError("the SQL cannot be evaluated on these values") from error  # Polars would quote them
        finally:
            NOW.reset(token)


def _with_plan(evaluate: Callable[[Plan], T]) -> T:
    plan = Plan(cautious=False)
    try:
        return evaluate(plan)
    except RuleError:
        if not plan.took_risks:
            raise
    return evaluate(Plan(cautious=True))


def _run(plan: Plan, sql: str) -> pl.DataFrame:
    from dqdl.sql.database import run

    return run(plan, sql)


def _restored(result: pl.Expr, value: Value) -> pl.Expr:
    return value.origin.restore(result) if value.origin else presented(result, value.carried.type)
