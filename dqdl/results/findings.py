"""The verdicts and metrics of a run, which need no engine to be read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from dqdl.common.immutables import frozen
from dqdl.syntax.tree import Ruleset
from dqdl.verdicts.rule_results import AnalyzerResult, Observation, Outcome, RuleResult, Status

if TYPE_CHECKING:
    from dqdl.storage.listing import StoredFile


class TableSource(NamedTuple):
    """A table of the run, with how it was read and what was skipped."""

    alias: str
    name: str
    notes: Sequence[str]


@frozen(eq=False)
class RunFindings:
    ruleset: Ruleset
    rules: Sequence[RuleResult]
    analyzers: Sequence[AnalyzerResult]
    observations: Sequence[Observation]
    row_count: int
    sources: Sequence[TableSource]  # the primary table first
    now: datetime
    seconds: float = 0.0
    dataset: str | None = None
    notes: Sequence[str] = ()  # how the run stands to its history
    run_id: int | None = None  # in the history, if the run was recorded
    engine_name: str = ""  # with its version
    column_names: Sequence[str] = ()  # of the primary table
    files: Sequence[StoredFile] = ()  # of the primary table
    files_read: int = 0  # of those; the states of the others were kept from earlier checks

    @property
    def passed(self) -> bool:
        """Whether every rule passed, those labelled `"on_fail"="warn"` aside."""
        return not self.blocking

    @property
    def score(self) -> float:
        """The share of rules that passed."""
        return self.count(Outcome.PASS) / len(self.rules) if self.rules else 1.0

    @property
    def summary(self) -> str:
        """The number of rules with each status, as the reports count them. A warning is no failure."""
        counts = Counter(Status.of(rule.outcome, rule.on_fail) for rule in self.rules)
        words = {Status.ERROR: "could not run", Status.WARN: "gave a warning"}
        others = "".join(f", {counts[status]:,} {word}" for status, word in words.items() if counts[status])
        return f"{counts[Status.PASS]:,} passed, {counts[Status.FAIL]:,} failed{others}"

    def count(self, outcome: Outcome) -> int:
        return sum(rule.outcome is outcome for rule in self.rules)

    @property
    def blocking(self) -> list[RuleResult]:
        """The rules that keep the data from passing."""
        return [rule for rule in self.rules if not (rule.passed or rule.only_warns)]
