"""Requests that aggregates answer. Each yields the aggregates that it needs and is sent their values.

All share a pass. The few that then yield again share another.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Generator, Sequence
from decimal import Decimal
from typing import Any, TypeVar

from pyspark.sql import functions as F
from pyspark.sql import types as st

from dqdl.engines.spark.literals import constant
from dqdl.engines.spark.plan import SparkPlan
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary.expressions import TRUE, Expr, IsNull
from dqdl.vocabulary.requests import Binned, Ends, JointSpread, Quantity, Request, Spread, Summed
from dqdl.vocabulary.types import DOUBLE, MAX_DECIMAL_DIGITS

Answer = TypeVar("Answer")
Summary = Generator[list[str], list[Any], Answer]

_LIMB_BITS = 22  # sums of so many bits fit a bigint for two million million rows
_HALF_DIGITS = MAX_DECIMAL_DIGITS // 2
_FAR_FROM_ZERO = 1000  # times the values' range; beyond that, running means lose digits that a verdict can turn on
INFINITY = constant(math.inf, DOUBLE)


class ValueWriter:
    """Writes a request's values, null outside its rows, and knows their types."""

    def __init__(self, plan: SparkPlan, requests: Sequence[Request[Any]]) -> None:
        self.plan = plan
        self.frame = plan.frame(each for request in requests for each in request.expressions)
        summed = list({request.value: None for request in requests if isinstance(request, rq.Total)})
        fields = self.frame.selectExpr(*map(plan.sql, summed)).schema.fields if summed else []
        self.types = {value: field.dataType for value, field in zip(summed, fields, strict=True)}

    def __call__(self, value: Expr, where: Expr) -> str:
        return self.plan.sql(value) if where == TRUE else f"IF({self.plan.sql(where)}, {self.plan.sql(value)}, NULL)"


def summarize(plan: SparkPlan, requests: Sequence[Request[Any]]) -> dict[Request[Any], object]:
    values = ValueWriter(plan, requests)
    summaries = {request: SUMMARIES[type(request)](request, values) for request in requests}
    wanted = {request: next(summary) for request, summary in summaries.items()}
    answers = {}
    while wanted:
        aggregates = list(dict.fromkeys(itertools.chain(*wanted.values())))
        fields = ", ".join(f"'a{at}', {aggregate}" for at, aggregate in enumerate(aggregates))
        ((row,),) = values.frame.agg(F.expr(f"named_struct({fields}) AS found")).collect()
        found = dict(zip(aggregates, row, strict=True))
        for request, asked in list(wanted.items()):
            try:
                wanted[request] = summaries[request].send([found[aggregate] for aggregate in asked])
            except StopIteration as end:
                answers[request] = end.value
                del wanted[request]
    return answers


def _count_if(condition: str) -> str:
    return f"count(IF({condition}, 1, NULL))"


def _count(request: rq.Count, values: ValueWriter) -> Summary[int]:
    (rows,) = yield ["count(1)" if request.where == TRUE else _count_if(values.plan.sql(request.where))]
    return int(rows)


def _extremes(request: rq.Extremes, values: ValueWriter) -> Summary[Ends | None]:
    value = values(request.value, request.where)
    lowest, highest = yield [f"min({value})", f"max({value})"]
    return None if lowest is None else Ends(lowest, highest)


def _total(request: rq.Total, values: ValueWriter) -> Summary[Summed]:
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
        return Summed(count, sum((part or 0) << (_LIMB_BITS * at) for at, part in enumerate(sums)))
    # Spark adds one by one, so errors would pile up. The leading bits add without any, and the rest are small.
    number = f"CAST({value} AS DOUBLE)"
    leading = f"IF(abs({number}) < 1E38D, CAST(CAST({number} AS FLOAT) AS DOUBLE), 0D)"
    count, large, small = yield [f"count({value})", f"sum({leading})", f"sum({number} - {leading})"]
    return Summed(count, large + small if count else 0)


def _decimal_total(value: str, scale: int) -> Summary[Summed]:
    count, total = yield [f"count({value})", f"try_sum(CAST({value} AS DECIMAL({MAX_DECIMAL_DIGITS},{scale})))"]
    if total is not None or not count:
        return Summed(count, total or 0)
    # It has more digits than Spark's decimals, so each half of the digits is summed by itself.
    padded = f"concat(repeat('0', {MAX_DECIMAL_DIGITS}), translate(try_cast({value} AS STRING), '-.', ''))"
    digits = f"right({padded}, {MAX_DECIMAL_DIGITS})"
    halves = (f"concat(IF({value} < 0, '-', ''), {side}({digits}, {_HALF_DIGITS}))" for side in ("left", "right"))
    high, low = yield [f"try_sum(CAST({half} AS DECIMAL({MAX_DECIMAL_DIGITS},0)))" for half in halves]
    return Summed(count, Decimal(f"{int(high) * 10**_HALF_DIGITS + int(low)}E-{scale}"))


def _spreads(numbers: Sequence[str], aggregates: Callable[..., list[str]]) -> Summary[tuple[int, list[Any], list[Any]]]:
    """The count, each number's `Ends`, and the `aggregates` of them as doubles, measured from nearby if need be."""
    ends = [f"{end}({number})" for number in numbers for end in ("min", "max")]
    count, *found = yield [f"count({numbers[0]})", *ends, *aggregates(*(f"CAST({each} AS DOUBLE)" for each in numbers))]
    extremes = [Ends(*found[at : at + 2]) for at in range(0, len(ends), 2)]
    if not (count and any(map(_is_far, extremes))):
        return count, extremes, found[len(ends) :]
    distances = (
        _from(each.minimum, number) if _is_far(each) else number for number, each in zip(numbers, extremes, strict=True)
    )
    return count, extremes, (yield aggregates(*(f"CAST({each} AS DOUBLE)" for each in distances)))


def _is_far(ends: Ends) -> bool:
    lowest, highest = float(ends.minimum), float(ends.maximum)
    return ends.minimum != ends.maximum and (highest - lowest) * _FAR_FROM_ZERO < abs(lowest)


def _from(origin: Quantity, number: str) -> str:
    if isinstance(origin, float):
        return f"{number} - {constant(origin, DOUBLE)}"
    return f"{number} - {origin}L" if isinstance(origin, int) else f"{number} - {origin:f}BD"


def _summed(mean: float, count: int, *extremes: Ends) -> float:
    """Merging partitions can leave a constant with a trace of spread."""
    if not all(math.isfinite(end) for ends in extremes for end in ends):
        return math.nan
    return 0.0 if any(ends.minimum == ends.maximum for ends in extremes) else mean * count


def _moments(request: rq.Moments, values: ValueWriter) -> Summary[Spread]:
    names = ("var_pop",) if request.order == 2 else ("var_pop", "skewness", "kurtosis")
    count, extremes, (variance, *shape) = yield from _spreads(
        [values(request.value, request.where)], lambda number: [f"{name}({number})" for name in names]
    )
    m2 = _summed(variance, count, *extremes) if count else 0.0
    if not (m2 and shape) or None in shape:
        return Spread(count, m2, 0.0, 0.0)
    return Spread(count, m2, shape[0] * m2 * math.sqrt(m2 / count), (shape[1] + 3) * m2 * (m2 / count))


def _co_moments(request: rq.CoMoments, values: ValueWriter) -> Summary[JointSpread]:
    pair = [
        values(request.x, request.where & ~IsNull(request.y)),
        values(request.y, request.where & ~IsNull(request.x)),
    ]
    count, (x, y), (xx, yy, xy) = yield from _spreads(
        pair, lambda x, y: [f"var_pop({x})", f"var_pop({y})", f"covar_pop({x}, {y})"]
    )
    if not count:
        return JointSpread(0, 0.0, 0.0, 0.0)
    return JointSpread(count, _summed(xx, count, x), _summed(yy, count, y), _summed(xy, count, x, y))


def _histogram(request: rq.Histogram, values: ValueWriter) -> Summary[Binned | None]:
    value, edges = values(request.value, request.where), request.edges
    if not edges:
        finite = f"IF(abs({value}) < {INFINITY}, {value}, NULL)"
        lowest, highest = yield [f"min({finite})", f"max({finite})"]
        if lowest is None:
            return None
        edges = request.edges_over(lowest, highest)
    first, *inner, last = (constant(edge, DOUBLE) for edge in edges)
    tests = [
        f"{value} NOT BETWEEN {first} AND {last}",
        f"{value} IS NOT NULL",
        *(f"{value} >= {edge}" for edge in inner),
    ]
    outside, *from_edge = yield list(map(_count_if, tests))
    counts = tuple(here - beyond for here, beyond in itertools.pairwise([*from_edge, 0]))
    return Binned(edges, counts, outside) if any(counts) else None


SUMMARIES: dict[type, Callable[[Any, ValueWriter], Summary[Any]]] = {
    rq.Count: _count,
    rq.Extremes: _extremes,
    rq.Total: _total,
    rq.Moments: _moments,
    rq.CoMoments: _co_moments,
    rq.Histogram: _histogram,
}
