"""Metric requests: what an engine can be asked to compute, and the shape of each answer.

Requests are immutable values, so equal ones are computed once. Those over a `value` leave its nulls out.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import field
from decimal import Decimal
from fractions import Fraction
from typing import Any, Generic, NamedTuple, TypeVar

from dqdl.common.immutables import frozen
from dqdl.vocabulary.expressions import PRIMARY, TRUE, Expr, expressions_in

Answer_co = TypeVar("Answer_co", covariant=True)
Quantity = int | Decimal | float
ValueCounts = tuple[tuple[object, int], ...]  # commonest first; a key of several columns is a tuple

REPEATS_SHOWN = 5


@frozen
class Request(Generic[Answer_co]):
    """Covers the rows of `table` for which `where` is true."""

    where: Expr = field(default=TRUE, kw_only=True)
    table: str = field(default=PRIMARY, kw_only=True)

    @property
    def expressions(self) -> list[Expr]:
        return list(expressions_in(self))

    @property
    def bare(self) -> Request[Any]:
        """The request inside any wrappers."""
        return self

    @property
    def inputs(self) -> tuple[Expr, ...]:
        """The values that it takes from each row in scope."""
        return tuple(self.expressions[1:])

    def subexpressions(self) -> Iterator[Expr]:
        """Its expressions, and every expression inside them."""
        return (part for expression in self.expressions for part in expression.walk())


@frozen
class Wrapper(Request[Answer_co]):
    """Asks for another request's answer in another form. It covers the same rows."""

    request: Request[Any]
    where: Expr = field(init=False, compare=False, repr=False)
    table: str = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        vars(self).update(where=self.request.where, table=self.request.table)

    @property
    def expressions(self) -> list[Expr]:
        return self.request.expressions

    @property
    def bare(self) -> Request[Any]:
        return self.request.bare


@frozen
class Count(Request[int]):
    pass


@frozen
class Remember(Request[object]):
    """A hint that `rows` will be asked for this condition, so that an engine may keep it, or the rows."""

    condition: Expr


class Ends(NamedTuple):
    minimum: Quantity
    maximum: Quantity


@frozen
class Extremes(Request[Ends | None]):
    """NaN is the highest of all. None if there is no value."""

    value: Expr


class Summed(NamedTuple):
    values: int
    total: Quantity


@frozen
class Total(Request[Summed]):
    """Exact for integers and decimals, however large."""

    value: Expr


class Spread(NamedTuple):
    """Sums of the second and higher powers of the distances from the mean, up to the order asked for."""

    values: int
    m2: float
    m3: float
    m4: float


@frozen
class Moments(Request[Spread]):
    value: Expr
    order: int = 2


class JointSpread(NamedTuple):
    """Sums of products of the distances from the two means."""

    pairs: int
    xx: float
    yy: float
    xy: float


@frozen
class CoMoments(Request[JointSpread]):
    """Over the rows that have both values."""

    x: Expr
    y: Expr


@frozen
class Ranked(Request[tuple[tuple[Quantity, Quantity, float], ...] | None]):
    """For each share, the two sorted values round position share * (n - 1) and how far it lies from the first.

    None if there is no value.
    """

    value: Expr
    shares: tuple[float, ...]


class Binned(NamedTuple):
    edges: tuple[float, ...]
    counts: tuple[int, ...]
    outside: int  # values beyond the edges, which are counted in the end bins too


@frozen
class Histogram(Request[Binned | None]):
    """Floats in the bins between `edges`, or else in `bins` equal ones over those that are finite.

    A bin holds its lower edge, and the last its upper edge too. None if nothing was counted.
    """

    value: Expr
    bins: int
    edges: tuple[float, ...] = ()

    def edges_over(self, lowest: float, highest: float) -> tuple[float, ...]:
        """Return the edges of equal bins. They are worked out in decimals, so that 0 to 1 has an edge at 0.3."""
        low, high = Fraction(str(lowest)), Fraction(str(highest))
        return tuple(float(low + (high - low) * edge / self.bins) for edge in range(self.bins + 1))


class Repeats(NamedTuple):
    rows: int
    distinct: int
    once: int
    entropy: float  # in nats
    commonest: ValueCounts  # up to REPEATS_SHOWN of the keys that repeat

    @staticmethod
    def of(rows: int, repeated: int, in_repeats: int, entropy: float, commonest: ValueCounts) -> Repeats:
        """Return the whole answer from the keys that repeat: their number, their rows and their part of the entropy."""
        once = rows - in_repeats
        return Repeats(
            rows, once + repeated, once, entropy + (once / rows * math.log(rows) if once else 0.0), commonest
        )


@frozen
class Frequencies(Request[Repeats]):
    """Exact counts of how often keys occur. Null is a value, NaN equals NaN and -0.0 equals 0.0."""

    keys: tuple[Expr, ...]


class ValueTally(NamedTuple):
    rows: int
    nulls: int  # rows with a null in any key, which are not among the values
    values: ValueCounts
    exact: bool  # if not, there were too many distinct values and each count is a lower bound


@frozen
class Commonest(Request[ValueTally]):
    keys: tuple[Expr, ...]
    limit: int = 5
    only_shown: bool = field(default=False, kw_only=True)  # no verdict rests on the values, so some may be left out


@frozen
class FirstRows(Request[tuple[tuple[object, ...], ...]]):
    """These values in the first rows. Asked alone, such requests end the scan as soon as they have their rows."""

    values: tuple[Expr, ...]
    limit: int
    longest: int  # characters, bytes or items that are kept of a cell


@frozen
class QueryRows(Request[tuple[tuple[object, ...], ...]]):
    """The first rows of a Spark SQL query."""

    text: str
    limit: int
