"""Users' Spark SQL in a server's dialect.

It is written from the analysed terms and never from the text, so it names only the run's tables and our operations.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import polars as pl
from sqlglot import exp

from dqdl.engines.database.casts import cast
from dqdl.engines.database.dialect import Unpushable
from dqdl.engines.database.values import BOOLEAN, DATE, DOUBLE, TEXT, Operations, Sql
from dqdl.frames.dtypes import from_polars, to_python
from dqdl.regexes.automata import Question
from dqdl.sources.databases.table import ALIAS, DatabaseTable
from dqdl.sql.parser import Statement, is_range
from dqdl.sql.plan import QueryPlan, TableRead
from dqdl.sql.values.terms import ConstantTerm, Operation, Term
from dqdl.sql.values.types import Type

_NOT_EVERYWHERE = (exp.Lateral, exp.Values, exp.Rollup, exp.Cube, exp.GroupingSets, exp.Window)
_TEMPLATES = ("contains", "startswith", "endswith", "length")
_PARTS_OF_TIME = ("year", "quarter", "month", "day", "hour", "minute")
_STATISTICS = ("sum", "avg", "var_pop", "var_samp", "stddev_pop", "stddev_samp")
_LARGEST_SUMMED = 1e150  # beyond it a square overflows, which not every server tells
_WHOLE = pl.Decimal(38, 0)


def require_common_form(statement: Statement) -> None:
    for node in statement.tree.walk():
        is_filter = isinstance(node, exp.Join) and node.kind in ("SEMI", "ANTI")
        if is_filter or isinstance(node, _NOT_EVERYWHERE) or (isinstance(node, exp.Table) and is_range(node)):
            raise Unpushable(f"its {'semi or anti join' if is_filter else node.key}")


class ServerPlan(QueryPlan):
    """`tables` goes by the id of the frame that stands for each in the analysis."""

    def __init__(self, ops: Operations, tables: Mapping[int, DatabaseTable], *, is_condition: bool) -> None:
        super().__init__(cautious=False)
        self._ops, self._tables, self._is_condition = ops, tables, is_condition
        self._aliases: dict[TableRead, tuple[DatabaseTable, str]] = {}
        self._columns: dict[Term, tuple[TableRead, str]] = {}
        self._values: dict[Term, Sql] = {}
        self.reads_other_tables = False

    def fresh_name(self) -> str:
        return f"_dqdl_{super().fresh_name()}"

    def scan(self, frame: pl.LazyFrame, source: str) -> TableRead:
        scan = super().scan(frame, source)
        if (table := self._tables.get(id(frame))) is None:
            self.reads_other_tables = True
            return scan
        alias = ALIAS if self._is_condition and len(self.scans) == 1 else scan.name
        self._aliases[scan], scan.name = (table, alias), table.relation(alias)
        return scan

    def column(
        self, scan: TableRead, name: str, value: pl.Expr, kind: Type, written: Callable[[], Term] | None = None
    ) -> Term:
        term = super().column(scan, name, value, kind, written)
        self._columns[term] = scan, name
        return term

    def sql(self, term: Term) -> str:
        return self.value(term).text

    def filter(self, condition: Term) -> str:
        return self._ops.as_filter(self.value(condition))

    def order(self, key: Term, direction: str) -> str:
        way, _, nulls = direction.split()
        return self._ops.order(self._ops.sortable(self.value(key)).text, way, nulls)

    def value(self, term: Term) -> Sql:
        if term not in self._values:
            self._values[term] = self._value(term)
        return self._values[term]

    def _value(self, term: Term) -> Sql:
        kind, ops = term.type, self._ops
        if kind.is_nested or kind.is_interval or kind.name == "time" or term.is_repetitive:
            raise Unpushable("its size" if term.is_repetitive else f"a value of type {kind}")
        if term in self._columns:
            scan, name = self._columns[term]
            table, alias = self._aliases[scan]
            return ops.column(table, name, alias)._replace(dtype=kind.polars)
        if isinstance(term, ConstantTerm):
            return ops.constant(_held(term.series)[0], kind.polars)
        name, *settings = term.operation or ("",)
        if name == "later" and isinstance(span := term.args[1], ConstantTerm) and span.value is not None:
            moved = ops.dialect("microseconds_later", self.sql(term.args[0]), span.value)
            return ops.typed(moved, kind.polars)
        if name == "key" and isinstance(term.args[0], ConstantTerm):  # the server would take 1 for a position
            raise Unpushable("a constant key")
        args = [self.value(arg) for arg in term.args]
        if name == "standard" and term.sql:
            return Sql(f"({term.sql(*(arg.text for arg in args))})", kind.polars)
        return self._operate(name, settings, args, kind.polars)

    def _operate(self, name: str, settings: Sequence[Any], args: Sequence[Sql], dtype: pl.DataType) -> Sql:
        ops, texts = self._ops, [arg.text for arg in args]
        counts = [arg.constant for arg in args[1:]]
        operation: Operation = (name, *settings)
        match operation:
            case ("cast",):
                return cast(ops, args[0], dtype, for_rule=False)
            case ("compare", symbol):
                return ops.compare(args[0], symbol, args[1])
            case ("connect", word):
                return ops.connect(word, args)
            case ("in", members):
                return ops.is_in(args[0], _held(members))
            case ("not",):
                return ops.negated(args[0])
            case ("isnull",):
                return ops.is_null(args[0])
            case ("isnotnull",):
                return ops.negated(ops.is_null(args[0]))
            case ("isnan",):
                return ops.is_true(ops.compare(args[0], "=", ops.constant(math.nan, DOUBLE)))
            case ("isfinite",):
                return Sql(ops.is_finite(texts[0]), BOOLEAN)
            case ("case",):
                return ops.case(*args)
            case ("coalesce",):
                return Sql(f"coalesce({', '.join(texts)})", dtype)
            case ("key",):
                return ops.sortable(args[0])
            case ("aggregate", function, is_distinct, has_filter):
                value = ops.only_if(texts[-1], args[0]) if has_filter else args[0]
                if len(args) == 1 + has_filter:
                    return self._aggregate(function, ops.sortable(value) if is_distinct else value, is_distinct, dtype)
            case ("compute", symbol) if dtype != pl.Float32:
                return self._computed(args[0], symbol, args[1], dtype)
            case ("divide",):
                return self._quotient(*texts, dtype=dtype)
            case ("remainder",):
                return Sql(f"mod({texts[0]}, nullif({texts[1]}, 0))", dtype)
            case ("positive",):
                return args[0]
            case ("negative" | "abs",):
                wide = ops.typed(texts[0], _WHOLE).text if dtype.is_integer() else texts[0]
                return self._fitted(f"abs({wide})" if name == "abs" else f"(-{wide})", dtype)
            case ("lower" | "upper",):
                return ops.in_case(name, args[0])
            case ("trim", side):
                return Sql(f"trim({side} ' ' FROM {texts[0]})", TEXT)
            case ("concat",) if args:
                return Sql(reduce(lambda left, right: ops.dialect("concat", left, right), texts), TEXT)
            case ("like", pattern, escape) if escape.isascii() and escape not in "%_":
                return Sql(f"({texts[0]} LIKE {ops.literal(pattern)} ESCAPE {ops.literal(escape)})", BOOLEAN)
            case ("rlike", pattern):
                return ops.matches(args[0], pattern, Question.FOUND)
            case ("substring" | "left" | "right",) if all(isinstance(each, int) and each > 0 for each in counts):
                return Sql(f"{'substr' if name == 'substring' else name}({', '.join(texts)})", TEXT)
            case ("datediff",):
                return Sql(ops.dialect("days_between", *texts), dtype)
            case ("date_add",):
                return Sql(ops.dialect("days_later", *texts), DATE)
            case (_,) if name in _PARTS_OF_TIME:
                return ops.typed(ops.dialect(name, *texts), dtype)
            case (_,) if name in _TEMPLATES:
                return Sql(ops.dialect(name, *texts), dtype)
        raise Unpushable(f"{name}()" if name and not settings else "a function")

    def _aggregate(self, function: str, value: Sql, is_distinct: bool, dtype: pl.DataType) -> Sql:
        ops = self._ops
        if function in ("bool_and", "bool_or") or (function in ("min", "max") and dtype == BOOLEAN):
            end = "min" if function in ("bool_and", "min") else "max"
            return Sql(f"({end}({cast(ops, value, pl.Int32(), for_rule=False).text}) = 1)", BOOLEAN)
        if function in _STATISTICS and value.dtype == DOUBLE and not ops.dialect.has_nan:
            value = ops.guard(f"abs({value.text}) > {ops.literal(_LARGEST_SUMMED)}", value)
        elif function not in ("count", "min", "max", *_STATISTICS):
            raise Unpushable(f"{function}()")
        text = f"{function}({'DISTINCT ' * is_distinct}{value.text})"
        return self._fitted(text, dtype) if function == "sum" else Sql(text, dtype)

    def _computed(self, left: Sql, symbol: str, right: Sql, dtype: pl.DataType) -> Sql:
        ops = self._ops
        if dtype.is_float():
            return Sql(f"({left.text} {symbol} {right.text})", dtype)
        # Not every server can take one unsigned number from another, or lets an int become a bigint.
        text = f"({ops.typed(left.text, left.dtype).text} {symbol} {ops.typed(right.text, right.dtype).text})"
        if dtype == pl.Int64:  # on overflow the query fails by itself
            return Sql(text, dtype)
        scales, scale = [from_polars(each.dtype).scale for each in (left, right)], from_polars(dtype).scale
        if (places := sum(scales) if symbol == "*" else max(scales)) > ops.dialect.most_places:
            raise Unpushable("so many decimal places")
        return self._fitted(text if places == scale else f"round({text}, {scale})", dtype)

    def _quotient(self, left: str, right: str, *, dtype: pl.DataType) -> Sql:
        ops, divisor = self._ops, f"nullif({right}, 0)"
        if not isinstance(dtype, pl.Decimal):
            return Sql(f"({left} / {divisor})", dtype)
        if 2 * dtype.scale > ops.dialect.most_places:  # it would be rounded twice, at places that lie too near
            raise Unpushable("so many decimal places")
        return self._fitted(f"round({ops.dialect('decimal_quotient', left, divisor)}, {dtype.scale})", dtype)

    def _fitted(self, number: str, dtype: pl.DataType) -> Sql:
        """What overflows its type would wrap round or be null."""
        ops, held = self._ops, from_polars(dtype)
        if not held.is_exact:
            return Sql(number, dtype)
        limit = held.value_of(held.highest + 1)
        value = ops.typed(number, dtype) if dtype.is_integer() else Sql(number, dtype)
        return ops.guard(f"abs({number}) >= {ops.literal(limit)}", value)


def _held(values: pl.Series) -> list[Any]:
    found = to_python(values)
    if values.dtype.is_temporal() and any(isinstance(each, str) for each in found):
        raise Unpushable("a date outside the years 1 to 9999")
    return found
