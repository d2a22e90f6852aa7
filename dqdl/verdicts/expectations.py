"""Puts a rule's expectation to what was measured."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from dqdl.common.numbers import Number, format_number, is_finite, order, to_decimal, to_float
from dqdl.errors import RuleError
from dqdl.rules.base import EVERYTHING, Check, Evidence, Finding, Metric, RowTest
from dqdl.rules.conditions import metric_meets
from dqdl.rules.context import Context
from dqdl.rules.operands import Computed, number_of
from dqdl.rules.registry import parameters_in_role, rule_types
from dqdl.rules.signature import Role
from dqdl.syntax import tree
from dqdl.syntax.tree import Condition, Operand, Operator, Rule
from dqdl.validation.traits import forbidden_condition
from dqdl.verdicts.rule_results import SKIPPED, Outcome, RuleResult
from dqdl.vocabulary.expressions import TRUE, Choose, Expr, IsTrue, SqlCondition
from dqdl.vocabulary.requests import Count

_DIGITS_OF_A_RESOLVED_NUMBER = 15


class Planned(NamedTuple):
    judge: Callable[[], RuleResult]  # to be called once the engine has answered
    row_outcome: Expr | None = None


class Modes(NamedTuple):
    by_row: bool = False
    skip_filtered: bool = False
    quarantines: bool = False  # the rule that is being planned is labelled so


def plan_rule(rule: Rule, context: Context, modes: Modes) -> Planned:
    context.named.clear()
    try:
        check = rule_types()[rule.type].plan(rule, context)
    except RuleError as error:
        result = replace(_error(rule, error), columns=list(dict.fromkeys(context.named)))
        return Planned(lambda: result)
    columns = list(dict.fromkeys(context.named))
    outcome = _row_outcome(check.row_test, skip_filtered=modes.skip_filtered) if check.row_test else None
    planned = Planned(lambda: _judge(rule, check, context, outcome, columns), outcome)
    condition = forbidden_condition(rule)
    return planned if condition is None else _blaming(planned, IsTrue(SqlCondition(condition)), context, modes)


def _blaming(count: Planned, forbidden: Expr, context: Context, modes: Modes) -> Planned:
    """Give a rule that counts forbidden rows those rows. Its verdict stays its own."""
    rows = context.ask(Count())
    # Before rows are set aside, it must be certain that they are those which a query counted.
    recount = context.ask(Count(where=forbidden)) if modes.quarantines else None

    def judge() -> RuleResult:
        result = count.judge()
        if result.outcome is not Outcome.ERROR:
            failed = int(result.metrics[0].value)
            with suppress(RuleError):
                if recount is None or recount() == failed:
                    return replace(result, evidence=Evidence(rows(), failed), row_outcome=~forbidden, is_count=True)
        return result

    return Planned(judge, ~forbidden if modes.quarantines else None)


def _row_outcome(test: RowTest, *, skip_filtered: bool) -> Expr:
    if test.scope == TRUE:
        return test.passes
    return Choose(test.scope, test.passes, SKIPPED if skip_filtered else TRUE)


def _error(rule: Rule, error: RuleError, metrics: Sequence[Metric] = ()) -> RuleResult:
    return RuleResult(rule, Outcome.ERROR, rule, str(error), metrics, values=error.values)


def _judge(rule: Rule, check: Check, context: Context, row_outcome: Expr | None, columns: Sequence[str]) -> RuleResult:
    finding = Finding()
    try:
        finding = check.find()
        return _compare(rule, finding, context, row_outcome, columns)
    except RuleError as error:
        return replace(_error(rule, error, finding.metrics), columns=columns)  # the metrics still go to history


def _compare(
    rule: Rule, finding: Finding, context: Context, row_outcome: Expr | None, columns: Sequence[str]
) -> RuleResult:
    condition, judged = rule_types()[rule.type].expectation(rule), finding.judged
    passed, evaluated, observed, expected = not finding.fault, rule, "", ""
    sql = [each.value for each in (*parameters_in_role(rule, Role.SQL), rule.where) if each]
    notes, hints, comparison = [finding.note, context.note_on_sql(sql)], list(finding.hints), ""
    miss = _miss_without_bounds(finding)
    if any(map(_is_dynamic, condition.values)):
        context.require_history()
    if judged is not None:
        past = _Past(judged, context)
        bounds = [number_of(operand, past.values) for operand in condition.values]
        resolved = _resolve(condition, bounds)
        meets = metric_meets(judged.value, condition.operator, bounds)
        if not finding.fault:
            miss = _distance(judged.value, bounds) * (-1 if meets else 1)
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
        columns,
        row_outcome=row_outcome,
        miss=miss,
    )


def _distance(value: Number, bounds: Sequence[Computed]) -> float:
    """Return how far the value is from the nearest bound, as a share of it, since each segment may have its own."""
    distances = (abs(to_float(value) - bound) / (abs(bound) or 1) for bound in map(to_float, bounds))
    return min((each for each in distances if not math.isnan(each)), default=math.inf)


def _miss_without_bounds(finding: Finding) -> float:
    if finding.evidence and finding.evidence.checked:
        return finding.evidence.failed / finding.evidence.checked
    forecasts = ((each.value, each.expectation) for each in finding.others)
    return max((_distance(value, [forecast.expected]) for value, forecast in forecasts if forecast), default=0.0)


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
