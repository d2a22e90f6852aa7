"""Runs trial rules on the real engine, so that a bound rests on the very number that a check will compute."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from dqdl.common.numbers import to_float
from dqdl.evaluation import evaluate
from dqdl.sources.table import Table
from dqdl.syntax.tree import Rule, Ruleset
from dqdl.verdicts.rule_results import Outcome, RuleResult
from dqdl.vocabulary.table import TableInfo


class TrialResult(NamedTuple):
    """What one rule made of one batch."""

    passed: bool
    value: float | None  # None if the rule's filter kept no row, and NaN if it could not be evaluated


def measure(
    rules: Sequence[Rule], tables: Sequence[TableInfo], references: Mapping[str, TableInfo], now: datetime
) -> dict[Rule, list[TrialResult]]:
    """Return each rule's measurements, batch by batch."""
    ruleset = Ruleset(tuple(dict.fromkeys(rules)))
    runs = [list(map(_trial_result, _run(table, ruleset, references, now))) for table in tables]
    return {rule: [run[place] for run in runs] for place, rule in enumerate(ruleset.rules) if isinstance(rule, Rule)}


def _run(
    table: TableInfo, ruleset: Ruleset, references: Mapping[str, TableInfo], now: datetime
) -> Sequence[RuleResult]:
    is_on_spark = any(isinstance(each, Table) and each.shards for each in (table, *references.values()))
    return evaluate(table, ruleset, references=references, now=now, engine="spark" if is_on_spark else None).rules


def _trial_result(result: RuleResult) -> TrialResult:
    if result.outcome is Outcome.ERROR:
        return TrialResult(False, float("nan"))
    return TrialResult(result.passed, to_float(result.metrics[0].value) if result.metrics else None)
