r"""Parses whatever matches exactly one character: literals, \d, \p{...} and [...]."""

from __future__ import annotations

from dqdl.regexes import charsets, properties
from dqdl.regexes.charsets import CharSet, Ranges
from dqdl.regexes.scanner import Scanner

MAX_NESTING = 50
_VERTICAL_TAB = 0x0B
_SHARP_S = 0xDF  # under (?iu) Java matches its capital within a word, but not within a class


class ClassParser(Scanner):
    def __init__(self, pattern: str) -> None:
        super().__init__(pattern)
        self._depth = 0
        self.unsupported: str | None = None  # a construct, if any, that keeps the whole pattern from being used

    def descend(self, start: int) -> None:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise self.error(f"groups and classes may nest at most {MAX_NESTING} deep", start)

    def ascend(self) -> None:
        self._depth -= 1

    def literal(self, code: int) -> CharSet:
        return charsets.unicode_caseless_char(code) if self.flags >= {"i", "u"} else self._span(code, code)

    def _span(self, low: int, high: int) -> CharSet:
        if "i" not in self.flags:
            return Ranges(((low, high),))
        return (charsets.unicode_caseless_span if "u" in self.flags else charsets.ascii_caseless)(low, high)

    def escaped_set(self, letter: str, start: int) -> CharSet | None:
        """Return the set for the escape at `start`, or None if `letter` begins no set."""
        if letter in ("p", "P"):
            name = self.take_braced(start).lstrip(" " if "x" in self.flags else "") if self.accept("{") else self.take()
            charset = properties.named(name, caseless="i" in self.flags, unicode="U" in self.flags)
            if charset is None:
                raise self.error(f'no character property is called "{name}"', start)
            return charsets.complement(charset) if letter == "P" else charset
        if letter and letter in "dDhHsSvVwW":
            return properties.shorthand(letter, unicode="U" in self.flags)
        return None

    def bracketed(self, start: int) -> CharSet:
        """Return the class at `start`, once its [ is taken. Union binds tighter than &&, and ^ covers it all."""
        self.descend(start)
        negated = self.peek_raw() == "^" and self.accept("^")
        operands: list[list[CharSet]] = [[]]
        only_classes = False  # since the last &&
        while not (operands != [[]] and self.accept("]")):
            char, position = self.peek(), self.position
            if not char:
                raise self.error("this [ is never closed", start)
            if self._accept_intersection():
                if operands == [[]] and self.peek() in ("]", "&"):
                    raise self.error("&& has nothing on either side", position)
                if self.peek() in ("]", "&") and (len(operands) > 1 or len(operands[0]) > 1):
                    self.unsupported = "&& with nothing after it"
                operands.append([])
                only_classes = True
            elif self.accept("["):
                operands[-1].append(self.bracketed(position))
            else:
                if char == "&" and only_classes:
                    self.unsupported = "a lone & after &&"
                operands[-1].append(self._member())
                only_classes = False
        self.ascend()
        charset = charsets.intersection(*(charsets.union(*members) for members in operands if members))
        return charsets.complement(charset) if negated else charset

    def _accept_intersection(self) -> bool:
        start = self.position
        if self.accept("&"):
            if self.accept("&"):
                return True
            if self.position > start + 1:
                self.unsupported = "a lone & before a space in a class under (?x)"
        self.position = start
        return False

    def _member(self) -> CharSet:
        start = self.position
        low = self._endpoint(in_range=False)
        if not isinstance(low, int):
            return low
        if self.peek() != "-" or self.peek_raw(1) in ("[", "]", ""):
            return Ranges(((low, low),)) if low == _SHARP_S else self.literal(low)
        self.take()
        high = self._endpoint(in_range=True) if self.peek() else None
        if not isinstance(high, int) or high < low:
            raise self.error("a range must run from one character up to another", start)
        return self._span(low, high)

    def _endpoint(self, *, in_range: bool) -> int | CharSet:
        start, char = self.position, self.take()
        if char != "\\":
            return ord(char)
        letter = self.take_raw()
        if letter == "v" and (in_range or self.peek_raw() == "-"):
            return _VERTICAL_TAB
        return self.escaped_set(letter, start) or self.escaped_character(letter, start)
