"""Arithmetic operators. Integers wrap round, a decimal that overflows is null, and so is a division by zero."""

from __future__ import annotations

import operator
from collections.abc import Callable
from decimal import Decimal

import polars as pl

from dqdl.errors import RuleError
from dqdl.sql.functions import intervals
from dqdl.sql.functions.registry import call, function
from dqdl.sql.values import numbers
from dqdl.sql.values.casts import cast
from dqdl.sql.values.coercion import NUMBER, coerced, unified
from dqdl.sql.values.terms import ConstantTerm, Kernel, Term, apply, constant, rowwise
from dqdl.sql.values.types import (
    BIGINT,
    DOUBLE,
    INT,
    MAX_PRECISION,
    NULL,
    PERIOD,
    TINYINT,
    Type,
    adjusted_decimal,
    as_decimal,
    decimal,
)

_EXACTLY = {"+": numbers.WIDE.add, "-": numbers.WIDE.subtract, "*": numbers.WIDE.multiply}
_OPERATORS: dict[str, Kernel] = {"+": operator.add, "-": operator.sub, "*": operator.mul}


def _operands(left: Term, right: Term, symbol: str) -> list[Term]:
    """Return two numbers of one type, or else two decimals that each keep their own digits."""
    if NULL in (left.type, right.type) and (left.type.is_numeric or right.type.is_numeric):
        left, right = unified([left, right], symbol)
    terms = [coerced(left, NUMBER, symbol), coerced(right, NUMBER, symbol)]
    if any(term.type.is_decimal for term in terms) and not any(term.type.is_floating for term in terms):
        return [_as_decimal(term) for term in terms]
    return unified(terms, symbol)


def _as_decimal(term: Term) -> Term:
    if isinstance(term, ConstantTerm) and term.is_literal and term.type.is_integral and term.type != TINYINT:
        return cast(term, decimal(len(str(abs(term.value))), 0))
    return cast(term, as_decimal(term.type))


def _is_temporal(*terms: Term) -> bool:
    return any(term.type.is_datetime or term.type.is_interval or term.type == PERIOD for term in terms)


def _wrapped(sql: str, kind: Type) -> str:
    """Return SQL that cuts a wider integer to the bits of `kind`."""
    half = 2 ** (kind.bits - 1)
    return f"CAST((({sql} + {half}) & {2 * half - 1}) - {half} AS {kind.duckdb})"


def _simple(symbol: str) -> Callable[[Term, Term], Term]:
    def build(left: Term, right: Term) -> Term:
        if _is_temporal(left, right):
            return intervals.operate(symbol, left, right)
        left, right = _operands(left, right, symbol)
        if left.type.is_decimal:
            return _decimal_operation(symbol, left, right)
        sql = f"{{}} {symbol} {{}}"
        if left.type.is_integral:
            sql = _wrapped(f"CAST({{}} AS HUGEINT) {symbol} {{}}", left.type)
        return apply(left.type, [left, right], _OPERATORS[symbol], sql, operation=("compute", symbol))

    return build


for _symbol in _OPERATORS:
    function(_symbol)(_simple(_symbol))


def _decimal_operation(symbol: str, left: Term, right: Term) -> Term:
    one, other = left.type, right.type
    if symbol == "*":
        precision, scale = one.precision + other.precision + 1, one.scale + other.scale
    else:
        scale = max(one.scale, other.scale)
        precision = max(one.precision - one.scale, other.precision - other.scale) + scale + 1
    kind = adjusted_decimal(precision, scale)
    operation = ("compute", symbol)
    if precision > MAX_PRECISION:
        exactly = rowwise(lambda a, b: numbers.fit(_EXACTLY[symbol](a, b), kind), kind)
        return apply(kind, [left, right], exactly, operation=operation)
    # Polars keeps the larger scale of the two, so the left one is given the result's.
    return apply(kind, [left, right], lambda a, b: _OPERATORS[symbol](a.cast(kind.polars), b), operation=operation)


@function("/")
def divide(left: Term, right: Term) -> Term:
    if _is_temporal(left, right):
        return intervals.operate("/", left, right)
    if NULL in (left.type, right.type) or not (left.type.is_decimal or right.type.is_decimal):
        left, right = (coerced(term, DOUBLE, "/") for term in (left, right))
    left, right = _operands(left, right, "/")
    one, other = left.type, right.type
    if not one.is_decimal:
        return apply(
            DOUBLE,
            [left, right],
            lambda a, b: numbers.quotient(a, _nonzero(b)),
            "{} / nullif({}, 0)",
            operation=("divide",),
        )
    scale = max(6, one.scale + other.precision + 1)
    return divide_decimals(left, right, adjusted_decimal(one.precision - one.scale + other.scale + scale, scale))


def divide_decimals(left: Term, right: Term, kind: Type) -> Term:
    one, other = left.type, right.type
    shift = kind.scale + other.scale - one.scale
    if shift < 0 or one.precision + shift >= MAX_PRECISION:
        exactly = rowwise(lambda a, b: numbers.fit(numbers.WIDE.divide(a, b), kind) if b else None, kind)
        return apply(kind, [left, right], exactly, operation=("divide",))
    return apply(
        kind,
        [left, right],
        lambda a, b: _divide_unscaled(a.to_physical(), b.to_physical(), shift, kind),
        operation=("divide",),
    )


def _divide_unscaled(dividend: pl.Expr, divisor: pl.Expr, shift: int, kind: Type) -> pl.Expr:
    doubled = dividend.abs() * pl.lit(2 * 10**shift, pl.Int128)
    digits = (doubled // _nonzero(divisor).abs() + 1) // 2 * dividend.sign() * divisor.sign()
    last_place = pl.lit(Decimal(1).scaleb(-kind.scale), pl.Decimal(MAX_PRECISION, kind.scale))
    return (digits.cast(pl.Decimal(MAX_PRECISION, 0)) * last_place).cast(kind.polars, strict=False)


def _nonzero(number: pl.Expr) -> pl.Expr:
    return pl.when(number != 0).then(number)


@function("div")
def integer_divide(left: Term, right: Term) -> Term:
    left, right = _operands(left, right, "DIV")
    if left.type.is_floating:
        raise RuleError(f"DIV needs integers or decimals, not {left.type}")
    if left.type.is_decimal:
        whole = decimal(MAX_PRECISION, 0)
        exactly = rowwise(lambda a, b: numbers.fit(numbers.WIDE.divide_int(a, b), whole) if b else None, whole)
        return cast(apply(whole, [left, right], exactly), BIGINT)
    return apply(BIGINT, [cast(left, BIGINT), cast(right, BIGINT)], lambda a, b: numbers.toward_zero(a, _nonzero(b)))


@function("% mod")
def remainder(left: Term, right: Term) -> Term:
    """Return the remainder, which has the sign of the dividend."""
    left, right = _operands(left, right, "%")
    one, other = left.type, right.type
    if one.is_decimal:
        scale = max(one.scale, other.scale)
        kind = adjusted_decimal(min(one.precision - one.scale, other.precision - other.scale) + scale, scale)
        exactly = rowwise(lambda a, b: numbers.fit(numbers.WIDE.remainder(a, b), kind) if b else None, kind)
        return apply(kind, [left, right], exactly)
    if one.is_floating:
        return apply(one, [left, right], lambda a, b: numbers.float_remainder(a, _nonzero(b), one))
    return apply(one, [left, right], lambda a, b: a - numbers.toward_zero(a, _nonzero(b)) * b, operation=("remainder",))


@function("pmod")
def pmod(left: Term, right: Term) -> Term:
    rest = remainder(left, right)
    shifted = cast(remainder(call("+", rest, right), right), rest.type)
    return call("if", call("<", rest, constant(0, INT)), shifted, rest)


def _signed(names: str, body: Kernel) -> None:
    def build(value: Term) -> Term:
        value = value if value.type.is_interval else coerced(value, NUMBER, f"{names}()")
        return apply(value.type, [value], body, operation=(names,))

    function(names)(build)


_signed("negative", operator.neg)
_signed("positive", lambda number: number)
_signed("abs", pl.Expr.abs)


def _try(name: str, symbol: str) -> None:
    def build(left: Term, right: Term) -> Term:
        result = call(symbol, left, right)
        if not result.type.is_integral:
            return result
        kind = result.type

        def checked(a: pl.Expr, b: pl.Expr) -> pl.Expr:
            return _OPERATORS[symbol](a.cast(pl.Int128), b.cast(pl.Int128)).cast(kind.polars, strict=False)

        return apply(kind, [cast(left, kind), cast(right, kind)], checked)

    function(name)(build)


for _name, _symbol in {"try_add": "+", "try_subtract": "-", "try_multiply": "*", "try_divide": "/"}.items():
    _try(_name, _symbol)


def _bitwise(symbol: str, body: Kernel) -> None:
    def build(left: Term, right: Term) -> Term:
        terms = unified([left, right], symbol)
        if not terms[0].type.is_integral:
            raise RuleError(f"{symbol} needs integers, not {terms[0].type}")
        return apply(terms[0].type, terms, body)

    function(symbol)(build)


_bitwise("&", operator.and_)
_bitwise("|", operator.or_)
_bitwise("^", operator.xor)
function("~")(lambda value: call("^", value, constant(-1, TINYINT)))


def _shift(name: str, body: Callable[[pl.Expr, pl.Expr], pl.Expr]) -> None:
    def build(value: Term, places: Term) -> Term:
        kind = BIGINT if value.type == BIGINT else INT

        def shift(number: pl.Expr, count: pl.Expr) -> pl.Expr:
            factor = pl.lit(2, pl.UInt64).pow((count % kind.bits).cast(pl.UInt32)).cast(pl.Int128)
            return body(number.cast(pl.Int128), factor).cast(kind.polars, wrap_numerical=True)

        return apply(kind, [coerced(value, kind, f"{name}()"), coerced(places, INT, f"{name}()")], shift)

    function(name)(build)


_shift("shiftleft", operator.mul)
_shift("shiftright", operator.floordiv)
