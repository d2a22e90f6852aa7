"""Numbers as metrics hold them, how they compare, and how they are shown."""

from __future__ import annotations

import math
from collections.abc import Iterable
from decimal import Decimal, getcontext
from fractions import Fraction

Number = int | Decimal | Fraction | float
RELATIVE_TOLERANCE = 1e-12
_TOLERANCE, _TOLERANCE_SCALE = RELATIVE_TOLERANCE.as_integer_ratio()


def is_finite(value: Number) -> bool:
    return not isinstance(value, float) or math.isfinite(value)


def is_nan(value: Number) -> bool:
    return isinstance(value, float) and math.isnan(value)


def to_float(value: Number) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def order(metric: Number, operand: Number) -> int:
    """Return -1, 0 or 1 as the metric is below, equal to or above a finite operand.

    Integers and decimals compare exactly and floats within a tolerance. A quotient gets the tolerance too, as 1/3
    cannot be written, but not against a whole number: one failing row keeps a share from equalling 1.
    """
    if not is_finite(metric):
        return 1 if metric > 0 else -1
    # In whole numbers, since a rule by segment comes here for each segment and Fraction's arithmetic is slow.
    (ours, our_scale), (theirs, their_scale) = _ratio(metric), _ratio(operand)
    excess = ours * their_scale - theirs * our_scale
    rounded = isinstance(metric, float) or isinstance(operand, float)
    tolerant = rounded or (type(metric) is Fraction and their_scale != 1)
    if tolerant and abs(excess) * _TOLERANCE_SCALE <= abs(theirs) * our_scale * _TOLERANCE:
        return 0
    return (excess > 0) - (excess < 0)


def _ratio(value: Number) -> tuple[int, int]:
    try:
        return value.as_integer_ratio()
    except AttributeError:  # one of NumPy's integers
        return int(value), 1


def to_decimal(value: Number, digits: int) -> Decimal:
    """Round a finite number to so many significant digits, but never before the decimal point."""
    numerator, denominator = _ratio(value)
    context = getcontext().copy()
    context.prec = max(digits, Decimal(abs(numerator) // denominator).adjusted() + 1)
    return context.divide(numerator, denominator).normalize(context)


def format_number(value: Number, apart_from: Iterable[Number] = ()) -> str:
    """Format six digits, or as many more as show on which side of 1 and of each of `apart_from` the value lies."""
    if not is_finite(value):
        return "NaN" if is_nan(value) else "Infinity" if value > 0 else "-Infinity"
    if isinstance(value, int | Decimal):
        return f"{to_decimal(value, 80):,f}"
    sides = [(bound, side) for bound in (1, *apart_from) if (side := order(value, bound))]
    for digits in range(6, 41):
        shown = to_decimal(value, digits)
        if all(order(shown, bound) == side for bound, side in sides):
            break
    return f"{shown:,f}" if -10 < shown.adjusted() < 21 else f"{float(shown):.{digits}g}"


def format_share(part: int, whole: int) -> str:
    """Return a percentage that reads as 0% or 100% only if it is."""
    for digits in range(3, 41):
        shown = to_decimal(Fraction(100 * part, whole), digits)
        if shown != 100 or part == whole:
            break
    return f"{shown:f}%"


def counted(count: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun[-1] == "y" and noun[-2] not in "aeou" else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"
