"""Rules whose verdict is known without the data: they can never pass, or never fail."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from dqdl.errors import RuleError
from dqdl.rules.conditions import EXCLUSION, MEMBERSHIP, holds
from dqdl.rules.operands import number_of, time_of
from dqdl.rules.registry import rule_types
from dqdl.rules.signature import SHARE, Bounds, Mistake
from dqdl.rules.types.data_type import DATE_FORMATS
from dqdl.syntax import tree
from dqdl.syntax.tree import Condition, Operator, Rule, Ruleset
from dqdl.validation.advice import one_of

_SOME_TIME = datetime(2000, 1, 1, tzinfo=UTC)
_MOST_RUNS_TRIED = 1000  # exact arithmetic on a million would take seconds


class _TooLongToTryError(Exception):
    pass


class _Judged(NamedTuple):
    """A condition, and the number that it is about."""

    condition: Condition
    subject: str
    bounds: Bounds
    is_metric: bool


def hopeless_conditions(ruleset: Ruleset) -> Iterator[Mistake]:
    for rule in ruleset.leaves():
        for judged in _conditions(rule):
            if mistake := _uncomputable(judged):
                yield mistake
            elif (points := _positions(judged.condition)) and _outcomes(judged, points) == {False}:
                yield Mistake(judged.condition, "this condition can never hold", _why_not(judged, points))
        yield from _unknown_format(rule)


def idle_conditions(ruleset: Ruleset) -> Iterator[Mistake]:
    for rule in ruleset.leaves():
        for judged in _conditions(rule):
            if (points := _positions(judged.condition)) and _outcomes(judged, points) == {True}:
                message = "every value meets this condition, so it checks nothing"
                yield Mistake(judged.condition, message, _why_not(judged, points))


def _unknown_format(rule: Rule) -> Iterator[Mistake]:
    for tag in rule.tags:
        if tag.name == "format" and tag.value not in DATE_FORMATS:
            yield Mistake(
                tag, "no value has this format, as it is not a known one", one_of(str(tag.value), DATE_FORMATS)
            )


def _conditions(rule: Rule) -> Iterator[_Judged]:
    rule_type = rule_types()[rule.type]
    if condition := rule.condition:
        are_days = all(
            isinstance(each, tree.Date) and not isinstance(each.value, datetime) for each in condition.values
        )
        bounds = Bounds(whole=True) if are_days else rule_type.signature.bounds
        yield _Judged(condition, rule.type, bounds, rule_type.expectation(rule) is condition)
    if rule.threshold:
        yield _Judged(rule.threshold, "the share of rows that pass", SHARE, is_metric=True)


def _uncomputable(judged: _Judged) -> Mistake | None:
    for operand in judged.condition.values:
        if isinstance(operand, tree.Arithmetic | tree.Call):
            try:
                number_of(operand, _full_history) if judged.is_metric else number_of(operand)
            except RuleError as error:
                return Mistake(operand, str(error))
            except _TooLongToTryError:
                pass
    return None


def _full_history(runs: int) -> Sequence[int]:
    """Return values that are unlike each other and any likely literal, so that only a sure zero divides by zero."""
    if runs > _MOST_RUNS_TRIED:
        raise _TooLongToTryError
    return range(1_000_003, 1_000_003 + runs)


def _positions(condition: Condition) -> list[Fraction] | None:
    """Return the operands on one scale, if they are known before a run."""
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


def _outcomes(judged: _Judged, points: Sequence[Fraction]) -> set[bool]:
    """Return the verdicts that the condition can give.

    The verdict changes only at an operand, so the operands and one value from each gap between them decide.
    """
    operator, (lowest, highest, whole) = judged.condition.operator, judged.bounds
    marks = sorted({*points, *(Fraction(end) for end in (lowest, highest) if end is not None)})
    trials = [*marks, marks[0] - 1, marks[-1] + 1, *((low + high) / 2 for low, high in pairwise(marks))]
    if whole:
        trials = [Fraction(rounded(trial)) for trial in trials for rounded in (math.floor, math.ceil)]
    possible = (at for at in trials if (lowest is None or at >= lowest) and (highest is None or at <= highest))
    if operator in MEMBERSHIP:  # a list may be long
        members = set(points)
        return {(at in members) != (operator in EXCLUSION) for at in possible}
    return {holds(operator, [(at > point) - (at < point) for point in points]) for at in possible}


def _why_not(judged: _Judged, points: Sequence[Fraction]) -> str:
    """Why the other verdict is out of reach."""
    condition, subject, bounds, _ = judged
    is_range = condition.operator in (Operator.BETWEEN, Operator.NOT_BETWEEN)
    if is_range and points[0] > points[1]:
        return "the lower bound comes first"
    if len(_outcomes(judged._replace(bounds=Bounds(whole=bounds.whole)), points)) == 1:
        if not is_range:
            return f"{subject} is a whole number"
        return "between excludes both of its bounds, and nothing lies inside these; use >= and <= to include them"
    if bounds.highest is None:
        return f"{subject} is never below {bounds.lowest}"
    if bounds == SHARE and 1 < points[0] <= 100:
        return f"{subject} runs from 0 to 1, so {float(points[0]):g}% is {float(points[0] / 100):g}"
    return f"{subject} runs from {bounds.lowest} to {bounds.highest}"
