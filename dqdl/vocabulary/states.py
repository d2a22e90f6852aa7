"""States: what is known of a request after some rows. Those of two runs of rows merge into that of both.

An answer comes from a state, so the same arithmetic serves batches, files, segments and both engines.
The states that hold data values in bulk are in `dqdl.engines.polars.states`.
"""

from __future__ import annotations

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from datetime import date, datetime
from decimal import MAX_PREC, Context, Decimal
from typing import Any, ClassVar, Self

from dqdl.common.immutables import frozen
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary.requests import Binned, Ends, JointSpread, Quantity, Request, Spread, Summed, Wrapper

_EXACT = Context(prec=MAX_PREC)
_FROM_TEXT: dict[str, Callable[[str], object]] = {
    "float": float,
    "Decimal": Decimal,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
}


def to_stored(value: object) -> Any:
    """Return a value, or a tuple of them, as strict JSON that keeps its type and every digit."""
    if isinstance(value, tuple):
        return list(map(to_stored, value))
    return value if value is None or isinstance(value, int | str) else {type(value).__name__: str(value)}


def from_stored(stored: Any) -> Any:
    if isinstance(stored, dict):
        ((kind, text),) = stored.items()
        return _FROM_TEXT[kind](text)
    return tuple(map(from_stored, stored)) if isinstance(stored, list) else stored


@frozen
class State(ABC):
    """Made with no arguments, it is the state of no rows."""

    holds_rows: ClassVar[bool] = False  # whether it has values of many rows, and so grows with the table

    @abstractmethod
    def merge(self, later: Self) -> Self:
        """Return the state of these rows followed by those of `later`."""

    @abstractmethod
    def answer(self, request: Any) -> object:
        """Return the answer to the request that this is a state of."""

    def to_json(self) -> Any:
        return to_stored(tuple(getattr(self, each.name) for each in fields(self)))

    def from_json(self, stored: Any) -> Self:
        """Return the state that `to_json` stored. This one only says what kind it is."""
        return type(self)(*from_stored(stored))


@frozen
class StateOf(Wrapper[State]):
    """The request's state in place of its answer."""


@frozen
class CountState(State):
    rows: int = 0

    def merge(self, later: CountState) -> CountState:
        return CountState(self.rows + later.rows)

    def answer(self, request: rq.Count) -> int:
        return self.rows


@frozen
class ExtremesState(State):
    minimum: Any = None
    maximum: Any = None

    def merge(self, later: ExtremesState) -> ExtremesState:
        ends = [end for end in (self.minimum, self.maximum, later.minimum, later.maximum) if end is not None]
        ends.sort(key=lambda end: (end != end, end))  # NaN is the highest
        return ExtremesState(ends[0], ends[-1]) if ends else self

    def answer(self, request: rq.Extremes) -> Ends | None:
        """Which of 0.0 and -0.0 is kept depends on how the rows were split, so both are given as 0.0."""
        ends = (end + 0.0 if isinstance(end, float) else end for end in (self.minimum, self.maximum))
        return None if self.minimum is None else Ends(*ends)


@frozen
class TotalState(State):
    values: int = 0
    total: Quantity = 0
    lost: float = 0.0  # what rounding took from a float total, so that errors do not pile up

    def merge(self, later: TotalState) -> TotalState:
        values, ours, theirs = self.values + later.values, self.total, later.total
        if isinstance(ours, int) and isinstance(theirs, int):
            return TotalState(values, ours + theirs)
        if not (isinstance(ours, float) or isinstance(theirs, float)):
            return TotalState(values, _EXACT.add(ours, theirs))
        parts = [float(ours), float(theirs), self.lost, later.lost]
        if not math.isfinite(total := sum(parts)):
            return TotalState(values, total)
        return TotalState(values, total := math.fsum(parts), math.fsum([*parts, -total]))

    def answer(self, request: rq.Total) -> Summed:
        return Summed(self.values, self.total)


def _gap(start: Quantity, end: Quantity) -> float:
    if isinstance(start, float) or isinstance(end, float):
        return float(end) - float(start)
    return float(_EXACT.subtract(end, start))


def _pooled_product(ours: Any, theirs: Any, shift_x: Any, shift_y: Any, rows: Any, share: Any) -> Any:
    """Return the sum of products of distances from the means, for `rows` rows and a `share` of later ones."""
    return ours + theirs + rows * share * shift_x * shift_y


def pooled_moments(ours: Sequence[Any], theirs: Sequence[Any]) -> tuple[Any, ...]:
    """Return the count, mean, m2, m3 and m4 of two runs together. Each may be an array, with an item per segment."""
    (rows, mean, m2, m3, m4), (more, later_mean, later2, later3, later4) = ours, theirs
    shift, early, late = later_mean - mean, rows / (rows + more), more / (rows + more)
    between = _pooled_product(0.0, 0.0, shift, shift, rows, late)
    third = between * (early - late) + 3 * (early * later2 - late * m2)
    fourth = between * (1 - 3 * early * late) + 6 * (early * early * later2 + late * late * m2)
    return (
        rows + more,
        mean + shift * late,
        m2 + later2 + between,
        m3 + later3 + shift * third,
        m4 + later4 + shift * (shift * fourth + 4 * (early * later3 - late * m3)),
    )


def pooled_co_moments(ours: Sequence[Any], theirs: Sequence[Any]) -> tuple[Any, ...]:
    """Return the count, the two means, xx, yy and xy of two runs together. Each may be an array."""
    (rows, mean_x, mean_y, xx, yy, xy), (more, later_x, later_y, later_xx, later_yy, later_xy) = ours, theirs
    shift_x, shift_y, late = later_x - mean_x, later_y - mean_y, more / (rows + more)
    return (
        rows + more,
        mean_x + shift_x * late,
        mean_y + shift_y * late,
        _pooled_product(xx, later_xx, shift_x, shift_x, rows, late),
        _pooled_product(yy, later_yy, shift_y, shift_y, rows, late),
        _pooled_product(xy, later_xy, shift_x, shift_y, rows, late),
    )


@frozen
class MomentsState(State):
    """The mean is `origin + offset`. With an origin among the values, their distance from zero costs no precision."""

    origin: Quantity = 0
    values: int = 0
    offset: float = 0.0
    m2: float = 0.0
    m3: float = 0.0
    m4: float = 0.0

    @property
    def mean(self) -> float:
        return float(self.origin) + self.offset

    def merge(self, later: MomentsState) -> MomentsState:
        if not (self.values and later.values):
            return self if self.values else later
        return MomentsState(self.origin, *pooled_moments(self._from(self.origin), later._from(self.origin)))

    def answer(self, request: rq.Moments) -> Spread:
        return Spread(self.values, self.m2, *((self.m3, self.m4) if request.order > 2 else (0.0, 0.0)))

    def _from(self, origin: Quantity) -> tuple[float, ...]:
        return self.values, _gap(origin, self.origin) + self.offset, self.m2, self.m3, self.m4


@frozen
class CoMomentsState(State):
    """Each mean is an origin plus an offset, as in `MomentsState`."""

    origin_x: Quantity = 0
    origin_y: Quantity = 0
    pairs: int = 0
    offset_x: float = 0.0
    offset_y: float = 0.0
    xx: float = 0.0
    yy: float = 0.0
    xy: float = 0.0

    def merge(self, later: CoMomentsState) -> CoMomentsState:
        if not (self.pairs and later.pairs):
            return self if self.pairs else later
        origins = self.origin_x, self.origin_y
        return CoMomentsState(*origins, *pooled_co_moments(self._from(*origins), later._from(*origins)))

    def answer(self, request: rq.CoMoments) -> JointSpread:
        return JointSpread(self.pairs, self.xx, self.yy, self.xy)

    def _from(self, x: Quantity, y: Quantity) -> tuple[float, ...]:
        means = _gap(x, self.origin_x) + self.offset_x, _gap(y, self.origin_y) + self.offset_y
        return self.pairs, *means, self.xx, self.yy, self.xy


@frozen
class BinsState(State):
    """The state of a histogram whose edges are given."""

    counts: tuple[int, ...] = ()
    outside: int = 0

    def merge(self, later: BinsState) -> BinsState:
        if not (self.counts and later.counts):
            return self if self.counts else later
        return BinsState(tuple(map(operator.add, self.counts, later.counts)), self.outside + later.outside)

    def answer(self, request: rq.Histogram) -> Binned | None:
        return Binned(request.edges, self.counts, self.outside) if any(self.counts) else None


_SUMMARIES: Mapping[type, State] = {
    rq.Count: CountState(),
    rq.Extremes: ExtremesState(),
    rq.Total: TotalState(),
    rq.Moments: MomentsState(),
    rq.CoMoments: CoMomentsState(),
}


def empty_summary(request: Request[Any]) -> State | None:
    """Return the request's state over no rows, if that state is a few numbers however many rows there are."""
    return BinsState() if isinstance(request, rq.Histogram) and request.edges else _SUMMARIES.get(type(request))
