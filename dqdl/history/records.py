"""What the history is given, and what it gives back. Times come back in UTC; one without a zone is read as UTC."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal, NamedTuple

Value = int | Decimal | float
Json = Mapping[str, Any]
Outcome = Literal["PASS", "FAIL", "ERROR"]
Standing = Literal["included", "excluded", "halted", "retry"]
"""Whether a run is in the baseline and, if not, why. A halted run or a retry may still have started a new series."""
_BRANCH = "[ruleset="


def branch(dataset: str, ruleset: str) -> str:
    """Return the dataset of one of a table's rulesets. Its baseline goes on from that of the dataset given."""
    return f"{dataset}{_BRANCH}{ruleset}]"


def trunk(dataset: str) -> str | None:
    """Return the dataset that this one is a branch of, if any."""
    return (dataset.rpartition(_BRANCH)[0] or None) if dataset.endswith("]") else None


class Series(NamedTuple):
    """One metric over time. The qualifier holds whatever else changes its value, such as a filter or SQL text."""

    metric: str
    qualifier: str = ""

    def within(self, segment: str) -> "Series":
        """Return the series of the same metric in a segment, such as `carrier=UA`."""
        return Series(self.metric, f"{self.qualifier}\nby {segment}".lstrip("\n")) if segment else self


class Expectation(NamedTuple):
    """A forecast. A value is normal from `lower` to `upper`, both included."""

    expected: float
    lower: float
    upper: float

    def allows(self, value: float) -> bool:
        return self.lower <= value <= self.upper


class StoredMetric(NamedTuple):
    """What one run found for one series. With neither value nor detail, it never enters a baseline."""

    series: Series
    value: Value | None
    expectation: Expectation | None = None
    detail: Json | None = None


class Verdict(NamedTuple):
    """How one rule ended, and the series that it judged."""

    rule: str
    outcome: Outcome
    message: str | None
    on_fail: str
    series: tuple[Series, ...]
    detail: Json | None = None


class Run(NamedTuple):
    """One evaluation of a ruleset on a dataset."""

    dataset: str
    time: datetime
    ruleset: str
    passed: bool
    score: float
    rows: int | None
    verdicts: Sequence[Verdict]
    measurements: Sequence[StoredMetric]
    fingerprint: str | None = None
    """Equal for two checks of the same unchanged files, which is how a retry is known."""
    halted: bool = False
    """A job's gate refused the data."""
    key: str | None = None
    """The caller's own name for the run. Recording it again changes nothing, so recovery after a kill is safe."""
    detail: Json | None = None
    """What else a report may show, such as the source, the engine or the job."""


class TaskAttempt(NamedTuple):
    """One try at a task of something that can be resumed, such as a workflow's run."""

    occasion: str
    task: str
    number: int

    def prefix(self, parts: int = 3) -> str:
        """Return how the keys of its runs begin. With fewer `parts`, those of its task or of its whole occasion."""
        return "".join(f"{part}\n" for part in self[:parts])


class RunScope(NamedTuple):
    """What a run checked, where its dataset's name does not say."""

    period: str = ""
    """The date that its filter ends at, as digits from the year down: 202503 or 20250302."""
    rules: Literal["saved", "given"] | None = None
    """Whether they were the table's own, or others in their place. None if the table has none."""
    follows_failure: bool = False
    """An earlier batch of the same check failed, so the check as a whole did."""


def reaches(period: str, failed: str, failed_at: datetime) -> bool:
    """Return whether a check of `period` can recover from a failure in the period `failed`: it is no older.

    A period that lay in the future counts as the time of the failure, or a mistyped year would never recover.
    """
    return not period or period >= min(failed, f"{failed_at:%Y%m%d%H%M%S}")[: len(period)]


class Point(NamedTuple):
    """An earlier value in a baseline. A metric that is no number, such as a distribution, has only its detail."""

    time: datetime
    value: Value | None
    detail: Json | None = None


class RunSummary(NamedTuple):
    """A stored run, as one line of a list."""

    id: int
    dataset: str
    time: datetime
    passed: bool
    score: float
    rows: int | None
    halted: bool
    standing: Standing
    retry_of: int | None
    """The id of the first attempt."""
    rules_passed: int
    rules_failed: int
    rules_in_error: int


class DatasetSummary(NamedTuple):
    name: str
    runs: int
    latest: RunSummary


class SeriesPoint(NamedTuple):
    """A stored measurement, as one point of a chart."""

    run: int
    time: datetime
    value: Value | None
    expectation: Expectation | None
    outcome: Outcome | None
    """The worst outcome of the rules that judged it; None if only an analyzer measured it."""
    in_baseline: bool
    detail: Json | None
