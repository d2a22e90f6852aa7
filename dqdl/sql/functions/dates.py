"""The calendar: parts of a date, and steps and distances along it."""

from __future__ import annotations

from collections.abc import Callable

import polars as pl

from dqdl.errors import RuleError
from dqdl.sql.functions.intervals import add_months
from dqdl.sql.functions.registry import call, function, kernel
from dqdl.sql.values import calendar, numbers
from dqdl.sql.values.calendar import micros
from dqdl.sql.values.casts import cast
from dqdl.sql.values.coercion import ANY, coerced
from dqdl.sql.values.terms import ConstantTerm, Term, apply, constant, constant_value
from dqdl.sql.values.types import (
    BIGINT,
    BOOLEAN,
    DATE,
    DOUBLE,
    INT,
    MICROS,
    MONTHS,
    STRING,
    TIMESTAMP,
    TINYINT,
    decimal,
)

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DATE_LEVELS = {
    "year": "1y",
    "yyyy": "1y",
    "yy": "1y",
    "quarter": "1q",
    "month": "1mo",
    "mon": "1mo",
    "mm": "1mo",
    "week": "1w",
}
_TIME_LEVELS = {
    "day": "1d",
    "dd": "1d",
    "hour": "1h",
    "minute": "1m",
    "second": "1s",
    "millisecond": "1ms",
    "microsecond": "1us",
}
_MONTH_STEPS = {**MONTHS, "quarter": 3}
_TIME_STEPS = {**MICROS, "microsecond": 1, "millisecond": 1000, "dayofyear": MICROS["day"], "week": 7 * MICROS["day"]}
_FIELDS = {
    spelling: spellings.split()[0]
    for spellings in (
        "year y years yr yrs",
        "yearofweek",
        "quarter qtr",
        "month mon mons months",
        "weekofyear week w weeks",
        "day d days",
        "dayofweek dow",
        "dayofweek_iso dow_iso",
        "dayofyear doy",
        "hour h hours hr hrs",
        "minute m min mins minutes",
        "second s sec seconds secs",
    )
    for spelling in spellings.split()
}

kernel("year", DATE, returns=INT)(lambda day: day.dt.year())
kernel("quarter", DATE, returns=INT)(lambda day: day.dt.quarter())
kernel("month", DATE, returns=INT)(lambda day: day.dt.month())
kernel("day dayofmonth", DATE, returns=INT)(lambda day: day.dt.day())
kernel("dayofyear", DATE, returns=INT)(lambda day: day.dt.ordinal_day())
kernel("weekofyear", DATE, returns=INT)(lambda day: day.dt.week())
kernel("dayofweek", DATE, returns=INT)(lambda day: day.dt.weekday() % 7 + 1)
kernel("weekday", DATE, returns=INT)(lambda day: day.dt.weekday() - 1)
kernel("hour", TIMESTAMP, returns=INT)(lambda moment: moment.dt.hour())
kernel("minute", TIMESTAMP, returns=INT)(lambda moment: moment.dt.minute())
kernel("second", TIMESTAMP, returns=INT)(lambda moment: moment.dt.second())
kernel("last_day", DATE, returns=DATE)(lambda day: day.dt.month_end())
kernel("datediff date_diff", DATE, returns=INT)(lambda end, start: end.cast(pl.Int32) - start.cast(pl.Int32))
kernel("add_months", DATE, INT, returns=DATE)(add_months)
kernel("make_date", INT, returns=DATE)(calendar.make_date)
kernel("unix_date", DATE, returns=INT)(lambda day: day.cast(pl.Int32))
kernel("date_from_unix_date", INT, returns=DATE)(lambda count: count.cast(pl.Date))


def _day_count(count: Term, what: str) -> Term:
    # Spark refuses a bigint, but reads as int the columns of a CSV that we read as bigint.
    if count.type.is_numeric and not count.type.is_integral:
        raise RuleError(f"{what} needs a whole number of days, not {count.type}")
    if count.type == STRING and not (isinstance(count, ConstantTerm) and count.value.strip().lstrip("+-").isdecimal()):
        raise RuleError(f"{what} needs a whole number of days, not string")
    return coerced(count, INT, what)


@function("date_add dateadd", DATE, ANY)
def date_add(day: Term, count: Term) -> Term:
    return apply(DATE, [day, _day_count(count, "date_add()")], calendar.add_days, operation=("date_add",))


@function("date_sub", DATE, ANY)
def date_sub(day: Term, count: Term) -> Term:
    return date_add(day, call("negative", _day_count(count, "date_sub()")))


def _word(term: Term, what: str) -> str:
    return str(constant_value(term, what)).lower()


@function("next_day", DATE, STRING)
def next_day(day: Term, weekday: Term) -> Term:
    word = _word(weekday, "the day of next_day()")
    wanted = next((at for at, name in enumerate(_WEEKDAYS) if word in (name[:2], name[:3], name)), None)
    if wanted is None:
        return constant(None, DATE)
    return apply(DATE, [day], lambda it: calendar.add_days(it, (wanted - it.dt.weekday()) % 7 + 1))


@function("trunc", DATE, STRING)
def trunc(day: Term, level: Term) -> Term:
    every = _DATE_LEVELS.get(_word(level, "the unit of trunc()"))
    return apply(DATE, [day], lambda it: it.dt.truncate(every)) if every else constant(None, DATE)


@function("date_trunc", STRING, TIMESTAMP)
def date_trunc(level: Term, moment: Term) -> Term:
    every = (_DATE_LEVELS | _TIME_LEVELS).get(_word(level, "the unit of date_trunc()"))
    return apply(TIMESTAMP, [moment], lambda it: it.dt.truncate(every)) if every else constant(None, TIMESTAMP)


def _month_number(moment: pl.Expr) -> pl.Expr:
    return moment.dt.year().cast(pl.Int64) * 12 + moment.dt.month()


def _into_month(moment: pl.Expr) -> pl.Expr:
    return micros(moment) - micros(moment.dt.truncate("1mo"))


@function("months_between", TIMESTAMP, TIMESTAMP, BOOLEAN)
def months_between(end: Term, start: Term, rounded: Term | None = None) -> Term:
    """Count months: whole ones if both dates are the same day of theirs, or the last; otherwise a month has 31 days."""
    is_rounded = rounded is None or constant_value(rounded, "the last argument of months_between()")

    def between(late: pl.Expr, early: pl.Expr) -> pl.Expr:
        months = (_month_number(late) - _month_number(early)).cast(pl.Float64)
        both_last = (late.dt.day() == late.dt.days_in_month()) & (early.dt.day() == early.dt.days_in_month())
        seconds = _into_month(late) // MICROS["second"] - _into_month(early) // MICROS["second"]
        exact = months + numbers.quotient(seconds, 31 * 86400.0)
        result = numbers.quotient((exact * 1e8 + 0.5).floor(), 1e8) if is_rounded else exact
        return pl.when((late.dt.day() == early.dt.day()) | both_last).then(months).otherwise(result)

    return apply(DOUBLE, [end, start], between)


def _unit(unit: Term, what: str) -> str:
    word = _word(unit, f"the unit of {what}")
    if word not in _MONTH_STEPS | _TIME_STEPS:
        raise RuleError(f'{what} has no unit "{word}"')
    return word


@function("timestampadd", STRING, INT, TIMESTAMP)
def timestampadd(unit: Term, count: Term, moment: Term) -> Term:
    word = _unit(unit, "timestampadd()")
    if word in _MONTH_STEPS:
        return apply(TIMESTAMP, [moment, count], lambda at, steps: add_months(at, steps * _MONTH_STEPS[word]))
    return apply(TIMESTAMP, [moment, count], lambda at, steps: micros(at) + steps.cast(pl.Int64) * _TIME_STEPS[word])


@function("timestampdiff", STRING, TIMESTAMP)
def timestampdiff(unit: Term, start: Term, end: Term) -> Term:
    word = _unit(unit, "timestampdiff()")

    def whole_units(early: pl.Expr, late: pl.Expr) -> pl.Expr:
        if word in _TIME_STEPS:
            return numbers.toward_zero(micros(late) - micros(early), _TIME_STEPS[word])
        # As Java counts: the last day is whole only once the clock has come round.
        days = late.cast(pl.Date).cast(pl.Int32) - early.cast(pl.Date).cast(pl.Int32)
        clock = micros(late) % MICROS["day"] - micros(early) % MICROS["day"]
        last = calendar.add_days(late.cast(pl.Date), pl.when(days * clock.sign() < 0).then(clock.sign()).otherwise(0))
        packed = (_month_number(last) - _month_number(early)) * 32 + last.dt.day() - early.dt.day()
        return numbers.toward_zero(packed, 32 * _MONTH_STEPS[word])

    return apply(BIGINT, [start, end], whole_units)


@function("date_part datepart", STRING, ANY)
def date_part(field: Term, source: Term) -> Term:
    word = _word(field, "the field to extract")
    name = _FIELDS.get(word)
    if name is None or (source.type.is_interval and name not in (MONTHS if source.type.unit in MONTHS else MICROS)):
        raise RuleError(f'{source.type} has no field "{word}" to extract')
    if name == "second":
        count = source if source.type.is_interval else coerced(source, TIMESTAMP, "extract()")
        rest = _signed_rest if source.type.is_interval else pl.Expr.mod
        in_micros = apply(BIGINT, [count], lambda it: rest(micros(it), MICROS["minute"]))
        return cast(call("/", cast(in_micros, decimal(8, 0)), constant(MICROS["second"], INT)), decimal(8, 6))
    if source.type.is_interval:
        return _interval_part(name, source)
    others: dict[str, Callable[[pl.Expr], pl.Expr]] = {
        "yearofweek": lambda day: day.dt.iso_year(),
        "dayofweek_iso": lambda day: day.dt.weekday(),
    }
    return apply(INT, [coerced(source, DATE, "extract()")], others[name]) if name in others else call(name, source)


def _signed_rest(count: pl.Expr, size: int) -> pl.Expr:
    return count.abs() % size * count.sign()


def _interval_part(name: str, source: Term) -> Term:
    size, cycle = (MONTHS | MICROS)[name], {"month": 12, "hour": 24, "minute": 60}.get(name)
    if cycle is None:
        return apply(INT, [source], lambda count: numbers.toward_zero(count, size))
    return apply(TINYINT, [source], lambda count: _signed_rest(numbers.toward_zero(count, size), cycle))
