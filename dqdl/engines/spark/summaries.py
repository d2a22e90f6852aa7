"""The summaries in Spark's aggregates. A constant that differs between segments is a column."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cache
from typing import Any

from pyspark.sql import types as st

from dqdl.engines.pushdown.summaries import Constants, Given, Summaries, Summary, summed
from dqdl.engines.spark.literals import constant
from dqdl.engines.spark.segments import SparkSegments
from dqdl.errors import RuleError
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary.expressions import Expr
from dqdl.vocabulary.requests import Quantity, Request
from dqdl.vocabulary.segments import Segment
from dqdl.vocabulary.states import MomentsState, TotalState
from dqdl.vocabulary.types import DOUBLE, MAX_DECIMAL_DIGITS

_LIMB_BITS = 22  # sums of so many bits fit a bigint for two million million rows
_HALF_DIGITS = MAX_DECIMAL_DIGITS // 2
INFINITY = constant(math.inf, DOUBLE)


class SparkSummaries(Summaries):
    def __init__(self, segments: SparkSegments, requests: Sequence[Request[Any]]) -> None:
        plan = segments.plan
        self._segments, self._written = segments, cache(plan.sql)
        self._frame = plan.frame([*segments.by, *(each for request in requests for each in request.expressions)])
        added = list({request.value: None for request in requests if isinstance(request, rq.Total)})
        fields = self._frame.selectExpr(*map(plan.sql, added)).schema.fields if added else []
        self._types = {value: field.dataType for value, field in zip(added, fields, strict=True)}

    def _aggregated(self, aggregates: Sequence[str], constants: Constants) -> Mapping[Segment, Any] | RuleError:
        frame = self._segments.with_constants(self._frame, constants) if constants else self._frame
        return self._segments.aggregated(frame, aggregates)

    def _sql(self, expression: Expr) -> str:
        return self._written(expression)

    def _holder(self, name: str) -> str:
        return f"_dqdl_{name}"

    def _literal(self, number: Quantity) -> str:
        if isinstance(number, float):
            return constant(number, DOUBLE)
        return f"{number}L" if isinstance(number, int) else f"{number:f}BD"

    def _as_double(self, number: str) -> str:
        return f"CAST({number} AS DOUBLE)"

    def _is_finite(self, number: str) -> str:
        return f"abs({number}) < {INFINITY}"

    def _only_if(self, condition: str, value: str) -> str:
        return f"IF({condition}, {value}, NULL)"

    def _total(self, request: rq.Total, given: Given) -> Summary[TotalState]:
        value, held = self._value(request.value, request.where), self._types[request.value]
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
        number = self._as_double(value)
        leading = f"IF(abs({number}) < 1E38D, CAST(CAST({number} AS FLOAT) AS DOUBLE), 0D)"
        count, large, small = yield [f"count({value})", f"sum({leading})", f"sum({number} - {leading})"]
        return TotalState(count, large + small if count else 0)

    def _moments(self, request: rq.Moments, given: Given) -> Summary[MomentsState]:
        names = ("var_pop",) if request.order == 2 else ("var_pop", "skewness", "kurtosis")
        count, (side,), (variance, *shape) = yield from self._spreads(
            [self._value(request.value, request.where)], lambda number: [f"{name}({number})" for name in names], given
        )
        if not count:
            return MomentsState()
        state = MomentsState(side.origin, count, side.offset, m2 := summed(variance, count, side.ends))
        if not (m2 and shape) or None in shape:
            return state
        return replace(state, m3=shape[0] * m2 * math.sqrt(m2 / count), m4=(shape[1] + 3) * m2 * (m2 / count))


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
