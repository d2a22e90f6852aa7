"""How hard Java's matcher would work, for an engine that cannot stop it once it has begun."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from dqdl.regexes.charsets import ANYTHING, Ranges, UnicodeSet, chars, holds, intersection, ranges, spelled_out
from dqdl.regexes.parser import parse
from dqdl.regexes.tree import (
    Anchor,
    Atomic,
    BackReference,
    Choice,
    Grapheme,
    Group,
    Lookaround,
    Node,
    Repeat,
    Sequence,
    children,
    is_rigid,
    shortest,
    walk,
)

_NOTHING = Ranges(())
_TEXT_LENGTH = 1000
_MOST_WAYS = 1e7  # two repeats that overlap stay under it, and three do not
_ENDLESS_WAYS = 1e13
_FRAMES = 7000  # of some 10,000 that a thread's megabyte of stack holds
_WORD, _LINE_BREAKS = chars("a-z", "A-Z", "0-9", "_"), chars("\n", "\r")

_Rest = tuple[Any, "_Rest"] | None  # what is still to be matched: nodes, rounds of repeats and ends of groups
_Captures = dict[int, str]


def may_run_away(pattern: str) -> bool:
    """Whether some text could be tried in very many ways. If the next character always decides, there is but one."""
    return _ways(parse(pattern).root, _NOTHING) > _MOST_WAYS


def is_explosive(pattern: str) -> bool:
    """Whether the ways grow so fast with the text that a long attempt is as good as endless."""
    return _ways(parse(pattern).root, _NOTHING) > _ENDLESS_WAYS


def longest_safe_text(pattern: str) -> int | None:
    """Java takes stack for each round of a group that can match in several ways. None if no text can exhaust it."""
    repeats = (node for node in walk(parse(pattern).root) if isinstance(node, Repeat) and _recurses(node))
    lengths = [
        _FRAMES // frames * max(1, shortest(node.body))
        for node in repeats
        if (frames := 1 + _frames(node.body)) * (node.most or math.inf) > _FRAMES
    ]
    return min(lengths, default=None)


def alike_characters(pattern: str) -> dict[str, str]:
    """For each ASCII character, the first that the pattern cannot tell from it. Texts of one shape take one effort."""
    nodes = list(walk(parse(pattern).root))
    if any(isinstance(node, BackReference) for node in nodes):
        return {}
    sets = {_WORD, _LINE_BREAKS, *(node for node in nodes if isinstance(node, Ranges | UnicodeSet))}
    firsts: dict[tuple[bool, ...], str] = {}
    characters = map(chr, range(1, 128))
    return {each: firsts.setdefault(tuple(holds(charset, each) for charset in sets), each) for each in characters}


def _recurses(repeat: Repeat) -> bool:
    return repeat.mode != "+" and not is_rigid(repeat.body)


def _frames(node: Node) -> int:
    inside = [_frames(child) for child in children(node)]
    if isinstance(node, Sequence):
        return sum(inside)
    return 2 + max(inside) if inside else 1


def _starts(node: Node, following: Ranges) -> Ranges:
    """The characters that can come first in the node and what follows it."""
    match node:
        case Ranges() | UnicodeSet():
            return spelled_out(node)
        case Grapheme() | BackReference():
            return ANYTHING
        case Choice(options):
            return _either(*(_starts(option, following) for option in options))
        case Repeat(body, least):
            return _either(_starts(body, following), _NOTHING if least else following)
        case Lookaround():
            return following
    for child in reversed(children(node)):
        following = _starts(child, following)
    return following


def _either(*sets: Ranges) -> Ranges:
    return ranges(span for each in sets for span in each.spans)


def _overlap(one: Ranges, other: Ranges) -> bool:
    return intersection(one, other) != _NOTHING


def _ways(node: Node, following: Ranges) -> float:
    match node:
        case Choice(options):
            seen, ways = _NOTHING, [_ways(option, following) for option in options]
            for option in options:
                if _overlap(seen, starts := _starts(option, following)):
                    return sum(ways)
                seen = _either(seen, starts)
            return max(ways)
        case Repeat(body, least, most, mode):
            starts, rounds = _starts(body, _NOTHING), min(most or _TEXT_LENGTH, _TEXT_LENGTH)
            inside = _ways(body, following if most == 1 else _either(starts, following))
            is_torn = mode != "+" and (_overlap(starts, following) or not shortest(body))
            return math.prod([inside] * rounds) * (max(1, rounds - least + 1) if is_torn else 1)
        case Lookaround(body):
            return _ways(body, _NOTHING)
    total = 1.0
    for child in reversed(children(node)):
        total, following = total * _ways(child, following), _starts(child, following)
    return total


class MatchAttempt:
    """Searches as java.util.regex does, counting steps. Look-behinds are taken to hold, which can only add steps."""

    def __init__(self, pattern: str) -> None:
        self._root = parse(pattern).root
        nodes = list(walk(self._root))
        repeats = [node for node in nodes if isinstance(node, Repeat)]
        # Java remembers where an outermost greedy loop has failed, unless there is a back-reference.
        inner = {id(part) for node in nodes if isinstance(node, Repeat | Lookaround) for part in walk(node.body)}
        greedy = (node for node in repeats if node.most is None and not node.mode and _recurses(node))
        self._captures = any(isinstance(node, BackReference) for node in nodes)
        self._remembering = set() if self._captures else set(map(id, greedy)) - inner

    def steps(self, text: str, limit: int) -> int:
        """To the first match or the end, or `limit` if it takes that many."""
        self._text, self._left = text, limit
        self._failed: set[tuple[int, int]] = set()
        any(self._match(self._root, start, {}) is not None for start in range(len(text) + 1))
        return limit - self._left

    def _match(self, node: Node, start: int, captures: _Captures) -> int | None:
        waiting: list[tuple[_Rest, int, _Captures]] = [((node, None), start, captures)]
        while waiting and self._left:
            self._left -= 1
            rest, at, captures = waiting.pop()
            if rest is None:
                return at
            waiting += reversed(list(self._onward(*rest, at, captures)))
        return None

    def _onward(self, node: Any, rest: _Rest, at: int, captures: _Captures) -> Iterator[tuple[_Rest, int, _Captures]]:
        """The ways to go on, in the order in which they are tried."""
        match node:
            case Ranges() | UnicodeSet() | Grapheme():
                if at < len(self._text) and (isinstance(node, Grapheme) or holds(node, self._text[at])):
                    yield rest, at + 1, captures
            case Sequence(items):
                for item in reversed(items):
                    rest = (item, rest)
                yield rest, at, captures
            case Choice(options):
                yield from (((option, rest), at, captures) for option in options)
            case Group(body, number):
                yield (body, ([number, at], rest) if number and self._captures else rest), at, captures
            case Atomic() | Repeat(mode="+"):
                body = node.body if isinstance(node, Atomic) else node._replace(mode="")
                if (end := self._match(body, at, captures)) is not None:
                    yield rest, end, captures
            case Repeat():
                yield ([node, 0, -1], rest), at, captures
            case Lookaround(body, behind, negated):
                if behind or (self._match(body, at, captures) is None) == negated:
                    yield rest, at, captures
            case BackReference(number):
                if number in captures and self._text.startswith(captures[number], at):
                    yield rest, at + len(captures[number]), captures
            case list([number, start]):
                yield rest, at, captures | {number: self._text[start:at]}
            case list([repeat, done, began]):
                again = ((repeat.body, ([repeat, done + 1, at], rest)), at, captures)
                if done < repeat.least and at > began:
                    yield again
                elif at == began or done == repeat.most or (id(repeat), at) in self._failed:
                    yield rest, at, captures
                else:
                    if id(repeat) in self._remembering:
                        self._failed.add((id(repeat), at))
                    yield from [again, (rest, at, captures)][:: -1 if repeat.mode else 1]
            case _ if not isinstance(node, Anchor) or self._is_at(node, at):
                yield rest, at, captures

    def _is_at(self, anchor: Anchor, at: int) -> bool:
        before, after = self._text[max(0, at - 1) : at], self._text[at : at + 1]
        if "WORD_EDGE" in anchor.name:
            is_edge = (before.isalnum() or before == "_") != (after.isalnum() or after == "_")
            return is_edge != anchor.name.startswith("NOT")
        beside = after if anchor.name.endswith("_END") or anchor is Anchor.END else before
        return not beside or ("LINE" in anchor.name and holds(_LINE_BREAKS, beside))
