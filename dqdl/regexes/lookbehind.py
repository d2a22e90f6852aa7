"""How far back Java reckons that a look-behind reaches, which decides whether it is valid.

Java adds up the longest match in 32 bits, with the largest integer for `*`. It notices only some of the overflows,
so (?<=a+) is valid, (?<=(?:ab)+) is not, and (?<=a+b+) is valid but never matches.
"""

from __future__ import annotations

from dqdl.regexes.charsets import CharSet, Ranges, UnicodeSet
from dqdl.regexes.tree import (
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

LARGEST_COUNT = 2**31 - 1


def reach(node: Node, before: int = 0) -> int | None:
    """Return `before` plus the node's longest match, with no overflow applied, or None if Java sees no bound."""
    match node:
        case Ranges() | UnicodeSet():
            return before + 1
        case Grapheme.LINE_BREAK:
            return before + 2
        case BackReference():
            return None
        case Lookaround():
            return before
        case Choice(options):
            lengths = [length for length in map(reach, options) if length is not None]
            return before + max(lengths) if len(lengths) == len(options) else None
        case Repeat():
            return _repeated(node, before)
        case Sequence(items):
            return _summed(items, before)
    return _summed(children(node), before)


def overflows(body: Node) -> bool:
    """Whether an overflow makes Java miss matches of this look-behind."""
    options = (option for node in walk(body) if isinstance(node, Choice) for option in node.options)
    if any((reach(option) or 0) > LARGEST_COUNT for option in options):
        return True
    return (reach(body) or 0) - 2**31 > shortest(body)  # it never matches that near the start of a text


def _summed(items: tuple[Node, ...], before: int) -> int | None:
    total = before
    since = 0  # Java counts afresh after each choice, and adds the sums at the end
    for item in items:
        length = reach(item, total - since)
        if length is None:
            return None
        total = since + length
        if _is_branch(item):
            since = total
    return total


def _is_branch(node: Node) -> bool:
    match node:
        case Choice() | Repeat(Group(), 0, 1, "" | "?"):
            return True
        case Group() | Sequence():
            return any(map(_is_branch, children(node)))
    return False


def _repeated(node: Repeat, before: int) -> int | None:
    body, least, most, mode = node
    length = reach(body)
    if length is None:
        return None
    if (least, most) == (0, 1):
        return before + length
    if isinstance(body, CharSet) and most is None and not mode:
        return before + LARGEST_COUNT
    if isinstance(body, Group) and mode != "+" and not is_rigid(body):
        return None
    total = before + length * (LARGEST_COUNT if most is None else most)
    return None if _as_int32(total) < _as_int32(before) else total


def _as_int32(number: int) -> int:
    return (number + 2**31) % 2**32 - 2**31
