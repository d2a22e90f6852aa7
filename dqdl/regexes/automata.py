"""Writes a tree for Rust's regex, which Polars uses and which never backtracks."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

from dqdl.regexes.charsets import (
    CharSet,
    Ranges,
    UnicodeSet,
    chars,
    complement,
    holds,
    intersection,
    spelled_out,
)
from dqdl.regexes.tree import Anchor, Choice, Grapheme, Group, Node, Repeat, Sequence, children, shortest, walk

_SURROGATES = chars("\ud800-\udfff")  # no UTF-8 text holds one

_TERMINATOR = r"[\n\r\x{85}\x{2028}\x{2029}]"
_NOT_ASCII = r"[^\x00-\x7f]"

# Each anchor's nearest form in Rust, and the values for which that form may be wrong.
_ANCHORS = {
    Anchor.START: (r"\A", None),
    Anchor.END: (r"\z", None),
    Anchor.LAST_LINE_END: (r"\z", rf"{_TERMINATOR}\z"),
    Anchor.LINE_START: (r"\A", rf"{_TERMINATOR}|\A\z"),
    Anchor.LINE_END: (r"\z", _TERMINATOR),
    Anchor.UNIX_LAST_LINE_END: (r"\z", r"\n\z"),
    Anchor.UNIX_LINE_START: (r"(?m:^)", r"\n\z|\A\z"),
    Anchor.UNIX_LINE_END: (r"(?m:$)", None),
    Anchor.WORD_EDGE: (r"(?-u:\b)", _NOT_ASCII),
    Anchor.NOT_WORD_EDGE: (r"(?-u:\B)", _NOT_ASCII),
    Anchor.UNICODE_WORD_EDGE: (r"(?-u:\b)", _NOT_ASCII),
    Anchor.NOT_UNICODE_WORD_EDGE: (r"(?-u:\B)", _NOT_ASCII),
}
_ENDS = (Anchor.LAST_LINE_END, Anchor.LINE_END, Anchor.UNIX_LAST_LINE_END)


class Question(Enum):
    """What is asked of a value. The less is asked, the more patterns have an exact translation."""

    WHOLE = auto()  # does all of it match?
    FOUND = auto()  # does any part match?
    FIRST = auto()  # where are the first match and its groups?
    EVERY = auto()  # where are all the matches and their groups?


class Translation(NamedTuple):
    source: str
    exceptions: str | None  # finds the values, if there are any, on which `source` may depart from Java


def write_for_rust(root: Node, question: Question) -> Translation | None:
    """Translate a pattern for Rust's engine, or return None if it needs backtracking."""
    if question is Question.EVERY and not shortest(root):  # Rust skips an empty match that touches the one before
        return None
    return _Writer(question).translate(root)


class _NeedsBacktracking(Exception):
    pass


class _Writer:
    def __init__(self, question: Question) -> None:
        self._question = question
        self._locates = question in (Question.FIRST, Question.EVERY)
        self._exceptions: dict[str, None] = {}

    def translate(self, root: Node) -> Translation | None:
        try:
            source = self.write(Group(root, None), last=True)
        except _NeedsBacktracking:
            return None
        if self._question is Question.WHOLE:
            source = rf"\A{source}\z"
        return Translation(source, "|".join(self._exceptions) or None)

    def write(self, node: Node, *, last: bool = False, after_cr: bool = True) -> str:
        """Translate a node. `last` says that it ends the pattern, and `after_cr` that it might start inside a CR LF."""
        match node:
            case Ranges() | UnicodeSet():
                return _write_set(spelled_out(intersection(spelled_out(node), complement(_SURROGATES))))
            case Grapheme.LINE_BREAK:
                return r"(?:\r\n|[\n-\r\x{85}\x{2028}\x{2029}])"
            case Anchor() if node in _ANCHORS:
                return self._anchor(node, last=last, after_cr=after_cr)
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
        """Whether a loop over this node means the same in Rust. Java ends a loop at its first empty round."""
        if self._locates and node.most == 0:  # Rust would drop the groups inside
            return False
        if node.most == 1 or shortest(node.body):
            return True
        return not self._locates and (node.least < 2 or not any(isinstance(part, Anchor) for part in walk(node)))

    def _anchor(self, anchor: Anchor, *, last: bool, after_cr: bool) -> str:
        if last and self._question is Question.WHOLE and anchor in _ENDS:
            return ""
        if last and self._question is Question.FOUND:  # nothing follows, so the terminator may as well be taken
            if anchor is Anchor.UNIX_LAST_LINE_END:
                return r"\n?\z"
            if anchor is Anchor.LAST_LINE_END and not after_cr:
                return rf"(?:\r\n|{_TERMINATOR})?\z"
        source, exceptions = _ANCHORS[anchor]
        if exceptions:
            self._exceptions[exceptions] = None
        return source


def _write_set(charset: Ranges) -> str:
    spans = (rf"\x{{{low:x}}}" if low == high else rf"\x{{{low:x}}}-\x{{{high:x}}}" for low, high in charset.spans)
    return f"[{''.join(spans)}]" if charset.spans else r"[^\x00-\x{10ffff}]"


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
