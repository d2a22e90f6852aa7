"""The values that operands stand for in a run."""

from __future__ import annotations

import math
import operator
import statistics
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, time, tzinfo
from fractions import Fraction
from typing import Any

from dqdl.common.numbers import Number, is_finite
from dqdl.errors import RuleError
from dqdl.syntax import tree
from dqdl.syntax.tree import Operand

Computed = Fraction | float  # exact, unless a float took part
Earlier = Callable[[int], Sequence[Number]]  # up to so many earlier values, newest first

_OPERATIONS: dict[str, Callable[[Computed, Computed], Computed]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}
_REDUCERS: dict[str, Callable[[list[Any]], Computed]] = {
    "avg": lambda values: sum(values) / len(values),
    "median": statistics.median,
    "min": min,
    "max": max,
    "sum": sum,
    "std": lambda values: math.sqrt(statistics.pvariance([Fraction(value) for value in values])),
}


def _no_earlier_values(_: int) -> Sequence[Number]:
    raise RuleError("last() compares a metric with earlier runs; it cannot bound the value of each row")


def number_of(operand: Operand, earlier: Earlier = _no_earlier_values) -> Computed:
    try:
        result = _number(operand, earlier)
    except ZeroDivisionError:
        raise RuleError(f"{operand} divides by zero") from None
    except OverflowError:
        result = math.inf
    if not is_finite(result):
        raise RuleError(f"{operand} is too large")
    return result


def _number(operand: Operand, earlier: Earlier) -> Computed:
    match operand:
        case tree.Number(value):
            return Fraction(value)
        case tree.Size():
            return Fraction(operand.bytes)
        case tree.Arithmetic(symbol, left, right):
            return _OPERATIONS[symbol](_number(left, earlier), _number(right, earlier))
        case tree.Call("last", arguments):
            values = _list(operand, earlier)
            if arguments and _number(arguments[0], earlier) > 1:
                raise RuleError(f"{operand} is a list; reduce it to a number, as in avg({operand})")
            return values[0]
        case tree.Call("abs", (argument,)):
            return max(number := _number(argument, earlier), -number)
        case tree.Call("index", (source, position)):
            values, at = _list(source, earlier), _number(position, earlier)
            if at != int(at) or not 0 <= at < len(values):
                raise RuleError(f"{operand} has no such item: the list holds {len(values)}, counted from 0")
            return values[int(at)]
        case tree.Call(function, arguments) if function in _REDUCERS:
            return _REDUCERS[function]([value for argument in arguments for value in _list(argument, earlier)])
    raise RuleError(f"{operand} is not a number")


def _list(operand: Operand, earlier: Earlier) -> list[Computed]:
    if not (isinstance(operand, tree.Call) and operand.function == "last"):
        return [_number(operand, earlier)]
    length = _number(operand.arguments[0], earlier) if operand.arguments else 1
    if length < 1 or length != int(length):
        raise RuleError(f"{operand} needs a whole number of runs, from 1")
    values = earlier(int(length))
    if not all(map(is_finite, values)):
        raise RuleError(f"{operand} holds a value that is not a finite number; exclude that run from the history")
    return [value if isinstance(value, float) else Fraction(value) for value in values] or [Fraction(0)]


def time_of(operand: Operand, now: datetime, zone: tzinfo = UTC) -> date:
    """Return a calendar day, or an instant as a datetime in UTC without a zone."""
    try:
        match operand:
            case tree.Date(value):
                return in_utc(value) if isinstance(value, datetime) else value
            case tree.TimeOfDay(clock):
                return in_utc(datetime.combine(now.astimezone(zone).date(), clock, zone))
            case tree.Now(offset, sign):
                minute = in_utc(now).replace(second=0, microsecond=0)
                return minute if offset is None else minute + offset.value * (1 if sign == "+" else -1)
    except OverflowError:
        raise RuleError(f"{operand} lies outside the years 1 to 9999") from None
    raise RuleError(f"{operand} is not a date")


def in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(tzinfo=None)


def as_instant(moment: date) -> datetime:
    return moment if isinstance(moment, datetime) else datetime.combine(moment, time.min)
