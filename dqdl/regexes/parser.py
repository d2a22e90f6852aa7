"""Parses Java's pattern syntax into a tree, and refuses what Java refuses."""

from __future__ import annotations

from functools import lru_cache
from typing import Literal

from dqdl.errors import RegexError
from dqdl.regexes.charsets import ANYTHING, LINE_TERMINATORS, chars, complement
from dqdl.regexes.classes import ClassParser
from dqdl.regexes.lookbehind import LARGEST_COUNT, reach
from dqdl.regexes.scanner import DIGITS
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
    is_rigid,
    walk,
)

MAX_LENGTH = 100_000

_FLAGS = frozenset("cdimsuxU")
_NAME_CHARACTERS = DIGITS | frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")
_QUANTIFIERS = {"?": (0, 1), "*": (0, None), "+": (1, None)}
_ESCAPES: dict[str, Node] = {
    "A": Anchor.START,
    "z": Anchor.END,
    "G": Anchor.PREVIOUS_MATCH_END,
    "R": Grapheme.LINE_BREAK,
    "X": Grapheme.GRAPHEME,
}


@lru_cache(maxsize=256)
def parse(pattern: str) -> Pattern:
    """Parse a Java regex. Raises RegexError, with the place of the mistake."""
    if len(pattern) > MAX_LENGTH:
        raise RegexError(f"invalid regex: it has {len(pattern):,} characters, and the limit is {MAX_LENGTH:,}")
    return _Parser(pattern).pattern()


class _Parser(ClassParser):
    def __init__(self, pattern: str) -> None:
        super().__init__(pattern)
        self._group_count = 0
        self._group_numbers: dict[str, int] = {}

    def pattern(self) -> Pattern:
        root = self._choice()
        if self.peek():
            raise self.error("this ) closes no group", self.position)
        root = Unsupported(self.unsupported) if self.unsupported else root
        return Pattern(root, self._group_count, self._group_numbers)

    def _choice(self) -> Node:
        options = [self._sequence()]
        while self.accept("|"):
            options.append(self._sequence())
        return options[0] if len(options) == 1 else Choice(tuple(options))

    def _sequence(self) -> Node:
        items = []
        while self.peek() not in ("", "|", ")"):
            if (atom := self._atom()) is not None:
                items.append(self._quantified(atom))
        return Sequence(tuple(items))

    def _atom(self) -> Node | None:
        """Parse an atom, or return None for a bare change of flags."""
        if self.peek() == "{":  # Java lets a count repeat nothing, so a{2}{3} is a{2}
            return Sequence(())
        start, char = self.position, self.take()
        match char:
            case "(":
                return self._group(start)
            case "[":
                return self.bracketed(start)
            case "\\":
                return self._escape(start)
            case "." if "s" in self.flags:
                return ANYTHING
            case ".":
                return complement(chars("\n") if "d" in self.flags else LINE_TERMINATORS)
            case "^" if "m" in self.flags:
                return Anchor.UNIX_LINE_START if "d" in self.flags else Anchor.LINE_START
            case "^":
                return Anchor.START
            case "$" if "m" in self.flags:
                return Anchor.UNIX_LINE_END if "d" in self.flags else Anchor.LINE_END
            case "$":
                return self._last_line_end()
            case "?" | "*" | "+":
                raise self.error(f"{char} has nothing to repeat; write \\{char} for the character itself", start)
        return self.literal(ord(char))

    def _last_line_end(self) -> Anchor:
        return Anchor.UNIX_LAST_LINE_END if "d" in self.flags else Anchor.LAST_LINE_END

    def _quantified(self, atom: Node) -> Node:
        if self.peek() in _QUANTIFIERS:
            least, most = _QUANTIFIERS[self.take()]
        elif self.accept("{"):
            least, most = self._counts(self.position - 1)
        else:
            return atom
        mode: Literal["", "?", "+"] = "?" if self.accept("?") else "+" if self.accept("+") else ""
        optional_group = isinstance(atom, Group) and (least, most) == (0, 1)
        if not optional_group and is_rigid(atom) and Grapheme.LINE_BREAK in walk(atom):
            atom = Atomic(atom)  # a repeated \R never gives back the \n of \r\n
        return Repeat(atom, least, most, mode)

    def _counts(self, start: int) -> tuple[int, int | None]:
        if self.peek_raw() not in DIGITS:
            raise self.error(r"{ must begin a count such as {2} or {0,5}; write \{ for the character itself", start)
        least = self._count(start)
        most = least if not self.accept(",") else self._count(start) if self.peek() in DIGITS else None
        if not self.accept("}"):
            raise self.error("this count has no closing }", start)
        if most is not None and most < least:
            raise self.error("this count's maximum is below its minimum", start)
        return least, most

    def _count(self, start: int) -> int:
        count = 0
        while self.peek() in DIGITS:
            count = count * 10 + int(self.take())
            if count > LARGEST_COUNT:
                raise self.error("this count is too large", start)
        return count

    def _group(self, start: int) -> Node | None:
        if not self.accept("?"):
            return self._capture(start)
        if self.peek_raw() not in (":", "=", "!", ">", "<"):
            return self._flag_group(start)
        match self.take_raw():
            case ":":
                return Group(self._body(start), None)
            case ">":
                return Atomic(self._body(start))
            case "=" | "!" as sign:
                return Lookaround(self._body(start), behind=False, negated=sign == "!")
        if self.peek() in ("=", "!"):
            return self._look_behind(start)
        name = self._group_name(start)
        if name in self._group_numbers:
            raise self.error(f'two groups are called "{name}"', start)
        self._group_numbers[name] = self._group_count + 1
        return self._capture(start)

    def _capture(self, start: int) -> Group:
        self._group_count += 1
        return Group(number=self._group_count, body=self._body(start))

    def _look_behind(self, start: int) -> Lookaround:
        negated = self.take() == "!"
        body = self._body(start)
        if reach(body) is None:
            raise self.error("this look-behind has no obvious maximum length", start)
        return Lookaround(body, behind=True, negated=negated)

    def _flag_group(self, start: int) -> Group | None:
        outer = self.flags
        self._switch_flags(on=True)
        if self.accept("-"):
            self._switch_flags(on=False)
        if self.accept(")"):
            return None
        if not self.accept(":"):
            raise self.error("Java has no such flag or kind of group", self.position)
        group = Group(self._body(start), None)
        self.flags = outer
        return group

    def _switch_flags(self, *, on: bool) -> None:
        while self.peek() in _FLAGS:
            flag = self.take()
            switched = {"U", "u"} if flag == "U" else {flag}
            self.flags = self.flags | switched if on else self.flags - switched
            if on and flag == "c":
                self.unsupported = "the flag (?c)"

    def _body(self, start: int) -> Node:
        """Parse the rest of a group. Flags that are set inside it end with it."""
        outer = self.flags
        self.descend(start)
        body = self._choice()
        if not self.accept(")"):
            raise self.error("this ( is never closed", start)
        self.ascend()
        self.flags = outer
        return body

    def _group_name(self, start: int) -> str:
        name = self.take_run(_NAME_CHARACTERS)
        if not name[:1].isalpha() or not self.accept(">"):
            raise self.error("a group's name is an ASCII letter and then letters or digits, between < and >", start)
        return name

    def _escape(self, start: int) -> Node:
        letter = self.take_raw()
        match letter:
            case "Z":
                return self._last_line_end()
            case "b" if self.peek() == "{" and self.peek_raw(1) == "g":
                if self.take_run(frozenset("{g}"), 3) != "{g}":
                    raise self.error("this escape has no closing }", start)
                return Unsupported(r"\b{g}")
            case "b":
                return Anchor.UNICODE_WORD_EDGE if "U" in self.flags else Anchor.WORD_EDGE
            case "B":
                return Anchor.NOT_UNICODE_WORD_EDGE if "U" in self.flags else Anchor.NOT_WORD_EDGE
            case "k":
                return self._reference(self._named_group(start))
        if letter in DIGITS and letter != "0":
            return self._reference(self._numbered_group(int(letter)))
        if letter in _ESCAPES:
            return _ESCAPES[letter]
        return self.escaped_set(letter, start) or self.literal(self.escaped_character(letter, start))

    def _reference(self, number: int) -> BackReference:
        return BackReference(number, caseless="i" in self.flags, unicode="u" in self.flags)

    def _named_group(self, start: int) -> int:
        if not self.accept("<"):
            raise self.error(r"\k needs a group's name between < and >", start)
        name = self._group_name(start)
        if name not in self._group_numbers:
            raise self.error(f'no earlier group is called "{name}"', start)
        return self._group_numbers[name]

    def _numbered_group(self, number: int) -> int:
        """Read a back reference's number. Further digits belong to it as long as that many groups have begun."""
        while self.peek() in DIGITS and number * 10 + int(self.peek()) <= self._group_count:
            number = number * 10 + int(self.take())
        return number
