"""Rounding and the functions of a double."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from decimal import ROUND_HALF_EVEN, ROUND_HALF_UP, Decimal

import polars as pl

from dqdl.errors import RuleError
from dqdl.sql.functions.registry import function, kernel, per_row
from dqdl.sql.values import numbers
from dqdl.sql.values.casts import cast
from dqdl.sql.values.coercion import NUMBER
from dqdl.sql.values.terms import Kernel, Term, apply, batchwise, constant, constant_value, rowwise
from dqdl.sql.values.types import BIGINT, DOUBLE, INT, MAX_PRECISION, Type, decimal

_LARGEST_EXPONENT = math.log(sys.float_info.max)
_NEAR_A_TIE = 1e-6
_MAX_QUICK_PLACES = 15

for _name, _method in {
    "sqrt": pl.Expr.sqrt,
    "cbrt": pl.Expr.cbrt,
    "exp": pl.Expr.exp,
    "sin": pl.Expr.sin,
    "cos": pl.Expr.cos,
    "tan": pl.Expr.tan,
    "asin": pl.Expr.arcsin,
    "acos": pl.Expr.arccos,
    "atan": pl.Expr.arctan,
    "sinh": pl.Expr.sinh,
    "cosh": pl.Expr.cosh,
    "tanh": pl.Expr.tanh,
    "degrees": pl.Expr.degrees,
    "radians": pl.Expr.radians,
    "sign signum": pl.Expr.sign,
}.items():
    kernel(_name, DOUBLE, returns=DOUBLE)(_method)

function("pi")(lambda: constant(math.pi, DOUBLE))
function("e")(lambda: constant(math.e, DOUBLE))
kernel("rint", DOUBLE, returns=DOUBLE)(lambda x: x.round(mode="half_to_even"))
kernel("atan2", DOUBLE, returns=DOUBLE)(lambda y, x: pl.arctan2(y + 0.0, x + 0.0))
per_row("log10", DOUBLE, returns=DOUBLE)(lambda x: None if x <= 0 else math.log10(x))  # Polars misses log10(1000)
kernel("log1p", DOUBLE, returns=DOUBLE)(lambda x: pl.when(x > -1).then(x.log1p()))
kernel("cot", DOUBLE, returns=DOUBLE)(lambda x: numbers.quotient(pl.lit(1.0), x.tan()))
per_row("expm1", DOUBLE, returns=DOUBLE)(lambda x: math.inf if x > _LARGEST_EXPONENT else math.expm1(x))
per_row("hypot", DOUBLE, returns=DOUBLE)(lambda a, b: math.hypot(a, b))
per_row("factorial", INT, returns=BIGINT)(lambda n: math.factorial(n) if 0 <= n <= 20 else None)


@kernel("pow power", DOUBLE, returns=DOUBLE)
def power(base: pl.Expr, exponent: pl.Expr) -> pl.Expr:
    # Given a constant exponent, Polars would take a square root or multiply, which can differ from Java.
    each_row = pl.when(base.is_not_null()).then(exponent)
    is_undefined = (base.abs() == 1) & ~exponent.is_finite()
    return pl.when(is_undefined).then(math.nan).otherwise(batchwise(pl.Expr.pow, [base, each_row], pl.Float64()))


@kernel("ln", DOUBLE, returns=DOUBLE)
def _ln(number: pl.Expr) -> pl.Expr:
    return pl.when(number > 0).then(number.log())


kernel("log2", DOUBLE, returns=DOUBLE)(lambda x: numbers.quotient(_ln(x), math.log(2)))


@kernel("log", DOUBLE, returns=DOUBLE)
def log(first: pl.Expr, second: pl.Expr | None = None) -> pl.Expr:
    return _ln(first) if second is None else numbers.quotient(_ln(second), _ln(first))


@per_row("width_bucket", DOUBLE, DOUBLE, DOUBLE, BIGINT, returns=BIGINT)
def width_bucket(value: float, low: float, high: float, count: int) -> int | None:
    if count <= 0 or math.isnan(value) or low == high or not (math.isfinite(low) and math.isfinite(high)):
        return None
    if low > high:
        value, low, high = -value, -low, -high
    return 0 if value < low else count + 1 if value >= high else int(count * (value - low) / (high - low)) + 1


def _to_whole(names: str, body: Kernel) -> None:
    def build(value: Term) -> Term:
        kind = value.type
        if kind.is_decimal:
            whole = decimal(kind.precision - kind.scale + 1, 0) if kind.scale else kind
            return apply(whole, [value], body)
        if kind == BIGINT:
            return value
        return apply(BIGINT, [cast(value, DOUBLE)], lambda number: numbers.saturate(body(number), BIGINT))

    function(names, NUMBER)(build)


_to_whole("floor", pl.Expr.floor)
_to_whole("ceil ceiling", pl.Expr.ceil)


def _rounding(name: str, mode: str) -> Callable[..., Term]:
    def build(value: Term, scale: Term | None = None) -> Term:
        kind, places = value.type, constant_value(scale, f"the scale of {name}()") if scale else 0
        if places is None:
            return constant(None, kind)
        if abs(places) > MAX_PRECISION:
            raise RuleError(f"{name}() to more than {MAX_PRECISION} places is not supported")
        if kind.is_floating:
            return cast(apply(DOUBLE, [cast(value, DOUBLE)], lambda x: _round_double(x, places, mode)), kind)
        if kind.is_integral:
            wide = decimal(MAX_PRECISION, 0)
            return value if places >= 0 else cast(_round_decimal(cast(value, wide), wide, places, mode), kind)
        whole_digits, kept = kind.precision - kind.scale + 1, min(kind.scale, max(places, 0))
        return _round_decimal(value, decimal(max(whole_digits, 1 - places) + kept, kept), places, mode)

    return build


function("round", NUMBER, INT)(_rounding("round", ROUND_HALF_UP))
function("bround", NUMBER, INT)(_rounding("bround", ROUND_HALF_EVEN))


def _quantized(number: Decimal, places: int, mode: str) -> Decimal:
    return number.quantize(Decimal(1).scaleb(-places), mode, numbers.WIDE)


def _round_decimal(value: Term, kind: Type, places: int, mode: str) -> Term:
    if places >= 0 and mode == ROUND_HALF_UP:
        return apply(kind, [value], lambda number: numbers.rescale(number, kind))
    return apply(kind, [value], rowwise(lambda number: numbers.fit(_quantized(number, places, mode), kind), kind))


def _round_double(number: pl.Expr, places: int, mode: str) -> pl.Expr:
    """Round as Spark does, by the digits that it would print. Arithmetic gives the same, except close to a tie."""

    def by_digits(value: float) -> float:
        return float(_quantized(Decimal(repr(value)), places, mode)) + 0.0 if math.isfinite(value) else value

    slow = rowwise(by_digits, DOUBLE)
    if not 0 <= places <= _MAX_QUICK_PLACES:
        return slow(number)

    def mixed(value: pl.Expr) -> pl.Expr:
        scaled = value * 10.0**places
        is_clear = ((scaled - scaled.floor() - 0.5).abs() > _NEAR_A_TIE) & (scaled.abs() < 1e9)
        quick = numbers.quotient(scaled.round().cast(pl.Int64, strict=False), 10.0**places)
        return pl.when(is_clear).then(quick).otherwise(slow(pl.when(~is_clear).then(value)))

    return batchwise(mixed, [number], pl.Float64())
