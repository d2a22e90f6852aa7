"""Text, numbers and times as reports show them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from decimal import Decimal

from dqdl.common.display import printable, show_plainly
from dqdl.common.numbers import Number, format_number, format_share, is_finite, order, to_decimal
from dqdl.history.records import Expectation

_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?(?:e[+-]?\d+)?")
_STRING = r'"(?:[^"\\]|\\.)*+"'
_TOKEN = re.compile(
    rf"(?P<labels> labels=\[(?:{_STRING}|[^\]\"])*+\])|(?P<string>{_STRING})"
    r"|(?P<type>\b[A-Z][a-z]\w*)|(?P<plain>\$?\w+|.)",
    re.DOTALL,
)
_METRIC = re.compile(r"(Dataset|Column|Multicolumn)\.(.*)\.(\w+)", re.DOTALL)
_UNITS = ("bytes", "KB", "MB", "GB", "TB")


def clip(text: str, longest: int) -> str:
    """On one line, with invisible characters spelled out."""
    shown = printable(text[: longest + 1])
    return shown if len(shown) <= longest else f"{shown[:longest]}…"


def flat(text: str) -> str:
    """A rule that was written over several lines, on one."""
    return re.sub(r"(?<![ \t])[ \t]*\r?\n\s*", " ", text)


def short_name(source: str) -> str:
    """The last part of a plain path. A glob or a database's address needs all of its parts."""
    return source if re.search(r"[*?]", source) else re.split(r"[/\\]", source.rstrip("/\\"))[-1] or source


def sentence(text: str) -> str:
    """With a capital, unless it starts with a name such as `last()` or `a_column`."""
    return text[0].upper() + text[1:] if re.match(r"[a-z]+ ", text) else text


def rule_tokens(rule: str, longest: int | None) -> Iterator[tuple[str, str]]:
    """The kind and text of each stretch of a rule. One that is kept short loses its labels, which are shown apart."""
    if longest is None:
        yield from ((str(match.lastgroup), match[0]) for match in _TOKEN.finditer(rule))
        return
    for match in _TOKEN.finditer(flat(rule)):
        if match.lastgroup != "labels":
            yield str(match.lastgroup), clip(match[0], longest)
            if (longest := longest - len(printable(match[0]))) < 0:
                return


def bare_rule(rule: str, longest: int) -> str:
    return "".join(text for _, text in rule_tokens(rule, longest))


def as_percentages(text: str) -> str:
    """Each share in the text as a percentage, with every digit kept: `> 0.995` gives `> 99.5%`."""

    def percentage(match: re.Match[str]) -> str:
        return f"{Decimal(match[0].replace(',', '')).scaleb(2):,f}%"

    return _NUMBER.sub(percentage, text)


def percent(part: int, whole: int) -> str:
    return format_share(part, whole) if whole else "0%"


def measure(value: Number, *, is_share: bool = False, apart_from: Iterable[Number] = ()) -> str:
    """A share is a percentage of four digits, or as many more as keep it on its side of 100% and of `apart_from`."""
    bounds = [bound for bound in (1, *apart_from) if is_finite(bound)]
    if not is_share or not is_finite(value):
        return format_number(value, bounds)
    for digits in range(4, 21):
        shown = to_decimal(value, digits)
        if all(order(shown, bound) == order(value, bound) for bound in bounds):
            break
    return as_percentages(f"{shown:f}")


def span(forecast: Expectation, value: Number, *, is_share: bool) -> str:
    """An expected range, with enough digits to show whether the value lies in it."""
    ends = (measure(end, is_share=is_share, apart_from=[value]) for end in (forecast.lower, forecast.upper))
    return " to ".join(dict.fromkeys(ends))


def metric_title(name: str) -> str:
    """`Column.total.StandardDeviation` gives "Standard deviation of total"."""
    if not (match := _METRIC.fullmatch(name)):
        return name
    scope, subject, kind = match.groups()
    if kind == "Compliance":
        return "Share of rows that pass"
    words = re.sub(r"(?<=[a-z])[A-Z](?=[a-z])", lambda capital: f" {capital[0].lower()}", kind)
    return words if (scope, subject) == ("Dataset", "*") else f"{words} of {subject}"


def cell_text(value: object) -> str:
    """A value that is not null, as a table shows it."""
    if isinstance(value, bytes):
        return value.hex()
    return str(value).lower() if isinstance(value, bool) else str(show_plainly(value))


def label(value: object, is_plain: bool = False) -> str:
    """A figure of a profile or an end of a bin, short enough for an axis. A year or an id `is_plain`."""
    if is_plain and isinstance(value, int | float | Decimal):
        return label(value).replace(",", "")
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds").removesuffix("+00:00").removesuffix(" 00:00:00")
    if isinstance(value, float) and 1e4 <= abs(value) < 1e15:
        return f"{value:,.2f}".rstrip("0").rstrip(".")  # six digits would drop the cents
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return format_number(value)
    return clip(cell_text(value), 40)


def day(time: datetime) -> str:
    return f"{time.day} {time:%b %Y}"


def moment(time: datetime) -> str:
    time = time.astimezone(UTC)
    return f"{day(time)}, {time:%H:%M} UTC"


def duration(seconds: float) -> str:
    if seconds >= 60:
        return f"{round(seconds) // 60} min {round(seconds) % 60} s"
    return f"{seconds:.1f} s" if seconds >= 0.1 else "under 0.1 s"


def size(count: int) -> str:
    power = min(max(count.bit_length() - 1, 0) // 10, len(_UNITS) - 1)
    return f"{to_decimal(count / 1024**power, 3):,f} {_UNITS[power]}"
