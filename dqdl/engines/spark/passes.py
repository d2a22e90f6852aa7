"""The Spark jobs that answer a table's requests: one aggregate for all, then the groupings that it leaves open."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, cast

from dqdl.engines.faults import FaultIsolator
from dqdl.engines.polars.states import empty_state
from dqdl.engines.spark import cells, groupings, repeats
from dqdl.engines.spark.lookups import SparkLookups
from dqdl.engines.spark.runaway import Watchdog
from dqdl.engines.spark.segments import SparkSegments
from dqdl.engines.spark.summaries import is_summary, summarize
from dqdl.errors import RuleError
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary.engine import Progress
from dqdl.vocabulary.expressions import PRIMARY, Expr, Repeated
from dqdl.vocabulary.measurements import Measurement, shaped
from dqdl.vocabulary.requests import Request, Tally
from dqdl.vocabulary.segments import Segment, within_segments

Answers = dict[Request[Any], object]
_Results = dict[Measurement, Any]  # for each, its result by segment or a RuleError


def _counts(measurement: Measurement) -> list[Measurement]:
    """Return what the aggregate can tell of a grouping. Where no row fails, that is all there is to know."""
    request, by, as_state = measurement
    if isinstance(request, rq.Commonest) and not as_state:
        wheres = [request.where, groupings.has_null_key(request) & request.where]
    else:  # counting the segments also shows whether they can be listed
        is_counted = isinstance(request, rq.Frequencies) or (by and not is_summary(measurement))
        wheres = [request.where] if is_counted else []
    return [Measurement(rq.Count(where=where, table=request.table), by) for where in wheres]


class Passes:
    def __init__(
        self, lookups: SparkLookups, isolator: FaultIsolator, watchdog: Watchdog | None, progress: Progress
    ) -> None:
        self._lookups, self._isolator, self._watchdog, self._progress = lookups, isolator, watchdog, progress

    def answer(self, table: str, requests: Sequence[Request[Any]]) -> Answers:
        """Answer the requests. Even planning the scan can fail for the sake of one column."""
        return self._isolator(requests, partial(self._answer, table))

    def _answer(self, table: str, requests: Sequence[Request[Any]]) -> Answers:
        plan = self._lookups.plan(table, (each for request in requests for each in request.expressions))
        measurements = {request: Measurement.of(request) for request in requests}
        groups: defaultdict[tuple[Expr, ...], list[Measurement]] = defaultdict(list)
        for measurement in dict.fromkeys(measurements.values()):
            groups[measurement.by].append(measurement)
        results: _Results = {}
        for by, group in groups.items():
            results |= self._measure(SparkSegments(plan, by), group)
        return {request: _shaped(request, each, results[each]) for request, each in measurements.items()}

    def _measure(self, segments: SparkSegments, measurements: Sequence[Measurement]) -> _Results:
        self._progress("checking", 0)
        counts = [count for each in measurements for count in _counts(each)]
        summaries = list(dict.fromkeys([*filter(is_summary, measurements), *counts]))
        results = self._isolate(summaries, partial(summarize, segments))
        tallies: dict[Measurement, dict[Segment, Tally]] = {}
        samples: defaultdict[object, list[Measurement]] = defaultdict(list)
        for measurement in measurements:
            request, found = measurement.request, [results[count] for count in _counts(measurement)]
            if failures := [each for each in found if isinstance(each, RuleError)]:
                results[measurement] = failures[0]
            elif isinstance(request, rq.Commonest) and not measurement.as_state:
                rows, nulls = found
                tallies[measurement] = {each: Tally(rows[each], nulls[each], (), exact=True) for each in rows}
            elif isinstance(request, rq.FirstRows):
                samples[request.values, request.longest].append(measurement)
            elif measurement not in results:
                results |= self._isolate([measurement], partial(self._alone, segments, found))
        unknown = [each for each, known in tallies.items() if any(tally.rows > tally.nulls for tally in known.values())]
        results |= tallies | self._isolate(unknown, partial(self._tally, segments, tallies))
        for alike in samples.values():
            results |= self._isolate(alike, partial(self._sample, segments))
        return results

    def _isolate(self, asked: Sequence[Measurement], answer: Callable[[Sequence[Measurement]], _Results]) -> _Results:
        return self._isolator(asked, partial(self._watchdog, answer) if self._watchdog else answer)

    def _alone(self, segments: SparkSegments, counts: Sequence[Any], asked: Sequence[Measurement]) -> _Results:
        (measurement,) = asked
        match request := measurement.request:
            case _ if measurement.as_state:
                return {measurement: groupings.value_states(segments, request)}
            case rq.Frequencies(keys):
                self._progress("finding repeats", 0)
                found = repeats.count_repeats(segments, request, counts[0])
                if all(each.once == each.rows for each in found.values()) and request.table == PRIMARY:
                    self._lookups.never_repeated.add(within_segments(Repeated(keys, request.where), segments.by))
                return {measurement: found}
            case rq.Ranked() if segments.by:
                return {measurement: groupings.ranked_by_segment(segments, request)}
            case rq.Ranked():
                return {measurement: {(): groupings.ranked(segments.plan, request)}}
            case rq.QueryRows(text, limit):
                self._progress("running SQL", 0)
                return {measurement: {(): tuple(cells.collect(self._lookups.returned(text).limit(limit)))}}
        raise TypeError(f"no translation for {request!r}")

    def _tally(
        self,
        segments: SparkSegments,
        tallies: Mapping[Measurement, Mapping[Segment, Tally]],
        asked: Sequence[Measurement],
    ) -> _Results:
        self._progress("counting values", 0)
        found = groupings.commonest(segments, [cast("rq.Commonest", each.request) for each in asked])
        return {
            each: {segment: tally._replace(values=values.get(segment, ())) for segment, tally in tallies[each].items()}
            for each, values in zip(asked, found, strict=True)
        }

    def _sample(self, segments: SparkSegments, asked: Sequence[Measurement]) -> _Results:
        found = groupings.first_rows(segments, [cast("rq.FirstRows", each.request) for each in asked])
        return {
            each: groupings.as_states(each.request, rows) if each.as_state else rows
            for each, rows in zip(asked, found, strict=True)
        }


def _shaped(asked: Request[Any], measurement: Measurement, found: Mapping[Segment, object] | RuleError) -> object:
    if isinstance(found, RuleError):
        return found
    return found[()] if () in found else shaped(asked, found, measurement.result(empty_state(measurement.request)))
