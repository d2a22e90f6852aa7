"""Typed pieces of SQL, and the operations on them that rules and users' SQL share.

Where the server's meaning is ours only for most values, a guard makes the query fail on the others.
"""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Context, Decimal
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import polars as pl

from dqdl.engines.database.dialect import Dialect, Unpushable
from dqdl.regexes.automata import Question, translate
from dqdl.regexes.cost import may_run_away
from dqdl.regexes.parser import parse
from dqdl.sources.databases.table import DatabaseTable

BOOLEAN, TEXT, DOUBLE, DATE, TIMESTAMP = pl.Boolean(), pl.String(), pl.Float64(), pl.Date(), pl.Datetime("us")

_TESTS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_WIDE = Context(prec=200)


class Sql(NamedTuple):
    text: str
    dtype: pl.DataType
    column: str = ""  # the bare column, which an index may cover, if this is its value or its day
    is_day: bool = False  # whether `column` is a timestamp, and this its date
    null_test: str = ""  # that needs no guard
    constant: Any = None
    implied: str = ""  # of a condition: one with no guard that is true wherever this is, and that an index can serve


class Operations:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect

    def column(self, table: DatabaseTable, name: str, alias: str) -> Sql:
        column, bare = table.column(name), table.reference(name, alias)
        if table.has_odd_values(name):
            raise Unpushable(f'the odd values of "{name}"')
        if column.dtype == TEXT and not table.counts_characters:
            raise Unpushable("text in a database that is not in UTF-8")
        value = Sql(column.value.format(bare), column.dtype)
        guarded = self.guard(column.is_unfit.format(bare), value) if column.is_unfit else value
        # A bound has been rounded to the presumed scale, so it says nothing of a value that has more places.
        is_indexable = column.is_indexable and not (column.is_unfit and column.dtype.is_decimal())
        return guarded._replace(column=bare * is_indexable, null_test=f"({column.is_null.format(bare)})")

    def guard(self, is_doubtful: str, value: Sql) -> Sql:
        return Sql(self.dialect("guard", is_doubtful, value.text), value.dtype)

    def typed(self, text: str, dtype: pl.DataType) -> Sql:
        """Return the server's own cast."""
        scale = dtype.scale if isinstance(dtype, pl.Decimal) else 0
        return Sql(self.dialect(_cast_name(dtype), text, min(scale, self.dialect.most_places)), dtype)

    def constant(self, value: Any, dtype: pl.DataType) -> Sql:
        if value is None:
            return self.typed("NULL", dtype)
        if dtype.is_float():
            value = struct.unpack("f", struct.pack("f", value))[0] if dtype == pl.Float32 else float(value)
        written = self.literal(value)
        return Sql(self.dialect("text literal", written) if dtype == TEXT else written, dtype, constant=value)

    def literal(self, value: object) -> str:
        match value:
            case bool():
                return str(value).upper()
            case float():
                return self.dialect.write_double(value)
            case int() | Decimal():
                written = f"{Decimal(value).normalize(_WIDE):f}"
                if len(written.partition(".")[2]) <= self.dialect.most_places:
                    return f"({written})" if value < 0 else written
            case datetime():
                return f"TIMESTAMP '{value.replace(tzinfo=None).isoformat(' ')}'"
            case date():
                return f"DATE '{value.isoformat()}'"
            case str() if "\0" not in value:
                return self.dialect.quote_text(value)
        raise Unpushable("a constant that the server cannot hold")

    def compare(self, left: Sql, symbol: str, right: Sql) -> Sql:
        if symbol not in _TESTS:
            return Sql(self.dialect(symbol, left.text, right.text), BOOLEAN)
        if left.constant is not None and right.constant is None:
            return self.compare(right, _MIRRORED.get(symbol, symbol), left)
        if self._is_unheld(right.constant):  # every value lies on one side of it, as zero does
            holds = _TESTS[symbol](0.0, math.inf if math.isnan(right.constant) else right.constant)
            return Sql(f"({left.text} {'=' if holds else '<>'} {left.text})", BOOLEAN)
        return Sql(f"({left.text} {symbol} {right.text})", BOOLEAN, implied=self._on_index(left, symbol, right))

    def _is_unheld(self, constant: object) -> bool:
        return isinstance(constant, float) and not (self.dialect.has_nan or math.isfinite(constant))

    def _on_index(self, left: Sql, symbol: str, right: Sql) -> str:
        value = right.constant
        if not left.column or (left.dtype == TEXT and (symbol != "=" or not str(value).isascii())):
            return ""
        if value is None:
            is_plain = right.column and not (left.is_day or right.is_day)
            return f"{left.column} {symbol} {right.column}" if is_plain else ""
        if not left.is_day:
            return f"{left.column} {symbol} {self.literal(value)}"
        bounds = [f"{left.column} >= {self.literal(value)}"] * (symbol in ("=", ">", ">="))
        if symbol in ("=", "<", "<=") and value < date.max:
            bounds.append(f"{left.column} < {self.literal(value + timedelta(days=1))}")
        return " AND ".join(bounds)

    def is_in(self, operand: Sql, values: Iterable[Any]) -> Sql:
        """None may be among the values."""
        constants = [self.constant(value, operand.dtype).constant for value in values]
        kept = [value for value in constants if not self._is_unheld(value)]
        if not kept:
            return Sql(f"({operand.text} <> {operand.text})", BOOLEAN)
        listed = ", ".join("NULL" if value is None else self.literal(value) for value in kept)
        implied = (
            f"{operand.column} IN ({listed})" if operand.column and not operand.is_day and listed.isascii() else ""
        )
        return Sql(f"({operand.text} IN ({listed}))", BOOLEAN, implied=implied)

    def is_null(self, operand: Sql) -> Sql:
        return Sql(operand.null_test or f"({operand.text} IS NULL)", BOOLEAN, implied=operand.null_test)

    def is_true(self, operand: Sql) -> Sql:
        return Sql(f"({operand.text} IS TRUE)", BOOLEAN, implied=operand.implied)

    def negated(self, operand: Sql) -> Sql:
        return Sql(f"(NOT {operand.text})", BOOLEAN)

    def connect(self, word: str, operands: Sequence[Sql]) -> Sql:
        if not operands:
            return Sql("TRUE", BOOLEAN) if word == "AND" else Sql("FALSE", BOOLEAN, implied="FALSE")
        implied = list(dict.fromkeys(each.implied for each in operands if each.implied or word == "OR"))
        joined = f" {word} ".join(f"({each})" if implied[1:] else each for each in implied) if all(implied) else ""
        return Sql(f"({f' {word} '.join(each.text for each in operands)})", BOOLEAN, implied=joined)

    def as_filter(self, condition: Sql) -> str:
        """Return what follows WHERE. The server then looks only at the rows that an index gives it."""
        implied = condition.implied
        is_exact = not implied or condition.text in (implied, f"({implied})")
        return condition.text if is_exact else f"({implied}) AND {condition.text}"

    def case(self, *parts: Sql) -> Sql:
        """Each test is followed by its result, and the last part is the result if no test holds."""
        whens = (f"WHEN {test.text} THEN {then.text}" for test, then in zip(parts[:-1:2], parts[1::2], strict=True))
        return Sql(f"CASE {' '.join(whens)} ELSE {parts[-1].text} END", parts[-1].dtype)

    def only_if(self, condition: str, value: Sql) -> Sql:
        return Sql(f"CASE WHEN {condition} THEN {value.text} END", value.dtype)

    def is_finite(self, number: str) -> str:
        return f"(abs({number}) < {self.literal(math.inf)})" if self.dialect.has_nan else f"({number} = {number})"

    def in_case(self, function: str, text: Sql) -> Sql:
        """Servers differ on which letters beyond ASCII have a case."""
        changed = Sql(f"{function}({text.text})", TEXT)
        return self.guard(f"octet_length({text.text}) <> char_length({text.text})", changed)

    def matches(self, text: Sql, pattern: str, question: Question = Question.WHOLE) -> Sql:
        found = translate(parse(pattern).root, question, self.dialect.regex)
        if found is None or (self.dialect.backtracks and may_run_away(pattern)):
            raise Unpushable(f'the regex "{pattern}"')
        test = Sql(self.dialect("matches", text.text, self.literal(found.source)), BOOLEAN)
        if not found.exceptions:
            return test
        return self.guard(self.dialect("matches", text.text, self.literal(found.exceptions)), test)

    def sortable(self, key: Sql) -> Sql:
        """Return the value such that the server groups and orders it as we do."""
        if key.dtype.is_float():
            return Sql(f"({key.text} + {self.literal(0.0)})", key.dtype)  # which makes -0.0 into 0.0
        if key.dtype in (TEXT, pl.Binary) and (longest := self.dialect.longest_sorted_text):
            return self.guard(f"char_length({key.text}) > {longest}", key)
        return Sql(key.text, key.dtype)

    def order(self, key: str, direction: str = "ASC", nulls: str = "FIRST") -> str:
        return self.dialect("order", key, direction, nulls, "DESC" if nulls == "FIRST" else "ASC")


def _cast_name(dtype: pl.DataType) -> str:
    if dtype.is_integer():
        return "decimal" if dtype == pl.UInt64 else "integer"
    names = {pl.Float32: "double", pl.Float64: "double", pl.String: "text", pl.Datetime: "timestamp"}
    return names.get(type(dtype), type(dtype).__name__.lower())


def as_python(value: Any, dtype: pl.DataType) -> object:
    """Return a driver's value as Polars would give it."""
    if value is None:
        return None
    if dtype == BOOLEAN:
        return bool(value)
    if dtype.is_integer():
        return int(value)
    if dtype.is_float():
        return float(value)
    if isinstance(dtype, pl.Decimal):
        return Decimal(value).quantize(Decimal(1).scaleb(-dtype.scale), context=_WIDE)
    if isinstance(dtype, pl.Datetime):
        return value.replace(tzinfo=ZoneInfo(dtype.time_zone) if dtype.time_zone else None)
    if dtype == pl.Time and not isinstance(value, time):
        return (datetime.min + value).time()
    return value
