"""Sets of characters, their algebra, and Java's two ways of ignoring case."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

_LAST_CASED = 0x1E943


class Ranges(NamedTuple):
    """Code points, as sorted inclusive spans that do not touch."""

    spans: tuple[tuple[int, int], ...]


class UnicodeSet(NamedTuple):
    """A set that needs Unicode's tables, in the syntax of the `regex` package, which supplies them to every engine."""

    source: str


CharSet = Ranges | UnicodeSet


def ranges(spans: Iterable[tuple[int, int]]) -> Ranges:
    merged: list[tuple[int, int]] = []
    for low, high in sorted(spans):
        if merged and low <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
        else:
            merged.append((low, high))
    return Ranges(tuple(merged))


def chars(*items: str) -> Ranges:
    """Return the set of some characters ("_") and spans ("a-z")."""
    return ranges((ord(item[0]), ord(item[-1])) for item in items)


ANYTHING = chars("\0-\U0010ffff")
LINE_TERMINATORS = chars("\n", "\r", "\x85", "\u2028-\u2029")


def union(*sets: CharSet) -> CharSet:
    listed = ranges(span for each in sets if isinstance(each, Ranges) for span in each.spans)
    named = "".join(each.source for each in sets if isinstance(each, UnicodeSet))
    if not named:
        return listed
    return sets[0] if len(sets) == 1 else UnicodeSet(f"[{_members(listed)}{named}]")


def complement(charset: CharSet) -> CharSet:
    if isinstance(charset, UnicodeSet):
        return UnicodeSet(f"[{source_of(ANYTHING)}--{charset.source}]")
    starts = [0, *(high + 1 for _, high in charset.spans)]
    ends = [*(low - 1 for low, _ in charset.spans), sys.maxunicode]
    return Ranges(tuple((low, high) for low, high in zip(starts, ends, strict=True) if low <= high))


def intersection(*sets: CharSet) -> CharSet:
    if all(isinstance(each, Ranges) for each in sets):
        return complement(union(*map(complement, sets)))
    return sets[0] if len(sets) == 1 else UnicodeSet(f"[{'&&'.join(map(source_of, sets))}]")


def source_of(charset: CharSet) -> str:
    """Return the set in the syntax of the `regex` package."""
    if isinstance(charset, UnicodeSet):
        return charset.source
    return f"[{_members(charset)}]" if charset.spans else f"[^{_members(ANYTHING)}]"


def _members(charset: Ranges) -> str:
    return "".join(rf"\U{low:08x}" if low == high else rf"\U{low:08x}-\U{high:08x}" for low, high in charset.spans)


def spelled_out(charset: CharSet) -> Ranges:
    return charset if isinstance(charset, Ranges) else _look_up(charset.source)


def holds(charset: CharSet, char: str) -> bool:
    return any(low <= ord(char) <= high for low, high in spelled_out(charset).spans)


@lru_cache(maxsize=256)
def _look_up(source: str) -> Ranges:
    import regex

    runs = regex.finditer(f"{source}+", _every_character(), regex.V1)
    return Ranges(tuple((run.start(), run.end() - 1) for run in runs))


@cache
def _every_character() -> str:
    from array import array

    return array("I", range(sys.maxunicode + 1)).tobytes().decode("utf-32", "surrogatepass")


def ascii_caseless(low: int, high: int) -> Ranges:
    """Return a span as (?i) reads it: with the other case of its ASCII letters."""
    letters = (chr(code) for code in range(low, min(high, ord("z")) + 1))
    return ranges([(low, high), *((ord(letter.swapcase()),) * 2 for letter in letters)])


def unicode_caseless_span(low: int, high: int) -> Ranges:
    """Return a span as (?iu) reads it: with each character whose capital, or its small letter, lies in it."""
    others = (code for code, (upper, folded) in _cases().items() if low <= upper <= high or low <= folded <= high)
    return ranges([(low, high), *((code, code) for code in others)])


@lru_cache(maxsize=4096)
def unicode_caseless_char(code: int) -> Ranges:
    """Return a character as (?iu) reads it: with all that fold to the same small letter."""
    target = _cases().get(code, (code, code))[1]
    others = (other for other, (_, folded) in _cases().items() if folded == target)
    return ranges((each, each) for each in (target, *others))


@cache
def _cases() -> dict[int, tuple[int, int]]:
    """Map each cased character to its capital and that capital's small letter, by Java's one-to-one mappings."""
    cases = {}
    for char in map(chr, range(_LAST_CASED + 1)):
        if char.upper() != char.lower():
            upper = next(form for form in (char.upper(), char.title(), char) if len(form) == 1)
            cases[ord(char)] = (ord(upper), ord(upper.lower()[0]))
    return cases
