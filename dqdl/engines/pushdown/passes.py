"""The passes that answer a table's requests: one aggregate for all, then the groupings that it leaves open."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Generic, TypeVar, cast

from dqdl.engines.faults import FaultIsolator
from dqdl.engines.polars.states import FrameState, empty_state
from dqdl.engines.pushdown.summaries import is_summary
from dqdl.errors import RuleError
from dqdl.vocabulary import expressions as ex
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary.engine import Progress
from dqdl.vocabulary.expressions import Expr, IsNull, any_of
from dqdl.vocabulary.measurements import Measurement, shaped
from dqdl.vocabulary.requests import Request, ValueCounts, ValueTally
from dqdl.vocabulary.segments import Segment
from dqdl.vocabulary.states import State

Answers = dict[Request[Any], object]
Results = dict[Measurement, Any]  # for each, its result by segment or a RuleError
Segments = TypeVar("Segments")  # an engine's scan of a table, with the keys that tell its segments apart


def own_parts(expressions: Iterable[Expr]) -> Iterator[Expr]:
    """Yield these expressions and all inside them that are about the same table, each after its own parts."""
    for expression in expressions:
        yield from own_parts(expression.ours if isinstance(expression, ex.InTable) else ex.expressions_in(expression))
        yield expression


def has_null_key(request: rq.Commonest) -> Expr:
    return any_of(map(IsNull, request.keys))


def as_states(request: Request[Any], found: Mapping[Segment, Sequence[Any]]) -> dict[Segment, State]:
    empty = cast("FrameState", empty_state(request))
    return {segment: empty.with_rows(rows) for segment, rows in found.items()}


def by_segmentation(requests: Iterable[Request[Any]]) -> Mapping[tuple[Expr, ...], Sequence[Measurement]]:
    groups: defaultdict[tuple[Expr, ...], list[Measurement]] = defaultdict(list)
    for measurement in dict.fromkeys(map(Measurement.of, requests)):
        groups[measurement.by].append(measurement)
    return groups


def first_pass(measurements: Sequence[Measurement]) -> list[Measurement]:
    """Return what the shared aggregate measures for these."""
    counts = [count for each in measurements for count in _counts(each)]
    return list(dict.fromkeys([*filter(is_summary, measurements), *counts]))


def _counts(measurement: Measurement) -> list[Measurement]:
    """Return what the aggregate can tell of a grouping. Where no row fails, that is all there is to know."""
    request, by, as_state = measurement
    if isinstance(request, rq.Commonest) and not as_state:
        wheres = [request.where, has_null_key(request) & request.where]
    else:  # counting the segments also shows whether they can be listed
        is_counted = isinstance(request, rq.Frequencies) or (by and not is_summary(measurement))
        wheres = [request.where] if is_counted else []
    return [Measurement(rq.Count(where=where, table=request.table), by) for where in wheres]


class Passes(ABC, Generic[Segments]):
    """Decides which passes there are. A subclass makes each one."""

    def __init__(self, isolator: FaultIsolator, progress: Progress) -> None:
        self._isolator, self._progress = isolator, progress

    def answer(self, table: str, requests: Sequence[Request[Any]]) -> Answers:
        """Answer the requests. Even planning the scan can fail for the sake of one column."""
        return self._isolator(requests, partial(self._answer, table))

    @abstractmethod
    def _scan(self, table: str, requests: Sequence[Request[Any]]) -> Callable[[tuple[Expr, ...]], Segments]:
        """Plan a scan that serves the requests, and return what cuts it into segments."""

    @abstractmethod
    def _summarize(self, segments: Segments, measurements: Sequence[Measurement]) -> Results: ...

    @abstractmethod
    def _alone(self, segments: Segments, measurement: Measurement, rows: Mapping[Segment, int]) -> object:
        """Return, by segment, the result of a measurement that shares no pass. `rows` counts those that it covers."""

    @abstractmethod
    def _commonest(self, segments: Segments, requests: Sequence[rq.Commonest]) -> list[dict[Segment, ValueCounts]]:
        """Make one grouping for all. Ties go to the lower key, so that the same data always shows the same values."""

    @abstractmethod
    def _first_rows(self, segments: Segments, requests: Sequence[rq.FirstRows]) -> list[dict[Segment, Any]]:
        """Answer requests that are alike but for their rows and limits."""

    def _isolate(self, asked: Sequence[Measurement], answer: Callable[[Sequence[Measurement]], Results]) -> Results:
        return self._isolator(asked, answer)

    def _answer(self, table: str, requests: Sequence[Request[Any]]) -> Answers:
        segments = self._scan(table, requests)
        results: Results = {}
        for by, group in by_segmentation(requests).items():
            results |= self._measure(segments(by), group)
        measurements = {request: Measurement.of(request) for request in requests}
        return {request: _shaped(request, each, results[each]) for request, each in measurements.items()}

    def _measure(self, segments: Segments, measurements: Sequence[Measurement]) -> Results:
        self._progress("checking", 0)
        results = self._isolate(first_pass(measurements), partial(self._summarize, segments))
        tallies: dict[Measurement, dict[Segment, ValueTally]] = {}
        samples: defaultdict[object, list[Measurement]] = defaultdict(list)
        for measurement in measurements:
            request, found = measurement.request, [results[count] for count in _counts(measurement)]
            if failures := [each for each in found if isinstance(each, RuleError)]:
                results[measurement] = failures[0]
            elif isinstance(request, rq.Commonest) and not measurement.as_state:
                rows, nulls = found
                tallies[measurement] = {
                    each: ValueTally(rows[each], nulls.get(each, 0), (), exact=True) for each in rows
                }
            elif isinstance(request, rq.FirstRows):
                samples[request.values, request.longest].append(measurement)
            elif measurement not in results:
                results |= self._isolate([measurement], partial(self._by_itself, segments, found[0] if found else {}))
        unknown = [each for each, known in tallies.items() if any(tally.rows > tally.nulls for tally in known.values())]
        results |= tallies | self._isolate(unknown, partial(self._tally, segments, tallies))
        for alike in samples.values():
            results |= self._isolate(alike, partial(self._sample, segments))
        return results

    def _by_itself(self, segments: Segments, rows: Mapping[Segment, int], asked: Sequence[Measurement]) -> Results:
        return {each: self._alone(segments, each, rows) for each in asked}

    def _tally(
        self,
        segments: Segments,
        tallies: Mapping[Measurement, Mapping[Segment, ValueTally]],
        asked: Sequence[Measurement],
    ) -> Results:
        self._progress("counting values", 0)
        found = self._commonest(segments, [cast("rq.Commonest", each.request) for each in asked])
        return {
            each: {segment: tally._replace(values=values.get(segment, ())) for segment, tally in tallies[each].items()}
            for each, values in zip(asked, found, strict=True)
        }

    def _sample(self, segments: Segments, asked: Sequence[Measurement]) -> Results:
        found = self._first_rows(segments, [cast("rq.FirstRows", each.request) for each in asked])
        return {
            each: as_states(each.request, rows) if each.as_state else rows
            for each, rows in zip(asked, found, strict=True)
        }


def _shaped(asked: Request[Any], measurement: Measurement, found: Mapping[Segment, object] | RuleError) -> object:
    if isinstance(found, RuleError):
        return found
    return found[()] if () in found else shaped(asked, found, measurement.result(empty_state(measurement.request)))
