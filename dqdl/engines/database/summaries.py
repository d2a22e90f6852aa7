"""The summaries in a server's aggregates."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from dqdl.engines.database.dialect import Unpushable
from dqdl.engines.database.groupings import ServerSegments
from dqdl.engines.database.scan import places
from dqdl.engines.database.values import DOUBLE, as_python
from dqdl.engines.pushdown.summaries import Constants, Given, Side, Summaries, Summary, co_moments, summed
from dqdl.errors import RuleError
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary import segments as limits
from dqdl.vocabulary.expressions import TRUE, Expr, Field
from dqdl.vocabulary.requests import Quantity, Request
from dqdl.vocabulary.segments import InSegments, Segment, too_many_segments
from dqdl.vocabulary.states import CoMomentsState, ExtremesState, MomentsState, TotalState

_MOST_AGGREGATES = 1_000  # PostgreSQL selects at most 1,664 values
_MOST_CONSTANTS = 200  # each row is tested against each segment's
_LARGEST = 1e70  # whose fourth power is still a double; not every server tells of an overflow
_SPLITTER = 2.0**29 + 1  # by which a double's first 24 bits are taken from it (Veltkamp)
_HOLDER = re.compile("\0(\\w+)\0")


class ServerSummaries(Summaries):
    """The pass also fails if a value of a `watched` column shows its presumed type to be wrong."""

    far_from_zero = 100_000

    def __init__(self, segments: ServerSegments, requests: Sequence[Request[Any]], watched: Sequence[str]) -> None:
        self._segments, self._scan, self._ops = segments, segments.scan, segments.scan.ops
        self._watched = [f"count({self._sql(Field(name))})" for name in watched]
        implied = self._scan.implied(each.where for each in requests)
        source = self._scan.source([*segments.by, *(part for each in requests for part in each.expressions)])
        self._rows = f"{source} WHERE {implied}" if implied else source

    def queries(self, aggregates: Sequence[str]) -> list[str]:
        keys, asked = [key.text for key in self._segments.keys], [*aggregates, *self._watched]
        rest = f" GROUP BY {places(len(keys))} LIMIT {limits.MOST_SEGMENTS + 1}" if keys else ""
        runs = (asked[at : at + _MOST_AGGREGATES] for at in range(0, len(asked), _MOST_AGGREGATES))
        return [f"SELECT {', '.join([*keys, *run])} {self._rows}{rest}" for run in runs]

    def _aggregated(self, aggregates: Sequence[str], constants: Constants) -> Mapping[Segment, Any] | RuleError:
        if len(constants) > _MOST_CONSTANTS:
            raise Unpushable("a second pass over so many segments")
        written = [_HOLDER.sub(lambda held: self._by_segment(held[0], constants), each) for each in aggregates]
        found: dict[Segment, list[Any]] = {}
        for query in self.queries(written):
            if len(rows := self._scan.run(query)) > limits.MOST_SEGMENTS:
                return too_many_segments()
            for segment, (row,) in self._segments.apart(rows).items():
                found.setdefault(segment, []).extend(row)
        self._watched = []
        return found

    def _by_segment(self, holder: str, constants: Constants) -> str:
        by, types = self._segments.by, self._segments.types
        if not by:
            return constants[()][holder]
        given = ((segment, each[holder]) for segment, each in constants.items() if holder in each)
        whens = (f"WHEN {self._sql(InSegments(by, types, (segment,)))} THEN {value}" for segment, value in given)
        return f"CASE {' '.join(whens)} END"

    def _sql(self, expression: Expr) -> str:
        return self._scan.sql(expression).text

    def _holder(self, name: str) -> str:
        return f"\0{name}\0"  # no SQL of ours has that character

    def _literal(self, number: Quantity) -> str:
        return self._ops.literal(number)

    def _as_double(self, number: str) -> str:
        return self._ops.typed(number, DOUBLE).text

    def _is_finite(self, number: str) -> str:
        return self._ops.is_finite(number)

    def _extremes(self, request: rq.Extremes, given: Given) -> Summary[ExtremesState]:
        ends, dtype = (yield from super()._extremes(request, given)), self._scan.sql(request.value).dtype
        return ExtremesState(as_python(ends.minimum, dtype), as_python(ends.maximum, dtype))

    def _total(self, request: rq.Total, given: Given) -> Summary[TotalState]:
        value, dtype = self._value(request.value, request.where), self._scan.sql(request.value).dtype
        if not dtype.is_float():
            count, total = yield [f"count({value})", f"sum({value})"]
            return TotalState(count, as_python(total, dtype) if count else 0)  # type: ignore[arg-type]
        # A server adds one by one, so errors would pile up. The leading bits add without any, and the rest are small.
        scaled = f"{value} * {self._literal(_SPLITTER)}"
        leading = f"CASE WHEN abs({value}) < {self._literal(_LARGEST)} THEN {scaled} - ({scaled} - {value}) ELSE 0 END"
        count, lowest, highest, large, small = yield [
            *(f"{function}({value})" for function in ("count", "min", "max")),
            f"sum({leading})",
            f"sum({value} - {leading})",
        ]
        _require_modest(lowest, highest)
        return TotalState(count, large + small if count else 0)

    def _moments(self, request: rq.Moments, given: Given) -> Summary[MomentsState]:
        value = self._value(request.value, request.where)
        count, (side,), (variance,) = yield from self._spreads([value], lambda number: [f"var_pop({number})"], given)
        if not count:
            return MomentsState()
        _require_modest(*side.ends)
        state = MomentsState(side.origin, count, side.offset, m2 := summed(variance, count, side.ends))
        if request.order == 2 or not m2:
            return state
        if math.isnan(m2):
            return replace(state, m3=m2, m4=m2)
        distance = self._from_mean(value, side, "x", given)
        first, m2, m3, m4 = yield [f"sum({' * '.join([distance] * power)})" for power in (1, 2, 3, 4)]
        shift = first / count  # by which rounding left the mean off
        m4 += shift * (shift * (6 * m2 - 3 * first * shift) - 4 * m3)
        return replace(state, m3=m3 + shift * (2 * first * shift - 3 * m2), m4=m4)

    def _co_moments(self, request: rq.CoMoments, given: Given) -> Summary[CoMomentsState]:
        dialect, pair = self._ops.dialect, self._pair(request)
        is_direct = "covariance" in dialect.templates

        def aggregates(x: str, y: str) -> list[str]:
            return [f"var_pop({x})", f"var_pop({y})", dialect("covariance", x, y) if is_direct else "count(*)"]

        count, (x, y), (xx, yy, xy) = yield from self._spreads(pair, aggregates, given)
        _require_modest(*x.ends, *y.ends)
        if count and not is_direct:
            (xy,) = yield [
                f"avg({self._from_mean(pair[0], x, 'x', given)} * {self._from_mean(pair[1], y, 'y', given)})"
            ]
        return co_moments(count, x, y, xx, yy, xy)

    def _from_mean(self, number: str, side: Side, name: str, given: Given) -> str:
        near = f"{number} - {given(f'near_{name}', side.origin)}" if side.origin else number
        return f"({self._as_double(near)} - {given(f'mean_{name}', float(side.offset))})"


def is_whole_count(request: Request[Any]) -> bool:
    return isinstance(request, rq.Count) and request.where == TRUE


def _require_modest(*ends: Any) -> None:
    if any(end and math.isfinite(end) and abs(end) > _LARGEST for end in ends):
        raise Unpushable("sums of numbers near the largest that a double holds")
