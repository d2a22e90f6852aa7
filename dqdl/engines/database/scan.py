"""A scan of a server's table: row expressions in its SQL, with a join for each that looks beyond its own row."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, datetime
from itertools import count
from typing import TYPE_CHECKING, Any

import polars as pl

from dqdl.common.names import find_column, unknown
from dqdl.engines.database.casts import cast
from dqdl.engines.database.dialect import Unpushable, dialect_of
from dqdl.engines.database.values import BOOLEAN, DATE, TEXT, Operations, Sql
from dqdl.engines.pushdown.passes import own_parts
from dqdl.errors import RuleError
from dqdl.frames.dtypes import from_polars, to_polars
from dqdl.regexes.automata import Question, translate
from dqdl.regexes.parser import parse
from dqdl.regexes.tree import Anchor, shortest
from dqdl.regexes.tree import Sequence as Steps
from dqdl.sources.databases.table import ALIAS, DatabaseTable
from dqdl.vocabulary import expressions as ex
from dqdl.vocabulary.expressions import TRUE, WHITE_SPACE, Expr, View
from dqdl.vocabulary.segments import InSegments
from dqdl.vocabulary.types import Kind

if TYPE_CHECKING:
    from dqdl.engines.database.statements import Statements

_STAND_INS = {Kind.BOOLEAN: False, Kind.TEXT: "", Kind.DATE: date(2000, 1, 1), Kind.TIMESTAMP: datetime(2000, 1, 1)}


class Scan:
    """`beside` has the scans of the tables in the same database, by alias."""

    def __init__(self, table: DatabaseTable, beside: Mapping[str, Scan], statements: Callable[[], Statements]) -> None:
        self.table, self.ops = table, Operations(dialect_of(table))
        self._beside, self._statements = beside, statements
        self._known: dict[Expr, Sql] = {}
        self._joins: dict[Expr, str] = {}
        self._numbers = count()

    def sql(self, expression: Expr) -> Sql:
        if expression not in self._known:
            self._known[expression] = self._translate(expression)
        return self._known[expression]

    def has_no_repeats(self, test: ex.Repeated) -> None:
        """Spare later queries the join."""
        self._known = {known: sql for known, sql in self._known.items() if test not in known.walk()}
        self._known[test] = self.sql(ex.FALSE)
        self._joins.pop(test, None)

    def keys(self, expressions: Iterable[Expr]) -> list[Sql]:
        """Return what to group by. A query's key gives one for each of its columns."""
        return [self.ops.sortable(self.sql(part)) for each in expressions for part in self.columns_of(each)]

    def columns_of(self, key: Expr) -> Sequence[Expr]:
        if not isinstance(key, ex.QueryKey):
            return [key]
        if kept := self._statements().row_filter(key.text):
            return list(map(ex.Field, kept.columns))
        return [self._field_named(name) for name in self._statements().query(key.text).columns]

    def rows(self, expressions: Iterable[Expr], where: Expr = TRUE) -> str:
        """Return FROM and WHERE for a query that selects these expressions."""
        return self.source([where, *expressions]) + (f" WHERE {self.ops.as_filter(self.sql(where))}" * (where != TRUE))

    def source(self, expressions: Iterable[Expr]) -> str:
        parts = dict.fromkeys(own_parts(expressions))
        for part in parts:
            if isinstance(part, ex.Repeated | ex.InTable | ex.InQuery):
                self.sql(part)
        return " ".join(
            [f"FROM {self.table.relation()}", *(self._joins[each] for each in parts if each in self._joins)]
        )

    def implied(self, wheres: Iterable[Expr]) -> str:
        """Return a condition with no guard that holds wherever any of these does, or nothing."""
        return self.ops.connect("OR", [Sql("", BOOLEAN, implied=self._implied(each)) for each in wheres]).implied

    def _implied(self, where: Expr) -> str:
        try:
            return self.sql(where).implied
        except RuleError:
            parts = where.operands if isinstance(where, ex.All) else ()
            return self.ops.connect("AND", [Sql("", BOOLEAN, implied=self._implied(each)) for each in parts]).implied

    def run(self, query: str, before: Sequence[str] = ()) -> list[tuple[Any, ...]]:
        has_join = any(join in query for join in self._joins.values())
        return self.table.query(query, before=[*before, *self.ops.dialect.before_joins * has_join])

    def _translate(self, expression: Expr) -> Sql:
        ops, sql = self.ops, self.sql
        match expression:
            case ex.Field(name, (), view):
                value = ops.column(self.table, name, ALIAS)
                return cast(ops, value, TEXT, for_rule=True) if view is View.PLAIN else value
            case ex.ConstantValue(value, held):
                return ops.constant(value, to_polars(held))
            case ex.Compare(left, comparison, right):
                return ops.compare(sql(left), comparison, sql(right))
            case ex.IsIn(operand, values, _):
                return ops.is_in(sql(operand), values)
            case ex.IsNull(ex.QueryKey() as key) if self.columns_of(key)[1:]:
                return sql(ex.FALSE)
            case ex.IsNull(operand):
                return ops.is_null(sql(operand))
            case ex.IsTrue(operand):
                return ops.is_true(sql(operand))
            case ex.Not(operand):
                return ops.negated(sql(operand))
            case ex.All(operands) | ex.Any(operands):
                return ops.connect("AND" if isinstance(expression, ex.All) else "OR", list(map(sql, operands)))
            case ex.Choose(condition, then, otherwise):
                return ops.case(sql(condition), sql(then), sql(otherwise))
            case ex.OnText("length", operand):
                return Sql(ops.dialect("length", sql(operand).text), pl.Int32())
            case ex.OnText("lower", operand):
                return ops.in_case("lower", sql(operand))
            case ex.OnText("trim", operand):
                return Sql(ops.dialect("trim", sql(operand).text, ops.literal(WHITE_SPACE)), TEXT)
            case ex.Matches(operand, pattern):
                return ops.matches(sql(operand), pattern)
            case ex.Replace(operand, pattern, replacement):
                return self._without_ending(sql(operand), pattern, replacement)
            case ex.Convert(operand, _, target):
                return cast(ops, sql(operand), to_polars(target), for_rule=True)
            case ex.PeriodStart(operand, period):
                return Sql(ops.dialect(f"{period} start", sql(operand).text), DATE)
            case ex.Nanoseconds():  # no server stores them
                return ops.constant(0, pl.Int32())
            case ex.RowNumber():
                return ops.constant(None, pl.Int64())
            case InSegments():
                return self._in_segments(expression)
            case ex.SqlCondition(text):
                return self._statements().condition(text)
            case ex.QueryKey() if len(columns := self.columns_of(expression)) == 1:
                return sql(columns[0])
            case ex.Repeated() | ex.InTable() | ex.InQuery():
                return self._looked_up(expression)
        raise Unpushable("a field inside a column" if isinstance(expression, ex.Field) else "a value of each row")

    def _without_ending(self, text: Sql, pattern: str, replacement: str) -> Sql:
        """Engines choose among matches in their own ways, except that all take the first to reach the end."""
        root = parse(pattern).root
        ends = isinstance(root, Steps) and root.items[-1:] == (Anchor.END,) and shortest(root)
        found = translate(root, Question.FOUND, self.ops.dialect.regex) if ends and not replacement else None
        if found is None or found.exceptions:
            raise Unpushable("dates in a given format")
        return Sql(self.ops.dialect("remove_match", text.text, self.ops.literal(found.source)), TEXT)

    def _in_segments(self, test: InSegments) -> Sql:
        ops, keys = self.ops, list(map(self.sql, test.by))

        def is_value(key: Sql, value: object) -> Sql:
            return ops.is_null(key) if value is None else ops.compare(key, "=", ops.constant(value, key.dtype))

        if len(keys) == 1 < len(test.segments):
            values = [value for (value,) in test.segments]
            nulls = [ops.is_null(keys[0])] * (None in values)
            return ops.is_true(ops.connect("OR", [ops.is_in(keys[0], set(values) - {None}), *nulls]))
        each = [ops.connect("AND", list(map(is_value, keys, segment))) for segment in test.segments]
        return ops.is_true(ops.connect("OR", each))

    def _looked_up(self, part: ex.Repeated | ex.InTable | ex.InQuery) -> Sql:
        match part:
            case ex.Repeated(keys, among):
                ours = list(map(self.sql, keys))
                found = self._join(part, ours, ours, self.rows(keys, among), " HAVING count(*) > 1")
                return self.ops.connect("AND", [found, self.sql(ex.IsTrue(among))])
            case ex.InTable(keys, table, theirs):
                if (other := self._beside.get(table)) is None:
                    raise Unpushable(f'the reference "{table}", which is outside this database')
                return self._join(part, list(map(self.sql, keys)), list(map(other.sql, theirs)), other.rows(theirs))
        if kept := self._statements().row_filter(part.text):
            return self.sql(ex.IsTrue(ex.SqlCondition(kept.condition)))
        query = self._statements().query(part.text)
        ours = [self.sql(self._field_named(name)) for name in query.columns]
        returned = [Sql(f"r{at}", dtype) for at, dtype in enumerate(query.columns.values())]
        return self._join(part, ours, returned, f"FROM ({query.text}) AS q")

    def _join(self, part: Expr, ours: Sequence[Sql], theirs: Sequence[Sql], rows: str, having: str = "") -> Sql:
        ops, alias = self.ops, f"_dqdl_j{next(self._numbers)}"

        def key(value: Sql) -> str:
            return ops.dialect("join key", value.text) if value.dtype == TEXT else ops.sortable(value).text

        tests = []
        for at, (one, other) in enumerate(zip(ours, theirs, strict=True)):
            held, their_type = from_polars(one.dtype), from_polars(other.dtype)
            if held.kind is Kind.OTHER or not (held == their_type or (held.is_exact and their_type.is_exact)):
                raise Unpushable(f"matching a {held.name} with a {their_type.name}")
            stand_in = ops.constant(_STAND_INS.get(held.kind, 0), one.dtype).text
            tests.append(ops.dialect("same_key", key(one), f"{alias}.k{at}", stand_in))
        members = f"SELECT {selected(map(key, theirs))}, count(*) AS n {rows} GROUP BY {places(len(theirs))}{having}"
        self._joins[part] = f"LEFT JOIN ({members}) AS {alias} ON {' AND '.join(tests)}"
        return Sql(f"({alias}.n IS NOT NULL)", BOOLEAN)

    def _field_named(self, name: str) -> ex.Field:
        if (found := find_column(name, self.table.columns)) is None:
            missing = unknown("column", name, self.table.columns)
            raise RuleError(f"without a condition, the query must return columns of primary: {missing}")
        return ex.Field(found)


def selected(values: Iterable[str], prefix: str = "k") -> str:
    """Return a select list whose columns are k0, k1 and so on."""
    return ", ".join(f"{value} AS {prefix}{at}" for at, value in enumerate(values))


def places(columns: int) -> str:
    """Return the first so many columns for GROUP BY. A name there could be taken for a column of the table."""
    return ", ".join(str(place) for place in range(1, columns + 1))
