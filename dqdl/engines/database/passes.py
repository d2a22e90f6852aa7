"""The queries that make the passes over a server's table."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from dqdl.engines.database import groupings
from dqdl.engines.database.dialect import Unpushable
from dqdl.engines.database.groupings import ServerSegments
from dqdl.engines.database.scan import Scan
from dqdl.engines.database.summaries import ServerSummaries, is_whole_count
from dqdl.engines.database.values import as_python
from dqdl.engines.faults import FaultIsolator
from dqdl.engines.pushdown.passes import Passes, Results, by_segmentation, first_pass
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary.engine import Progress
from dqdl.vocabulary.expressions import Expr, Repeated
from dqdl.vocabulary.measurements import Measurement
from dqdl.vocabulary.requests import Request, ValueCounts
from dqdl.vocabulary.segments import Segment, within_segments

if TYPE_CHECKING:
    from dqdl.engines.database.statements import Statements


class ServerPasses(Passes[ServerSegments]):
    """`watched` names the columns whose presumed types the plan relies on."""

    def __init__(
        self,
        scan: Scan,
        statements: Callable[[], Statements],
        watched: Sequence[str],
        isolator: FaultIsolator,
        progress: Progress,
    ) -> None:
        super().__init__(isolator, progress)
        self._table, self._statements, self._watched = scan, statements, watched

    def queries(self, requests: Sequence[Request[Any]]) -> Iterator[str]:
        """Yield what `answer` would ask if rows failed every test, apart from the rare second pass of a summary."""
        for by, group in by_segmentation(requests).items():
            segments = ServerSegments(self._table, by)
            for summaries, shared in self._shares(segments, first_pass(group)):
                yield from summaries.queries(summaries.first_aggregates(shared))
            for request in (each.request for each in group):
                match request:
                    case rq.Frequencies():
                        yield groupings.repeats_query(segments, request)
                    case rq.Ranked():
                        yield groupings.ranked_query(segments, request)
                    case rq.QueryRows(text, limit):
                        yield f"{self._statements().query(text).text} LIMIT {limit}"
            tallies = [each.request for each in group if isinstance(each.request, rq.Commonest)]
            for _, query in groupings.commonest_queries(segments, tallies):
                yield f"-- only for the rules that rows fail\n{query}"

    def _scan(self, table: str, requests: Sequence[Request[Any]]) -> Callable[[tuple[Expr, ...]], ServerSegments]:
        return partial(ServerSegments, self._table)

    def _summarize(self, segments: ServerSegments, measurements: Sequence[Measurement]) -> Results:
        shares = self._shares(segments, measurements)
        return {each: result for summaries, shared in shares for each, result in summaries.summarize(shared).items()}

    def _shares(
        self, segments: ServerSegments, measurements: Sequence[Measurement]
    ) -> Iterator[tuple[ServerSummaries, Sequence[Measurement]]]:
        """The count of all rows has a query of its own if an index can serve all the rest."""
        rest = [each for each in measurements if not is_whole_count(each.request)]
        if rest and self._table.implied(each.request.where for each in rest):
            if counts := [each for each in measurements if is_whole_count(each.request)]:
                yield ServerSummaries(segments, [counts[0].request], ()), counts
            measurements = rest
        if measurements:
            yield ServerSummaries(segments, [each.request for each in measurements], self._watched), measurements

    def _alone(self, segments: ServerSegments, measurement: Measurement, rows: Mapping[Segment, int]) -> object:
        match request := measurement.request:
            case rq.Frequencies(keys) if not measurement.as_state:
                self._progress("finding repeats", 0)
                found = groupings.repeats(segments, request, rows)
                if all(each.once == each.rows for each in found.values()):
                    self._table.has_no_repeats(within_segments(Repeated(keys, request.where), segments.by))
                return found
            case rq.Ranked() if not measurement.as_state:
                return groupings.ranked(segments, request)
            case rq.QueryRows(text, limit):
                self._progress("running SQL", 0)
                query = self._statements().query(text)
                found_rows = self._table.run(f"{query.text} LIMIT {limit}")
                return {(): tuple(tuple(map(as_python, row, query.columns.values())) for row in found_rows)}
        raise Unpushable("a state that holds every value")

    def _commonest(
        self, segments: ServerSegments, requests: Sequence[rq.Commonest]
    ) -> list[dict[Segment, ValueCounts]]:
        return groupings.commonest(segments, requests)

    def _first_rows(self, segments: ServerSegments, requests: Sequence[rq.FirstRows]) -> list[dict[Segment, Any]]:
        return groupings.first_rows(segments, requests)
