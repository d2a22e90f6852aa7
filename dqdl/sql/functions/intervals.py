"""Arithmetic on dates, timestamps and intervals."""

from __future__ import annotations

import operator

import polars as pl

from dqdl.errors import RuleError
from dqdl.sql.functions.registry import call, function
from dqdl.sql.values import calendar, numbers
from dqdl.sql.values.casts import cast
from dqdl.sql.values.coercion import NUMBER, coerced, unified
from dqdl.sql.values.terms import Term, apply, constant, refusing
from dqdl.sql.values.types import DATE, DOUBLE, INT, MICROS, MONTHS, NULL, STRING, TIMESTAMP, decimal, interval


def operate(symbol: str, left: Term, right: Term) -> Term:
    result = (
        _scale(symbol, left, right)
        if symbol in "*/"
        else _add(left, right)
        if symbol == "+"
        else _subtract(left, right)
    )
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
        return apply(DATE, [left, right], lambda day, span: calendar.add_days(day, span // MICROS["day"]))
    if not (left.type.is_datetime or left.type == STRING):
        return None
    later = apply(TIMESTAMP, [cast(left, TIMESTAMP), right], lambda at, span: calendar.micros(at) + span)
    return cast(later, STRING) if left.type == STRING else later


def _subtract(left: Term, right: Term) -> Term | None:
    if right.type.is_interval:
        return _add(left, call("negative", right))
    if not all(term.type.is_datetime or term.type in (STRING, NULL) for term in (left, right)):
        return call("date_sub", left, right) if left.type == DATE else None
    kind = TIMESTAMP if TIMESTAMP in (left.type, right.type) else DATE
    if right.type == STRING and kind == DATE:  # Spark reads it as a number of days
        return call("date_sub", left, right)
    ends = [cast(cast(term, kind), TIMESTAMP) for term in (left, right)]
    unit = "day" if kind == DATE else "second"
    return apply(interval(unit), ends, lambda end, start: calendar.micros(end) - calendar.micros(start))


def _scale(symbol: str, left: Term, right: Term) -> Term | None:
    if symbol == "*" and right.type.is_interval:
        left, right = right, left
    if not left.type.is_interval or right.type.is_datetime:
        return None
    if right.type.is_interval:
        if symbol == "*":
            return None
        ratio, operands = numbers.quotient, unified([left, right], "/")
        return apply(DOUBLE, operands, lambda a, b: _dividing(ratio(a, b), b), refuses=True)
    kind = interval("month" if left.type.unit in MONTHS else "second")
    factor = coerced(right, NUMBER, symbol)
    if symbol == "*" and factor.type.is_integral:
        return apply(kind, [left, factor], operator.mul)

    def scaled(span: pl.Expr, by: pl.Expr) -> pl.Expr:
        exact = span * by if symbol == "*" else _dividing(numbers.quotient(span, by), by)
        return exact.round(mode="half_away_from_zero")

    return apply(kind, [left, cast(factor, DOUBLE)], scaled, refuses=True)


def _dividing(result: pl.Expr, divisor: pl.Expr) -> pl.Expr:
    return refusing(result, (divisor == 0) & result.is_not_null(), DOUBLE, "an interval is divided by zero")


def add_months(moment: pl.Expr, count: pl.Expr) -> pl.Expr:
    return moment.dt.offset_by(count.cast(pl.String) + "mo")


@function("make_dt_interval", INT, INT, INT, decimal(18, 6))
def make_dt_interval(*parts: Term) -> Term:
    if len(parts) > 4:
        raise RuleError("make_dt_interval() takes at most 4 arguments")

    def total(*amounts: pl.Expr) -> pl.Expr:
        sizes = [MICROS["day"], MICROS["hour"], MICROS["minute"], 1]  # the seconds' digits are microseconds
        counts = (amount.to_physical().cast(pl.Int64) * size for amount, size in zip(amounts, sizes, strict=False))
        return sum(counts, pl.lit(0, pl.Int64))

    return apply(interval("second"), parts or [constant(0, INT)], total)


@function("make_ym_interval", INT)
def make_ym_interval(years: Term, months: Term | None = None) -> Term:
    return apply(interval("month"), [years, months or constant(0, INT)], lambda y, m: y.cast(pl.Int64) * 12 + m)
