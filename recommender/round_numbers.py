"""Numbers as a person would write them. Bounds only ever move outwards."""

from __future__ import annotations

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal, localcontext

from dqdl.common.numbers import format_share, to_decimal


def down(value: float, slack: float) -> Decimal:
    """Return the roundest number at or below the value, by no more than `slack`."""
    return _rounded(value, slack, ROUND_FLOOR)


def up(value: float, slack: float) -> Decimal:
    return _rounded(value, slack, ROUND_CEILING)


def _rounded(value: float, slack: float, rounding: str) -> Decimal:
    exact = Decimal(repr(float(value)))
    if not 0 < slack < math.inf or not value:
        return exact.normalize() + 0
    with localcontext(prec=700):
        for power in range(max(exact.adjusted() + 1, math.floor(math.log10(slack))), exact.adjusted() - 18, -1):
            for step in (Decimal(1).scaleb(power), Decimal(5).scaleb(power - 1)):
                rounded = (exact / step).to_integral_value(rounding) * step
                if abs(rounded - exact) <= slack:
                    return rounded.normalize() + 0
    return exact


def roughly(value: float) -> str:
    shown = to_decimal(value, 3)
    return f"{shown:,f}" if -7 < shown.adjusted() < 16 else f"{value:.3g}"


def vaguely(value: float) -> str:
    """Format a number to two digits, since an extreme is one row's own value, such as the highest salary."""
    return roughly(float(f"{value:.2g}"))


def percent(share: float) -> str:
    return format_share(*float(share).as_integer_ratio()) if share > 0.01 else f"{to_decimal(100 * share, 2):f}%"
