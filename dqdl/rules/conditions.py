"""What each operator means, for a metric and for the value in every row."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import TypeVar

from dqdl.common.numbers import Number, is_nan, order, to_float
from dqdl.rules.operands import Computed
from dqdl.syntax.tree import Operator
from dqdl.vocabulary.expressions import (
    FALSE,
    Compare,
    Comparison,
    ConstantValue,
    Expr,
    IsIn,
    IsNull,
    all_of,
    any_of,
    convert,
)
from dqdl.vocabulary.types import DOUBLE, DataType

Bound = TypeVar("Bound")

MEMBERSHIP = (Operator.EQUAL, Operator.NOT_EQUAL, Operator.IN, Operator.NOT_IN)
EXCLUSION = (Operator.NOT_EQUAL, Operator.NOT_IN)
_RANGES: dict[Operator, tuple[Comparison, ...]] = {
    Operator.GREATER: (">",),
    Operator.AT_LEAST: (">=",),
    Operator.LESS: ("<",),
    Operator.AT_MOST: ("<=",),
    Operator.BETWEEN: (">", "<"),
    Operator.NOT_BETWEEN: ("<=", ">="),
}
_ORDERS: dict[Comparison, tuple[int, ...]] = {"=": (0,), ">": (1,), ">=": (0, 1), "<": (-1,), "<=": (-1, 0)}


def holds(operator: Operator, orders: Sequence[int]) -> bool:
    """Return whether a value meets the operator, given that it is below (-1), at (0) or above (1) each operand."""
    if operator in MEMBERSHIP:
        return (0 in orders) != (operator in EXCLUSION)
    sides = (found in _ORDERS[comparison] for comparison, found in zip(_RANGES[operator], orders, strict=True))
    return any(sides) if operator is Operator.NOT_BETWEEN else all(sides)


def metric_meets(value: Number, operator: Operator, operands: Sequence[Number]) -> bool:
    return not is_nan(value) and holds(operator, [order(value, operand) for operand in operands])


def each_row(operator: Operator, bounds: Sequence[Bound], compare: Callable[[Comparison, Bound], Expr]) -> Expr:
    """Return the condition on each row, built from single comparisons."""
    if operator in MEMBERSHIP:
        found = any_of(compare("=", bound) for bound in bounds)
        return ~found if operator in EXCLUSION else found
    sides = (compare(comparison, bound) for comparison, bound in zip(_RANGES[operator], bounds, strict=True))
    return any_of(sides) if operator is Operator.NOT_BETWEEN else all_of(sides)


def each_number(value: Expr, held: DataType, operator: Operator, bounds: Sequence[Computed]) -> Expr:
    """Return the condition on each number, with no tolerance.

    NaN meets only `!=` and `not in`; null gives no answer.
    """
    if not held.is_exact and all(bound == int(bound) for bound in bounds):
        value, held = convert(value, held, DOUBLE), DOUBLE  # a narrow float may round 0.1, but not a whole bound
    if operator in MEMBERSHIP:
        found = _is_among(value, held, bounds)
        return ~found if operator in EXCLUSION else found
    test = each_row(operator, bounds, lambda comparison, bound: compare_number(value, held, comparison, bound))
    if held.is_exact or operator in (Operator.LESS, Operator.AT_MOST, Operator.BETWEEN):
        return test
    return test & Compare(value, "<=", ConstantValue(math.inf, held))


def compare_number(value: Expr, held: DataType, comparison: Comparison, bound: Computed) -> Expr:
    """Return the comparison of each number with a bound.

    An exact number is compared with the nearest one that its type can hold on the right side of the bound.
    """
    if comparison == "=":
        return _is_among(value, held, [bound])
    if not held.is_exact:
        return Compare(value, comparison, ConstantValue(to_float(bound), held))
    position = Fraction(bound) * 10**held.scale
    steps = math.floor(position) if comparison in (">", "<=") else math.ceil(position)
    if held.lowest <= steps <= held.highest:
        return Compare(value, comparison, ConstantValue(held.value_of(steps), held))
    return ~IsNull(value) if (steps < held.lowest) == (comparison in (">", ">=")) else FALSE


def _is_among(value: Expr, held: DataType, bounds: Sequence[Computed]) -> Expr:
    if not held.is_exact:
        return IsIn(value, tuple(map(to_float, bounds)), held)
    positions = (Fraction(bound) * 10**held.scale for bound in bounds)
    steps = (int(at) for at in positions if at.denominator == 1 and held.lowest <= at <= held.highest)
    return IsIn(value, tuple(map(held.value_of, steps)), held)
