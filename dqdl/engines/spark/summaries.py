"""Requests that aggregates answer. Each yields the aggregates that it needs and is sent their values.

All share a pass. The few that then yield again share another. Each segment has a summary of its own, and since what
differs between segments is `given` as a column, they all ask for the same aggregates.
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple, TypeVar, cast

from pyspark.sql import types as st

from dqdl.engines.spark.literals import constant
from dqdl.engines.spark.plan import SparkPlan
from dqdl.engines.spark.segments import SparkSegments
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
from dqdl.vocabulary.types import DOUBLE, MAX_DECIMAL_DIGITS

Answer = TypeVar("Answer")
Summary = Generator[list[str], list[Any], Answer]
Given = Callable[[str, str], str]  # takes a name and a constant, and returns the column that will hold the constant

_LIMB_BITS = 22  # sums of so many bits fit a bigint for two million million rows
_HALF_DIGITS = MAX_DECIMAL_DIGITS // 2
_FAR_FROM_ZERO = 1000  # times the values' range; beyond that, running means lose digits that a verdict can turn on
INFINITY = constant(math.inf, DOUBLE)


class ValueWriter:
    """Writes a request's values, null outside its rows, and knows their types."""

    def __init__(self, plan: SparkPlan, requests: Sequence[Request[Any]], by: Sequence[Expr]) -> None:
        self.sql = cache(plan.sql)
        self.frame = plan.frame([*by, *(each for request in requests for each in request.expressions)])
        summed = list({request.value: None for request in requests if isinstance(request, rq.Total)})
        fields = self.frame.selectExpr(*map(plan.sql, summed)).schema.fields if summed else []
        self.types = {value: field.dataType for value, field in zip(summed, fields, strict=True)}

    def __call__(self, value: Expr, where: Expr) -> str:
        return self.sql(value) if where == TRUE else f"IF({self.sql(where)}, {self.sql(value)}, NULL)"


def is_summary(measurement: Measurement) -> bool:
    """Return whether aggregates give its result. Bins without edges have an answer that way, but no state."""
    is_binned = isinstance(measurement.request, rq.Histogram) and not measurement.as_state
    return is_binned or empty_summary(measurement.request) is not None


def summarize(segments: SparkSegments, measurements: Sequence[Measurement]) -> dict[Measurement, object]:
    """Return each measurement's result by segment, or a RuleError for all if the segments cannot be listed."""
    requests = [each.request for each in measurements]
    values = ValueWriter(segments.plan, requests, segments.by)
    constants: defaultdict[Segment, dict[str, str]] = defaultdict(dict)

    def start(at: int, segment: Segment) -> tuple[Summary[Any], list[str]]:
        def given(name: str, literal: str) -> str:
            constants[segment][column := f"_dqdl_{name}_of_{at}"] = literal
            return column

        summary = _SUMMARIES[type(requests[at])](requests[at], values, given)
        return summary, next(summary)

    results: list[dict[Segment, object]] = [{} for _ in requests]
    running = {(at, cast("Segment", ())): start(at, ()) for at in range(len(requests))}
    is_first_pass = True
    while running:
        aggregates = list(dict.fromkeys(aggregate for _, asked in running.values() for aggregate in asked))
        frame = segments.with_constants(values.frame, constants) if constants else values.frame
        if isinstance(rows := segments.aggregated(frame, aggregates), RuleError):
            return dict.fromkeys(measurements, rows)
        places = {aggregate: place for place, aggregate in enumerate(aggregates)}
        waiting, running = running, {}
        for at, segment in itertools.product(range(len(requests)), rows) if is_first_pass else waiting:
            summary, asked = start(at, segment) if is_first_pass else waiting[at, segment]
            try:
                running[at, segment] = summary, summary.send([rows[segment][places[each]] for each in asked])
            except StopIteration as end:
                results[at][segment] = measurements[at].result(end.value) if isinstance(end.value, State) else end.value
        is_first_pass = False
    return dict(zip(measurements, results, strict=True))


def _count_if(condition: str) -> str:
    return f"count(IF({condition}, 1, NULL))"


def _count(request: rq.Count, values: ValueWriter, given: Given) -> Summary[CountState]:
    (rows,) = yield ["count(1)" if request.where == TRUE else _count_if(values.sql(request.where))]
    return CountState(rows)


def _extremes(request: rq.Extremes, values: ValueWriter, given: Given) -> Summary[ExtremesState]:
    value = values(request.value, request.where)
    lowest, highest = yield [f"min({value})", f"max({value})"]
    return ExtremesState(lowest, highest)


def _total(request: rq.Total, values: ValueWriter, given: Given) -> Summary[TotalState]:
    value, held = values(request.value, request.where), values.types[request.value]
    if isinstance(held, st.DecimalType):
        return (yield from _decimal_total(value, held.scale))
    if isinstance(held, st.IntegralType):
        whole, mask = f"CAST({value} AS BIGINT)", 2**_LIMB_BITS - 1
        limbs = [
            f"{whole} & {mask}",
            f"shiftright({whole}, {_LIMB_BITS}) & {mask}",
            f"shiftright({whole}, {2 * _LIMB_BITS})",
        ]
        count, *sums = yield [f"count({value})", *(f"sum({limb})" for limb in limbs)]
        return TotalState(count, sum((part or 0) << (_LIMB_BITS * at) for at, part in enumerate(sums)))
    # Spark adds one by one, so errors would pile up. The leading bits add without any, and the rest are small.
    number = f"CAST({value} AS DOUBLE)"
    leading = f"IF(abs({number}) < 1E38D, CAST(CAST({number} AS FLOAT) AS DOUBLE), 0D)"
    count, large, small = yield [f"count({value})", f"sum({leading})", f"sum({number} - {leading})"]
    return TotalState(count, large + small if count else 0)


def _decimal_total(value: str, scale: int) -> Summary[TotalState]:
    count, total = yield [f"count({value})", f"try_sum(CAST({value} AS DECIMAL({MAX_DECIMAL_DIGITS},{scale})))"]
    if total is not None or not count:
        return TotalState(count, total or 0)
    # It has more digits than Spark's decimals, so each half of the digits is summed by itself.
    padded = f"concat(repeat('0', {MAX_DECIMAL_DIGITS}), translate(try_cast({value} AS STRING), '-.', ''))"
    digits = f"right({padded}, {MAX_DECIMAL_DIGITS})"
    halves = (f"concat(IF({value} < 0, '-', ''), {side}({digits}, {_HALF_DIGITS}))" for side in ("left", "right"))
    high, low = yield [f"try_sum(CAST({half} AS DECIMAL({MAX_DECIMAL_DIGITS},0)))" for half in halves]
    return TotalState(count, Decimal(f"{int(high) * 10**_HALF_DIGITS + int(low)}E-{scale}"))


class _Side(NamedTuple):
    ends: Ends
    origin: Quantity
    offset: float  # of the mean from the origin


def _spreads(
    numbers: Sequence[str], aggregates: Callable[..., list[str]], given: Given
) -> Summary[tuple[int, list[_Side], list[Any]]]:
    """Return the count, where each number lies, and the `aggregates` of them, measured from nearby if need be."""

    def asked(distances: Iterable[str]) -> list[str]:
        doubles = [f"CAST({each} AS DOUBLE)" for each in distances]
        return [*(f"avg({each})" for each in doubles), *aggregates(*doubles)]

    ends = [f"{end}({number})" for number in numbers for end in ("min", "max")]
    count, *found = yield [f"count({numbers[0]})", *ends, *asked(numbers)]
    extremes, found = [Ends(*found[at : at + 2]) for at in range(0, len(ends), 2)], found[len(ends) :]
    origins = [each.minimum if count and _is_far(each) else 0 for each in extremes]
    if any(origins):
        found = yield asked(
            f"{number} - {given(f'origin{at}', _literal(origin))}" if origin else number
            for at, (number, origin) in enumerate(zip(numbers, origins, strict=True))
        )
    sides = [
        _Side(each, each.minimum, 0.0) if each.minimum == each.maximum else _Side(each, origin, mean)
        for each, origin, mean in zip(extremes, origins, found, strict=False)
    ]
    return count, sides, found[len(numbers) :]


def _is_far(ends: Ends) -> bool:
    lowest, highest = float(ends.minimum), float(ends.maximum)
    return ends.minimum != ends.maximum and (highest - lowest) * _FAR_FROM_ZERO < abs(lowest)


def _literal(number: Quantity) -> str:
    if isinstance(number, float):
        return constant(number, DOUBLE)
    return f"{number}L" if isinstance(number, int) else f"{number:f}BD"


def _summed(mean: float, count: int, *extremes: Ends) -> float:
    """Merging partitions can leave a constant with a trace of spread."""
    if not all(math.isfinite(end) for ends in extremes for end in ends):
        return math.nan
    return 0.0 if any(ends.minimum == ends.maximum for ends in extremes) else mean * count


def _moments(request: rq.Moments, values: ValueWriter, given: Given) -> Summary[MomentsState]:
    names = ("var_pop",) if request.order == 2 else ("var_pop", "skewness", "kurtosis")
    count, (side,), (variance, *shape) = yield from _spreads(
        [values(request.value, request.where)], lambda number: [f"{name}({number})" for name in names], given
    )
    if not count:
        return MomentsState()
    state = MomentsState(side.origin, count, side.offset, m2 := _summed(variance, count, side.ends))
    if not (m2 and shape) or None in shape:
        return state
    return replace(state, m3=shape[0] * m2 * math.sqrt(m2 / count), m4=(shape[1] + 3) * m2 * (m2 / count))


def _co_moments(request: rq.CoMoments, values: ValueWriter, given: Given) -> Summary[CoMomentsState]:
    pair = [
        values(request.x, request.where & ~IsNull(request.y)),
        values(request.y, request.where & ~IsNull(request.x)),
    ]
    count, (x, y), (xx, yy, xy) = yield from _spreads(
        pair, lambda x, y: [f"var_pop({x})", f"var_pop({y})", f"covar_pop({x}, {y})"], given
    )
    if not count:
        return CoMomentsState()
    sums = _summed(xx, count, x.ends), _summed(yy, count, y.ends), _summed(xy, count, x.ends, y.ends)
    return CoMomentsState(x.origin, y.origin, count, x.offset, y.offset, *sums)


def _histogram(request: rq.Histogram, values: ValueWriter, given: Given) -> Summary[BinsState | Binned | None]:
    value, edges = values(request.value, request.where), request.edges
    if not edges:
        finite = f"IF(abs({value}) < {INFINITY}, {value}, NULL)"
        lowest, highest = yield [f"min({finite})", f"max({finite})"]
        if lowest is None:
            return None
        edges = request.edges_over(lowest, highest)
    bounds = [constant(edge, DOUBLE) for edge in edges]
    first, *inner, last = bounds if request.edges else (given(f"edge{at}", each) for at, each in enumerate(bounds))
    tests = [
        f"{value} NOT BETWEEN {first} AND {last}",
        f"{value} IS NOT NULL",
        *(f"{value} >= {edge}" for edge in inner),
    ]
    outside, *from_edge = yield list(map(_count_if, tests))
    counts = tuple(here - beyond for here, beyond in itertools.pairwise([*from_edge, 0]))
    state = BinsState(counts, outside)
    return state if request.edges else state.answer(replace(request, edges=edges))


_SUMMARIES: dict[type, Callable[[Any, ValueWriter, Given], Summary[Any]]] = {
    rq.Count: _count,
    rq.Extremes: _extremes,
    rq.Total: _total,
    rq.Moments: _moments,
    rq.CoMoments: _co_moments,
    rq.Histogram: _histogram,
}
