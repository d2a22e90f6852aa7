"""Puts a rule's expectation to what was measured."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from dqdl.common.numbers import Number, format_number, is_finite, order, to_decimal
from dqdl.errors import RuleError
from dqdl.rules.base import EVERYTHING, Check, Finding, Metric, RowTest
from dqdl.rules.conditions import metric_meets
from dqdl.rules.context import Context
from dqdl.rules.operands import Computed, number_of
from dqdl.rules.registry import parameters_in_role, rule_types
from dqdl.rules.signature import Role
from dqdl.syntax import tree
from dqdl.syntax.tree import Condition, Operand, Operator, Rule
from dqdl.verdicts.rule_results import Outcome, RuleResult
from dqdl.vocabulary.expressions import TRUE, Choose, ConstantValue, Expr
from dqdl.vocabulary.types import BOOLEAN

SKIPPED = ConstantValue(None, BOOLEAN)
_DIGITS_OF_A_RESOLVED_NUMBER = 15


class Planned(NamedTuple):
    judge: Callable[[], RuleResult]  # to be called once the engine has answered
    row_outcome: Expr | None = None


def plan_rule(rule: Rule, context: Context, *, skip_filtered: bool) -> Planned:
    context.named.clear()
    try:
        check = rule_types()[rule.type].plan(rule, context)
    except RuleError as error:
        result = replace(_error(rule, error), columns=list(dict.fromkeys(context.named)))
        return Planned(lambda: result)
    columns = list(dict.fromkeys(context.named))
    outcome = _row_outcome(check.row_test, skip_filtered=skip_filtered) if check.row_test else None
    return Planned(lambda: replace(_judge(rule, check, context, outcome), columns=columns), outcome)


def _row_outcome(test: RowTest, *, skip_filtered: bool) -> Expr:
    if test.scope == TRUE:
        return test.passes
    return Choose(test.scope, test.passes, SKIPPED if skip_filtered else TRUE)


def _error(rule: Rule, error: RuleError, metrics: Sequence[Metric] = ()) -> RuleResult:
    return RuleResult(rule, Outcome.ERROR, rule, str(error), metrics, values=error.values)


def _judge(rule: Rule, check: Check, context: Context, row_outcome: Expr | None) -> RuleResult:
    finding = Finding()
    try:
        finding = check.find()
        result = _compare(rule, finding, context)
    except RuleError as error:
        return _error(rule, error, finding.metrics)  # the metrics still go to history
    return replace(result, row_outcome=row_outcome)


def _compare(rule: Rule, finding: Finding, context: Context) -> RuleResult:
    condition, judged = rule_types()[rule.type].expectation(rule), finding.judged
    passed, evaluated, observed, expected = not finding.fault, rule, "", ""
    sql = [each.value for each in (*parameters_in_role(rule, Role.SQL), rule.where) if each]
    notes, hints, comparison = [finding.note, context.note_on_sql(sql)], list(finding.hints), ""
    if any(map(_is_dynamic, condition.values)):
        context.require_history()
    if judged is not None:
        past = _Past(judged, context)
        bounds = [number_of(operand, past.values) for operand in condition.values]
        resolved = _resolve(condition, bounds)
        meets = metric_meets(judged.value, condition.operator, bounds)
        passed = passed and meets
        evaluated = _with_expectation(rule, condition, resolved)
        observed, expected = format_number(judged.value, bounds), _show(condition, bounds, judged.value)
        if not meets and condition is not EVERYTHING:
            comparison = f"observed {observed}, expected {expected}"
        if past.was_empty:
            notes.append("there is no earlier run, so last() is 0")
        if condition.operator is Operator.BETWEEN and is_finite(judged.value):
            hints += _between_hints(judged.value, bounds)
    message = "; ".join(filter(None, notes if passed else [comparison, finding.detail, *notes]))
    return RuleResult(
        rule,
        Outcome.PASS if passed else Outcome.FAIL,
        evaluated,
        message,
        finding.metrics,
        observed,
        expected,
        finding.evidence,
        finding.evidence.values if finding.evidence else (),
        () if passed else hints,
    )


class _Past:
    def __init__(self, metric: Metric, context: Context) -> None:
        self._metric, self._context = metric, context
        self.was_empty = False

    def values(self, limit: int) -> list[Number]:
        points = self._context.earlier(self._metric.series, limit)
        self.was_empty = not points
        return [point.value for point in points if point.value is not None]


def _is_dynamic(operand: Operand) -> bool:
    match operand:
        case tree.Call(function, arguments):
            return function == "last" or any(map(_is_dynamic, arguments))
        case tree.Arithmetic(_, left, right):
            return _is_dynamic(left) or _is_dynamic(right)
    return False


def _resolve(condition: Condition, bounds: Sequence[Computed]) -> Condition:
    def literal(bound: Computed) -> tree.Number:
        rounded = to_decimal(bound, _DIGITS_OF_A_RESOLVED_NUMBER)
        return tree.Number(Decimal(f"{rounded:.1f}") if rounded == int(rounded) else rounded)

    if not any(map(_is_dynamic, condition.values)):
        return condition
    pairs = zip(condition.values, bounds, strict=True)
    return replace(condition, operands=tuple(literal(bound) if _is_dynamic(each) else each for each, bound in pairs))


def _with_expectation(rule: Rule, written: Condition, resolved: Condition) -> Rule:
    if written is rule.threshold:
        return replace(rule, threshold=resolved)
    return replace(rule, condition=resolved) if written is rule.condition else rule


def _show(condition: Condition, bounds: Sequence[Computed], observed: Number) -> str:
    apart = [observed] if is_finite(observed) else []
    shown = [
        format_number(operand.value if isinstance(operand, tree.Number) else bound, apart)
        for operand, bound in zip(condition.values, bounds, strict=True)
    ]
    if condition.operator in (Operator.IN, Operator.NOT_IN):
        return f"{condition.operator} [{'; '.join(shown) if any(',' in each for each in shown) else ', '.join(shown)}]"
    return f"{condition.operator} {' and '.join(shown)}"


def _between_hints(value: Number, bounds: Sequence[Computed]) -> Iterator[str]:
    if any(order(value, bound) == 0 for bound in bounds):
        yield "between excludes both ends, and the observed value is on one"
