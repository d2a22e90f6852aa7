"""What a run reports for each rule and analyzer.

Data values are in `values`, in a distribution's edges, and in the names of segments, which count as asked for.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import field, replace
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from dqdl.common.immutables import frozen
from dqdl.history.records import Expectation
from dqdl.history.rosters import Roster
from dqdl.rules.base import DistributionMetric, Evidence, Metric
from dqdl.syntax.tree import Composite, Rule, walk
from dqdl.validation.document import SEVERITIES, SEVERITY_LABEL
from dqdl.validation.traits import wants_failing_rows
from dqdl.vocabulary.expressions import FALSE, ConstantValue, Expr, IsTrue
from dqdl.vocabulary.requests import ValueCounts
from dqdl.vocabulary.segments import Segment
from dqdl.vocabulary.types import BOOLEAN

SKIPPED = ConstantValue(None, BOOLEAN)


class Outcome(StrEnum):
    PASS = "PASS"
    FAIL = "FAIL"
    ERROR = "ERROR"


class Status(StrEnum):
    """An outcome as people are shown it, worst first. The first two fail the check."""

    FAIL = "FAIL"
    ERROR = "ERROR"
    WARN = "WARN"
    PASS = "PASS"

    @classmethod
    def of(cls, outcome: str, on_fail: str) -> Status:
        """Return the status of an outcome.

        A rule that only warns is WARN whether it failed or could not run, since neither fails the check.
        """
        return cls.WARN if on_fail == "warn" and outcome != Outcome.PASS else cls(outcome)


@frozen
class RuleResult:
    rule: Rule | Composite
    outcome: Outcome
    evaluated: Rule | Composite  # the rule with `last()` replaced by numbers
    message: str = ""
    metrics: Sequence[Metric] = ()
    observed: str = ""  # the judged metric, with enough digits to explain the outcome
    expected: str = ""
    evidence: Evidence | None = None
    values: ValueCounts = ()  # the commonest offending values, with their rows
    hints: Sequence[str] = ()
    columns: Sequence[str] = ()  # those of the primary table that it names outside SQL
    operands: Sequence[RuleResult] = ()
    is_told_by_operands: bool = False  # a composite whose verdict and message are made of theirs
    labels: Mapping[str, str] = field(default_factory=dict)
    row_outcome: Expr | None = field(default=None, repr=False)  # null for a row that is skipped
    is_count: bool = False  # it wants none of the rows that it counts, which are its failing rows
    miss: float = 0.0  # how far it is from passing, or if negative from failing, to rank segments by
    segments: SegmentVerdicts | None = None  # of a rule with `by`, whose own metrics are the worst segment's

    @property
    def description(self) -> str:
        return str(self.rule)

    @property
    def passed(self) -> bool:
        return self.outcome is Outcome.PASS

    @property
    def on_fail(self) -> str:
        return severity(self.rule, self.labels)

    @property
    def only_warns(self) -> bool:
        """Whether it did not pass, and the data passes all the same."""
        return not self.passed and self.on_fail == "warn"

    @property
    def mark(self) -> Expr:
        """The outcome that each row is listed with. A count stays under Skip, as in Glue, unless it quarantines."""
        is_listed = not self.is_count or self.on_fail == "quarantine"
        return self.row_outcome if self.row_outcome and is_listed else SKIPPED

    @property
    def blamed(self) -> Expr:
        """True for the rows that fail it. Of a rule by segment that did not pass, only those in such segments."""
        failing = IsTrue(~self.row_outcome) if self.row_outcome else FALSE
        return failing & self.segments.failing_rows if self.segments and self.segments.failing else failing

    @property
    def blamed_count(self) -> int:
        """How many rows are `blamed`."""
        if self.segments and self.segments.failing:
            return sum(each.result.blamed_count for each in self.segments.failing)
        return self.evidence.failed if self.row_outcome and self.evidence else 0

    @property
    def blames_rows(self) -> bool:
        """Whether it failed, and a gate sets its failing rows aside instead of halting."""
        parts = [each.result for each in self.segments.failing] if self.segments else []
        has_rows = all(part.outcome is Outcome.FAIL and part.blamed_count for part in parts or [self])
        return self.on_fail == "quarantine" and has_rows and not self._wants_failing_rows

    @property
    def _wants_failing_rows(self) -> bool:
        if parts := [each.result for each in self.segments.failing] if self.segments else self.operands:
            return any(part._wants_failing_rows for part in parts)
        observed = self.metrics[0].value if self.metrics else None
        return isinstance(self.evaluated, Rule) and wants_failing_rows(self.evaluated, observed)

    def walk(self) -> Iterator[RuleResult]:
        """Yield this result and those of its operands."""
        yield self
        for operand in self.operands:
            yield from operand.walk()

    def with_each(self, change: Callable[[RuleResult], RuleResult]) -> RuleResult:
        """Return the result with a change made to those of its operands and of its segments."""
        segments = self.segments and replace(
            self.segments, results=[each._replace(result=change(each.result)) for each in self.segments.results]
        )
        return replace(self, operands=list(map(change, self.operands)), segments=segments)

    @property
    def status(self) -> Status:
        return Status.of(self.outcome, self.on_fail)


class SegmentResult(NamedTuple):
    name: str  # as in carrier=UA
    values: Segment  # one for each column, and none if the segment has vanished
    rows: int
    result: RuleResult


@frozen
class SegmentVerdicts:
    """How a rule ended in each segment."""

    roster: Roster
    results: Sequence[SegmentResult] = field(repr=False)  # worst first
    failing_rows: Expr = field(default=FALSE, repr=False)  # true for every row of the `failing` segments

    @cached_property
    def failing(self) -> list[SegmentResult]:
        """Those in which the rule failed or could not run."""
        return [each for each in self.results if not each.result.passed]

    @property
    def columns(self) -> Sequence[str]:
        return self.roster.columns

    @property
    def new(self) -> Sequence[str]:
        return self.roster.new

    @property
    def vanished(self) -> Sequence[str]:
        return self.roster.vanished


def severity(rule: Rule | Composite, labels: Mapping[str, str]) -> str:
    """Return a rule's `on_fail`, given its own and the default labels. One on an operand can only make it stricter."""
    parts = (node for node in walk(rule) if isinstance(node, Rule | Composite))
    inside = [label.value for part in parts for label in part.labels if label.key == SEVERITY_LABEL]
    return min([labels.get(SEVERITY_LABEL, "halt"), *inside], key=SEVERITIES.index)


@frozen
class AnalyzerResult:
    analyzer: Rule
    metrics: Sequence[Metric] = ()
    distributions: Sequence[DistributionMetric] = ()
    message: str = ""  # why nothing could be measured

    @property
    def description(self) -> str:
        return str(self.analyzer)


@frozen
class Observation:
    """A metric that is unlike its history. It has no effect on the score."""

    description: str
    metric: str
    actual: float | None = None
    expectation: Expectation | None = None
    suggested_rules: Sequence[str] = ()


def metrics_of(results: Sequence[RuleResult | AnalyzerResult]) -> list[Metric]:
    return [metric for result in results for metric in result.metrics]


def segment_metrics(rules: Sequence[RuleResult]) -> list[Metric]:
    """Return the metrics of every segment of these rules."""
    return metrics_of([each.result for segments in _segmented(rules) for each in segments.results])


def rosters_of(rules: Sequence[RuleResult]) -> list[Roster]:
    """Return one roster for each set of columns that the rules are segmented by."""
    return list({segments.columns: segments.roster for segments in _segmented(rules)}.values())


def _segmented(rules: Sequence[RuleResult]) -> Iterator[SegmentVerdicts]:
    return (part.segments for rule in rules for part in rule.walk() if part.segments)
