"""The Spark jobs that make the passes over a table.

All counts and statistics of a table share one pass. Each key, CustomSql, InterquartileRange and list of offending
values takes one or two more, as do a report's samples. Text files take two more, to check their rows and types.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from dqdl.engines.faults import FaultIsolator
from dqdl.engines.pushdown.passes import Passes, Results
from dqdl.engines.spark import cells, groupings, repeats
from dqdl.engines.spark.lookups import SparkLookups
from dqdl.engines.spark.runaway import Watchdog
from dqdl.engines.spark.segments import SparkSegments
from dqdl.engines.spark.summaries import SparkSummaries
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary.engine import Progress
from dqdl.vocabulary.expressions import PRIMARY, Expr, Repeated
from dqdl.vocabulary.measurements import Measurement
from dqdl.vocabulary.requests import Request, ValueCounts
from dqdl.vocabulary.segments import Segment, within_segments


class SparkPasses(Passes[SparkSegments]):
    def __init__(
        self, lookups: SparkLookups, isolator: FaultIsolator, watchdog: Watchdog | None, progress: Progress
    ) -> None:
        super().__init__(isolator, progress)
        self._lookups, self._watchdog = lookups, watchdog

    def _scan(self, table: str, requests: Sequence[Request[Any]]) -> Callable[[tuple[Expr, ...]], SparkSegments]:
        expressions = (each for request in requests for each in request.expressions)
        return partial(SparkSegments, self._lookups.plan(table, expressions))

    def _isolate(self, asked: Sequence[Measurement], answer: Callable[[Sequence[Measurement]], Results]) -> Results:
        return super()._isolate(asked, partial(self._watchdog, answer) if self._watchdog else answer)

    def _summarize(self, segments: SparkSegments, measurements: Sequence[Measurement]) -> Results:
        return SparkSummaries(segments, [each.request for each in measurements]).summarize(measurements)

    def _alone(self, segments: SparkSegments, measurement: Measurement, rows: Mapping[Segment, int]) -> object:
        match request := measurement.request:
            case _ if measurement.as_state:
                return groupings.value_states(segments, request)
            case rq.Frequencies(keys):
                self._progress("finding repeats", 0)
                found = repeats.count_repeats(segments, request, rows)
                if all(each.once == each.rows for each in found.values()) and request.table == PRIMARY:
                    self._lookups.never_repeated.add(within_segments(Repeated(keys, request.where), segments.by))
                return found
            case rq.Ranked() if segments.by:
                return groupings.ranked_by_segment(segments, request)
            case rq.Ranked():
                return {(): groupings.ranked(segments.plan, request)}
            case rq.QueryRows(text, limit):
                self._progress("running SQL", 0)
                return {(): tuple(cells.collect(self._lookups.returned(text).limit(limit)))}
        raise TypeError(f"no translation for {request!r}")

    def _commonest(self, segments: SparkSegments, requests: Sequence[rq.Commonest]) -> list[dict[Segment, ValueCounts]]:
        return groupings.commonest(segments, requests)

    def _first_rows(self, segments: SparkSegments, requests: Sequence[rq.FirstRows]) -> list[dict[Segment, Any]]:
        return groupings.first_rows(segments, requests)
