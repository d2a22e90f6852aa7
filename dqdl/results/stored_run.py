"""A result as the history keeps it: verdicts and metrics, and no data values."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import datetime
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple, TypedDict

from dqdl.common.display import portable
from dqdl.common.names import nearest
from dqdl.common.numbers import to_float
from dqdl.common.version import VERSION
from dqdl.history.records import Run, Series, StoredMetric, Verdict
from dqdl.results.privacy import without_values
from dqdl.results.result import Result
from dqdl.rules.base import Metric
from dqdl.rules.registry import rule_types
from dqdl.rules.signature import Bounds
from dqdl.syntax import tree
from dqdl.syntax.tree import Composite, Operator, Rule
from dqdl.validation.statements import names_in_sql
from dqdl.verdicts.rule_results import (
    AnalyzerResult,
    RuleResult,
    SegmentVerdicts,
    metrics_of,
    rosters_of,
    segment_metrics,
)

if TYPE_CHECKING:
    from dqdl.history.baseline import Baseline
    from dqdl.history.store import History
    from dqdl.storage.listing import StoredFile

ChartedMetric = tuple[int, Bounds]
"""A metric that is worth a chart: its place among the run's measurements, and what it can be."""


_SEGMENTS_KEPT = 20


class SegmentsDetail(TypedDict):
    """What a report shows of a rule's segments. Each list holds the first few."""

    columns: list[str]
    count: int
    failed: int  # or could not run
    worst: list[tuple[str, str, int, str, str, str]]  # name, outcome, rows, observed, expected and message
    new: list[str]
    vanished: list[str]


class RuleDetail(TypedDict, total=False):
    """What a report shows of a verdict. Empty entries are left out."""

    observed: str
    expected: str
    limits: list[float]  # the numbers in `expected`
    rows: tuple[int, int]  # checked, and failed
    gauges: list[ChartedMetric]
    columns: list[str]
    labels: dict[str, str]
    hints: list[str]
    operator: str
    operands: list[tuple[str, str, str, RuleDetail]]  # the text, outcome and message of each, and its own detail
    segments: SegmentsDetail


class RunDetail(TypedDict, total=False):
    """What a report shows of a run besides its verdicts."""

    source: str
    seconds: float
    version: str
    engine: str
    sources: list[tuple[str, str, list[str]]]  # alias, name and notes
    files: tuple[int, int, str]  # how many, their bytes, and when one last changed
    analyzers: list[tuple[str, str, list[ChartedMetric]]]  # with the text and message of each
    observations: list[tuple[str, list[str]]]  # with suggested rules
    notes: list[str]


def fingerprint(files: Sequence[StoredFile], condition: str | None = None) -> str | None:
    """Return a digest that is equal for the same rows of the same unchanged files, or None if there are no files."""
    lines = [*(f"{file.uri!a} {file.version}" for file in files), *map(ascii, filter(None, [condition]))]
    return hashlib.sha256("\n".join(lines).encode()).hexdigest() if files else None


def fingerprint_of_metrics(result: Result, compared: Collection[Series]) -> str:
    """Return a digest that is equal for runs that agree in these series. Servers add floats in any order."""
    values = ((each.series, each.value) for each in measurements_of(result) if each.series in compared)
    lines = sorted(f"{series!a} {f'{value:.9g}' if isinstance(value, float) else value}" for series, value in values)
    return hashlib.sha256(ascii([result.row_count, lines]).encode()).hexdigest()


class DatasetHistory(NamedTuple):
    """The history of one dataset, as one run is compared with it and recorded in it."""

    history: History
    dataset: str
    fingerprint: str | None = None

    def baseline(self, now: datetime) -> AbstractContextManager[Baseline]:
        return self.history.baseline(self.dataset, now, self.fingerprint)

    def notes(self, result: Result, baseline: Baseline, *, suggests: bool = True) -> list[str]:
        """Say what a user should know of a run that is not yet recorded. A mistyped name would start afresh unseen.

        A gate, whose name is mostly one that we made, `suggests` no other.
        """
        history, dataset = self.history, self.dataset
        if baseline.retry_of is not None:
            same = "The same files were checked" if result.files else "The same metrics were measured"
            return [f"{same} in run {baseline.retry_of}, so this retry is not compared with it"]
        if history.runs(dataset, limit=1):
            return []
        is_named_after_table = result.sources[0].name in re.split(r"[:\[]", dataset)  # as glue:shop.orders[day] is
        guess = (
            None
            if is_named_after_table or not suggests
            else nearest(dataset, [each.name for each in history.datasets()])
        )
        return [f'This is the first run of the dataset "{dataset}"' + (f'; did you mean "{guess}"?' if guess else "")]

    def record(self, result: Result) -> Result:
        """Store the run, and return the result with its id."""
        result = replace(result, dataset=self.dataset)
        return replace(result, run_id=self.history.record(to_run(result, self.fingerprint)))


def measurements_of(result: Result) -> list[StoredMetric]:
    """Return what later runs are compared with: one measurement for each series."""
    result = without_values(result)
    metrics = [*metrics_of([*result.rules, *result.analyzers]), *segment_metrics(result.rules)]
    # Of the copies of a shared metric, one with a forecast comes last and is kept.
    measurements = {each.series: _measurement(each) for each in sorted(metrics, key=lambda m: bool(m.expectation))}
    for distribution in (each for analyzer in result.analyzers for each in analyzer.distributions):
        series = distribution.series
        measurements[series] = StoredMetric(series, None, detail=distribution.state or {"counts": distribution.counts})
    measurements |= {roster.series: roster.measurement for roster in rosters_of(result.rules)}
    return list(measurements.values())


def to_run(result: Result, files: str | None) -> Run:
    measurements, result = measurements_of(result), without_values(result)
    details = _Details(result, [each.series for each in measurements])
    verdicts = [
        Verdict(
            rule.description,
            rule.outcome.value,
            portable(rule.message) or None,
            rule.on_fail,
            tuple(dict.fromkeys(metric.series for metric in metrics_of([rule, *_ended_alike(rule)]))),
            details.of_rule(rule),
        )
        for rule in result.rules
    ]
    return Run(
        result.dataset or "",
        result.now,
        str(result.ruleset),
        result.passed,
        result.score,
        result.row_count,
        verdicts,
        measurements,
        files,
        detail=details.of_run(),
    )


def _ended_alike(rule: RuleResult) -> list[RuleResult]:
    """Return the segments' results that the verdict speaks for, so that no other series is charted as failed."""
    return (
        [each.result for each in rule.segments.results if each.result.outcome is rule.outcome] if rule.segments else []
    )


def _segments_detail(segments: SegmentVerdicts) -> SegmentsDetail:
    return SegmentsDetail(
        columns=list(segments.columns),
        count=len(segments.results),
        failed=len(segments.failing),
        worst=[
            (name, result.outcome.value, rows, result.observed, result.expected, portable(result.message))
            for name, _, rows, result in segments.results[:_SEGMENTS_KEPT]
        ],
        new=list(segments.new[:_SEGMENTS_KEPT]),
        vanished=list(segments.vanished[:_SEGMENTS_KEPT]),
    )


def _measurement(metric: Metric) -> StoredMetric:
    value = to_float(metric.value) if isinstance(metric.value, Fraction) else metric.value
    return StoredMetric(
        metric.series, value, metric.expectation, {"columns": metric.columns} if metric.columns else None
    )


class _Details:
    def __init__(self, result: Result, measured: Sequence[Series]) -> None:
        self._result = result
        self._places = {series: place for place, series in enumerate(measured)}

    def of_run(self) -> RunDetail:
        result = self._result
        detail = RunDetail(
            source=portable(result.sources[0].name),
            seconds=result.seconds,
            version=VERSION,
            engine=result.engine_name,
            sources=[(alias, portable(name), list(map(portable, notes))) for alias, name, notes in result.sources],
            analyzers=[(each.description, portable(each.message), self._charted(each)) for each in result.analyzers],
            observations=[(each.description, list(each.suggested_rules)) for each in result.observations],
            notes=list(result.notes),
        )
        if files := result.files:
            changed = max(file.modified for file in files)
            detail["files"] = (len(files), sum(file.size for file in files), changed.isoformat())
        return detail

    def of_rule(self, rule: RuleResult) -> RuleDetail:
        detail = RuleDetail()
        if rule.observed:
            detail.update({"observed": rule.observed, "expected": rule.expected, "limits": _limits(rule.evaluated)})
        if rule.evidence:
            detail["rows"] = (rule.evidence.checked, rule.evidence.failed)
        if columns := self._columns(rule):
            detail["columns"] = columns
        if rule.labels:
            detail["labels"] = dict(rule.labels)
        if rule.hints:
            detail["hints"] = list(rule.hints)
        if rule.segments:
            detail["segments"] = _segments_detail(rule.segments)
        if isinstance(rule.rule, Composite) and rule.operands:
            detail["operator"] = rule.rule.operator
            detail["operands"] = [
                (each.description, each.outcome.value, portable(each.message), self.of_rule(each))
                for each in rule.operands
            ]
        elif rule.metrics:
            detail["gauges"] = self._charted(rule)[: 1 if rule.observed else None]  # the judged metric comes first
        return detail

    def _charted(self, measurer: RuleResult | AnalyzerResult) -> list[ChartedMetric]:
        return [(self._places[metric.series], metric.bounds) for metric in measurer.metrics]

    def _columns(self, rule: RuleResult) -> list[str]:
        """Return the columns that the rule names, and then those that its SQL does."""
        in_sql = {name for leaf in rule.rule.leaves() for name in names_in_sql(leaf)}
        present = self._result.column_names if in_sql else ()
        return list(dict.fromkeys([*rule.columns, *(name for name in present if name.lower() in in_sql)]))


def _limits(rule: Rule | Composite) -> list[float]:
    assert isinstance(rule, Rule)
    condition = rule_types()[rule.type].expectation(rule)
    if condition.operator in (Operator.IN, Operator.NOT_IN):
        return []
    return [float(operand.value) for operand in condition.values if isinstance(operand, tree.Number)]
