"""The clock: the present, Unix time, time zones, and dates to and from text."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime, tzinfo

import polars as pl

from dqdl.errors import RuleError
from dqdl.sql.functions.registry import call, function, kernel
from dqdl.sql.values import calendar, date_patterns, numbers
from dqdl.sql.values.amendments import amendments
from dqdl.sql.values.calendar import from_micros, micros
from dqdl.sql.values.casts import cast
from dqdl.sql.values.coercion import ANY, NUMBER, coerced
from dqdl.sql.values.terms import NOW, ConstantTerm, Term, apply, constant, constant_value, rowwise
from dqdl.sql.values.types import BIGINT, DATE, INT, MICROS, STRING, TIMESTAMP, decimal

_DEFAULT_PATTERN = constant("yyyy-MM-dd HH:mm:ss", STRING)


def _now() -> datetime:
    amendments().reads_clock = True
    return NOW.get()


function("current_timestamp now localtimestamp")(lambda: constant(_now().replace(tzinfo=None), TIMESTAMP))
function("current_date curdate")(lambda: constant(_now().date(), DATE))
function("current_timezone")(lambda: constant("UTC", STRING))
function("timestamp_seconds", NUMBER)(lambda count: cast(count, TIMESTAMP))
kernel("timestamp_millis", BIGINT, returns=TIMESTAMP)(lambda count: from_micros(count * 1000))
kernel("timestamp_micros", BIGINT, returns=TIMESTAMP)(from_micros)
kernel("unix_seconds", TIMESTAMP, returns=BIGINT)(lambda moment: micros(moment) // MICROS["second"])
kernel("unix_millis", TIMESTAMP, returns=BIGINT)(lambda moment: micros(moment) // 1000)
kernel("unix_micros", TIMESTAMP, returns=BIGINT)(micros)


@kernel("make_timestamp", INT, INT, INT, INT, INT, decimal(16, 6), returns=TIMESTAMP)
def make_timestamp(
    year: pl.Expr, month: pl.Expr, day: pl.Expr, hour: pl.Expr, minute: pl.Expr, second: pl.Expr
) -> pl.Expr:
    rest = second.to_physical().cast(pl.Int64)  # in microseconds; exactly 60 seconds is the next minute
    rest = pl.when(rest.is_between(0, MICROS["minute"])).then(rest)
    return calendar.make_timestamp(calendar.make_date(year, month, day), hour, minute, pl.lit(0), rest)


def _parsed(value: Term, pattern: Term, what: str) -> Term:
    """Parse text by a pattern. A date or timestamp is taken as it is, unless it has a text file's characters."""
    if value.type.is_datetime and (not (value.written or value.key) or pattern is _DEFAULT_PATTERN):
        return cast(value, TIMESTAMP)
    written = constant_value(pattern, f"the pattern of {what}")
    if written is None:
        return constant(None, TIMESTAMP)
    return apply(TIMESTAMP, [coerced(value, STRING, what)], date_patterns.parser(written), refuses=True)


@function("to_timestamp try_to_timestamp to_timestamp_ltz", ANY, STRING)
def to_timestamp(value: Term, pattern: Term | None = None) -> Term:
    return _parsed(value, pattern, "to_timestamp()") if pattern else cast(value, TIMESTAMP)


@function("to_date", ANY, STRING)
def to_date(value: Term, pattern: Term | None = None) -> Term:
    if pattern:
        return cast(_parsed(value, pattern, "to_date()"), DATE)
    return cast(value if value.type.is_datetime else coerced(value, STRING, "to_date()"), DATE)


@function("unix_timestamp to_unix_timestamp", ANY, STRING)
def unix_timestamp(value: Term | None = None, pattern: Term | None = None) -> Term:
    if value and value.type.misreading and pattern is None:
        raise RuleError(value.type.misreading)
    moment = _parsed(value or call("now"), pattern or _DEFAULT_PATTERN, "unix_timestamp()")
    return apply(BIGINT, [moment], lambda at: numbers.toward_zero(micros(at), MICROS["second"]))


@function("date_format", TIMESTAMP, STRING)
def date_format(moment: Term, pattern: Term) -> Term:
    written = constant_value(pattern, "the pattern of date_format()")
    return constant(None, STRING) if written is None else apply(STRING, [moment], date_patterns.printer(written))


@function("from_unixtime", BIGINT, STRING)
def from_unixtime(seconds: Term, pattern: Term | None = None) -> Term:
    return date_format(cast(seconds, TIMESTAMP), pattern or _DEFAULT_PATTERN)


def _shifted(moment: Term, zone: Term, offset: Callable[[int, tzinfo], int]) -> Term:
    def shift(count: int, name: str) -> int:
        if (found := calendar.zone(name)) is None:
            raise RuleError(f'no time zone "{name}"' if isinstance(zone, ConstantTerm) else "a time zone is not known")
        return count + offset(count, found)

    if isinstance(zone, ConstantTerm) and zone.value is not None:
        shift(0, zone.value)  # an unknown zone is refused before any data is read
    return apply(TIMESTAMP, [moment, zone], lambda at, name: rowwise(shift, BIGINT)(micros(at), name), refuses=True)


@function("from_utc_timestamp", TIMESTAMP, STRING)
def from_utc_timestamp(moment: Term, zone: Term) -> Term:
    return _shifted(moment, zone, calendar.offset_at_instant)


@function("to_utc_timestamp", TIMESTAMP, STRING)
def to_utc_timestamp(moment: Term, zone: Term) -> Term:
    return _shifted(moment, zone, lambda count, where: -calendar.offset_at_wall_clock(count, where))


@function("convert_timezone")
def convert_timezone(first: Term, second: Term, third: Term | None = None) -> Term:
    if third is None:
        return call("from_utc_timestamp", second, first)
    return call("from_utc_timestamp", call("to_utc_timestamp", third, first), second)
