"""Arithmetic on dates, timestamps and intervals."""

from __future__ import annotations

import operator
from collections.abc import Sequence

import polars as pl

from dqdl.errors import RuleError
from dqdl.sql.functions.registry import call, function
from dqdl.sql.values import calendar, numbers
from dqdl.sql.values.casts import cast
from dqdl.sql.values.coercion import NUMBER, coerced, unified
from dqdl.sql.values.terms import Term, apply, constant, refusing
from dqdl.sql.values.types import (
    BIGINT,
    DATE,
    DOUBLE,
    INT,
    MICROS,
    MONTHS,
    NULL,
    PERIOD,
    STRING,
    TIMESTAMP,
    Type,
    decimal,
    interval,
    slot,
)

_SECONDS = decimal(18, 6)
_CLOCK = [MICROS["day"], MICROS["hour"], MICROS["minute"], 1]


def operate(symbol: str, left: Term, right: Term) -> Term:
    if symbol in ("*", "/"):
        result = _scale(symbol, left, right)
    elif right.type == PERIOD:
        result = _add_period(left, right, 1 if symbol == "+" else -1)
    else:
        result = _add(left, right) if symbol == "+" else _subtract(left, right)
    if result is None:
        raise RuleError(f"{left.type} {symbol} {right.type} is not supported")
    return result


def _add(left: Term, right: Term) -> Term | None:
    if left.type.is_interval and right.type.is_interval:
        terms = unified([left, right], "+")
        return apply(terms[0].type, terms, operator.add)
    if left.type.is_interval or (right.type == DATE and not left.type.is_interval):
        left, right = right, left
    if not right.type.is_interval:
        return call("date_add", left, right) if left.type == DATE and not right.type.is_datetime else None
    if left.type == NULL:
        return constant(None, right.type)
    if right.type.unit in MONTHS:
        return apply(left.type, [left, right], add_months) if left.type.is_datetime else None
    if left.type == DATE and right.type.unit == "day":
        return apply(
            DATE, [left, right], lambda day, span: calendar.add_days(day, span // MICROS["day"]), operation=("later",)
        )
    if not (left.type.is_datetime or left.type == STRING):
        return None
    start = coerced(left, TIMESTAMP, "+")
    later = apply(TIMESTAMP, [start, right], lambda at, span: calendar.micros(at) + span, operation=("later",))
    return cast(later, STRING) if left.type == STRING else later


def _subtract(left: Term, right: Term) -> Term | None:
    if right.type.is_interval:
        return _add(left, call("negative", right))
    if not all(term.type.is_datetime or term.type in (STRING, NULL) for term in (left, right)):
        return call("date_sub", left, right) if left.type == DATE else None
    kind = TIMESTAMP if TIMESTAMP in (left.type, right.type) else DATE
    if right.type == STRING:  # Spark reads it as a number of days
        return call("date_sub", left, right) if kind == DATE else None
    ends = [cast(coerced(term, kind, "-"), TIMESTAMP) for term in (left, right)]
    unit = "day" if kind == DATE else "second"
    return apply(interval(unit), ends, lambda end, start: calendar.micros(end) - calendar.micros(start))


def _scale(symbol: str, left: Term, right: Term) -> Term | None:
    if symbol == "*" and right.type.is_interval:
        left, right = right, left
    if not left.type.is_interval:
        return None
    kind = interval("month" if left.type.unit in MONTHS else "second")
    factor = coerced(right, NUMBER, symbol)
    if symbol == "*" and factor.type.is_integral:
        return apply(kind, [left, factor], operator.mul)

    def scaled(span: pl.Expr, by: pl.Expr) -> pl.Expr:
        exact = span * by if symbol == "*" else numbers.quotient(span, by)
        whole = exact.round(mode="half_away_from_zero").cast(pl.Int64, strict=False)
        return refusing(whole, whole.is_null() & exact.is_not_null(), kind, "an interval is too long, or divided by 0")

    return apply(kind, [left, cast(factor, DOUBLE)], scaled, refuses=True)


def add_months(moment: pl.Expr, count: pl.Expr) -> pl.Expr:
    return moment.dt.offset_by(count.cast(pl.String) + "mo")


def _add_period(moment: Term, period: Term, sign: int) -> Term | None:
    def later(at: pl.Expr, parts: pl.Expr) -> pl.Expr:
        return calendar.micros(add_months(at, parts.struct[0] * sign)) + parts.struct[1] * sign

    if not (moment.type.is_datetime or moment.type == STRING):
        return None
    return cast(apply(TIMESTAMP, [coerced(moment, TIMESTAMP, "+"), period], later), moment.type)


def _total(parts: Sequence[Term], sizes: Sequence[int], kind: Type) -> Term:
    """Add up the parts of an interval. Seconds come as decimals with six places, whose digits count microseconds."""
    if len(parts) > len(sizes):
        raise RuleError("an interval is made from too many parts")

    def total(*amounts: pl.Expr) -> pl.Expr:
        counts = (amount.to_physical().cast(pl.Int64) * size for amount, size in zip(amounts, sizes, strict=False))
        return sum(counts, pl.lit(0, pl.Int64))

    return apply(kind, parts or [constant(0, INT)], total)


function("make_ym_interval", INT)(lambda *parts: _total(parts, [12, 1], interval("month")))
function("make_dt_interval", INT, INT, INT, _SECONDS)(lambda *parts: _total(parts, _CLOCK, interval("second")))


@function("make_interval", *[INT] * 6, _SECONDS)
def make_interval(*parts: Term) -> Term:
    halves = [_total(parts[:2], [12, 1], INT), _total(parts[2:], [7 * MICROS["day"], *_CLOCK], BIGINT)]
    return apply(PERIOD, halves, lambda months, rest: pl.struct(months.alias(slot(0)), rest.alias(slot(1))))
