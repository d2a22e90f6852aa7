"""The Spark jobs that answer a table's requests: one aggregate for all, then the groupings that it leaves open."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

from dqdl.engines.spark import cells, groupings
from dqdl.engines.spark.faults import Isolator
from dqdl.engines.spark.lookups import SparkLookups
from dqdl.engines.spark.plan import SparkPlan
from dqdl.engines.spark.repeats import count_repeats
from dqdl.engines.spark.runaway import Watchdog
from dqdl.engines.spark.summaries import SUMMARIES, summarize
from dqdl.errors import RuleError
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary.engine import Progress
from dqdl.vocabulary.expressions import PRIMARY, Repeated
from dqdl.vocabulary.requests import Request, Tally

Answers = dict[Request[Any], object]


def _counts(request: Request[Any]) -> list[rq.Count]:
    """What the aggregate can tell of a grouping. Where no row fails, that is all there is to know."""
    if isinstance(request, rq.Commonest):
        wheres = [request.where, groupings.has_null_key(request) & request.where]
    else:
        wheres = [request.where] if isinstance(request, rq.Frequencies) else []
    return [rq.Count(where=where, table=request.table) for where in wheres]


class Passes:
    def __init__(
        self, lookups: SparkLookups, isolator: Isolator, watchdog: Watchdog | None, progress: Progress
    ) -> None:
        self._lookups, self._isolator, self._watchdog, self._progress = lookups, isolator, watchdog, progress

    def answer(self, table: str, requests: Sequence[Request[Any]]) -> Answers:
        """Even the scan can fail for the sake of one column."""
        return self._isolator(requests, partial(self._answer, table))

    def _answer(self, table: str, requests: Sequence[Request[Any]]) -> Answers:
        plan = self._lookups.plan(table, (each for request in requests for each in request.expressions))
        self._progress("checking", 0)
        summaries = [request for request in requests if type(request) in SUMMARIES]
        counts = [count for request in requests for count in _counts(request)]
        answers = self._isolate(list(dict.fromkeys([*summaries, *counts])), partial(summarize, plan))
        tallies: dict[Request[Any], Tally] = {}
        samples: dict[object, list[Request[Any]]] = {}
        for request in requests:
            found = [answers[count] for count in _counts(request)]
            if failures := [each for each in found if isinstance(each, RuleError)]:
                answers[request] = failures[0]
            elif isinstance(request, rq.Commonest):
                rows, nulls = cast("list[int]", found)
                answers[request] = tallies[request] = Tally(rows, nulls, (), exact=True)
            elif isinstance(request, rq.FirstRows):
                samples.setdefault((request.values, request.longest), []).append(request)
            elif request not in answers:
                answers |= self._isolate([request], partial(self._alone, plan, found))
        unknown = [request for request, tally in tallies.items() if tally.rows > tally.nulls]
        answers |= self._isolate(unknown, partial(self._tally, plan, tallies))
        for alike in samples.values():
            answers |= self._isolate(alike, partial(self._sample, plan))
        return {request: answers[request] for request in requests}

    def _isolate(
        self, requests: Sequence[Request[Any]], answer: Callable[[Sequence[Request[Any]]], Answers]
    ) -> Answers:
        return self._isolator(requests, partial(self._watchdog, answer) if self._watchdog else answer)

    def _alone(self, plan: SparkPlan, counts: Sequence[Any], requests: Sequence[Request[Any]]) -> Answers:
        match request := requests[0]:
            case rq.Frequencies(keys):
                self._progress("finding repeats", 0)
                repeats = count_repeats(plan, request, counts[0])
                if repeats.once == repeats.rows and request.table == PRIMARY:
                    self._lookups.never_repeated.add(Repeated(keys, request.where))
                return {request: repeats}
            case rq.Ranked():
                return {request: groupings.ranked(plan, request)}
            case rq.QueryRows(text, limit):
                self._progress("running SQL", 0)
                return {request: tuple(cells.collect(self._lookups.returned(text).limit(limit)))}
        raise TypeError(f"no translation for {request!r}")

    def _tally(self, plan: SparkPlan, tallies: dict[Request[Any], Tally], requests: Sequence[Any]) -> Answers:
        self._progress("counting values", 0)
        found = zip(requests, groupings.commonest(plan, requests), strict=True)
        return {request: tallies[request]._replace(values=values) for request, values in found}

    def _sample(self, plan: SparkPlan, requests: Sequence[Any]) -> Answers:
        return dict(zip(requests, groupings.first_rows(plan, requests), strict=True))
