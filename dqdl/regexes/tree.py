"""A parsed pattern. Flags are already applied: (?i)a is the set of a and A, and `.` is a set too."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum, auto
from typing import Literal, NamedTuple

from dqdl.regexes.charsets import CharSet, Ranges, UnicodeSet


class Anchor(Enum):
    START = auto()  # \A, ^
    END = auto()  # \z
    LAST_LINE_END = auto()  # \Z, $
    LINE_START = auto()  # (?m)^
    LINE_END = auto()  # (?m)$
    UNIX_LAST_LINE_END = auto()  # those three under (?d)
    UNIX_LINE_START = auto()
    UNIX_LINE_END = auto()
    WORD_EDGE = auto()  # \b
    NOT_WORD_EDGE = auto()
    UNICODE_WORD_EDGE = auto()  # (?U)\b
    NOT_UNICODE_WORD_EDGE = auto()
    PREVIOUS_MATCH_END = auto()  # \G


class Grapheme(Enum):
    """One or more characters that Java counts as one."""

    LINE_BREAK = auto()  # \R
    GRAPHEME = auto()  # \X


class Sequence(NamedTuple):
    items: tuple[Node, ...]


class Choice(NamedTuple):
    options: tuple[Node, ...]


class Group(NamedTuple):
    body: Node
    number: int | None  # None if it captures nothing


class Repeat(NamedTuple):
    body: Node
    least: int
    most: int | None
    mode: Literal["", "?", "+"]  # greedy, lazy or possessive


class Atomic(NamedTuple):
    body: Node


class Lookaround(NamedTuple):
    body: Node
    behind: bool
    negated: bool


class BackReference(NamedTuple):
    number: int
    caseless: bool
    unicode: bool


class Unsupported(NamedTuple):
    """Something that Java accepts and no engine here can reproduce."""

    construct: str


Node = (
    CharSet | Anchor | Grapheme | Sequence | Choice | Group | Repeat | Atomic | Lookaround | BackReference | Unsupported
)


class Pattern(NamedTuple):
    root: Node
    group_count: int
    group_numbers: dict[str, int]


def children(node: Node) -> tuple[Node, ...]:
    match node:
        case Sequence(parts) | Choice(parts):
            return parts
        case Group(body) | Repeat(body) | Atomic(body) | Lookaround(body):
            return (body,)
    return ()


def walk(node: Node) -> Iterator[Node]:
    yield node
    for child in children(node):
        yield from walk(child)


def shortest(node: Node) -> int:
    """Return the fewest characters that a match of the node might take."""
    match node:
        case Ranges() | UnicodeSet() | Grapheme():
            return 1
        case Choice(options):
            return min(map(shortest, options))
        case Repeat(body, least):
            return least * shortest(body)
        case Lookaround():
            return 0
    return sum(map(shortest, children(node)))


def is_rigid(node: Node) -> bool:
    """Whether Java takes the node to match in one way only, and so never goes back into a repeat of it."""
    match node:
        case Choice() | Grapheme.GRAPHEME:
            return False
        case Repeat(_, least, most) if least != most:
            return False
        case Lookaround():
            return True
    return all(map(is_rigid, children(node)))
