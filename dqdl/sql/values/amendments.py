"""The places where a statement means more than it would to Spark. Analysis finds them, and Spark is told of each."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from sqlglot import exp

    from dqdl.sources.table import Table
    from dqdl.sql.values.terms import Term
    from dqdl.sql.values.types import Type

Way = Literal["value", "key", "string", "written"]
"""How a column that was read from text is seen: as its type, as text that is equal for equal values, as a cast to
string would give it, or as the file has it. Odd values are null in the first, and themselves in the others."""


@dataclass(eq=False)
class Use:
    """One mention of a column that was read from text."""

    node: exp.Expr | None  # None where the statement does not name it, as in USING
    table: Table
    name: str
    type: Type
    is_mixed: bool
    has_text: bool  # which is more than a cast of its value
    ways: set[Way] = field(default_factory=set)

    @property
    def needs_value(self) -> bool:
        return not self.ways or "value" in self.ways


class LossGuard(NamedTuple):
    """An expression that must stop a job's step where it would lose a value."""

    kind: Literal["null", "wrap", "text", "fraction", "sum", "+", "-", "*"]
    node: exp.Expr
    operands: tuple[exp.Expr, ...]
    type: Type
    message: str
    reads_text: bool = False


class Coercion(NamedTuple):
    """Text that is cast without a CAST: to the type that Spark would take, or to a wider one that cuts off no digit."""

    node: exp.Expr
    type: Type
    is_widened: bool


class TextCast(NamedTuple):
    """Text that the statement itself converts, with CAST or a function such as to_date."""

    node: exp.Expr
    operand: exp.Expr
    type: Type


class OddMatch(NamedTuple):
    """A column of IN with a subquery that is matched as text, since one side has odd values."""

    node: exp.In
    place: int
    type: Type  # that holds the values of both sides
    ours: Use | None  # of the side that has odd values
    theirs: Use | None


@dataclass
class Amendments:
    is_strict: bool = False  # a value that would be lost is an error
    traces: bool = False  # each term's node is wanted
    reads_clock: bool = False  # it may mean something else at another time
    nodes: dict[Term, exp.Expr] = field(default_factory=dict)
    uses: dict[Term, Use] = field(default_factory=dict)
    literals: list[tuple[exp.Expr, str]] = field(default_factory=list)  # dates, each with its standard spelling
    texts: list[tuple[Table, str]] = field(default_factory=list)  # columns whose characters are read
    carried: list[tuple[exp.Expr, str]] = field(default_factory=list)  # selected, by a name, with their characters
    guards: list[LossGuard] = field(default_factory=list)
    lost: list[tuple[object, int]] = field(default_factory=list)  # what a guard met; Polars hands on only a message
    coercions: list[Coercion] = field(default_factory=list)
    key_coercions: list[Coercion] = field(default_factory=list)  # by USING, so with nodes that the text lacks
    casts: list[TextCast] = field(default_factory=list)
    matches: list[OddMatch] = field(default_factory=list)


AMENDMENTS: ContextVar[Amendments] = ContextVar("amendments")  # of the statement that is being analysed


def amendments() -> Amendments:
    return AMENDMENTS.get(None) or Amendments()


@contextmanager
def clock_unnoted() -> Iterator[None]:
    """Keep `reads_clock` as it is, round work whose outcome the clock cannot change."""
    found = amendments()
    before = found.reads_clock
    try:
        yield
    finally:
        found.reads_clock = before


def note(term: Term, way: Way) -> None:
    if use := amendments().uses.get(term):
        use.ways.add(way)
