"""What a run reports for each rule and analyzer. Only `values` and a distribution's edges hold data values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from dqdl.history.records import Expectation
from dqdl.rules.base import DistributionMetric, Evidence, Metric
from dqdl.syntax.tree import Composite, Rule, walk
from dqdl.validation.document import SEVERITIES, SEVERITY_LABEL
from dqdl.vocabulary.expressions import Expr
from dqdl.vocabulary.requests import ValueCounts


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
        """A rule that only warns is WARN whether it failed or could not run, since neither fails the check."""
        return cls.WARN if on_fail == "warn" and outcome != Outcome.PASS else cls(outcome)


@dataclass(frozen=True)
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
    def blames_rows(self) -> bool:
        """Whether it failed, and a gate sets its failing rows aside instead of halting."""
        has_rows = self.row_outcome is not None and self.evidence is not None and self.evidence.failed > 0
        return self.on_fail == "quarantine" and self.outcome is Outcome.FAIL and has_rows

    @property
    def status(self) -> Status:
        return Status.of(self.outcome, self.on_fail)


def severity(rule: Rule | Composite, labels: Mapping[str, str]) -> str:
    """Return a rule's `on_fail`, given its own and the default labels. One on an operand can only make it stricter."""
    parts = (node for node in walk(rule) if isinstance(node, Rule | Composite))
    inside = [label.value for part in parts for label in part.labels if label.key == SEVERITY_LABEL]
    return min([labels.get(SEVERITY_LABEL, "halt"), *inside], key=SEVERITIES.index)


@dataclass(frozen=True)
class AnalyzerResult:
    analyzer: Rule
    metrics: Sequence[Metric] = ()
    distributions: Sequence[DistributionMetric] = ()
    message: str = ""  # why nothing could be measured

    @property
    def description(self) -> str:
        return str(self.analyzer)


@dataclass(frozen=True)
class Observation:
    """A metric that is unlike its history. It has no effect on the score."""

    description: str
    metric: str
    actual: float | None = None
    expectation: Expectation | None = None
    suggested_rules: Sequence[str] = ()


def metrics_of(results: Sequence[RuleResult | AnalyzerResult]) -> list[Metric]:
    return [metric for result in results for metric in result.metrics]
