"""Chooses an accumulator for each request of a scan."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from dqdl.engines.polars import keys, summaries
from dqdl.engines.polars.accumulator import Accumulate, Accumulator
from dqdl.engines.polars.key_counts import KeyCounts
from dqdl.engines.polars.tallies import Tallier
from dqdl.errors import RuleError
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary.expressions import PRIMARY, Expr, Repeated
from dqdl.vocabulary.measurements import Measurement
from dqdl.vocabulary.requests import Request
from dqdl.vocabulary.segments import within_segments

if TYPE_CHECKING:
    from dqdl.engines.polars.segmenter import Segmenter


@runtime_checkable
class KnowsRepeats(Protocol):
    def repeated(self) -> KeyCounts:
        """Return the keys that occur more than once, after the scan."""


def accumulators_for(requests: Sequence[Request[Any]]) -> dict[Request[Any], Accumulator]:
    room = keys.COUNTER_BYTES // max(1, sum(isinstance(request, rq.Frequencies) for request in requests))
    segmenters: dict[tuple[Expr, ...], Segmenter] = {}
    accumulators: dict[Request[Any], Accumulator] = {}
    for asked in requests:
        if by := (measurement := Measurement.of(asked)).by:
            # These load NumPy, which a plain check of a small table goes without.
            from dqdl.engines.polars import segmenter, segments

            accumulators[asked] = segments.by_segment(asked, segmenters.setdefault(by, segmenter.Segmenter(by)))
        else:
            accumulators[asked] = _for_whole_table(measurement, room)
    return accumulators


def _for_whole_table(measurement: Measurement, room: int) -> Accumulator:
    """The state of keys has every key. An answer alone is found with less: those that repeat, or the commonest."""
    match request := measurement.request:
        case rq.Frequencies() | rq.Commonest() if measurement.as_state:
            return keys.KeyCounter(measurement)
        case rq.Frequencies():
            return keys.RepeatFinder(request, room)
        case rq.Commonest():
            return Tallier(request)
        case rq.Ranked() | rq.Histogram(edges=()):
            return summaries.ValueKeeper(measurement)
        case rq.FirstRows():
            return summaries.RowKeeper(measurement)
        case Accumulate():
            (accumulator := request.start()).inputs = request.values
            return accumulator
        case rq.Remember():
            return summaries.BitKeeper(request)
    return summaries.Summarizer(measurement)


def repeats_found(
    accumulators: Mapping[Request[Any], Accumulator], answers: Mapping[Request[Any], object]
) -> Iterator[tuple[Repeated, KnowsRepeats]]:
    """Yield each test for repeats in the primary table that a scan has settled, and what knows their keys."""
    for asked, accumulator in accumulators.items():
        request, by, _ = Measurement.of(asked)
        is_settled = request.table == PRIMARY and not isinstance(answers[asked], RuleError)
        if is_settled and isinstance(request, rq.Frequencies) and isinstance(accumulator, KnowsRepeats):
            yield within_segments(Repeated(request.keys, request.where), by), accumulator
