"""Writes a tree for an engine that need not backtrack: Rust's regex, which Polars uses, or a database's."""

from __future__ import annotations

import math
from enum import Enum, auto
from typing import NamedTuple

from dqdl.regexes.charsets import (
    LINE_TERMINATORS,
    CharSet,
    Ranges,
    UnicodeSet,
    chars,
    complement,
    holds,
    intersection,
    spelled_out,
)
from dqdl.regexes.tree import (
    Anchor,
    Choice,
    Grapheme,
    Group,
    Lookaround,
    Node,
    Repeat,
    Sequence,
    children,
    shortest,
    walk,
)

_SURROGATES = chars("\ud800-\udfff")  # no UTF-8 text holds one

_NOT_ASCII = complement(chars("\0-\x7f", "\ud800-\udfff"))
_LINE_BREAKS = chars("\n-\r", "\x85", "\u2028-\u2029")
_ENDS = (Anchor.LAST_LINE_END, Anchor.LINE_END, Anchor.UNIX_LAST_LINE_END)


class Question(Enum):
    """What is asked of a value. The less is asked, the more patterns have an exact translation."""

    WHOLE = auto()  # does all of it match?
    FOUND = auto()  # does any part match?
    FIRST = auto()  # where are the first match and its groups?
    EVERY = auto()  # where are all the matches and their groups?


class Syntax(NamedTuple):
    """How an engine writes what the engines do not write alike."""

    character: str  # the format of a code point
    end: str
    word_edges: tuple[str, str]  # among ASCII characters: where there is one, and where there is none
    line_edges: tuple[str, str] | None = None  # the start and the end of a line that LF ends
    most_repeats: float = math.inf
    looks_ahead: bool = False


RUST = Syntax(r"\x{{{:x}}}", r"\z", (r"(?-u:\b)", r"(?-u:\B)"), ("(?m:^)", "(?m:$)"))


class TranslatedPattern(NamedTuple):
    source: str
    exceptions: str | None  # finds the values, if there are any, on which `source` may depart from Java


def translate(root: Node, question: Question, syntax: Syntax = RUST) -> TranslatedPattern | None:
    """Translate a pattern, or return None if it needs backtracking."""
    if question is Question.EVERY and not shortest(root):  # Rust skips an empty match that touches the one before
        return None
    return _Writer(question, syntax).translate(root)


class _NeedsBacktracking(Exception):
    pass


class _Writer:
    def __init__(self, question: Question, syntax: Syntax) -> None:
        self._question, self._syntax = question, syntax
        self._terminator = self._set(LINE_TERMINATORS)
        self._locates = question in (Question.FIRST, Question.EVERY)
        self._exceptions: dict[str, None] = {}

    def translate(self, root: Node) -> TranslatedPattern | None:
        try:
            source = self.write(Group(root, None), last=True)
        except _NeedsBacktracking:
            return None
        if self._question is Question.WHOLE:
            source = rf"\A{source}{self._syntax.end}"
        return TranslatedPattern(source, "|".join(self._exceptions) or None)

    def write(self, node: Node, *, last: bool = False, after_cr: bool = True) -> str:
        """Translate a node. `last` says that it ends the pattern, and `after_cr` that it might start inside a CR LF."""
        match node:
            case Ranges() | UnicodeSet():
                return self._set(spelled_out(intersection(spelled_out(node), complement(_SURROGATES))))
            case Grapheme.LINE_BREAK:
                return rf"(?:\r\n|{self._set(_LINE_BREAKS)})"
            case Anchor():
                return self._anchor(node, last=last, after_cr=after_cr)
            case Lookaround(body, False, negated) if self._syntax.looks_ahead and not _has_anchor(body):
                return f"(?{'!' if negated else '='}{self.write(body)})"
            case Sequence(()):
                return ""
            case Sequence((*leading, final)):
                source = "".join(map(self.write, leading))
                after_cr = last and _may_split_crlf(Sequence(tuple(leading)), after_cr)
                return source + self.write(final, last=last, after_cr=after_cr)
            case Choice(options):
                return "|".join(self.write(option, last=last, after_cr=after_cr) for option in options)
            case Group(body, number):
                opening = "(" if number is not None and self._locates else "(?:"
                return f"{opening}{self.write(body, last=last, after_cr=after_cr)})"
            case Repeat(body, least, most, "" | "?" as mode) if self._can_repeat(node):
                source = self.write(body) if isinstance(body, CharSet | Group) else f"(?:{self.write(body)})"
                return f"{source}{{{least},{'' if most is None else most}}}{mode}"
        raise _NeedsBacktracking

    def _can_repeat(self, node: Repeat) -> bool:
        """Whether a loop over this node means the same there. Java ends a loop at its first empty round."""
        if max(node.least, node.most or 0) > self._syntax.most_repeats:
            return False
        if self._locates and node.most == 0:  # Rust would drop the groups inside
            return False
        if node.most == 1 or shortest(node.body):
            return True
        return not self._locates and (node.least < 2 or not _has_anchor(node))

    def _anchor(self, anchor: Anchor, *, last: bool, after_cr: bool) -> str:
        if last and self._question is Question.WHOLE and anchor in _ENDS:
            return ""
        if last and self._question is Question.FOUND:  # nothing follows, so the terminator may as well be taken
            if anchor is Anchor.UNIX_LAST_LINE_END:
                return rf"\n?{self._syntax.end}"
            if anchor is Anchor.LAST_LINE_END and not after_cr:
                return rf"(?:\r\n|{self._terminator})?{self._syntax.end}"
        source, exceptions = self._nearest(anchor)
        if exceptions:
            self._exceptions[exceptions] = None
        return source

    def _nearest(self, anchor: Anchor) -> tuple[str, str | None]:
        """Return an anchor's nearest form, and the values for which that form may be wrong."""
        end, terminator, not_ascii = self._syntax.end, self._terminator, self._set(spelled_out(_NOT_ASCII))
        edge, no_edge = self._syntax.word_edges
        forms = {
            Anchor.START: (r"\A", None),
            Anchor.END: (end, None),
            Anchor.LAST_LINE_END: (end, terminator + end),
            Anchor.LINE_START: (r"\A", rf"{terminator}|\A{end}"),
            Anchor.LINE_END: (end, terminator),
            Anchor.UNIX_LAST_LINE_END: (end, rf"\n{end}"),
            **dict.fromkeys((Anchor.WORD_EDGE, Anchor.UNICODE_WORD_EDGE), (edge, not_ascii)),
            **dict.fromkeys((Anchor.NOT_WORD_EDGE, Anchor.NOT_UNICODE_WORD_EDGE), (no_edge, not_ascii)),
        }
        if lines := self._syntax.line_edges:
            forms |= {Anchor.UNIX_LINE_START: (lines[0], rf"\n{end}|\A{end}"), Anchor.UNIX_LINE_END: (lines[1], None)}
        if anchor not in forms:
            raise _NeedsBacktracking
        return forms[anchor]

    def _set(self, charset: Ranges) -> str:
        def one(code: int) -> str:
            return chr(code) if code < 128 and chr(code).isalnum() else self._syntax.character.format(code)

        if len(charset.spans) == 1 and charset.spans[0][0] == charset.spans[0][1]:
            return one(charset.spans[0][0])
        spans = (one(low) if low == high else f"{one(low)}-{one(high)}" for low, high in charset.spans)
        return f"[{''.join(spans)}]" if charset.spans else f"[^{one(0)}-{one(0x10FFFF)}]"


def _has_anchor(node: Node) -> bool:
    return any(isinstance(part, Anchor | Lookaround) for part in walk(node))


def _may_split_crlf(node: Node, after_cr: bool) -> bool:
    """Whether a match might end between CR and LF, where `$` does not hold, with no way to take the LF as well."""
    match node:
        case Anchor.START:
            return False
        case Ranges() | UnicodeSet():
            return holds(node, "\r")
        case Repeat(Ranges() | UnicodeSet() as body, _, None) if holds(body, "\n"):
            return False
        case Repeat(body, least, most):
            later_rounds = most != 1 and not shortest(body)
            return (after_cr and not least) or _may_split_crlf(body, after_cr or later_rounds)
        case Choice(options):
            return any(_may_split_crlf(option, after_cr) for option in options)
        case Sequence() | Group():
            for child in children(node):
                after_cr = _may_split_crlf(child, after_cr)
            return after_cr
    return True
