"""Rules that pass on no data at all."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from fractions import Fraction
from itertools import pairwise

from dqdl.errors import RuleError
from dqdl.lint.parts import parameters_in_role, simple_rules
from dqdl.rules.conditions import EXCLUSION, holds
from dqdl.rules.operands import number_of, time_of
from dqdl.rules.registry import rule_types
from dqdl.rules.signature import SHARE, Bounds, Mistake, Role
from dqdl.rules.types.data_type import DATE_FORMATS
from dqdl.syntax import tree
from dqdl.syntax.limits import MAX_COUNT
from dqdl.syntax.tree import Condition, Operator, Rule, Ruleset
from dqdl.validation.advice import one_of

_SOME_TIME = datetime(2000, 1, 1, tzinfo=UTC)


def hopeless_conditions(ruleset: Ruleset) -> Iterator[Mistake]:
    for rule in simple_rules(ruleset):
        rule_type = rule_types()[rule.type]
        if rule.condition:
            judges_metric = rule_type.expectation(rule) is rule.condition
            yield from _check(rule.condition, rule.type, rule_type.signature.bounds, judges_metric=judges_metric)
        if rule.threshold:
            yield from _check(rule.threshold, "the share of rows that pass", SHARE, judges_metric=True)
        yield from _unknown_format(rule)


def invalid_sql(ruleset: Ruleset) -> Iterator[Mistake]:
    for rule in simple_rules(ruleset):
        texts: list[tree.Parameter | tree.Text | None] = [*parameters_in_role(rule, Role.SQL), rule.where]
        for sql in filter(None, texts):
            from dqdl.sql.parsing import parse_predicate, parse_query

            try:
                (parse_predicate if sql is rule.where else parse_query)(sql.value)
            except RuleError as error:
                yield Mistake(sql, str(error))


def _unknown_format(rule: Rule) -> Iterator[Mistake]:
    for tag in rule.tags:
        if tag.name == "format" and tag.value not in DATE_FORMATS:
            yield Mistake(
                tag, "no value has this format, as it is not a known one", one_of(str(tag.value), DATE_FORMATS)
            )


def _check(condition: Condition, subject: str, bounds: Bounds, *, judges_metric: bool) -> Iterator[Mistake]:
    for operand in condition.values:
        if isinstance(operand, tree.Arithmetic | tree.Call):
            try:
                number_of(operand, _full_history) if judges_metric else number_of(operand)
            except RuleError as error:
                yield Mistake(operand, str(error))
                return
    points = positions(condition)
    if points is None:
        return
    if all(isinstance(value, tree.Date) and not isinstance(value.value, datetime) for value in condition.values):
        bounds = Bounds(whole=True)
    if not _can_hold(condition.operator, points, bounds):
        yield Mistake(condition, "this condition can never hold", _why_not(condition, points, subject, bounds))


def _full_history(runs: int) -> Sequence[int]:
    """Values that are unlike each other and any likely literal, so that only a sure zero divides by zero."""
    return range(1_000_003, 1_000_003 + min(runs, MAX_COUNT))


def positions(condition: Condition) -> list[Fraction] | None:
    """The operands on one scale, if they are known before a run."""
    values = condition.values
    if len({type(value) for value in values} & {tree.Now, tree.Date, tree.TimeOfDay}) > 1:
        return None
    try:
        return [_position(value) for value in values]
    except RuleError:
        return None


def _position(operand: tree.Operand) -> Fraction:
    if isinstance(operand, tree.Duration):
        return Fraction(operand.value.total_seconds())
    if not isinstance(operand, tree.Date | tree.Now | tree.TimeOfDay):
        return Fraction(number_of(operand))
    moment = time_of(operand, _SOME_TIME)
    seconds = (moment - datetime.min).total_seconds() % 86_400 if isinstance(moment, datetime) else 0
    return moment.toordinal() + Fraction(seconds) / 86_400


def _can_hold(operator: Operator, points: Sequence[Fraction], bounds: Bounds) -> bool:
    """The verdict changes only at an operand, so the operands and one value from each gap between them decide."""
    lowest, highest, whole = bounds
    if operator in EXCLUSION:
        return True
    marks = sorted({*points, *(Fraction(end) for end in (lowest, highest) if end is not None)})
    trials = [*marks, marks[0] - 1, marks[-1] + 1, *((low + high) / 2 for low, high in pairwise(marks))]
    if whole:
        trials = [Fraction(rounded(trial)) for trial in trials for rounded in (math.floor, math.ceil)]
    possible = (at for at in trials if (lowest is None or at >= lowest) and (highest is None or at <= highest))
    if operator is Operator.IN:
        return not set(points).isdisjoint(possible)
    return any(holds(operator, [(at > point) - (at < point) for point in points]) for at in possible)


def _why_not(condition: Condition, points: Sequence[Fraction], subject: str, bounds: Bounds) -> str:
    lowest, highest, _ = bounds
    if condition.operator is Operator.BETWEEN and points[0] > points[1]:
        return "the lower bound comes first"
    if not _can_hold(condition.operator, points, Bounds(whole=bounds.whole)):
        if condition.operator is not Operator.BETWEEN:
            return f"{subject} is a whole number"
        return "between excludes both of its bounds, and nothing lies inside these; use >= and <= to include them"
    if highest is None:
        return f"{subject} is never below {lowest}"
    if bounds == SHARE and 1 < points[0] <= 100:
        return f"{subject} runs from 0 to 1, so {float(points[0]):g}% is {float(points[0] / 100):g}"
    return f"{subject} runs from {lowest} to {highest}"
