"""Kernels that build, read and print dates and timestamps."""

from __future__ import annotations

import re
from datetime import date, datetime, timedelta, timezone, tzinfo
from functools import cache, lru_cache

import polars as pl

from dqdl.sql.values.numbers import BLANKS_AND_DELETE
from dqdl.sql.values.terms import batchwise, rowwise
from dqdl.sql.values.types import BIGINT, DATE, MICROS, TIMESTAMP

EPOCH = datetime(1970, 1, 1)
_EARLIEST, _LATEST = datetime(1, 1, 3), datetime(9999, 12, 29)
_MAX_YEAR = 250_000  # Polars' calendar ends a little later
_DATE = r"(?s)^([+-]?[0-9]{4,7})(?:-([0-9]{1,2})(?:-([0-9]{1,2})(?:[ T].*)?)?)?$"
_CLOCK = r"([0-9]{1,2})(?::([0-9]{1,2})(?::([0-9]{1,2})(?:\.([0-9]*))?\s*([^0-9.].*)?)?)?"
_TIMESTAMP = rf"^([+-]?[0-9]{{4,6}})(?:-([0-9]{{1,2}})(?:-([0-9]{{1,2}})(?:[ T]{_CLOCK})?)?)?$"
_OFFSET = re.compile(r"(?:UTC|GMT|UT)?([+-])([0-9]{1,2})(?::([0-9]{1,2})(?::([0-9]{2}))?)?")
_COMPACT_OFFSET = re.compile(r"(?:UTC|GMT|UT)?([+-])([0-9]{2})([0-9]{2})([0-9]{2})?")
_JAVA_ZONES = {
    "Z": "UTC",
    "UT": "UTC",
    "ACT": "Australia/Darwin",
    "AET": "Australia/Sydney",
    "AGT": "America/Argentina/Buenos_Aires",
    "ART": "Africa/Cairo",
    "AST": "America/Anchorage",
    "BET": "America/Sao_Paulo",
    "BST": "Asia/Dhaka",
    "CAT": "Africa/Harare",
    "CNT": "America/St_Johns",
    "CST": "America/Chicago",
    "CTT": "Asia/Shanghai",
    "EAT": "Africa/Addis_Ababa",
    "ECT": "Europe/Paris",
    "EST": "-05:00",
    "HST": "-10:00",
    "IET": "America/Indiana/Indianapolis",
    "IST": "Asia/Kolkata",
    "JST": "Asia/Tokyo",
    "MIT": "Pacific/Apia",
    "MST": "-07:00",
    "NET": "Asia/Yerevan",
    "NST": "Pacific/Auckland",
    "PLT": "Asia/Karachi",
    "PNT": "America/Phoenix",
    "PRT": "America/Puerto_Rico",
    "PST": "America/Los_Angeles",
    "SST": "Pacific/Guadalcanal",
    "VST": "Asia/Ho_Chi_Minh",
}


def micros(moment: pl.Expr) -> pl.Expr:
    return moment.cast(pl.Int64)


def from_micros(count: pl.Expr) -> pl.Expr:
    return count.cast(pl.Int64).cast(TIMESTAMP.polars)


def add_days(day: pl.Expr, count: pl.Expr) -> pl.Expr:
    return (day.cast(pl.Int32) + count.cast(pl.Int32)).cast(pl.Date)


def make_date(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
    """Return the date, or null if there is no such day."""
    known = year.is_between(-_MAX_YEAR, _MAX_YEAR) & month.is_between(1, 12)
    first = pl.date(pl.when(known).then(year), pl.when(known).then(month), 1)
    return pl.when(day.is_between(1, first.dt.days_in_month())).then(add_days(first, day - 1))


def make_timestamp(day: pl.Expr, hour: pl.Expr, minute: pl.Expr, second: pl.Expr, fraction: pl.Expr) -> pl.Expr:
    """Return the timestamp, or null if there is no such time. The fraction is in microseconds."""
    known = hour.is_between(0, 23) & minute.is_between(0, 59) & second.is_between(0, 59)
    seconds = ((day.cast(pl.Int64) * 24 + hour) * 60 + minute) * 60 + second
    return pl.when(known).then(from_micros(seconds * MICROS["second"] + fraction))


def fraction_micros(digits: pl.Expr) -> pl.Expr:
    return digits.str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)


def spelled_out(text: str | None, now: datetime) -> str | None:
    """Return the date for a word such as `today`, which Spark reads in a constant but not in a column."""
    today, day = now.date(), timedelta(days=1)
    words = {"epoch": EPOCH, "now": now, "today": today, "yesterday": today - day, "tomorrow": today + day}
    return text and str(words.get(text.strip().lower(), text))


def parse_date(text: pl.Expr) -> pl.Expr:
    def build(groups: pl.Expr) -> pl.Expr:
        year, month, day = (groups.struct[index].cast(pl.Int32) for index in range(3))
        return make_date(year, month.fill_null(1), day.fill_null(1))

    return batchwise(build, [text.str.strip_chars(BLANKS_AND_DELETE).str.extract_groups(_DATE)], DATE.polars)


def parse_timestamp(text: pl.Expr, today: date) -> pl.Expr:
    def build(groups: pl.Expr) -> pl.Expr:
        year, month, day, *clock = (groups.struct[index].cast(pl.Int32) for index in range(6))
        hour, minute, second = (part.fill_null(0) for part in clock)
        day = make_date(year, month.fill_null(1), day.fill_null(1))
        local = make_timestamp(day, hour, minute, second, fraction_micros(groups.struct[6]))
        return batchwise(from_zone, [local, groups.struct[7]], TIMESTAMP.polars)

    dated = text.str.strip_chars(BLANKS_AND_DELETE).str.replace(r"^(?:T|([0-9]{1,2}:))", f"{today} ${{1}}")
    return batchwise(build, [dated.str.extract_groups(_TIMESTAMP)], TIMESTAMP.polars)


def from_zone(local: pl.Expr, name: pl.Expr) -> pl.Expr:
    """Convert a wall-clock time in a zone to UTC. No zone means UTC, and an unknown one gives null."""

    def shifted(count: int, zone_name: str) -> int | None:
        found = zone(zone_name)
        return count - offset_at_wall_clock(count, found) if found else None

    is_utc = name.fill_null("Z").is_in(["Z", "UTC", "+00:00"])
    elsewhere = rowwise(shifted, BIGINT)(micros(local), pl.when(~is_utc).then(name))
    return pl.when(is_utc).then(local).otherwise(from_micros(elsewhere))


def format_date(day: pl.Expr) -> pl.Expr:
    return day.dt.to_string("%Y-%m-%d")


def format_timestamp(moment: pl.Expr) -> pl.Expr:
    return moment.dt.to_string("%Y-%m-%d %H:%M:%S%.6f").str.strip_chars_end("0").str.strip_suffix(".")


@cache
def zone(name: str) -> tzinfo | None:
    """Return the zone that Java knows by this name."""
    from zoneinfo import ZoneInfo

    name = _JAVA_ZONES.get(name, name)
    if match := _OFFSET.fullmatch(name) or _COMPACT_OFFSET.fullmatch(name):
        hours, minutes, seconds = (int(part or 0) for part in match.groups()[1:])
        offset = timedelta(hours=hours, minutes=minutes, seconds=seconds)
        known = offset <= timedelta(hours=18) and minutes < 60 and seconds < 60
        return timezone(-offset if match[1] == "-" else offset) if known else None
    return ZoneInfo(name) if name in _region_names() else None


@cache
def _region_names() -> set[str]:
    from zoneinfo import available_timezones

    return available_timezones() - {"localtime", "Factory"}


@lru_cache(maxsize=2**16)
def _steady_offset(day: int, where: tzinfo) -> int | None:
    """Return the offset that holds for days on end round this one, if the clocks do not change."""
    before, after = (_exact_offset((day + step) * MICROS["day"], where) for step in (-1, 2))
    return before if before == after else None


def offset_at_wall_clock(count: int, where: tzinfo) -> int:
    """Return the zone's offset in microseconds. Like Java, Python takes the earlier one when the clocks change."""
    steady = _steady_offset(count // MICROS["day"], where)
    return _in_micros(_datetime(count).replace(tzinfo=where)) if steady is None else steady


def offset_at_instant(count: int, where: tzinfo) -> int:
    steady = _steady_offset(count // MICROS["day"], where)
    return _exact_offset(count, where) if steady is None else steady


def _exact_offset(count: int, where: tzinfo) -> int:
    return _in_micros(where.fromutc(_datetime(count).replace(tzinfo=where)))


def _datetime(count: int) -> datetime:
    """Return the time, held within Python's years with room for a shift. No clocks change near either end."""
    return EPOCH + min(max(timedelta(microseconds=count), _EARLIEST - EPOCH), _LATEST - EPOCH)


def _in_micros(moment: datetime) -> int:
    return (moment.utcoffset() or timedelta()) // timedelta(microseconds=1)
