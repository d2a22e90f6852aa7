"""Java's date patterns, such as `dd MMM yyyy HH:mm`, as Spark reads and prints by them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import polars as pl

from dqdl.common.immutables import frozen
from dqdl.errors import RuleError
from dqdl.sources.inference.date_formats import MONTH_NAMES
from dqdl.sql.values import calendar
from dqdl.sql.values.terms import Kernel, batchwise, refusing
from dqdl.sql.values.types import MICROS, STRING, TIMESTAMP

_TOKEN = re.compile(r"'((?:[^']|'')*)'|([A-Za-z])\2*|[^'{}#]", re.DOTALL)
_LONGEST_PATTERN = 200
_MOST_REPEATS = 8  # of a field that is read; each is compared with all before it
_MOST_LETTERS = {"y": 6, "M": 4, "L": 4, "D": 3, "S": 9, "E": 4, "Q": 4, "q": 4, "X": 5, "x": 5, "Z": 5, "z": 3}
_MOST_LETTERS |= dict.fromkeys("dHhKkmsV", 2) | {"a": 1}
_ZONE_NAME = r"[A-Za-z][A-Za-z0-9_/]*(?:[+-][0-9:]+)?|[+-][0-9]{2}:[0-9]{2}"
_OFFSETS = [
    "[0-9]{2}(?:[0-9]{2})?",
    "[0-9]{4}",
    "[0-9]{2}:[0-9]{2}",
    "[0-9]{4}(?:[0-9]{2})?",
    "[0-9]{2}(?::[0-9]{2}){1,2}",
]
_ZERO_OFFSETS = ["+00", "+0000", "+00:00", "+0000", "+00:00"]
_NUMBERS: dict[str, Callable[[pl.Expr], pl.Expr]] = {
    "M": lambda at: at.dt.month(),
    "L": lambda at: at.dt.month(),
    "d": lambda at: at.dt.day(),
    "D": lambda at: at.dt.ordinal_day(),
    "Q": lambda at: at.dt.quarter(),
    "q": lambda at: at.dt.quarter(),
    "H": lambda at: at.dt.hour(),
    "k": lambda at: (at.dt.hour() + 23) % 24 + 1,
    "K": lambda at: at.dt.hour() % 12,
    "h": lambda at: (at.dt.hour() + 11) % 12 + 1,
    "m": lambda at: at.dt.minute(),
    "s": lambda at: at.dt.second(),
}


@frozen
class _Token:
    letter: str  # or "[" and "]" round an optional part, or "" for literal text
    count: int = 0
    text: str = ""

    @property
    def is_number(self) -> bool:
        return self.letter in tuple("ydDHhKkmsS") or (self.letter in ("M", "L") and self.count < 3)


def _tokens(pattern: str) -> Iterator[_Token]:
    if len(pattern) > _LONGEST_PATTERN:
        raise RuleError(f"a date pattern can have at most {_LONGEST_PATTERN} characters")
    if _TOKEN.sub("", pattern):
        raise RuleError(f'the date pattern "{pattern}" is not valid')
    depth = 0
    for match in _TOKEN.finditer(pattern):
        text, quoted, letter = match[0], match[1], match[2]
        if letter:
            if len(text) > _MOST_LETTERS.get(letter, 0) or text in ("V", "ZZZZ"):
                raise RuleError(f'"{text}" in the date pattern "{pattern}" is not supported')
            yield _Token(letter, len(text))
        elif text in ("[", "]"):
            if (depth := depth + (1 if text == "[" else -1)) < 0:
                raise RuleError(f'the date pattern "{pattern}" is not valid')
            yield _Token(text)
        else:
            yield _Token("", text=text if quoted is None else quoted.replace("''", "'") or "'")
    yield from [_Token("]")] * depth


def printer(pattern: str) -> Kernel:
    tokens = [token for token in _tokens(pattern) if token.letter not in ("[", "]")]
    return lambda at: pl.when(at.is_not_null()).then(
        pl.concat_str(pl.lit(""), *(_print(token, at) for token in tokens))
    )


def _print(token: _Token, at: pl.Expr) -> pl.Expr:
    letter, count = token.letter, token.count
    if letter == "y":
        year = at.dt.year()
        digits = (year.abs() % 100 if count == 2 else year.abs()).cast(pl.String).str.zfill(count)
        sign = pl.when(year < 0).then(pl.lit("-")).when((year >= 10**count) & (count > 3)).then(pl.lit("+"))
        return digits if count == 2 else sign.otherwise(pl.lit("")) + digits
    if letter in ("M", "L") and count > 2:
        return at.dt.to_string("%b" if count == 3 else "%B")
    if letter in ("Q", "q") and count > 2:
        names = ["Q1", "Q2", "Q3", "Q4"] if count == 3 else [f"{nth} quarter" for nth in ("1st", "2nd", "3rd", "4th")]
        return at.dt.quarter().replace_strict([1, 2, 3, 4], names)
    if letter in _NUMBERS:
        return _NUMBERS[letter](at).cast(pl.String).str.zfill(count)
    if letter == "S":
        return at.dt.to_string("%9f").str.head(count)
    if letter in ("E", "a"):
        return at.dt.to_string("%p" if letter == "a" else "%A" if count == 4 else "%a")
    if letter == "x":
        return pl.lit(_ZERO_OFFSETS[count - 1])
    return pl.lit({"X": "Z", "Z": "Z" if count == 5 else "+0000", "V": "UTC", "z": "UTC"}.get(letter, token.text))


class NearFit(NamedTuple):
    """How Spark 2 would read the start of a text."""

    regex: str  # in the syntax that Rust and Java share, with a group for each field
    fields: list[str]  # as the pattern spells them
    message: str


def near_fit(pattern: str) -> NearFit:
    tokens = list(_tokens(pattern))
    return NearFit(
        "".join(map(_loose_regex, tokens, [*tokens[1:], _Token("")])),
        [token.letter * token.count for token in tokens if token.count],
        f'some text only nearly fits the date pattern "{pattern}", which stops Spark: '
        "it has more after the date, or other numbers of digits (M and d take one or two, MM and dd exactly two)",
    )


def parser(pattern: str) -> Kernel:
    """Return a pattern's parser. Unfit text gives null or, if Spark 2 would have read it, an error as in Spark 3."""
    tokens = list(_tokens(pattern))
    fields = [token for token in tokens if token.count]
    if any(token.letter in "EQq" for token in fields):
        raise RuleError(f'the date pattern "{pattern}" can print but not parse: it has a weekday or a quarter')
    if max(Counter(token.letter for token in fields).values(), default=0) > _MOST_REPEATS:
        raise RuleError(f'the date pattern "{pattern}" reads one field more than {_MOST_REPEATS} times')
    strict = "".join(map(_strict_regex, tokens))
    near = near_fit(pattern)

    def read(text: pl.Expr, regex: str, *, loosely: bool) -> pl.Expr:
        def build(groups: pl.Expr) -> pl.Expr:
            parts = [(token, groups.struct[at]) for at, token in enumerate(fields, 1)]
            return pl.when(groups.struct[0].is_not_null()).then(_assemble(parts, loosely=loosely))

        return batchwise(build, [text.str.extract_groups(regex)], TIMESTAMP.polars)

    def check(text: pl.Expr, moment: pl.Expr) -> pl.Expr:
        nearly = read(pl.when(moment.is_null()).then(text), rf"\A(){near.regex}", loosely=True)
        return refusing(moment, nearly.is_not_null(), TIMESTAMP, near.message)

    return lambda text: batchwise(check, [text, read(text, rf"(?i)\A(){strict}\z", loosely=False)], TIMESTAMP.polars)


def _strict_regex(token: _Token) -> str:
    letter, count = token.letter, token.count
    if not count:
        return {"[": "(?:", "]": ")?"}.get(letter) or pl.escape_regex(token.text)
    if letter == "y":
        return "([0-9]{2})" if count == 2 else f"(-?[0-9]{{{count}}})" if count > 3 else f"(-?[0-9]{{{count},9}})"
    if letter == "S":
        return f"([0-9]{{1,{count}}})"
    if token.is_number:
        return f"([0-9]{{{count},{9 if count == 1 else 3 if letter == 'D' else count}}})"
    if letter in "ML":
        return f"({'|'.join(name[:3] if count == 3 else name for name in MONTH_NAMES)})"
    if letter in "XxZ":
        offset = _OFFSETS[1 if letter == "Z" and count < 5 else count - 1]
        return f"({'Z|' if letter == 'X' or (letter == 'Z' and count == 5) else ''}[+-]{offset})"
    return "(am|pm)" if letter == "a" else f"({_ZONE_NAME})"


def _loose_regex(token: _Token, following: _Token) -> str:
    """Return a regex for what the older SimpleDateFormat takes: blanks before a field, and any number of digits."""
    if not token.count:
        return pl.escape_regex(token.letter or token.text)
    if token.is_number:
        return rf"[ \t]*([0-9]{{{token.count}}})" if following.is_number else r"[ \t]*([0-9]+)"
    if token.letter in "ML":
        return rf"[ \t]*((?i){'|'.join([*MONTH_NAMES, *(name[:3] for name in MONTH_NAMES)])})"
    return rf"[ \t]*(?i:{_strict_regex(token)})"


def _assemble(parts: list[tuple[_Token, pl.Expr]], *, loosely: bool) -> pl.Expr:
    """Return the timestamp from the text of each field.

    One that is absent takes its value from 1970-01-01 00:00 UTC.
    """
    found: dict[str, pl.Expr] = {}
    agrees = pl.lit(True)
    for token, text in parts:
        name = {"L": "M", "X": "z", "x": "z", "Z": "z", "V": "z"}.get(token.letter, token.letter)
        value = _value(token, text, loosely=loosely)
        if name in found:
            agrees &= (found[name] == value).fill_null(True)
            value = pl.coalesce(found[name], value)
        found[name] = value

    def part(name: str, default: int) -> pl.Expr:
        return found[name].fill_null(default) if name in found else pl.lit(default, pl.Int64)

    year = part("y", 1970)
    day = calendar.make_date(year, part("M", 1), part("d", 1))
    if "D" in found:
        day = calendar.add_days(day, part("D", 1) - 1)
        agrees &= day.dt.year() == year
    if loosely:
        agrees &= year > 0
    local = calendar.make_timestamp(day, _hour(found), part("m", 0), part("s", 0), part("S", 0))
    return pl.when(agrees & (part("S", 0) < MICROS["second"])).then(
        calendar.from_zone(local, found["z"]) if "z" in found else local
    )


def _value(token: _Token, text: pl.Expr, *, loosely: bool) -> pl.Expr:
    if token.letter == "S" and not loosely:
        return calendar.fraction_micros(text)
    if token.is_number:
        number = pl.when(text.is_not_null()).then(text.cast(pl.Int32, strict=False).fill_null(2**31 - 1)).cast(pl.Int64)
        if token.letter == "y" and token.count == 2:
            return number + 2000 * (text.str.len_chars() == 2)
        return number * 1000 if token.letter == "S" else number
    if token.letter in "ML":
        numbers = {name[:3]: number for number, name in enumerate(MONTH_NAMES, 1)}
        return text.str.head(3).str.to_lowercase().replace_strict(numbers, default=None, return_dtype=pl.Int64)
    if token.letter == "a":
        return (text.str.to_lowercase() == "pm").cast(pl.Int64)
    if token.letter == "z":
        is_abbreviation = text.str.contains("^[A-Za-z]{2,}$") & ~text.is_in(["UTC", "GMT"])
        return refusing(text, is_abbreviation, STRING, "a zone's abbreviation, such as PDT, in a date is not supported")
    return text.str.replace("^z$", "Z")


def _hour(found: Mapping[str, pl.Expr]) -> pl.Expr:
    """Return the hour, or null if it is out of range or at odds with AM or PM."""
    afternoon = found.get("a", pl.lit(None, pl.Int64))
    for letter, first, cycle in (("H", 0, 24), ("k", 1, 24), ("h", 1, 12), ("K", 0, 12)):
        if letter in found:
            written = found[letter].fill_null(cycle if first else 0)
            hour = pl.when(written.is_between(first, first + cycle - 1)).then(written % cycle)
            if cycle == 12:
                return hour + 12 * afternoon.fill_null(0)
            return pl.when((hour // 12 == afternoon).fill_null(True)).then(hour)
    return 12 * afternoon.fill_null(0)
