"""Dates that Spark stored by the Julian calendar, as it did before version 3 and still does in its LEGACY mode.

Read as they are stored, those before October 1582 are days off: 0001-01-01 comes out as 0000-12-30.
"""

from __future__ import annotations

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl

from dqdl.common.immutables import frozen
from dqdl.frames.nested import Change

VERSION_KEY = "org.apache.spark.version"
ZONE_KEY = "org.apache.spark.timeZone"

_FIRST_GREGORIAN_DAY = -141_427  # 1582-10-15
_JULIAN_MARCH_OF_YEAR_0 = -719_470
_FIRST_DAY_OF_JAVAS_ZONES = -25_567  # 1900-01-01; before it, Java's old calendar gives a zone today's standard offset
_UNITS_A_SECOND = {"ms": 10**3, "us": 10**6}


def rebase(metadata: Mapping[str, str], dtype: pl.DataType, *, is_int96: bool = False) -> Change | None:
    """Return what gives a leaf of this type the dates that its writer meant, or None if it has them already."""
    mark, first_version = ("legacyINT96", "3.1.0") if is_int96 else ("legacyDateTime", "3.0.0")
    if f"org.apache.spark.{mark}" not in metadata and metadata.get(VERSION_KEY, first_version) >= first_version:
        return None
    if dtype == pl.Date:
        return rebase_dates
    if isinstance(dtype, pl.Datetime) and dtype.time_unit in _UNITS_A_SECOND and (is_int96 or dtype.time_zone):
        return _TimestampRebase(dtype, metadata.get(ZONE_KEY, "UTC"))
    return None


def rebase_dates(dates: pl.Expr) -> pl.Expr:
    days = dates.to_physical().cast(pl.Int64)
    return (days + _days_off(days)).cast(pl.Date)


def _days_off(days: pl.Expr) -> pl.Expr:
    """Return how far the Gregorian day of the same name is from each stored day."""
    year = (4 * (days - _JULIAN_MARCH_OF_YEAR_0) + 3) // 1461  # counted from March, so that it ends on its leap day
    return pl.when(days < _FIRST_GREGORIAN_DAY).then(2 - year // 100 + year // 400).otherwise(0)


@frozen
class _TimestampRebase:
    """Keeps what the clocks showed in the writer's zone."""

    dtype: pl.Datetime
    zone: str

    def __call__(self, moments: pl.Expr) -> pl.Expr:
        second = _UNITS_A_SECOND[self.dtype.time_unit]
        day, stored = 86_400 * second, moments.to_physical()
        zone, offset = _standard_offset(self.zone)
        local = stored + offset * second
        clock = (local + _days_off(local // day) * day).cast(pl.Datetime(self.dtype.time_unit))
        meant = clock.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null").to_physical()
        is_old = stored < _FIRST_DAY_OF_JAVAS_ZONES * day
        return pl.when(is_old).then(meant.fill_null(stored)).otherwise(stored).cast(self.dtype)


def _standard_offset(name: str) -> tuple[str, int]:
    """Return the zone and its offset in seconds. A fixed offset, such as +05:30, has no past and moves as UTC does."""
    try:
        now = datetime.now(UTC).astimezone(ZoneInfo(name))
    except (LookupError, ValueError, OSError):
        return "UTC", 0
    return name, int(((now.utcoffset() or timedelta()) - (now.dst() or timedelta())).total_seconds())
