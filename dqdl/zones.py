"""Time zones by the names that Java's `ZoneId.of` takes."""

from __future__ import annotations

import re
from datetime import UTC, timedelta, timezone, tzinfo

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
