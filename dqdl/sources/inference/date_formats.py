"""Dates and timestamps: ISO, with dots or slashes, with month names, AM and PM, and offsets."""

from __future__ import annotations

import calendar
import re
from collections import Counter, defaultdict
from dataclasses import field, replace
from functools import cache

import polars as pl

from dqdl.common.immutables import frozen
from dqdl.common.options import Option
from dqdl.sources.inference.detectors import PADDING, FormatMatch, matches, spoiled
from dqdl.sources.options import DateOrder, ReadOptions

MONTH_NAMES = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTHS = {written: number for number, name in enumerate(MONTH_NAMES, start=1) for written in (name, name[:3])} | {
    "sept": 9
}
_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
_CENTURY_PIVOT = 69  # as POSIX has it: 68 is 2068, and 69 is 1969

_DAY, _MONTH = "(?P<day>[0-9]{1,2})", "(?P<month>[0-9]{1,2})"
_LONG_YEAR, _SHORT_YEAR = "(?P<year>[0-9]{4})", "(?P<year>[0-9]{2})"
_YEAR = "(?P<year>[0-9]{4}|[0-9]{2})"
_MONTH_NAME = r"(?P<month>[A-Za-z]{3,9})\.?"
_WEEKDAY = r"(?:(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_ORDINAL = r"(?:st|nd|rd|th|\.)?"
_TIME = (
    "(?:(?:[T:]|,? +| at )(?P<hour>[0-9]{1,2}):(?P<minute>[0-5][0-9])"
    "(?::(?P<second>[0-5][0-9])(?:[.,](?P<fraction>[0-9]{1,9}))?)?"
    "(?:[ \u202f]?(?P<half>[AaPp])\\.?[Mm]\\.?)?"
    "(?: ?(?:Z|UTC|GMT)?(?:(?P<east>[+-](?:0[0-9]|1[0-4]))(?::?(?P<east_minutes>[0-5][0-9]))?)?))?"
)

# Spelled out so that the commonest columns are checked without being parsed.
_REAL_ISO_DATE = (
    "[12][0-9]{3}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
    "|(?:(?:19|20)(?:0[48]|[2468][048]|[13579][26])|2000)-02-29"
)
_STANDARD_TIME = "(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:\\.[0-9]{1,6})?"
_STANDARD_CLOCK = re.compile(f"([T ])({_STANDARD_TIME})(Z?)")
_FIXED_FRACTIONS = {8: "", 12: ".%3f", 15: ".%6f"}  # by the length of the time of day


@frozen
class _Form:
    """One way to write the date itself. Forms of one `look` can be told apart only by their values."""

    look: str
    order: DateOrder
    pattern: str
    format: str | None = None  # for strptime, where one format covers the pattern


def _forms() -> list[_Form]:
    forms = []
    for mark in "-/.":
        between = f"[{mark}]"
        forms.append(_Form(f"y{mark}", "ymd", between.join([_LONG_YEAR, _MONTH, _DAY]), f"%Y{mark}%m{mark}%d"))
        for order in _ORDERS[:2]:
            parts = [_DAY, _MONTH] if order == "dmy" else [_MONTH, _DAY]
            start = f"%{order[0]}{mark}%{order[1]}{mark}"
            forms.append(_Form(f"{mark}y", order, between.join([*parts, _LONG_YEAR]), f"{start}%Y"))
        for order in _ORDERS:
            pattern = between.join({"d": _DAY, "m": _MONTH, "y": _SHORT_YEAR}[part] for part in order)
            # `1.2.10` is a version and `1-2-10` a code.
            forms.append(_Form(mark, order, pattern if mark == "/" else pattern.replace("{1,2}", "{2}")))
    forms.append(_Form("d name", "dmy", f"{_WEEKDAY}{_DAY}{_ORDINAL}[ /-]?{_MONTH_NAME},?[ /-]?{_YEAR}"))
    forms.append(_Form("name d", "mdy", f"{_WEEKDAY}{_MONTH_NAME}[ /-]{_DAY}{_ORDINAL}(?:, ?|[ /-]){_YEAR}"))
    forms.append(_Form("y name", "ymd", f"{_LONG_YEAR}[ /-]{_MONTH_NAME}[ /-]{_DAY}"))
    return forms


_FORMS = _forms()
_ISO = _FORMS[0]
_SHORT_LOOKS = ("-", "/", ".")
_ANY_MONTH = "|".join(name for name in _MONTHS if len(name) == 3)
_DATE_LIKE = re.compile(rf"[0-9]{{1,4}}([-/.])[0-9]{{1,2}}\1[0-9]|(?=.*[0-9]{{2}}).{{0,18}}?(?i:{_ANY_MONTH})")


ISO_LOOK = _ISO.look
ONE_WAY_LOOKS = ("y-", "y/", "y.", "d name", "name d", "y name")
NAMED_MONTH = rf"[0-9]{{1,4}}{_ORDINAL}[ /-]?(?i:{_ANY_MONTH})|{_WEEKDAY}(?i:{_ANY_MONTH})[a-z]*\.?[ /-][0-9]"


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def _calendar_day(form: _Form, value: str) -> tuple[tuple[int, int, int], str] | None:
    """Return the real day that the value names in this form, and the time of day as it is written."""
    date = _compiled(f"{form.pattern}(?![0-9])").match(value)
    if not date:
        return None
    year, day = int(date["year"]), int(date["day"])
    month = int(date["month"]) if date["month"].isdigit() else _MONTHS.get(date["month"].lower(), 0)
    if len(date["year"]) == 2:
        year += 2000 if year < _CENTURY_PIVOT else 1900
    if not (year and 1 <= month <= 12 and day >= 1 and (day <= 28 or day <= calendar.monthrange(year, month)[1])):
        return None
    clock = value[date.end() :]
    time = _compiled(_TIME).fullmatch(clock)
    if not time or int(time["hour"] or 0) > (12 if time["half"] else 23):
        return None
    return (year, month, day), clock


def is_date(value: str) -> bool:
    return bool(_DATE_LIKE.match(value)) and any(_calendar_day(form, value) for form in _FORMS)


def possible_times(value: str) -> set[str]:
    """Return each day that the text may name, as `20240531`, with the digits of a time of day other than midnight."""
    found = filter(None, (_calendar_day(form, value) for form in _FORMS))
    return {"{:04}{:02}{:02}".format(*day) + re.sub("[^0-9]", "", clock).rstrip("0") for day, clock in found}


def shape_of(date: str) -> str:
    """Return how a date is written, without its digits: `3/04/2021` gives `1/0/4`."""
    return re.sub("[0-9]+", lambda part: "0" if part[0].startswith("0") else str(len(part[0])), date)


@frozen
class DateSpelling:
    form: _Form
    clock_format: str | None = ""  # for strptime: "" with no time of day, None where no one format covers them all
    usual_fraction: str | None = field(
        default=None, compare=False
    )  # in a format of fixed width; only speed depends on it

    @property
    def is_standard(self) -> bool:
        return self.form == _ISO

    @property
    def odd_pattern(self) -> str:
        return "[0-9]{4}(?:-[0-9]{1,2})?"

    def standard_date(self, text: str) -> str | None:
        text = text.strip()
        for form in _FORMS:
            if form.order == self.form.order and _calendar_day(form, text):
                return str(pl.select(DateSpelling(form, None).plain(pl.lit(text))).item())
        return None

    def value(self, text: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        if self.form.format and self.clock_format == "":
            return text.str.to_date(self.form.format, strict=False).cast(dtype)
        if self.form.format and self.clock_format:
            return self._timestamp(text, self.form.format + self.clock_format)
        return self._instant(text).cast(dtype)

    def _timestamp(self, text: pl.Expr, layout: str) -> pl.Expr:
        """Polars parses a format of fixed width six times as fast, so the general one gets only what that leaves."""

        def parsed(text: pl.Expr, layout: str) -> pl.Expr:
            return text.str.to_datetime(layout, time_unit="us", strict=False, cache=False)

        if self.usual_fraction is None:
            return parsed(text, layout)
        usual = parsed(text, layout.replace("%.f", self.usual_fraction))
        return usual.fill_null(parsed(pl.when(usual.is_null()).then(text), layout))

    def value_or_null(self, text: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        return self._instant(text).cast(dtype)

    def plain(self, text: pl.Expr) -> pl.Expr:
        if self.form == _ISO and self.clock_format is not None:
            return text
        instant = self._instant(text)
        written = (
            pl.when(text.str.contains(":", literal=True))
            .then(instant.dt.to_string("%Y-%m-%d %H:%M:%S%.f"))
            .otherwise(instant.dt.to_string("%Y-%m-%d"))
        )
        return written.fill_null(spoiled(text))

    def fits(self, text: pl.Expr) -> pl.Expr:
        """Return a test for the values that `value` reads as they stand."""
        if self.clock_format is None:
            return self._instant(text).is_not_null() & ~text.str.contains(r":[0-9]{2}[.,][0-9]{6}0*[1-9]")
        clock = self.clock_format.replace("%H:%M:%S%.f", _STANDARD_TIME)
        if self.form == _ISO:
            return matches(text, f"(?:{_REAL_ISO_DATE}){clock}")
        return matches(text, self.form.pattern + clock) & self.value(text, pl.Datetime("us")).is_not_null()

    def _instant(self, text: pl.Expr) -> pl.Expr:
        """Return the instant in UTC, or null for text in another spelling."""

        def number(group: str) -> pl.Expr:
            return pl.field(group).cast(pl.Int64, strict=False).fill_null(0)

        year, month, hour, half = number("year"), number("month"), number("hour"), pl.field("half").str.to_lowercase()
        century = pl.when(year < _CENTURY_PIVOT).then(2000).otherwise(1900)
        year += pl.when(pl.field("year").str.len_bytes() == 2).then(century).otherwise(0)
        if "name" in self.form.look:
            month = pl.field("month").str.to_lowercase().replace_strict(_MONTHS, default=0, return_dtype=pl.Int64)
        day = pl.when(year > 0).then(pl.format("{}-{}-{}", year, month, number("day")))
        hour = pl.when(half.is_null() & (hour < 24)).then(hour).when(hour <= 12).then(hour % 12 + 12 * (half == "p"))
        west = pl.field("east").str.starts_with("-").fill_null(False)
        offset = number("east") * 60 + number("east_minutes") * (1 - 2 * west.cast(pl.Int64))
        seconds = (hour * 60 + number("minute") - offset) * 60 + number("second")
        micros = pl.field("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
        midnight = day.str.to_date("%Y-%m-%d", strict=False).cast(pl.Datetime("us"))
        instant = midnight + (seconds * 1_000_000 + micros).cast(pl.Duration("us"))
        parts = text.str.extract_groups(f"^{self.form.pattern}{_TIME}$")
        return parts.struct.with_fields(instant=instant).struct.field("instant")


class DateEvidence:
    def __init__(self, options: ReadOptions) -> None:
        self._forms = [form for form in _FORMS if _is_allowed(form, options.date_order)]
        self._counts: Counter[_Form] = Counter()
        self._clock_formats: defaultdict[str, set[str | None]] = defaultdict(set)  # by look, so that no stray counts
        self._finer_than_microseconds: set[str] = set()
        self._time_lengths: Counter[int] = Counter()
        self._two_way_row = 0

    def add(self, value: str, row: int) -> bool:
        if not _DATE_LIKE.match(value):
            return False
        days = set()
        look = None
        for form in self._forms:
            if look in (None, form.look) and (found := _calendar_day(form, value)):
                look = form.look
                day, clock = found
                days.add(day)
                self._counts[form] += 1
        if look is None:
            return False
        if len(days) > 1:
            self._two_way_row = self._two_way_row or row
        if standard := _STANDARD_CLOCK.fullmatch(clock):
            self._clock_formats[look].add(f"{standard[1]}%H:%M:%S%.f{standard[3]}")
            self._time_lengths[len(standard[2])] += 1
        else:
            self._clock_formats[look].add(None if clock else "")
            if re.search("[.,][0-9]{6}0*[1-9]", clock):
                self._finer_than_microseconds.add(look)
        return True

    def finding(self) -> FormatMatch | None:
        if not self._counts:
            return None
        spellings = self._leaders()
        best, count = spellings[0], self._counts[spellings[0].form]
        by_custom = best.form.look.startswith(".") and best.form.order == "dmy"  # dates with dots put the day first
        if len(spellings) > 1 and self._two_way_row and not by_custom:
            orders = [spelling.form.order for spelling in spellings]
            parts = "day, month and year could be in more than one order" if "ymd" in orders else _EITHER_WAY
            options = " or ".join(str(Option("date_order", order)) for order in orders)
            return FormatMatch(best, pl.String(), count, f"its {parts}; say which with {options}", self._two_way_row)
        if best.form.look in self._finer_than_microseconds:
            return FormatMatch(best, pl.String(), count)
        dtype = pl.Date() if best.clock_format == "" else pl.Datetime("us")
        is_shown = best.form.look[0] in _SHORT_LOOKS and (len(spellings) == 1 or self._two_way_row)
        order = best.form.order if is_shown else None
        return FormatMatch(best, dtype, count, date_order=order, is_proven=len(spellings) == 1)

    def admits(self, text: pl.Expr) -> pl.Expr:
        return pl.any_horizontal(each.value_or_null(text, pl.Date()).is_not_null() for each in self._leaders())

    def expects(self, text: pl.Expr) -> pl.Expr:
        first, *rivals = self._leaders()
        expected = pl.all_horizontal(spelling.fits(text) for spelling in (first, *rivals))
        if not self._two_way_row:
            for rival in rivals:
                expected &= first.value(text, pl.Date()) == rival.value(text, pl.Date())
        return expected

    def _leaders(self) -> list[DateSpelling]:
        """Return the form that most values fit, and those of its look that as many do."""
        best = max(self._forms, key=self._counts.__getitem__)
        clock_formats = self._clock_formats[best.look]
        clock_format = next(iter(clock_formats)) if len(clock_formats) == 1 else None
        usual_length = max(self._time_lengths, key=self._time_lengths.__getitem__, default=0)
        spelling = DateSpelling(best, clock_format, _FIXED_FRACTIONS.get(usual_length))
        rivals = (form for form in self._forms if form.look == best.look and self._counts[form] == self._counts[best])
        return [replace(spelling, form=form) for form in rivals]


_EITHER_WAY = "day and month could be either way round"


def _is_allowed(form: _Form, order: str | None) -> bool:
    if form.look in _SHORT_LOOKS:
        # Unless the user says so, a two-digit year comes first only between dashes.
        return form.order == order if order else form.order != "ymd" or form.look == "-"
    has_rival = form.look[0] in _SHORT_LOOKS
    return not has_rival or order in (None, "ymd", form.order)


def signs(text: pl.Expr) -> dict[str, pl.Expr]:
    """Return the commonest look of the dates, and counts: of all, of those that need each order, and of the rest."""
    # With a two-digit year, dashes and dots may be those of a code.
    patterns = {form.look: form.pattern for form in _FORMS if form.look not in ("-", ".")}
    look = pl.coalesce(pl.when(matches(text, each + _TIME)).then(pl.lit(name)) for name, each in patterns.items())
    first, second = (text.str.extract("^([0-9]{1,2})[-/.]([0-9]{1,2})[-/.]", at).cast(pl.Int8) for at in (1, 2))
    counts = {"dmy": (first > 12) & (second <= 12), "mdy": (second > 12) & (first <= 12)}
    counts["either way"] = (first <= 12) & (second <= 12) & (first != second)
    return {"look": look.drop_nulls().mode().min(), "dates": look.count()} | {k: v.sum() for k, v in counts.items()}


def as_standard(text: pl.Expr, look: str, order: DateOrder | None) -> pl.Expr:
    """Return text with its dates of this look and order in the standard spelling, and the rest as it is."""
    forms = [form for form in _FORMS if form.look == look]
    spelling = DateSpelling(next((form for form in forms if form.order == order), forms[0]), None)
    plain = spelling.plain(text.str.strip_chars(PADDING))
    return pl.when(plain.str.contains("^[0-9]")).then(plain).otherwise(text)
