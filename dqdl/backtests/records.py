"""What a back-test found: a result for each batch, which can also be read rule by rule."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date, datetime
from functools import cached_property
from typing import Literal, NamedTuple

from dqdl.common.immutables import frozen
from dqdl.common.numbers import counted
from dqdl.errors import UsageError
from dqdl.results.result import Result
from dqdl.verdicts.rule_results import RuleResult, Status

Period = Literal["day", "week", "month", "quarter", "year"]

MOST_BATCHES = 10_000


class BatchLabel(NamedTuple):
    """Which rows are in a batch, and when they came."""

    name: str
    value: object  # the column's, or the first day of the period, or the path; None for the rows that have none
    start: date | None = None
    end: datetime | None = None  # of the period, in UTC


class CheckedBatch(NamedTuple):
    label: BatchLabel
    result: Result  # detached, so it has no rows

    @property
    def name(self) -> str:
        return self.label.name

    @property
    def status(self) -> Status:
        return worst([rule.status for rule in self.result.rules])


class RuleTrack(NamedTuple):
    """One rule's verdict in each batch."""

    description: str
    verdicts: Sequence[RuleResult]

    @property
    def status(self) -> Status:
        return worst([verdict.status for verdict in self.verdicts])

    @property
    def failures(self) -> int:
        """The number of batches in which the rule did not pass."""
        return sum(not verdict.passed for verdict in self.verdicts)


@frozen(eq=False)
class Backtest:
    batches: Sequence[CheckedBatch]  # oldest first
    by: str  # such as: day of "placed"
    notes: Sequence[str] = ()
    seconds: float = 0.0
    compared: Backtest | None = None  # the same batches under the other ruleset

    @property
    def passed(self) -> bool:
        """Whether every batch passed. The compared ruleset has no say."""
        return not self.failed

    @cached_property
    def failed(self) -> list[CheckedBatch]:
        return [batch for batch in self.batches if not batch.result.passed]

    @cached_property
    def rules(self) -> list[RuleTrack]:
        by_rule = zip(*(batch.result.rules for batch in self.batches), strict=True)
        return [RuleTrack(verdicts[0].description, verdicts) for verdicts in by_rule]

    @cached_property
    def differences(self) -> list[tuple[CheckedBatch, CheckedBatch]]:
        """Each batch that only one of the two rulesets passes, under ours and under the compared one."""
        pairs = zip(self.batches, self.compared.batches, strict=True) if self.compared is not None else ()
        return [(ours, theirs) for ours, theirs in pairs if ours.result.passed != theirs.result.passed]

    @property
    def row_count(self) -> int:
        return sum(batch.result.row_count for batch in self.batches)

    @property
    def summary(self) -> str:
        batches = counted_batches(len(self.batches))
        return f"{len(self.failed):,} of {batches} failed" if self.failed else f"{batches} passed"

    def rules_not_in(self, other: Backtest) -> list[RuleTrack]:
        """Return the rules that the other ruleset lacks, or has with another condition or severity."""
        theirs = {(track.description, track.verdicts[0].on_fail) for track in other.rules}
        return [track for track in self.rules if (track.description, track.verdicts[0].on_fail) not in theirs]

    def __bool__(self) -> bool:
        """Return `passed`, so that an `assert` cannot pass on bad data."""
        return self.passed

    def __repr__(self) -> str:
        return f"<Backtest: {self.summary} ({counted(self.row_count, 'row')})>"


def worst(statuses: Sequence[Status]) -> Status:
    return next((status for status in Status if status in statuses), Status.PASS)


def counted_batches(count: int) -> str:
    return f"{count:,} batch{'' if count == 1 else 'es'}"


def too_many_batches() -> UsageError:
    return UsageError(f"that makes more than {MOST_BATCHES:,} batches; choose a longer period, or less data")
