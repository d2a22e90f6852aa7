"""What there is to explain in a failed rule."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from dqdl.rules.base import tidy_sql
from dqdl.syntax.tree import Rule
from dqdl.validation.statements import names_in_sql
from dqdl.verdicts.rule_results import Outcome, RuleResult
from dqdl.vocabulary.expressions import TRUE, Expr, IsTrue, SqlCondition

TRACED_METRICS = ("RowCount", "Sum", "Mean", "Completeness")


class RowFilter(NamedTuple):
    """A rule's `where`, or none."""

    written: str = ""

    @property
    def sql(self) -> str:
        return tidy_sql(self.written)

    @property
    def scope(self) -> Expr:
        return selects(self.written) if self.written else TRUE


class Failures(NamedTuple):
    """The rows that fail, among those of the filter."""

    condition: Expr
    failed: int
    row_filter: RowFilter
    checked: int
    tested: Collection[str]  # the columns that must not explain them


def selects(condition: str) -> Expr:
    return IsTrue(SqlCondition(condition))


def failures_of(result: RuleResult, row_count: int) -> Failures | None:
    """Return the rule's failing rows, or those of its first failed operand that has any."""
    if not (result.row_outcome and result.evidence and result.evidence.failed):
        return next(filter(None, (failures_of(each, row_count) for each in _failed_operands(result))), None)
    rule, failing, tested = result.rule, IsTrue(~result.row_outcome), {*_tested_columns(result)}
    tested.update(name for leaf in rule.leaves() for name in _tested_in_sql(leaf))
    if isinstance(rule, Rule) and rule.where and not _counts_failures(rule):
        return Failures(failing, result.evidence.failed, RowFilter(rule.where.value), result.evidence.checked, tested)
    return Failures(failing, result.evidence.failed, RowFilter(), row_count, tested)


def blamed_of(result: RuleResult, failures: Failures) -> Failures:
    """Return those of a rule's failures that made it fail."""
    return failures._replace(condition=result.blamed, failed=result.blamed_count) if result.segments else failures


def traced_rule(result: RuleResult) -> Rule | None:
    """Return the rule, or its first failed operand, if a change in its metric can be traced to segments."""
    if isinstance(rule := result.rule, Rule):
        if rule.type == "DetectAnomalies" and rule.arguments[0] in TRACED_METRICS:
            return Rule(rule.arguments[0], rule.parameters[1:], where=rule.where)
        has_own_rows = _counts_failures(rule) and result.row_outcome is not None
        return rule if rule.type in TRACED_METRICS and not has_own_rows else None
    return next(filter(None, map(traced_rule, _failed_operands(result))), None)


def _tested_columns(result: RuleResult) -> Sequence[str]:
    """Return the columns that the rule names, without those that it is only segmented by."""
    return result.segments.results[0].result.columns if result.segments and result.segments.results else result.columns


def _failed_operands(result: RuleResult) -> list[RuleResult]:
    return [operand for operand in result.operands if operand.outcome is Outcome.FAIL]


def _counts_failures(rule: Rule) -> bool:
    """Whether its `where`, should it blame rows, is its test and not a filter."""
    return rule.type == "RowCount"


def _tested_in_sql(rule: Rule) -> Iterator[str]:
    return names_in_sql(rule if _counts_failures(rule) else replace(rule, where=None))
