"""Writes a tree for the `regex` package, which runs whatever the automata cannot."""

from __future__ import annotations

from collections.abc import Collection

from dqdl.errors import RuleError
from dqdl.regexes.charsets import CharSet, Ranges, UnicodeSet, source_of
from dqdl.regexes.lookbehind import overflows
from dqdl.regexes.properties import LETTER_OR_DIGIT, UNICODE_WORD
from dqdl.regexes.tree import (
    Anchor,
    Atomic,
    BackReference,
    Choice,
    Grapheme,
    Group,
    Lookaround,
    Node,
    Pattern,
    Repeat,
    Sequence,
    Unsupported,
    children,
    is_rigid,
    shortest,
    walk,
)

MAX_UNROLLED = 250_000  # the package copies a repeat's body once for each round of its minimum
MAX_GROUPS = 1000  # the time that it takes to compile them grows with the square, and has no timeout
_LONGEST_RUN = 100  # and for a run of literals with the cube, so long runs are broken up
MAX_WRITTEN = 1_000_000  # characters, of which it compiles some 200,000 a second
_EDGE_SIZE = 20  # a word's edge is written as about this many parts

_NEVER = "(?!)"
_ALWAYS = r"(?!\Z.)"
_TERMINATOR = r"[\n\r\x85\u2028\u2029]"
_TEXT_ENDS = (Anchor.END, Anchor.LAST_LINE_END, Anchor.UNIX_LAST_LINE_END)
_EDGES = (Anchor.WORD_EDGE, Anchor.NOT_WORD_EDGE, Anchor.UNICODE_WORD_EDGE, Anchor.NOT_UNICODE_WORD_EDGE)
_OUTSIDE_CRLF = r"(?!(?<=\r)\n)"


def _write_set(charset: CharSet) -> str:
    """Write a set. Unicode's tables are asked for set by set, as the whole pattern may be in ASCII mode."""
    return f"(?u:{charset.source})" if isinstance(charset, UnicodeSet) else source_of(charset)


def _edges(word_behind: str, word_ahead: str) -> tuple[str, str]:
    r"""Return patterns for \b and \B, given what counts as a word."""
    return (
        f"(?:(?<={word_behind})(?!{word_ahead})|(?<!{word_behind})(?={word_ahead}))",
        f"(?:(?<={word_behind})(?={word_ahead})|(?<!{word_behind})(?!{word_ahead}))",
    )


# To Java 17's \b, unlike its \w, a word is made of any script's letters and digits, with the accents on them.
_LETTER, _ACCENT = _write_set(LETTER_OR_DIGIT), _write_set(UnicodeSet(r"\p{Mn}"))
_ACCENTED = f"{_LETTER}{_ACCENT}*"
_EDGE, _NOT_EDGE = _edges(f"_|{_ACCENTED}", f"_|{_LETTER}|{_ACCENT}(?<={_ACCENTED})")
_UNICODE_EDGE, _NOT_UNICODE_EDGE = _edges(_write_set(UNICODE_WORD), _write_set(UNICODE_WORD))

_FIXED: dict[Anchor | Grapheme, str] = {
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
    Grapheme.LINE_BREAK: r"(?:\r\n|[\n-\r\x85\u2028\u2029])",
    Grapheme.GRAPHEME: r"\X",
}


def write_for_regex(pattern: Pattern, groups: Collection[int], previous_match_end: str = r"\G") -> str:
    """Return the pattern with the same numbering of groups, of which the caller will read `groups`.

    Raises RuleError for a construct that would not give Java's answers.
    """
    if _unrolled_size(pattern.root) > MAX_UNROLLED:
        raise _unsupported(f"counts that add up to more than {MAX_UNROLLED:,} repeats")
    if pattern.group_count > MAX_GROUPS:
        raise _unsupported(f"more than {MAX_GROUPS:,} groups")
    references = [node for node in walk(pattern.root) if isinstance(node, BackReference)]
    # Only the mode of the whole pattern decides whose letter case a back-reference ignores.
    folds_unicode = {reference.unicode for reference in references if reference.caseless}
    ascii_mode = False in folds_unicode
    if ascii_mode and (True in folds_unicode or Grapheme.GRAPHEME in walk(pattern.root)):
        raise _unsupported(r"a back-reference under (?i) together with \X or with one under (?iu)")
    writer = _Writer(pattern.group_count, groups, {each.number for each in references}, previous_match_end)
    if len(written := writer.write(pattern.root)) > MAX_WRITTEN:
        raise _unsupported(r"so many classes, anchors and \b in one pattern")
    return ("(?aV1)" if ascii_mode else "(?V1)") + written


def _unsupported(construct: str) -> RuleError:
    return RuleError(f"the regex is valid in Java, but this engine does not support {construct}")


def _unrolled_size(node: Node) -> int:
    size = sum(map(_unrolled_size, children(node))) or (_EDGE_SIZE if node in _EDGES else 1)
    return size * (node.least + (node.least != node.most)) if isinstance(node, Repeat) else size


class _Writer:
    def __init__(self, group_count: int, read: Collection[int], referenced: set[int], previous_match_end: str) -> None:
        self._group_count = group_count
        self._referenced = referenced
        self._used_groups = {*read, *referenced}
        self._fixed = {**_FIXED, Anchor.PREVIOUS_MATCH_END: previous_match_end}

    def write(self, node: Node) -> str:
        match node:
            case Ranges() | UnicodeSet():
                return _write_set(node)
            case Anchor() | Grapheme():
                return self._fixed[node]
            case Sequence(items):
                runs = (items[start : start + _LONGEST_RUN] for start in range(0, len(items), _LONGEST_RUN))
                return _ALWAYS.join("".join(map(self.write, run)) for run in runs)
            case Choice(options):
                return "|".join(map(self.write, options))
            case Group(body, number):
                return f"({'' if number else '?:'}{self.write(body)})"
            case Atomic(body):
                return f"(?>{self.write(body)})"
            case Repeat():
                return self._repeat(node)
            case Lookaround(body, behind, negated):
                if behind:
                    self._check_look_behind(body)
                return f"(?{'<' if behind else ''}{'!' if negated else '='}{self.write(body)})"
            case BackReference(number) if number > self._group_count:
                return _NEVER
            case BackReference(number, caseless):
                return rf"(?i-f:\g<{number}>)" if caseless else rf"\g<{number}>"
            case Unsupported(construct):
                raise _unsupported(construct)

    def _repeat(self, node: Repeat) -> str:
        body, least, most, mode = node
        if most != 1 and not shortest(body):
            self._check_empty_rounds(node)
        source = self.write(body)
        if not isinstance(body, CharSet):
            if mode == "+":  # Java goes back into no round of a possessive repeat, even to reach the minimum
                source = f"(?>{source})"
            elif not isinstance(body, Group):
                source = f"(?:{source})"
        return f"{source}{{{least},{'' if most is None else most}}}{mode}"

    def _check_empty_rounds(self, repeat: Repeat) -> None:
        """Refuse a loop whose empty rounds matter: Java stops at the first, and the `regex` package goes on."""
        must_go_on = repeat.least > 1 and repeat.mode != "+" and not is_rigid(repeat.body)
        for node in walk(repeat.body):
            match node:
                case Group(_, number) if number in self._referenced:
                    raise _unsupported("a back-reference into a repeated group that can be empty")
                case Anchor() | Lookaround() | BackReference() if must_go_on and node not in _TEXT_ENDS:
                    raise _unsupported("a minimum count on a group that can match nothing but an assertion")

    def _check_look_behind(self, body: Node) -> None:
        """Refuse a look-behind whose direction matters: Java matches it forwards, and the `regex` package backwards."""
        if overflows(body):
            raise _unsupported("* or + beside other parts of varying length in a look-behind")
        for node in walk(body):
            match node:
                case Grapheme.GRAPHEME:
                    raise _unsupported(r"\X in a look-behind")
                case Atomic() | Repeat(mode="+"):
                    raise _unsupported("an atomic group or possessive repeat in a look-behind")
                case Group(_, number) if number in self._used_groups and not is_rigid(body):
                    raise _unsupported("reading a group from a look-behind whose length varies")
