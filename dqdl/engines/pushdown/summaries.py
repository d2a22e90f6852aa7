"""Requests that aggregates answer. Each yields the aggregates that it needs and is sent their values.

All share a pass. The few that then yield again share another. Each segment has a summary of its own, and since what
differs between segments is `given` by name, they all ask for the same aggregates.
"""

from __future__ import annotations

import itertools
import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar, cast

from dqdl.errors import RuleError
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary.expressions import TRUE, Expr, IsNull
from dqdl.vocabulary.measurements import Measurement
from dqdl.vocabulary.requests import Binned, Ends, Quantity, Request
from dqdl.vocabulary.segments import Segment
from dqdl.vocabulary.states import (
    BinsState,
    CoMomentsState,
    CountState,
    ExtremesState,
    MomentsState,
    State,
    TotalState,
    empty_summary,
)

Answer = TypeVar("Answer")
Summary = Generator[list[str], list[Any], Answer]
Given = Callable[[str, Quantity], str]  # takes a name and a segment's constant, and returns the SQL that stands for it
Constants = Mapping[Segment, Mapping[str, str]]


def is_summary(measurement: Measurement) -> bool:
    """Return whether aggregates give its result. Bins without edges have an answer that way, but no state."""
    is_binned = isinstance(measurement.request, rq.Histogram) and not measurement.as_state
    return is_binned or empty_summary(measurement.request) is not None


class Side(NamedTuple):
    ends: Ends
    origin: Quantity
    offset: float  # of the mean from the origin


class Summaries(ABC):
    """The summaries of one pass. A subclass writes and runs the aggregates, and has the arithmetic that suits it."""

    far_from_zero = 1000  # times the values' range; beyond that, running means lose digits that a verdict can turn on

    def summarize(self, measurements: Sequence[Measurement]) -> dict[Measurement, object]:
        """Return each measurement's result by segment, or a RuleError for all if the segments cannot be listed."""
        constants: defaultdict[Segment, dict[str, str]] = defaultdict(dict)

        def start(at: int, segment: Segment) -> tuple[Summary[Any], list[str]]:
            def given(name: str, number: Quantity) -> str:
                constants[segment][held := self._holder(f"{name}_of_{at}")] = self._literal(number)
                return held

            summary = self._summary(measurements[at].request, given)
            return summary, next(summary)

        results: list[dict[Segment, object]] = [{} for _ in measurements]
        running = {(at, cast("Segment", ())): start(at, ()) for at in range(len(measurements))}
        is_first_pass = True
        while running:
            aggregates = list(dict.fromkeys(aggregate for _, asked in running.values() for aggregate in asked))
            if isinstance(rows := self._aggregated(aggregates, constants), RuleError):
                return dict.fromkeys(measurements, rows)
            places = {aggregate: place for place, aggregate in enumerate(aggregates)}
            waiting, running = running, {}
            for at, segment in itertools.product(range(len(measurements)), rows) if is_first_pass else waiting:
                summary, asked = start(at, segment) if is_first_pass else waiting[at, segment]
                try:
                    running[at, segment] = summary, summary.send([rows[segment][places[each]] for each in asked])
                except StopIteration as end:
                    is_state = isinstance(end.value, State)
                    results[at][segment] = measurements[at].result(end.value) if is_state else end.value
            is_first_pass = False
        return dict(zip(measurements, results, strict=True))

    def first_aggregates(self, measurements: Sequence[Measurement]) -> list[str]:
        """Return what the first pass asks for."""
        summaries = (self._summary(each.request, lambda name, number: name) for each in measurements)
        return list(dict.fromkeys(aggregate for summary in summaries for aggregate in next(summary)))

    @abstractmethod
    def _aggregated(self, aggregates: Sequence[str], constants: Constants) -> Mapping[Segment, Any] | RuleError:
        """Return the aggregates of each segment, or why the segments cannot be listed."""

    @abstractmethod
    def _sql(self, expression: Expr) -> str: ...

    @abstractmethod
    def _holder(self, name: str) -> str:
        """Return what stands in an aggregate for a constant of this name."""

    @abstractmethod
    def _literal(self, number: Quantity) -> str: ...

    @abstractmethod
    def _as_double(self, number: str) -> str: ...

    @abstractmethod
    def _is_finite(self, number: str) -> str: ...

    @abstractmethod
    def _total(self, request: rq.Total, given: Given) -> Summary[TotalState]: ...

    @abstractmethod
    def _moments(self, request: rq.Moments, given: Given) -> Summary[MomentsState]: ...

    def _summary(self, request: Request[Any], given: Given) -> Summary[Any]:
        summaries: dict[type, Callable[[Any, Given], Summary[Any]]] = {
            rq.Count: self._count,
            rq.Extremes: self._extremes,
            rq.Total: self._total,
            rq.Moments: self._moments,
            rq.CoMoments: self._co_moments,
            rq.Histogram: self._histogram,
        }
        return summaries[type(request)](request, given)

    def _only_if(self, condition: str, value: str) -> str:
        return f"CASE WHEN {condition} THEN {value} END"

    def _value(self, value: Expr, where: Expr) -> str:
        """Return a request's value, null outside its rows."""
        return self._sql(value) if where == TRUE else self._only_if(self._sql(where), self._sql(value))

    def _count_if(self, condition: str) -> str:
        return f"count({self._only_if(condition, '1')})"

    def _count(self, request: rq.Count, given: Given) -> Summary[CountState]:
        (rows,) = yield ["count(*)" if request.where == TRUE else self._count_if(self._sql(request.where))]
        return CountState(rows)

    def _extremes(self, request: rq.Extremes, given: Given) -> Summary[ExtremesState]:
        value = self._value(request.value, request.where)
        lowest, highest = yield [f"min({value})", f"max({value})"]
        return ExtremesState(lowest, highest)

    def _spreads(
        self, numbers: Sequence[str], aggregates: Callable[..., list[str]], given: Given
    ) -> Summary[tuple[int, list[Side], list[Any]]]:
        """Return the count, where each number lies, and the `aggregates` of them, measured from nearby if need be."""

        def asked(distances: Iterable[str]) -> list[str]:
            doubles = list(map(self._as_double, distances))
            return [*(f"avg({each})" for each in doubles), *aggregates(*doubles)]

        ends = [f"{end}({number})" for number in numbers for end in ("min", "max")]
        count, *found = yield [f"count({numbers[0]})", *ends, *asked(numbers)]
        extremes, found = [Ends(*found[at : at + 2]) for at in range(0, len(ends), 2)], found[len(ends) :]
        origins = [each.minimum if count and self._is_far(each) else 0 for each in extremes]
        if any(origins):
            found = yield asked(
                f"{number} - {given(f'origin{at}', origin)}" if origin else number
                for at, (number, origin) in enumerate(zip(numbers, origins, strict=True))
            )
        sides = [
            Side(each, each.minimum, 0.0) if each.minimum == each.maximum else Side(each, origin, mean)
            for each, origin, mean in zip(extremes, origins, found, strict=False)
        ]
        return count, sides, found[len(numbers) :]

    def _is_far(self, ends: Ends) -> bool:
        lowest, highest = float(ends.minimum), float(ends.maximum)
        return ends.minimum != ends.maximum and (highest - lowest) * self.far_from_zero < abs(lowest)

    def _pair(self, request: rq.CoMoments) -> list[str]:
        return [
            self._value(request.x, request.where & ~IsNull(request.y)),
            self._value(request.y, request.where & ~IsNull(request.x)),
        ]

    def _co_moments(self, request: rq.CoMoments, given: Given) -> Summary[CoMomentsState]:
        count, (x, y), (xx, yy, xy) = yield from self._spreads(
            self._pair(request), lambda x, y: [f"var_pop({x})", f"var_pop({y})", f"covar_pop({x}, {y})"], given
        )
        return co_moments(count, x, y, xx, yy, xy)

    def _histogram(self, request: rq.Histogram, given: Given) -> Summary[BinsState | Binned | None]:
        value, edges = self._value(request.value, request.where), request.edges
        if not edges:
            finite = self._only_if(self._is_finite(value), value)
            lowest, highest = yield [f"min({finite})", f"max({finite})"]
            if lowest is None:
                return None
            edges = request.edges_over(lowest, highest)
        first, *inner, last = (
            self._literal(float(edge)) if request.edges else given(f"edge{at}", edge) for at, edge in enumerate(edges)
        )
        tests = [
            f"{value} NOT BETWEEN {first} AND {last}",
            f"{value} IS NOT NULL",
            *(f"{value} >= {edge}" for edge in inner),
        ]
        outside, *from_edge = yield list(map(self._count_if, tests))
        counts = tuple(here - beyond for here, beyond in itertools.pairwise([*from_edge, 0]))
        state = BinsState(counts, outside)
        return state if request.edges else state.answer(replace(request, edges=edges))


def summed(mean: float, count: int, *extremes: Ends) -> float:
    """Return the sum that has this mean. Merging partitions can leave a constant with a trace of spread."""
    if not all(math.isfinite(end) for ends in extremes for end in ends):
        return math.nan
    return 0.0 if any(ends.minimum == ends.maximum for ends in extremes) else mean * count


def co_moments(count: int, x: Side, y: Side, xx: float, yy: float, xy: float) -> CoMomentsState:
    """Return the state, given the means of the three products."""
    if not count:
        return CoMomentsState()
    sums = summed(xx, count, x.ends), summed(yy, count, y.ends), summed(xy, count, x.ends, y.ends)
    return CoMomentsState(x.origin, y.origin, count, x.offset, y.offset, *sums)
