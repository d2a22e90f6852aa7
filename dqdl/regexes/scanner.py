r"""The lexical layer of Java's syntax: \Q...\E, the comments of (?x), and escapes that stand for one character."""

from __future__ import annotations

import sys

from dqdl.errors import RegexError

DIGITS = frozenset("0123456789")
_OCTAL_DIGITS = frozenset("01234567")
_HEX_DIGITS = frozenset("0123456789abcdefABCDEF")
_SPACES = frozenset(" \t\n\x0b\f\r")
_CONTROLS = {"a": 0x07, "e": 0x1B, "f": 0x0C, "n": 0x0A, "r": 0x0D, "t": 0x09}


class Scanner:
    """A cursor over a pattern, with the flags in force there. Past the end it reads ""."""

    def __init__(self, pattern: str) -> None:
        self._text, self._origins = _without_quoting(pattern)
        self.position = 0
        self.flags: frozenset[str] = frozenset()

    def error(self, problem: str, position: int) -> RegexError:
        place = self._origins[min(position, len(self._text) - 1)] + 1
        return RegexError(f"invalid regex: {problem} (at character {place})")

    def peek_raw(self, ahead: int = 0) -> str:
        """Return a coming character, even if (?x) would skip it."""
        return self._text[self.position + ahead : self.position + ahead + 1]

    def take_raw(self) -> str:
        self.position += 1
        return self.peek_raw(-1)

    def peek(self) -> str:
        while "x" in self.flags and (self.peek_raw() in _SPACES or self.peek_raw() == "#"):
            if self.take_raw() == "#":
                ends = "\0\n" if "d" in self.flags else "\0\n\r\x85\u2028\u2029"
                while self.peek_raw() and self.peek_raw() not in ends:
                    self.position += 1
        return self.peek_raw()

    def take(self) -> str:
        self.peek()
        return self.take_raw()

    def accept(self, char: str) -> bool:
        found = self.peek() == char
        self.position += found
        return found

    def take_run(self, allowed: frozenset[str], most: int = sys.maxsize) -> str:
        run = ""
        while len(run) < most and self.peek() in allowed:
            run += self.take()
        return run

    def take_braced(self, start: int) -> str:
        """Return the text up to the next }, once the { is taken."""
        end = self._text.find("}", self.position)
        if end < 0:
            raise self.error("this escape has no closing }", start)
        content, self.position = self._text[self.position : end], end + 1
        return content

    def escaped_character(self, letter: str, start: int) -> int:
        """Return the code point for the escape at `start`, once its backslash and `letter` are taken."""
        match letter:
            case "":
                raise self.error("nothing follows the last backslash", start)
            case "0":
                return self._octal(start)
            case "x":
                return self._hexadecimal(start)
            case "u":
                return self._utf16(start)
            case "N":
                return self._named_character(start)
            case "c":
                if not self.peek():
                    raise self.error(r"\c needs a character after it", start)
                return ord(self.take()) ^ 0x40
        if letter in _CONTROLS:
            return _CONTROLS[letter]
        if letter.isascii() and letter.isalnum():
            raise self.error(f"\\{letter} has no meaning here", start)
        return ord(letter)

    def _octal(self, start: int) -> int:
        digits = self.take_run(_OCTAL_DIGITS, 3 if self.peek() <= "3" else 2)
        if not digits:
            raise self.error(r"\0 needs an octal digit after it", start)
        return int(digits, 8)

    def _hexadecimal(self, start: int) -> int:
        if not self.accept("{"):
            return self._hex_digits(2, start)
        digits = self.take_run(_HEX_DIGITS)
        if not digits or not self.accept("}") or int(digits, 16) > sys.maxunicode:
            raise self.error(r"\x{...} needs a hexadecimal number up to 10FFFF", start)
        return int(digits, 16)

    def _hex_digits(self, count: int, start: int) -> int:
        digits = self.take_run(_HEX_DIGITS, count)
        if len(digits) < count:
            raise self.error(f"this escape needs {count} hexadecimal digits", start)
        return int(digits, 16)

    def _utf16(self, start: int) -> int:
        high = self._hex_digits(4, start)
        after = self.position
        if 0xD800 <= high < 0xDC00 and self.accept("\\") and self.accept("u"):
            low = self._hex_digits(4, after)
            if 0xDC00 <= low < 0xE000:
                return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00)
        self.position = after
        return high

    def _named_character(self, start: int) -> int:
        import unicodedata

        if not self.accept("{"):
            raise self.error(r"\N needs a character's name in braces", start)
        name = self.take_braced(start).strip()
        try:
            return ord(unicodedata.lookup(name))
        except (KeyError, TypeError, UnicodeError):  # TypeError: the name of several characters
            raise self.error(f'no character is called "{name}"', start) from None


def _without_quoting(pattern: str) -> tuple[str, list[int] | range]:
    r"""Return the pattern with each \Q...\E turned into escapes, and the place where each of its characters was."""
    if r"\Q" not in pattern:
        return pattern, range(len(pattern))
    pieces: list[tuple[str, int]] = []
    position = 0
    while position < len(pattern):
        token = pattern[position : position + (2 if pattern[position] == "\\" else 1)]
        if token == r"\Q":
            quoted = pattern[position + 2 :].partition(r"\E")[0]
            pieces += ((_escape(char, first=not at), position + 2 + at) for at, char in enumerate(quoted))
            position += len(quoted) + 4
        else:
            pieces.append((token, position))
            position += len(token)
    return "".join(text for text, _ in pieces), [origin for text, origin in pieces for _ in text]


def _escape(char: str, *, first: bool) -> str:
    if first and char in DIGITS:  # it must not lengthen an escape that stands before the quote
        return rf"\x3{char}"
    return char if char.isalnum() or not char.isascii() else "\\" + char
