"""Kernels that read, round and print numbers as Java does."""

from __future__ import annotations

import math
import re
from decimal import ROUND_HALF_UP, Context, Decimal

import polars as pl

from dqdl.sql.values.terms import batchwise, on_batches, rowwise
from dqdl.sql.values.types import MAX_PRECISION, STRING, Type

BLANKS = "".join(map(chr, range(33)))  # what Java's trim() drops
BLANKS_AND_DELETE = BLANKS + "\x7f"
WIDE = Context(prec=400, rounding=ROUND_HALF_UP)  # enough for any double, and for any product of two decimals
_HEXADECIMAL = r"(?i)([+-]?0x(?:[0-9a-f]+\.?[0-9a-f]*|\.[0-9a-f]+)p[+-]?[0-9]{1,2})[df]?"
_NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,9})?"


def parse_integer(text: pl.Expr, kind: Type, *, drop_fraction: bool) -> pl.Expr:
    text = text.str.strip_chars(BLANKS_AND_DELETE)
    if drop_fraction:
        text = text.str.replace(r"^([+-]?)([0-9]*)\.[0-9]*$", "${1}0${2}")
    return text.cast(kind.polars, strict=False)


def parse_float(text: pl.Expr, kind: Type) -> pl.Expr:
    def kernel(word: pl.Expr) -> pl.Expr:
        number = word.str.replace(r"([0-9.])[dDfF]$", "${1}").cast(kind.polars, strict=False)
        is_odd = word.str.contains(r"^(?:[+-][nN]|[+-]?0[xX])")
        return pl.when(is_odd).then(rowwise(_odd_float, kind)(pl.when(is_odd).then(word))).otherwise(number)

    return batchwise(kernel, [text.str.strip_chars(BLANKS)], kind.polars)


def _odd_float(word: str) -> float | None:
    """Read the floats that only Java does: hexadecimal ones, and a signed NaN in exactly that spelling."""
    if hexadecimal := re.fullmatch(_HEXADECIMAL, word):
        return float.fromhex(hexadecimal[1])
    return math.nan if word[1:] == "NaN" else None


def parse_decimal(text: pl.Expr, kind: Type) -> pl.Expr:
    def exactly(word: str) -> Decimal | None:
        return fit(Decimal(word), kind) if re.fullmatch(_NUMBER, word) else None

    if kind.scale == MAX_PRECISION:
        return rowwise(exactly, kind)(text.str.strip_chars(BLANKS))

    def kernel(word: pl.Expr) -> pl.Expr:
        # Polars rounds half to even, so it reads one more place, which is all that rounding half up looks at.
        longer = pl.Decimal(MAX_PRECISION, kind.scale + 1)
        plain = word.str.extract(
            rf"^([+-]?[0-9]{{1,{36 - min(kind.scale, 35)}}}(?:\.[0-9]{{0,{kind.scale + 1}}}|$))[0-9]*$"
        )
        read = plain.cast(longer, strict=False)
        return batchwise(
            lambda number, rest: pl.coalesce(rescale(number, kind), rowwise(exactly, kind)(rest)),
            [read, pl.when(read.is_null()).then(word)],
            kind.polars,
        )

    return batchwise(kernel, [text.str.strip_chars(BLANKS)], kind.polars)


def rescale(number: pl.Expr, kind: Type) -> pl.Expr:
    """Convert a decimal to another, rounded half up. It is null if it does not fit."""
    return number.round(kind.scale, mode="half_away_from_zero").cast(kind.polars, strict=False)


def fit(number: Decimal, kind: Type) -> Decimal | None:
    """Rescale one number, as `rescale` does a column."""
    whole_digits = kind.precision - kind.scale
    if number and number.adjusted() >= whole_digits:
        return None
    rounded = number.quantize(Decimal(1).scaleb(-kind.scale), context=WIDE)
    return None if rounded and rounded.adjusted() >= whole_digits else rounded


def saturate(number: pl.Expr, kind: Type) -> pl.Expr:
    """Return a float as int or bigint: cut toward zero, held within the type's range, and 0 for NaN."""
    limit = 2 ** (kind.bits - 1)
    wide = number.cast(pl.Float64).fill_nan(0).clip(-float(limit), float(limit)).cast(pl.Int128)
    return wide.clip(-limit, limit - 1).cast(kind.polars)


def format_decimal(number: pl.Expr, kind: Type) -> pl.Expr:
    """Format a decimal as Java does, which like Python turns to an exponent below a millionth."""
    if kind.scale <= 6:
        return number.cast(pl.String)
    is_tiny = number.to_physical().abs() < pl.lit(10 ** (kind.scale - 6), pl.Int128)
    return pl.coalesce(rowwise(str, STRING)(pl.when(is_tiny).then(number)), number.cast(pl.String))


def format_float(number: pl.Expr) -> pl.Expr:
    """Format a float as Java's `toString` does, which turns to an exponent sooner than Polars."""
    text = number.cast(pl.String)
    is_plain = (number == 0) | ((number.abs() >= 1e-3) & (number.abs() < 1e7))
    return pl.coalesce(pl.when(is_plain).then(text), rowwise(scientific, STRING)(pl.when(~is_plain).then(text)))


def scientific(shortest: str) -> str:
    number = Decimal(shortest)
    if not math.isfinite(number):
        return str(number)
    first, *rest = map(str, number.normalize(WIDE).as_tuple().digits)
    return f"{'-' if number < 0 else ''}{first}.{''.join(rest) or '0'}E{number.adjusted()}"


def quotient(dividend: pl.Expr, divisor: pl.Expr | float) -> pl.Expr:
    """Divide doubles exactly. Polars multiplies by the inverse of a constant divisor, which can miss the last bit."""
    dividend = dividend.cast(pl.Float64)
    return batchwise(pl.Expr.truediv, [dividend, pl.when(dividend.is_not_null()).then(divisor)], pl.Float64())


def toward_zero(dividend: pl.Expr, divisor: pl.Expr | int) -> pl.Expr:
    """Divide integers as Java does. Polars rounds down."""
    was_rounded_down = (dividend % divisor != 0) & ((dividend < 0) != (divisor < 0))
    return dividend // divisor + was_rounded_down.cast(pl.Int8)


def float_remainder(dividend: pl.Expr, divisor: pl.Expr, kind: Type) -> pl.Expr:
    """Return C's exact `fmod`, which Polars lacks."""

    def fmod(left: pl.Series, right: pl.Series) -> pl.Series:
        import numpy as np

        with np.errstate(all="ignore"):
            rest = pl.Series(np.fmod(left.to_numpy(), right.to_numpy()))
        return rest.set(left.is_null() | right.is_null(), None)

    return on_batches(fmod, [dividend, divisor], kind.polars)
