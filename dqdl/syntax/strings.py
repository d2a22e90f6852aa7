"""What stands between double quotes. How a backslash is read depends on where the string is used."""

from __future__ import annotations

import re
from datetime import UTC, date, datetime, time

from dqdl.errors import RulesetError

DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
TIMESTAMP = re.compile(
    r"(\d{4}-\d\d-\d\d[ T]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?) ?(Z|[+-]\d\d(?::?[0-5]\d)?)?(?<! )", re.ASCII
)
TIME = re.compile(r"\d\d:\d\d|\d\d?:\d\d [AP]M", re.ASCII)

_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_CLOSABLE = re.compile(r'(?:[^"\\]++|\\.)*+', re.DOTALL)


def read_value(written: str) -> str:
    """Unquote a value after `=`, `!=` or `in`, where a backslash makes the next character plain."""
    return _ESCAPE.sub(r"\1", written) if "\\" in written else written


def read_plain(written: str) -> str:
    """Unquote a name, a path or SQL, where only the backslash before a quote goes."""
    return written.replace('\\"', '"')


def is_moment(written: str) -> bool:
    """Whether the text is shaped like a date, a timestamp or a time of day."""
    return any(shape.fullmatch(written) for shape in (DATE, TIMESTAMP, TIME))


def parse_moment(written: str) -> date | time:
    """Read text for which `is_moment` holds. Raises ValueError if there is no such day or time."""
    if DATE.fullmatch(written):
        return date.fromisoformat(written)
    if match := TIMESTAMP.fullmatch(written):
        instant = datetime.fromisoformat(match[1] + (match[2] or "Z"))
        try:
            instant.astimezone(UTC)
        except OverflowError as error:
            raise ValueError(error) from None
        return instant
    clock, _, half = written.partition(" ")
    hour, minute = map(int, clock.split(":"))
    if half:
        if not 1 <= hour <= 12:
            raise ValueError("hour must be in 1..12")
        hour = hour % 12 + (12 if half == "PM" else 0)
    return time(hour, minute)


def quote_value(value: str) -> str:
    # The backslash inside CRLF keeps the pair from being taken for a file's line end.
    written = value.replace("\\", "\\\\").replace('"', '\\"').replace("\r\n", "\r\\\n")
    if is_moment(written):
        written = re.sub("[-:]", r"\\\g<0>", written, count=1)
    return f'"{written}"'


def quote_plain(value: str) -> str:
    return quote_raw(value.replace('"', '\\"'), shown=value)


def quote_raw(written: str, shown: str | None = None) -> str:
    """Quote text that is read just as it stands, as a regex is."""
    if not _CLOSABLE.fullmatch(written):
        cause = (
            "a lone backslash before a quote or at the end" if shown else 'a quote not written \\", or a last lone \\'
        )
        raise RulesetError(f"DQDL cannot express {shown or written!r} here: it has {cause}")
    return f'"{written}"'
