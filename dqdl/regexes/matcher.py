"""Java's Matcher, for one text at a time, on the `regex` package."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import lru_cache

import regex

from dqdl.errors import RegexError, RuleError
from dqdl.regexes.backtracker import write_for_regex
from dqdl.regexes.guard import Guard
from dqdl.regexes.parser import parse
from dqdl.regexes.replacement import Replacement
from dqdl.regexes.tree import Anchor, walk


class Matcher:
    """A guarded pattern. `groups` are those that the caller will read from its matches."""

    def __init__(self, pattern: str, groups: Collection[int] = ()) -> None:
        parsed = parse(pattern)
        self.guard = Guard()
        self._compiled = self._after_empty = _compile(write_for_regex(parsed, groups))
        if Anchor.PREVIOUS_MATCH_END in walk(parsed.root):
            # After an empty match the search moves on by one character, and \G stays behind.
            self._after_empty = _compile(write_for_regex(parsed, groups, previous_match_end=r"(?=(?s:.)\G)"))

    def matches(self, text: str) -> bool:
        return self.guard.attempt(self._compiled.fullmatch, text, 0) is not None

    def find(self, text: str) -> regex.Match[str] | None:
        return self.guard.attempt(self._compiled.search, text, 0)

    def find_all(self, text: str) -> Iterator[regex.Match[str]]:
        """Yield the matches as Java does, which never starts one where an empty one was just found."""
        match = self.find(text)
        while match:
            yield match
            start, end = match.span()
            if start < end:
                match = self.guard.attempt(self._compiled.search, text, end)
            else:
                match = self.guard.attempt(self._after_empty.search, text, end + 1) if end < len(text) else None

    def replace_all(self, text: str, replacement: Replacement) -> str:
        pieces, position = [], 0
        for match in self.find_all(text):
            pieces.append(text[position : match.start()])
            pieces += (part if isinstance(part, str) else match[part] or "" for part in replacement)
            position = match.end()
        return "".join(pieces) + text[position:]

    def split(self, text: str, limit: int) -> list[str]:
        """Split text into at most `limit` pieces, if that is positive. Empty pieces at the end are kept."""
        pieces: list[str] = []
        position = 0
        for match in self.find_all(text):
            if len(pieces) + 1 == limit:
                break
            if match.end():  # an empty match at the very start makes no piece
                pieces.append(text[position : match.start()])
                position = match.end()
        return [*pieces, text[position:]]


def _compile(source: str) -> regex.Pattern[str]:
    try:
        return regex.compile(source)
    except RecursionError:  # one level of Java's can take several of the package's
        raise RegexError("invalid regex: its groups or classes nest too deep") from None


_cached_matcher = lru_cache(maxsize=64)(Matcher)


def is_found(pattern: str, text: str) -> bool:
    """Whether the text has a match. Searches with the same pattern share a guard, until it stops one of them."""
    matcher = _cached_matcher(pattern)
    try:
        with matcher.guard:
            return matcher.find(text) is not None
    except RuleError:
        _cached_matcher.cache_clear()
        raise
