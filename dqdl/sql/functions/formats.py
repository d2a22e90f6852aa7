"""Numbers and values laid out as text."""

from __future__ import annotations

import re
from decimal import ROUND_HALF_EVEN, Decimal

from dqdl.errors import RuleError
from dqdl.sql.functions.registry import call, function
from dqdl.sql.values import numbers
from dqdl.sql.values.casts import cast
from dqdl.sql.values.coercion import ANY, NUMBER
from dqdl.sql.values.terms import Term, apply, constant, constant_value, rowwise
from dqdl.sql.values.types import DOUBLE, MAX_PRECISION, STRING

_SPECIFIER = re.compile(r"(%[^A-Za-z%]*[A-Za-z%]?)")
_SUPPORTED = re.compile(r"%(?P<flag>[-0]?)(?P<width>[1-9][0-9]{0,3})?(?:\.(?P<places>[0-9]{1,2}))?(?P<letter>[sdf])")
_DOUBLE_DIGITS = 15


@function("format_number", NUMBER, ANY)
def format_number(number: Term, places: Term) -> Term:
    if not places.type.is_integral:
        raise RuleError("format_number() is supported with a number of places, not with a pattern")
    return apply(STRING, [number, places], rowwise(_with_separators, STRING), refuses=True)


def _with_separators(number: float | Decimal, places: int) -> str | None:
    exact = Decimal(number)
    digits = max(exact.adjusted() + 1, 1) + places
    if not exact.is_finite() or digits > (_DOUBLE_DIGITS if isinstance(number, float) else 2 * MAX_PRECISION):
        raise RuleError("format_number() is supported only for as many digits as the number's type holds")
    return f"{exact.quantize(Decimal(1).scaleb(-places), ROUND_HALF_EVEN, numbers.WIDE):,f}" if places >= 0 else None


@function("format_string printf", STRING, ANY)
def format_string(layout: Term, *values: Term) -> Term:
    written = constant_value(layout, "the format of format_string()")
    if written is None:
        return layout
    remaining, pieces = iter(values), []
    for at, piece in enumerate(_SPECIFIER.split(written)):
        is_text = at % 2 == 0 or piece == "%%"
        pieces.append(
            constant(piece.replace("%%", "%"), STRING) if is_text else _formatted(piece, next(remaining, None))
        )
    return call("concat", *pieces)


def _formatted(specifier: str, value: Term | None) -> Term:
    if value is None:
        raise RuleError(f"format_string() has no value for {specifier}")
    kind, match = value.type, _SUPPORTED.fullmatch(specifier)
    fitting = {"s": kind == STRING or kind.is_numeric, "d": kind.is_integral, "f": kind.is_floating}
    if not match or not fitting[match["letter"]]:
        raise RuleError(f"format_string() with {specifier} for {kind} is not supported")
    width, places = int(match["width"] or 0), None if match["places"] is None else int(match["places"])

    def padded(text: str) -> str:
        if match["flag"] == "0" and text[-1:].isdecimal():
            return text.zfill(width)
        return text.ljust(width) if match["flag"] == "-" else text.rjust(width)

    def fixed(number: float) -> str:
        digits = Decimal(repr(number))
        last_place = Decimal(1).scaleb(-6 if places is None else -places)
        return padded(f"{digits.quantize(last_place, context=numbers.WIDE) if digits.is_finite() else digits:f}")

    if match["letter"] == "f":
        text = apply(STRING, [cast(value, DOUBLE)], rowwise(fixed, STRING))
    else:
        text = apply(STRING, [cast(value, STRING)], rowwise(lambda it: padded(it[:places]), STRING))
    return call("coalesce", text, constant(padded("null"[:places]), STRING))
