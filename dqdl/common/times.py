"""The time of a run, and time zones by the names that Java's `ZoneId.of` takes."""

from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from dqdl.errors import UsageError


def run_time(now: datetime | None = None) -> datetime:
    """Return `now`, or else the present, in UTC. A time with no zone is taken to be in UTC."""
    if now is None:
        return datetime.now(UTC)
    if not isinstance(now, datetime) or not 1 < now.year < 9999:
        raise UsageError("now must be a datetime between the years 2 and 9998")
    return now.replace(tzinfo=now.tzinfo or UTC).astimezone(UTC)


_OFFSET = re.compile(r"(?:UTC|GMT|UT)?([+-])(?:([0-9])|([0-9]{2})(?:(:?)([0-5][0-9])(?:\4([0-5][0-9]))?)?)")
_LARGEST_OFFSET = timedelta(hours=18)


def find_zone(name: str) -> tzinfo | None:
    """Return the zone of a region such as `Europe/Oslo`, or of an offset such as `+05:30`, `UTC+2` or `Z`."""
    from zoneinfo import ZoneInfo

    if name in ("Z", "UT"):
        return UTC
    if found := _OFFSET.fullmatch(name):
        sign, digit, hours, _, minutes, seconds = found.groups()
        offset = timedelta(hours=int(digit or hours), minutes=int(minutes or 0), seconds=int(seconds or 0))
        return timezone(-offset if sign == "-" else offset) if offset <= _LARGEST_OFFSET else None
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError, TypeError, RecursionError):  # the name is looked up as a path and a module
        return None
