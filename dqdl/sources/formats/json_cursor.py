"""A place in a JSON text that is too large to hold. Containers are walked; the values in them are parsed whole."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from dqdl.storage.failures import UnreadableError

MAX_RECORD_CHARACTERS = 64 * 2**20
_BLOCK_CHARACTERS = 2**20
_LONGEST_TOKEN = 64  # a number or a word that ends nearer than this to the end of a block may go on in the next

_FILLED = re.compile(r"[^ \t\r\n\ufeff]")  # files that were joined have byte-order marks inside
_COMMON_MISTAKES = {
    "//": "JSON has no comments",
    "/*": "JSON has no comments",
    "#": "JSON has no comments",
    "```": "there is a Markdown fence",
    "'": "text must be in double quotes",
}


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        for key, value in pairs:
            if value != fields[key]:
                raise UnreadableError(f"an object has the key {key!r} twice, with different values")
    return fields


class Cursor:
    def __init__(self, stream: TextIO) -> None:
        self.depth = 0  # how many containers are open
        self._stream = stream
        self._decode = json.JSONDecoder(object_pairs_hook=_object, strict=False).raw_decode
        self._text = ""
        self._at = 0
        self._is_all_read = False
        self._dropped = 0

    @property
    def offset(self) -> int:
        return self._dropped + self._at

    def error(self, problem: str) -> UnreadableError:
        """Return an error at this place, after which the cursor is of no use. Lines are counted only now."""
        line, left = 1, self.offset
        self._stream.seek(0)
        while left and (block := self._stream.read(min(left, _BLOCK_CHARACTERS))):
            line, left = line + block.count("\n"), left - len(block)
        return UnreadableError(f"line {line:,}: {problem}")

    def peek(self) -> str:
        """Return the next character that is not white space, or "" at the end."""
        while not (found := _FILLED.search(self._text, self._at)):
            self._at = len(self._text)
            if self._is_all_read:
                return ""
            self._read_more(_BLOCK_CHARACTERS)
        self._at = found.start()
        return found[0]

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = self._decode(self._text, self._at)
            except json.JSONDecodeError as error:
                is_open = error.msg.startswith("Unterminated") or error.pos >= len(self._text.rstrip())
                if self._is_all_read or not (is_open or error.pos > len(self._text) - _LONGEST_TOKEN):
                    self._at = error.pos
                    raise self._invalid(None if is_open else error.msg.removesuffix(" at").lower()) from None
            except UnreadableError as error:
                raise self.error(str(error)) from None
            else:
                if self._is_all_read or end <= len(self._text) - _LONGEST_TOKEN:
                    self._at = end
                    return value
            held = len(self._text) - self._at
            if held > MAX_RECORD_CHARACTERS:
                raise self.error(f"the record is longer than the limit of {MAX_RECORD_CHARACTERS // 2**20} MiB")
            self._read_more(max(_BLOCK_CHARACTERS, min(held, MAX_RECORD_CHARACTERS - held)))

    def entries(self) -> Iterator[str | int]:
        """Yield the keys of the object or the indexes of the array here. The caller takes the value of each."""
        closer = "}" if self._take("[{") == "{" else "]"
        self.depth += 1
        index = 0
        while self.peek() != closer:
            if index:
                self._take("," + closer)
            if closer == "]":
                yield index
            else:
                if self.peek() != '"':
                    raise self._invalid(self.peek() and "expecting a name in double quotes")
                key = self.value()
                self._take(":")
                yield key
            index += 1
        self._take(closer)
        self.depth -= 1

    def skip(self) -> None:
        """Pass a value of any size."""
        if (opening := self.peek()) not in ("[", "{"):
            self.value()
            return
        for _ in self.entries():
            self.value() if opening == "[" else self.skip()

    def ahead(self, size: int) -> str:
        """Return this much of what comes next. The cursor stays where it is."""
        if len(self._text) - self._at < size:
            self._read_more(size - len(self._text) + self._at)
        return self._text[self._at : self._at + size]

    def advance(self, size: int) -> None:
        self._at += size

    def _take(self, expected: str) -> str:
        found = self.peek()
        if not found or found not in expected:
            raise self._invalid(found and f"expecting {' or '.join(map(repr, expected))}")
        self._at += 1
        return found

    def _invalid(self, reason: str | None) -> UnreadableError:
        if not reason:
            return self.error("the JSON is cut short")
        before, after = self._text[: self._at].rstrip(), self._text[self._at :]
        if before.endswith(",") and after.startswith(("]", "}")):
            reason = "there is a comma after the last item"
        reason = next((mistake for start, mistake in _COMMON_MISTAKES.items() if after.startswith(start)), reason)
        return self.error(f"it is not valid JSON ({reason})")

    def _read_more(self, size: int) -> None:
        more = self._stream.read(size)
        self._is_all_read = len(more) < size
        self._dropped += self._at
        self._text, self._at = self._text[self._at :] + more, 0
