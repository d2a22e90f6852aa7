"""The name under which the checks of a table, or of some of its partitions, are recorded."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from itertools import takewhile

from dqdl.errors import UsageError

_COMPARISON = re.compile(
    r"""(?<![\w`])`?(?P<key>\w+)`?\s*(?P<operator><=>|[<>=]?=|[<>])\s*(?:(?:date|timestamp)\s*(?=['"]))?
        (?P<value>'[^']*'|"[^"]*"|\d[^\s'"/,()]*)""",
    re.IGNORECASE | re.VERBOSE,
)
_YEAR = r"(?:19|20)\d\d"
_DATE = rf"{_YEAR}(?:[-_/](?:0[1-9]|1[0-2])\b[\dTZ :.%A_/+-]*|-?[WQ]\d\d?|(?:0[1-9]|1[0-2])[0-3]\d(?:T?\d+)?)"
_TIME_KEY = re.compile(
    r"(?:.*_)?(?:\w*date|time|timestamp|ts|dt|ds|ymd|y{4}m*d*|year|yr|quarter|month|mm|week|day|dd|hour|hr|hh|minute|[ymdh])"
    r"(?:_(?:id|key|utc))?",
    re.IGNORECASE,
)
_TIME_TERM = re.compile(r"(?:\s+and\s+|/)?\w+(?:[<>=]+\*|\s+between\s+\*\s+and\s+\*)", re.IGNORECASE)
_UNITS = {
    "year": "year|yr|y|yyyy",
    "quarter": "quarter",
    "month": "month|mm|m",
    "week": "week",
    "day": "day|dd|d",
    "hour": "hour|hr|hh|h",
    "minute": "minute",
}
_DIGITS = {"year": 4, "month": 2, "day": 2, "hour": 2, "minute": 2}


def dataset_name(whole: str, partitions: str | None, chosen: str | None = None) -> str:
    """Return the chosen name, or else the table's. Some partitions are not the table, so they get their own."""
    if partitions is None:
        return whole if chosen is None else chosen
    if chosen == whole:
        raise UsageError(f"the dataset {whole} is the history of the whole table; give this part of it another name")
    return f"{whole}[{without_times(partitions)}]" if chosen is None else chosen


def batch_dataset(whole: str, partitions: str | None, batch: Mapping[str, object]) -> str:
    """Return the dataset of a check of one batch, given its values in some partition keys and the filter on them all.

    The batch's own times take the place of the filter's, as in the check of one day.
    """
    own = "/".join(f"{key}={value}" for key, value in batch.items())
    rest = _TIME_TERM.sub("", without_times(partitions or "")).removeprefix("/")
    rest = re.sub(r"^\s*and\s+", "", rest, flags=re.IGNORECASE)
    if not rest or any(re.search(rf"\b{re.escape(key)}\b", rest, re.IGNORECASE) for key in batch):
        return dataset_name(whole, own)
    is_path = re.fullmatch(r"[^\s'\"]+", rest) is not None
    return dataset_name(whole, f"{rest}/{own}" if is_path else f"{rest} and {own.replace('/', ' and ')}")


def without_times(partitions: str) -> str:
    """Return the filter with `*` for each time, so that one day follows another while regions stay apart."""
    after_year = False

    def blanked(found: re.Match[str]) -> str:
        nonlocal after_year
        key, value = found["key"], found["value"].strip("'\"")
        is_unnamed = re.fullmatch(r"partition_\d+", key) is not None  # as the folders 2025/03/01 are crawled
        after_year |= is_unnamed and re.fullmatch(_YEAR, value) is not None
        is_time = (is_unnamed and after_year) or _TIME_KEY.fullmatch(key) or re.fullmatch(_DATE, value)
        if not (is_time and value[:1].isdigit()):
            return found[0]
        return f"{key.lower()}{'=' if found['operator'] in ('==', '<=>') else found['operator']}*"

    return re.sub(rf"""(['"]){_DATE}\1""", "*", _COMPARISON.sub(blanked, partitions.strip()))


def without_numbers(text: str) -> str:
    """Return a name, such as a file's, with `*` for each date or number in it. Those mostly count the batches."""
    return re.sub(r"[0-9]+(?:[-/:._T][0-9]+)*", "*", text)


def period_of(*filters: str | None) -> str:
    """Return the date that the filters end at, as digits from the year down, or "" if they name none."""
    text, dates, units = " and ".join(filter(None, filters)), [], dict[str, int]()
    for found in _COMPARISON.finditer(text):
        key, value = found["key"], found["value"].strip("'\"")
        if found["operator"] in (">", ">="):  # a start, which leaves the end open
            continue
        if re.fullmatch(_DATE, value) or (_TIME_KEY.fullmatch(key) and re.fullmatch(rf"{_YEAR}\d\d", value)):
            dates.append(_units_of(value))
        elif re.fullmatch(r"[0-9]{1,4}", value) and (unit := _unit(key, value, units)):
            units[unit] = max(int(value), units.get(unit, 0))
    dates += [_units_of(each) for each in re.findall(rf"""['"]({_DATE})['"]""", _COMPARISON.sub("", text))]
    return max(_digits(units | each) for each in dates or [{}])


def _unit(key: str, value: str, known: Mapping[str, int]) -> str | None:
    if re.fullmatch(r"partition_\d+", key):
        return (
            next((unit for unit in _DIGITS if unit not in known), None) if known or re.fullmatch(_YEAR, value) else None
        )
    named = (
        unit for unit, names in _UNITS.items() if re.fullmatch(rf"(?:.*_)?(?:{names})(?:_(?:id|key|utc))?", key.lower())
    )
    return next(named, None)


def _units_of(date: str) -> dict[str, int]:
    if found := re.fullmatch(r"(\d{4})-?([WQ])(\d+)", date):
        return {"year": int(found[1]), "week" if found[2] == "W" else "quarter": int(found[3])}
    return dict(zip(_DIGITS, map(int, [date[:4], *re.findall(r"\d\d?", date[4:].replace("%3A", ":"))]), strict=False))


def _digits(units: dict[str, int]) -> str:
    """Numbers without a year come round again, so they have no order. Nor have those that make no date."""
    try:
        if "week" in units and "month" not in units:
            start = datetime(units["year"], 1, 1) + timedelta(weeks=max(units["week"] - 1, 0))
            units = {"year": start.year, "month": start.month, "day": start.day}
        elif "quarter" in units:
            units = {"month": 3 * units["quarter"] - 2} | units
        known = list(takewhile(units.__contains__, _DIGITS))
        datetime(units["year"], units.get("month", 1), units.get("day", 1))
    except (KeyError, ValueError, OverflowError):
        return ""
    return "".join(f"{units[unit]:0{_DIGITS[unit]}}" for unit in known)
