"""What a run found, and the gates built on it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from dqdl.common.numbers import counted
from dqdl.errors import DataQualityError
from dqdl.results.glue_result import to_glue
from dqdl.sources.snapshots import Snapshot
from dqdl.syntax.tree import Ruleset
from dqdl.verdicts.expectations import SKIPPED
from dqdl.verdicts.rule_results import AnalyzerResult, Observation, Outcome, RuleResult
from dqdl.vocabulary.engine import Engine, Mark
from dqdl.vocabulary.expressions import TRUE, IsTrue, View, any_of

_RULES_IN_AN_ERROR = 10


class TableSource(NamedTuple):
    """A table of the run, with how it was read and what was skipped."""

    alias: str
    name: str
    notes: Sequence[str]


@dataclass(frozen=True, eq=False)
class Result:
    ruleset: Ruleset
    rules: Sequence[RuleResult]
    analyzers: Sequence[AnalyzerResult]
    observations: Sequence[Observation]
    row_count: int
    sources: Sequence[TableSource]  # the primary table first
    now: datetime
    seconds: float
    dataset: str | None
    engine: Engine = field(repr=False)
    notes: Sequence[str] = ()  # how the run stands to its history
    run_id: int | None = None  # in the history, if the run was recorded
    snapshot: Snapshot = field(default_factory=lambda: Snapshot(()), repr=False)  # of the files that were checked

    @property
    def passed(self) -> bool:
        """Whether every rule passed, those labelled `"on_fail"="warn"` aside."""
        return not self._troubled

    @property
    def score(self) -> float:
        """The share of rules that passed."""
        return self.count(Outcome.PASS) / len(self.rules) if self.rules else 1.0

    @property
    def summary(self) -> str:
        counts = f"{self.count(Outcome.PASS):,} passed, {self.count(Outcome.FAIL):,} failed"
        counts += f", {errors:,} could not run" if (errors := self.count(Outcome.ERROR)) else ""
        warnings = sum(rule.only_warns for rule in self.rules)
        return counts + (f", {warnings:,} of them only to warn" if warnings else "")

    def count(self, outcome: Outcome) -> int:
        return sum(rule.outcome is outcome for rule in self.rules)

    def __bool__(self) -> bool:
        """So that `assert result` cannot pass on bad data."""
        return self.passed

    def __repr__(self) -> str:
        return f"<Result: {self.summary} ({counted(self.row_count, 'row')})>"

    def _repr_html_(self) -> str:
        from dqdl.results.notebook import outcome_table

        return outcome_table(self)

    def to_dict(self, *, values: bool = False) -> dict[str, Any]:
        """The shape of Glue's GetDataQualityResult. It holds data values only if `values` asks for them."""
        return to_glue(self, values=values)

    def rows(self) -> Any:
        """The input, in order, with Glue's four outcome columns: a LazyFrame or a Spark DataFrame, so read again.

        Like `write_rows` and `split`, it raises SourceError if a file has changed since it was checked.
        """
        return self.snapshot.guarded(self.engine.rows(TRUE, self._marks))

    def write_rows(self, path: str | os.PathLike[str]) -> None:
        """Stream `rows()` to a .parquet, .csv or .jsonl file, which appears whole or not at all."""
        self.snapshot.require_unchanged()
        self.engine.write_rows(Path(path), self._marks)

    def raise_if_failed(self) -> None:
        """Raise DataQualityError unless the data `passed`."""
        self._refuse(self._troubled)

    def split(self) -> tuple[Any, Any]:
        """The rows to load, and the rows to quarantine with their outcome columns.

        A row is quarantined if it fails a rule that failed and is labelled `"on_fail"="quarantine"`. Raises
        DataQualityError if any other rule did not pass, warnings aside, or if such a rule has no row to blame.
        """
        self.snapshot.require_unchanged()
        kept, rejected = map(self.snapshot.guarded, self._split(View.VALUE))
        return kept, rejected

    def split_stored(self) -> tuple[Any, Any]:
        """As `split`, but the rows to load have a text file's own characters in place of their values.

        It is for a job, which watches its files by itself.
        """
        return self._split(View.WRITTEN)

    def _split(self, view: View) -> tuple[Any, Any]:
        troubled = self._troubled
        self._refuse([rule for rule in troubled if not _can_quarantine(rule)])
        rejected = any_of(IsTrue(~rule.row_outcome) for rule in troubled if rule.row_outcome)
        return self.engine.rows(~rejected, None, view), self.engine.rows(rejected, self._marks)

    @property
    def _troubled(self) -> list[RuleResult]:
        return [rule for rule in self.rules if not (rule.passed or rule.only_warns)]

    @property
    def _marks(self) -> list[Mark]:
        return [Mark(rule.description, rule.row_outcome or SKIPPED) for rule in self.rules]

    def _refuse(self, rules: Sequence[RuleResult]) -> None:
        if rules:
            lines = [f"  {rule.outcome} {rule.description}: {rule.message}" for rule in rules[:_RULES_IN_AN_ERROR]]
            lines += [f"  and {len(rules) - len(lines):,} more"] if len(rules) > len(lines) else []
            reasons = "\n".join([self.summary, *lines])
            raise DataQualityError(f"the data did not pass: {reasons}", self, reasons)


def _can_quarantine(rule: RuleResult) -> bool:
    has_rows_to_blame = rule.row_outcome is not None and rule.evidence is not None and rule.evidence.failed > 0
    return rule.on_fail == "quarantine" and rule.outcome is Outcome.FAIL and has_rows_to_blame
