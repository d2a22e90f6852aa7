"""What a column can hold at all, where its name and its values agree on what it is."""

from __future__ import annotations

import calendar
import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from recommender.survey import names
from recommender.survey.parsed_values import ParsedValues

_NEARLY_ALL = 0.98  # of the values; the others are faults, and no reason to doubt the name
_FEWEST_CLOCK_VALUES = 30


class Interval(NamedTuple):
    """Both ends are included."""

    meaning: str
    low: int
    high: int
    is_whole: bool = True
    reach: float = 0  # which some value must pass, or the name may mean something else


class CodeList(NamedTuple):
    meaning: str
    constant: str | None  # its name in a ruleset, if it is too long to stand in the rule
    codes: tuple[str, ...]


CLOCK = Interval("a time of day as HHMM", 0, 2400, reach=100)

# Each name has its readings, and the first that fits is taken.
_CALENDAR = {
    "quarter": [Interval("a quarter", 1, 4)],
    "month|mo": [Interval("a month", 1, 12), Interval("a month counted from 0", 0, 11)],
    "week": [Interval("a week of the year", 0, 53)],
    "weekday|dow": [Interval("a day of the week", 0, 7)],
    "hour": [Interval("an hour", 0, 23), Interval("an hour", 0, 24)],
    "minute": [Interval("a minute", 0, 59)],
}
_DAY = Interval("a day of the month", 1, 31)
_AMOUNTS = {
    "lat|latitude": Interval("a latitude", -90, 90, is_whole=False),
    "lon|lng|long|longitude": Interval("a longitude", -180, 180, is_whole=False),
    "pct|percent|percentage|humid|humidity": Interval("a percentage", 0, 100, is_whole=False, reach=1),
    "prob|probability|proportion|fraction": Interval("a share", 0, 1, is_whole=False),
}
_CALENDAR_NAMES = [
    CodeList(meaning, None, tuple(in_case(name[:letters]) for name in full_names))
    for meaning, full_names in (("days of the week", calendar.day_name[:]), ("months", calendar.month_name[1:]))
    for letters in (None, 3)
    for in_case in (str.title, str.lower, str.upper)
]
_TELLING_NAMES = 5  # of days or months, whatever the column is called; April, May and June may be people
_UNBOUNDED = re.compile(r"change|chg|growth|diff|delta|increase|return|gain|margin")  # a percentage may pass 100


def interval_of(column: ParsedValues, *, beside_month: bool = False) -> Interval | None:
    if not column.type.is_number or not len(column.ordered):
        return None
    words, part = names.words(column.name), names.calendar_part(column.name)
    readings = [each for name, some in _CALENDAR.items() if re.fullmatch(name, part) for each in some]
    readings += [_DAY] * (part == "day" and (beside_month or "month" in words))
    if not any(map(_UNBOUNDED.fullmatch, words)):
        readings += [each for name, each in _AMOUNTS.items() if any(re.fullmatch(name, word) for word in words)]
    if column.is_whole:  # a place is never given in whole degrees, but a long count is named so
        readings = [each for each in readings if each.low >= 0]
    readings += [CLOCK] * is_clock(column)
    for least in (1, _NEARLY_ALL):
        if found := next((each for each in readings if _share_within(column, each) >= least), None):
            return found
    return None


def is_clock(column: ParsedValues) -> bool:
    """Whether it holds times of day such as 1745. Durations would also have 60 to 99 for their last digits."""
    is_named = names.words(column.name)[-1] == "time" and column.is_whole
    is_varied = len(column.counts) >= _FEWEST_CLOCK_VALUES
    return is_named and is_varied and _share_within(column, CLOCK) == 1 and bool(np.all(column.ordered % 100 < 60))


def _share_within(column: ParsedValues, interval: Interval) -> float:
    if (interval.is_whole and not column.is_whole) or (interval.reach and column.quantile(1) <= interval.reach):
        return 0.0
    return float(np.mean((column.ordered >= interval.low) & (column.ordered <= interval.high)))


def codes_of(column: ParsedValues) -> CodeList | None:
    if not column.is_text or not (texts := column.real_texts):
        return None
    words = set(names.words(column.name))
    subjects = ["country"] * bool(words & {"country", "nationality", "iso"})
    subjects += ["currency"] * bool(words & {"currency", "ccy"})
    standards = [each for subject in subjects if column.share_of_texts(str.isupper) for each in _standards()[subject]]
    if len(texts) >= _TELLING_NAMES or words & {"day", "weekday", "dow", "month"}:
        standards += _CALENDAR_NAMES
    fitting = [each for each in standards if sum(texts[code] for code in each.codes) >= _NEARLY_ALL * texts.total()]
    return fitting[0] if len(fitting) == 1 else None  # May is a whole name, and an abbreviation


@cache
def _standards() -> dict[str, list[CodeList]]:
    import pycountry

    def codes(entries: Iterable[object], attribute: str) -> tuple[str, ...]:
        return tuple(sorted(getattr(each, attribute) for each in entries))

    return {
        "country": [
            CodeList("ISO 3166 country codes", "COUNTRIES", codes(pycountry.countries, "alpha_2")),
            CodeList("ISO 3166 country codes", "COUNTRIES_3", codes(pycountry.countries, "alpha_3")),
        ],
        "currency": [CodeList("ISO 4217 currency codes", "CURRENCIES", codes(pycountry.currencies, "alpha_3"))],
    }
