"""Row expressions: immutable values, so that equal ones are computed once.

Null works as in SQL: it spreads, and `&`, `|` and `~` are three-valued. NaN equals itself and is above every number.
Each new primitive costs a translation in every engine, so compose before adding one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import date
from decimal import Decimal
from enum import Enum, auto
from typing import ClassVar, Literal, TypeVar

from dqdl.common.immutables import frozen
from dqdl.vocabulary.types import DataType

PRIMARY = "primary"

Scalar = bool | int | float | Decimal | str | date
Comparison = Literal["=", ">", ">=", "<", "<="]
Holder = TypeVar("Holder")

ISO_DATE = r"(\d{4})-(\d\d?)-(\d\d?)"
ISO_TIME = r"[ T](\d\d?):(\d\d?)(?::(\d\d?)(?:\.(\d*))?)?"
ISO_ZONE = r" ?(?:Z|UTC|GMT|([+-])(\d\d)(?::?(\d\d))?)"
WHITE_SPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


class Expr:
    is_of_its_row: ClassVar[bool] = False  # whether its value follows from its operands' values alone

    def __and__(self, other: Expr) -> Expr:
        return all_of((self, other))

    def __or__(self, other: Expr) -> Expr:
        return any_of((self, other))

    def __invert__(self) -> Expr:
        return self.operand if isinstance(self, Not) else Not(self)

    def walk(self) -> Iterator[Expr]:
        """Yield this expression and every one inside it."""
        yield self
        for part in expressions_in(self):
            yield from part.walk()


class RowExpr(Expr):
    """An expression that looks at no other row, no other table and no clock."""

    is_of_its_row = True


def expressions_in(holder: object) -> Iterator[Expr]:
    """Yield the expressions that an expression or a request holds directly."""
    for part in vars(holder).values():
        yield from (item for item in (part if isinstance(part, tuple) else (part,)) if isinstance(item, Expr))


def with_expressions(holder: Holder, change: Callable[[Expr], Expr]) -> Holder:
    """Return a copy of an expression or a request, with each expression that it holds directly changed."""

    def changed(part: object) -> object:
        if type(part) is tuple and part and isinstance(part[0], Expr):
            return tuple(map(change, part))
        return change(part) if isinstance(part, Expr) else part

    return replace(holder, **{name: changed(part) for name, part in vars(holder).items()})  # type: ignore[type-var]


class View(Enum):
    """The ways to see a column of a text file. Any other column looks the same in all."""

    VALUE = auto()  # as the column's type
    WRITTEN = auto()  # the file's characters
    PLAIN = auto()  # text, with the file's spelling of numbers and dates made standard
    USUAL = auto()  # as the type that it has apart from its odd values, which are null
    KEY = auto()  # as VALUE, but where odd values make that text, equal values have equal text


@frozen
class Field(RowExpr):
    """A column, or with a `path` a field inside it."""

    column: str
    path: tuple[str, ...] = ()
    view: View = View.VALUE


@frozen
class ConstantValue(RowExpr):
    """A value that its type can hold. A timestamp is in UTC and carries no zone."""

    value: Scalar | None
    type: DataType


@frozen
class Compare(RowExpr):
    """Both sides are of one type."""

    left: Expr
    comparison: Comparison
    right: Expr


@frozen
class IsIn(RowExpr):
    """`type` is that of the operand and of the values."""

    operand: Expr
    values: tuple[Scalar, ...]
    type: DataType


@frozen
class IsNull(RowExpr):
    operand: Expr


@frozen
class IsTrue(RowExpr):
    """Never null."""

    operand: Expr


@frozen
class Not(RowExpr):
    operand: Expr


@frozen
class All(RowExpr):
    operands: tuple[Expr, ...]


@frozen
class Any(RowExpr):
    operands: tuple[Expr, ...]


@frozen
class Choose(RowExpr):
    """`then` where the condition is true, else `otherwise`."""

    condition: Expr
    then: Expr
    otherwise: Expr


@frozen
class OnText(RowExpr):
    """Length is in code points, as an int. Trimming takes all Unicode white space from both ends."""

    function: Literal["length", "lower", "trim"]
    operand: Expr


@frozen
class Matches(RowExpr):
    """Whether the Java regex covers the whole text."""

    operand: Expr
    pattern: str


@frozen
class Replace(RowExpr):
    """Java's `replaceAll`."""

    operand: Expr
    pattern: str
    replacement: str


@frozen
class Convert(RowExpr):
    """The value as another type, or null where it is not of that type or does not fit.

    Text must be trimmed. It is a float if it is a decimal number, with or without an exponent, or NaN, inf or
    infinity in any case; an integer if it is digits after an optional sign; a timestamp if it is ISO_DATE, then
    optionally ISO_TIME, then optionally ISO_ZONE. A float too large becomes infinite. Numbers lose the digits that
    the type has no place for. Days and timestamps are those of UTC, to the microsecond.
    """

    operand: Expr
    source: DataType
    target: DataType


@frozen
class PeriodStart(RowExpr):
    """The first day of the period in which a date lies. A week starts on Monday."""

    operand: Expr
    period: Literal["week", "month", "quarter", "year"]


@frozen
class Nanoseconds(RowExpr):
    """What a stored timestamp has beyond its microsecond, as an int from 0 to 999. It is 0 for anything else."""

    operand: Field


@frozen
class RowNumber(Expr):
    """The row's place in the table, from 1; null on an engine whose rows have no order."""


@frozen
class RowDraw(Expr):
    """A double from 0 up to 1, spread evenly, that depends only on the row's place. Never null."""


@frozen
class SqlCondition(Expr):
    """A Spark SQL predicate on the primary table."""

    text: str


@frozen
class Repeated(Expr):
    """Whether these keys occur more than once in the rows of `among`. Null is a value here. Never null."""

    keys: tuple[Expr, ...]
    among: Expr


@frozen
class InTable(Expr):
    """Whether a row of another table has these values, pair by pair. Null equals null. Never null."""

    ours: tuple[Expr, ...]
    table: str
    theirs: tuple[Expr, ...]


@frozen
class InQuery(Expr):
    """Whether the Spark SQL query returns this row's values in the columns that it selects. Null equals null.

    Of a query that only filters the primary table, it is whether this very row meets the condition.
    """

    text: str


@frozen
class QueryKey(Expr):
    """This row's value in the column that the query selects, or a struct of them if it selects several."""

    text: str


TRUE: Expr = All(())
FALSE: Expr = Any(())


def all_of(conditions: Iterable[Expr]) -> Expr:
    kept = tuple(condition for condition in conditions if condition != TRUE)
    return kept[0] if len(kept) == 1 else All(kept)


def any_of(conditions: Iterable[Expr]) -> Expr:
    kept = tuple(condition for condition in conditions if condition != FALSE)
    return kept[0] if len(kept) == 1 else Any(kept)


def convert(value: Expr, source: DataType, target: DataType) -> Expr:
    return value if source == target else Convert(value, source, target)


def survives(value: Expr, held: DataType, through: DataType) -> Expr:
    """Whether the value is the same after being converted and converted back."""
    return Compare(Convert(Convert(value, held, through), through, held), "=", value)
