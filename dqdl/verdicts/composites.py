"""Rules joined by `and` and `or`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from dqdl.common.options import Option
from dqdl.errors import RuleError
from dqdl.rules.base import EVERYTHING, Evidence
from dqdl.rules.compliance import describe
from dqdl.rules.context import Context
from dqdl.rules.registry import rule_types
from dqdl.syntax.tree import Composite, Rule
from dqdl.validation.traits import judges_rows, segment_columns
from dqdl.verdicts.expectations import Modes, Planned, plan_rule
from dqdl.verdicts.rule_results import Outcome, RuleResult, metrics_of
from dqdl.vocabulary.expressions import all_of, any_of
from dqdl.vocabulary.requests import Count


def plan_item(rule: Rule | Composite, context: Context, modes: Modes, default_by: str = "") -> Planned:
    """Plan a rule or a composite, by segment if it has a `by` or can take the default one."""
    if not (columns := segment_columns(rule, default_by)):
        return _plan_whole(rule, context, modes)
    from dqdl.verdicts.segments import plan_segmented

    return plan_segmented(rule, columns, context, lambda segment: _plan_whole(rule, segment, modes))


def _plan_whole(rule: Rule | Composite, context: Context, modes: Modes) -> Planned:
    if isinstance(rule, Rule):
        return plan_rule(rule, context, modes)
    operands = [plan_item(operand, context, modes) for operand in rule.operands]
    by_row = modes.by_row and all(map(judges_rows, rule.leaves()))
    outcomes = [operand.row_outcome for operand in operands if operand.row_outcome is not None]
    if by_row and (unsupported := _without_row_meaning(rule)):
        message = f"row mode cannot combine {unsupported}, which judges a share of rows and not each row"
        return Planned(lambda: _overrule(_by_column(rule, operands), Outcome.ERROR, message))
    if len(outcomes) < len(operands):
        return Planned(lambda: _by_column(rule, operands))
    outcome = all_of(outcomes) if rule.operator == "and" else any_of(outcomes)
    rows, failed = context.ask(Count()), context.ask(Count(where=~outcome))

    def judge() -> RuleResult:
        result = _by_column(rule, operands)
        if any(each.row_outcome is None for each in result.operands):
            return result
        try:
            result = replace(result, evidence=Evidence(rows(), failed()), row_outcome=outcome)
        except RuleError as error:
            return _overrule(result, Outcome.ERROR, str(error))
        return _by_row(result) if by_row else _with_row_hint(result)

    return Planned(judge, outcome)


def _by_column(rule: Composite, operands: Sequence[Planned]) -> RuleResult:
    """Combine the operands' verdicts. One that cannot be evaluated counts as false.

    It is named even if the others carry the rule. So is one that passed with a note, as when it checked no row.
    """
    results = [operand.judge() for operand in operands]
    combine: Callable[[Sequence[bool]], bool] = all if rule.operator == "and" else any
    if combine([result.passed for result in results]):
        outcome, told = Outcome.PASS, [each for each in results if _has_error(each) or (each.passed and each.message)]
    else:
        all_errors = all(result.outcome is Outcome.ERROR for result in results)
        outcome, told = Outcome.ERROR if all_errors else Outcome.FAIL, [each for each in results if not each.passed]
    return RuleResult(
        rule,
        outcome,
        replace(rule, operands=tuple(result.evaluated for result in results)),
        "\n".join(each.message if each.is_told_by_operands else f"{each.rule}: {each.message}" for each in told),
        metrics_of(results),
        columns=list(dict.fromkeys(name for result in results for name in result.columns)),
        operands=results,
        is_told_by_operands=True,
        miss=(max if rule.operator == "and" else min)(result.miss for result in results),
    )


def _overrule(result: RuleResult, outcome: Outcome, message: str) -> RuleResult:
    return replace(result, outcome=outcome, message=message, is_told_by_operands=False)


def _has_error(result: RuleResult) -> bool:
    return result.outcome is Outcome.ERROR or any(map(_has_error, result.operands))


def _without_row_meaning(rule: Composite) -> Rule | None:
    return next((leaf for leaf in rule.leaves() if rule_types()[leaf.type].expectation(leaf) is not EVERYTHING), None)


def _by_row(result: RuleResult) -> RuleResult:
    assert result.evidence
    if not result.evidence.failed:
        return _overrule(result, Outcome.PASS, "")
    return _overrule(result, Outcome.FAIL, describe(result.evidence, "failed"))


def _with_row_hint(result: RuleResult) -> RuleResult:
    assert result.evidence
    assert isinstance(result.rule, Composite)
    if result.passed or result.rule.operator == "and" or _without_row_meaning(result.rule):
        return result
    failed = result.evidence.failed
    if failed >= min(operand.evidence.failed for operand in result.operands if operand.evidence):
        return result
    row_by_row = f"{failed:,} would fail" if failed else "every row passes"
    hint = f"or needs one side to hold for the whole table; row by row, with {Option('composite', 'row')}, {row_by_row}"
    return replace(result, hints=[hint])
