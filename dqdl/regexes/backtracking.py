"""Writes a tree for the `regex` package (version 1 syntax), which runs whatever the automata cannot."""

from __future__ import annotations

from collections.abc import Collection

from dqdl.errors import RuleError
from dqdl.regexes.charsets import CharSet, Ranges, UnicodeSet, source_of
from dqdl.regexes.lookbehind import LARGEST_COUNT, reach
from dqdl.regexes.properties import LETTER_OR_DIGIT, UNICODE_WORD
from dqdl.regexes.tree import (
    Anchor,
    Atomic,
    BackReference,
    Choice,
    Cluster,
    Group,
    Look,
    Node,
    Pattern,
    Repeat,
    Sequence,
    Unsupported,
    children,
    is_rigid,
    walk,
)

MAX_UNROLLED = 250_000  # the package copies a repeat's body once for each round of its minimum

_NEVER = "(?!)"
_TERMINATOR = r"[\n\r\x85\u2028\u2029]"
_OUTSIDE_CRLF = r"(?!(?<=\r)\n)"


def _edges(word_behind: str, word_ahead: str) -> tuple[str, str]:
    r"""\b and \B, for one idea of a word."""
    return (
        f"(?:(?<={word_behind})(?!{word_ahead})|(?<!{word_behind})(?={word_ahead}))",
        f"(?:(?<={word_behind})(?={word_ahead})|(?<!{word_behind})(?!{word_ahead}))",
    )


# To Java 17's \b, unlike its \w, a word is made of any script's letters and digits, with the accents on them.
_ACCENTED = rf"{LETTER_OR_DIGIT.source}\p{{Mn}}*"
_EDGE, _NOT_EDGE = _edges(f"_|{_ACCENTED}", rf"[_{LETTER_OR_DIGIT.source}]|\p{{Mn}}(?<={_ACCENTED})")
_UNICODE_EDGE, _NOT_UNICODE_EDGE = _edges(UNICODE_WORD.source, UNICODE_WORD.source)

_FIXED: dict[Anchor | Cluster, str] = {
    Anchor.START: r"\A",
    Anchor.END: r"\Z",
    Anchor.LAST_LINE_END: rf"(?=(?:\r\n|{_OUTSIDE_CRLF}{_TERMINATOR})?\Z)",
    Anchor.LINE_START: rf"(?:\A|(?<={_TERMINATOR}){_OUTSIDE_CRLF})(?!\Z)",
    Anchor.LINE_END: rf"(?=\Z|{_OUTSIDE_CRLF}{_TERMINATOR})",
    Anchor.UNIX_LAST_LINE_END: r"(?=\n?\Z)",
    Anchor.UNIX_LINE_START: r"(?<![^\n])(?!\Z)",
    Anchor.UNIX_LINE_END: r"(?![^\n])",
    Anchor.WORD_EDGE: _EDGE,
    Anchor.NOT_WORD_EDGE: _NOT_EDGE,
    Anchor.UNICODE_WORD_EDGE: _UNICODE_EDGE,
    Anchor.NOT_UNICODE_WORD_EDGE: _NOT_UNICODE_EDGE,
    Cluster.LINE_BREAK: r"(?:\r\n|[\n-\r\x85\u2028\u2029])",
    Cluster.GRAPHEME: r"\X",
}


def write_for_regex(pattern: Pattern, groups: Collection[int], previous_match_end: str = r"\G") -> str:
    """The pattern with the same numbering of groups, of which the caller will read `groups`.

    Raises RuleError for a construct that would not give Java's answers.
    """
    if _unrolled_size(pattern.root) > MAX_UNROLLED:
        raise _unsupported(f"counts that add up to more than {MAX_UNROLLED:,} repeats")
    referenced = {node.number for node in walk(pattern.root) if isinstance(node, BackReference)}
    return _Writer(pattern.group_count, {*groups, *referenced}, previous_match_end).write(pattern.root)


def _unsupported(construct: str) -> RuleError:
    return RuleError(f"the regex is valid in Java, but this engine does not support {construct}")


def _unrolled_size(node: Node) -> int:
    size = sum(map(_unrolled_size, children(node))) or 1
    return size * (node.least + (node.least != node.most)) if isinstance(node, Repeat) else size


class _Writer:
    def __init__(self, group_count: int, used_groups: set[int], previous_match_end: str) -> None:
        self._group_count = group_count
        self._used_groups = used_groups
        self._fixed = {**_FIXED, Anchor.PREVIOUS_MATCH_END: previous_match_end}

    def write(self, node: Node) -> str:
        match node:
            case Ranges() | UnicodeSet():
                return source_of(node)
            case Anchor() | Cluster():
                return self._fixed[node]
            case Sequence(items):
                return "".join(map(self.write, items))
            case Choice(options):
                return "|".join(map(self.write, options))
            case Group(body, number):
                return f"({'' if number else '?:'}{self.write(body)})"
            case Atomic(body):
                return f"(?>{self.write(body)})"
            case Repeat():
                return self._repeat(node)
            case Look(body, behind, negated):
                if behind:
                    self._check_look_behind(body)
                return f"(?{'<' if behind else ''}{'!' if negated else '='}{self.write(body)})"
            case BackReference(number) if number > self._group_count:
                return _NEVER
            case BackReference(number, caseless, unicode):
                return rf"(?{'u' if unicode else 'a'}i-f:\g<{number}>)" if caseless else rf"\g<{number}>"
            case Unsupported(construct):
                raise _unsupported(construct)

    def _repeat(self, node: Repeat) -> str:
        body, least, most, mode = node
        source = self.write(body)
        if not isinstance(body, CharSet):
            if mode == "+":  # Java goes back into no round of a possessive repeat, even to reach the minimum
                source = f"(?>{source})"
            elif not isinstance(body, Group):
                source = f"(?:{source})"
        return f"{source}{{{least},{'' if most is None else most}}}{mode}"

    def _check_look_behind(self, body: Node) -> None:
        """Java matches a look-behind forwards from ever earlier starts, and the package matches it backwards."""
        if (reach(body) or 0) >= 2 * LARGEST_COUNT:
            raise _unsupported("several unbounded repeats in one look-behind")
        for node in walk(body):
            match node:
                case Cluster.GRAPHEME:
                    raise _unsupported(r"\X in a look-behind")
                case Atomic() | Repeat(mode="+"):
                    raise _unsupported("an atomic group or possessive repeat in a look-behind")
                case Group(_, number) if number in self._used_groups and not is_rigid(body):
                    raise _unsupported("reading a group from a look-behind whose length varies")
