"""Traces the change in a count, sum, mean or completeness to the segments that moved it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dqdl.errors import RuleError
from dqdl.explanations.contrasts import PeriodContrast
from dqdl.explanations.failures import locate, named
from dqdl.explanations.features import Feature, features_of, without
from dqdl.explanations.records import ExplainedSegment, Explanation, RowSet
from dqdl.explanations.samples import Answers, Mask, RowSample, Stratum, Subject, draw_sample, row_budget
from dqdl.explanations.search import search
from dqdl.explanations.targets import Failures, RowFilter, selects
from dqdl.rules.columns import find
from dqdl.syntax.tree import Rule
from dqdl.vocabulary import expressions as ex
from dqdl.vocabulary.engine import Engine
from dqdl.vocabulary.expressions import PRIMARY, Expr
from dqdl.vocabulary.requests import Count, Extremes, Total
from dqdl.vocabulary.types import DOUBLE

_LEVELS = 6
_LEAST_SHARE = 0.1  # of the change, for a segment to be told
_MOST_OF_IT = 0.5


class Sums(NamedTuple):
    """What the metric of some rows is made of."""

    rows: float
    values: float
    total: float

    def less(self, other: Sums) -> Sums:
        return Sums(*(ours - theirs for ours, theirs in zip(self, other, strict=True)))


class Period:
    """The checked data, or the earlier data. That may be several deliveries, which count as their mean."""

    def __init__(self, engines: Sequence[Engine], rule: Rule) -> None:
        self.engines, self._rule = engines, rule

    def measure(self, engine: Engine) -> Expr:
        """Return the number that the metric adds up for each row."""
        one = ex.ConstantValue(1.0, DOUBLE)
        if self._rule.type == "RowCount":
            return one
        column = find(engine, PRIMARY, self._rule.arguments[0])
        if self._rule.type == "Completeness":
            return ex.Choose(column.is_null, ex.ConstantValue(0.0, DOUBLE), one)
        return ex.convert(*column.number(), DOUBLE)

    def sums(self, selections: Sequence[Expr]) -> list[Sums]:
        found = np.mean([self._sums_in(engine, selections) for engine in self.engines], axis=0)
        return [Sums(*map(float, each)) for each in found]

    def _sums_in(self, engine: Engine, selections: Sequence[Expr]) -> list[Sums]:
        while True:
            pairs = [(Count(where=where), Total(self.measure(engine), where=where)) for where in selections]
            answers = Answers(engine, (request for pair in pairs for request in pair))
            if not engine.confirm_types():
                return [
                    Sums(answers[rows], answers[summed].values, float(answers[summed].total)) for rows, summed in pairs
                ]

    def metric(self, sums: Sums) -> float | None:
        if self._rule.type in ("RowCount", "Sum"):
            return sums.total
        return sums.total / sums.values if sums.values else None


class ChangeTracer:
    def __init__(self, rule: Rule, engine: Engine, earlier: Sequence[Engine], row_count: int) -> None:
        self._rule, self._engine, self._row_count = rule, engine, row_count
        self._filter = RowFilter(rule.where.value if rule.where else "")
        self._tested = [find(engine, PRIMARY, name).actual_name for name in rule.arguments]
        self._then, self._now = Period(earlier, rule), Period([engine], rule)
        (self._all_then,), (self._all_now,) = (each.sums([self._filter.scope]) for each in (self._then, self._now))
        change = self._change(self._all_then, self._all_now)
        if change is None or not math.isfinite(change):
            raise RuleError("the metric is not a finite number in both")
        if not self._all_then.rows:
            raise RuleError("that has no rows")
        ours = set(engine.column_names(PRIMARY))
        if any(ours.isdisjoint(each.column_names(PRIMARY)) for each in earlier):
            raise RuleError("they have no column in common")
        self._whole_change = change

    def explain(self, by_rows: Explanation) -> Explanation:
        """Try each way of finding segments until one accounts for most of the change.

        The segments of the rule's failing rows, if it has any, are tried first.
        """
        whole = self._counted(self._all_then, self._all_now, 1.0)
        best = replace(by_rows, pattern="even", segments=(), stretches=(), metric=self._rule.type)
        best = replace(best, whole=whole, rest=whole)
        if math.isclose(whole.before or 0, whole.now or 0):
            return replace(best, pattern="unchanged")
        for segments in filter(None, self._proposals(by_rows)):
            with suppress(RuleError):  # the earlier data lacks a segment's column
                found = self._with_segments(best, segments)
                if found.segments and (not best.segments or found.rest.share < best.rest.share):
                    best = found
            if best.rest.share <= _MOST_OF_IT:
                break
        return best

    def _proposals(self, by_rows: Explanation) -> Iterator[Sequence[ExplainedSegment]]:
        measure = self._now.measure(self._engine)
        if by_rows.pattern != "unknown":
            yield by_rows.segments
        elif self._rule.type == "Completeness":
            yield self._gathering(ex.Compare(measure, "=", ex.ConstantValue(0.0, DOUBLE)))
        yield from self._moved_segments()
        if self._rule.type in ("Sum", "Mean") and (ends := self._earlier_ends()):
            low, high = (ex.ConstantValue(end, DOUBLE) for end in (min(ends), max(ends)))
            yield self._gathering(ex.Compare(measure, "<", low) | ex.Compare(measure, ">", high))

    def _earlier_ends(self) -> list[float]:
        requests = {each: Extremes(self._then.measure(each), where=self._filter.scope) for each in self._then.engines}
        return [float(end) for engine, request in requests.items() for end in Answers(engine, [request])[request] or ()]

    def _gathering(self, condition: Expr) -> list[ExplainedSegment]:
        """Return where some suspect rows gather. A few such rows can move a metric, and no distribution."""
        request = Count(where=self._filter.scope & ex.IsTrue(condition))
        if not (rows := Answers(self._engine, [request])[request]):
            return []
        known = [set(each.column_names(PRIMARY)) for each in self._then.engines]
        new = set(self._engine.column_names(PRIMARY)).difference(set.intersection(*known))
        failures = Failures(request.where, rows, self._filter, round(self._all_now.rows), {*self._tested, *new})
        return locate(self._engine, [failures], self._row_count)[0].segments

    def _moved_segments(self) -> Iterator[list[ExplainedSegment]]:
        """Yield the segments whose rows tell the two periods apart: by their measure, and then by their number."""
        budget, deliveries = row_budget(self._engine), len(self._then.engines)
        now = Stratum.of(self._filter.scope, round(self._all_now.rows), budget)
        then = Stratum.of(self._filter.scope, round(self._all_then.rows * deliveries), budget)
        sides = [(self._now, self._engine, now), *((self._then, engine, then) for engine in self._then.engines)]
        samples = [draw_sample(engine, [stratum], period.measure(engine)) for period, engine, stratum in sides]
        values = np.array([value for each in samples for value in each.measures], dtype=float)
        is_earlier = np.arange(len(values)) >= len(samples[0].numbers)
        features = [
            each for each in without(features_of(_stacked(samples)), self._tested) if not _is_clock(each, is_earlier)
        ]
        expected = deliveries * then.share / (deliveries * then.share + now.share)
        for levels in [None] if self._rule.type == "RowCount" else [_levels(values), None]:
            fit = search(features, PeriodContrast(is_earlier, levels, expected))
            yield [named(tests, self._filter) for tests in fit.segments]

    def _with_segments(self, explanation: Explanation, proposed: Sequence[ExplainedSegment]) -> Explanation:
        counted = [
            replace(segment, **vars(self._counted(*sums, self._share(*sums))))
            for segment, sums in zip(proposed, self._sums(selects(each.where) for each in proposed), strict=True)
            if self._change_without(*sums) is not None  # one that has all of a period is set against nothing
        ]
        # One that moved against the total is told only if it outweighs most of the total, and nothing else is told.
        segments = [each for each in counted if each.share >= _LEAST_SHARE]
        segments = segments or [each for each in counted if each.share <= -_MOST_OF_IT]
        if not segments:
            return replace(explanation, segments=())
        segments = self._without_bystanders(sorted(segments, key=lambda each: -abs(each.share)))
        ((then, now),) = self._sums([ex.any_of(selects(each.where) for each in segments)])
        rest = self._counted(self._all_then.less(then), self._all_now.less(now), 1 - self._share(then, now))
        return replace(explanation, pattern="gathered", segments=segments, rest=rest)

    def _without_bystanders(self, segments: list[ExplainedSegment]) -> list[ExplainedSegment]:
        """Leave out, from the last, each segment that moved only where it overlaps the others."""
        for segment in reversed(segments):
            if others := [each for each in segments if each is not segment]:
                unions = [ex.any_of(selects(each.where) for each in group) for group in (segments, others)]
                together, apart = (self._share(*sums) for sums in self._sums(unions))
                if abs(together - apart) < _LEAST_SHARE / 2:
                    segments = others
        return segments

    def _sums(self, selections: Iterable[Expr]) -> list[tuple[Sums, Sums]]:
        selections = list(selections)
        return list(zip(self._then.sums(selections), self._now.sums(selections), strict=True))

    def _change(self, then: Sums, now: Sums) -> float | None:
        before, after = self._then.metric(then), self._now.metric(now)
        return None if before is None or after is None else after - before

    def _share(self, then: Sums, now: Sums) -> float:
        """Return how much of the change goes away when these rows are left out of both periods."""
        return 1 - (self._change_without(then, now) or 0.0) / self._whole_change

    def _change_without(self, then: Sums, now: Sums) -> float | None:
        return self._change(self._all_then.less(then), self._all_now.less(now))

    def _counted(self, then: Sums, now: Sums, share: float) -> RowSet:
        failed = round(now.rows - now.total) if self._rule.type == "Completeness" else 0
        before, after = self._then.metric(then), self._now.metric(now)
        return RowSet(rows=round(now.rows), failed=failed, share=share, before=before, now=after)


def _stacked(samples: Sequence[RowSample]) -> dict[Subject, list[Any]]:
    """Return the columns that every sample has, with values that can be compared."""

    def key(subject: Subject) -> tuple[object, ...]:
        return subject.path, subject.is_odd, subject.type.is_number or subject.type.kind

    filled = [each for each in samples if each.numbers] or samples
    keyed = [{key(subject): cells for subject, cells in each.columns.items()} for each in filled]
    shared = [subject for subject in filled[0].columns if all(key(subject) in each for each in keyed)]
    return {subject: [cell for each in keyed for cell in each[key(subject)]] for subject in shared}


def _is_clock(feature: Feature, is_earlier: Mask) -> bool:
    """Whether most rows of each period have a value that the other lacks, as with a day or a rising id."""
    is_named = feature.ranks < len(feature.values)
    then, now = feature.ranks[is_named & is_earlier], feature.ranks[is_named & ~is_earlier]
    if not (len(then) and len(now)):
        return False

    def shared(ours: NDArray[np.int64], theirs: NDArray[np.int64]) -> float:
        within = (ours >= theirs.min()) & (ours <= theirs.max()) if feature.is_ordered else np.isin(ours, theirs)
        return float(within.mean())

    return max(shared(then, now), shared(now, then)) < _MOST_OF_IT


def _levels(values: NDArray[np.float64]) -> NDArray[np.int64]:
    """Return each value's quantile bin, with one more for null. Outliers then weigh no more than other values."""
    is_known = ~np.isnan(values)
    known = values[is_known] if is_known.any() else np.zeros(1)
    edges = np.quantile(known, np.arange(1, _LEVELS) / _LEVELS, method="nearest")
    # A value that fills a whole quantile, as 0 often does, gets a bin to itself.
    bins = 2 * np.searchsorted(edges, values) - np.isin(values, edges[1:][edges[1:] == edges[:-1]])
    return np.unique(np.where(is_known, bins, -2), return_inverse=True)[1]
