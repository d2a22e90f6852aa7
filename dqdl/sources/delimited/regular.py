"""A quick proof that a block of rows needs no mending, without splitting it into fields."""

from __future__ import annotations

import re

import polars as pl

from dqdl.sources.delimited.dialect import Dialect

_QUOTED = re.compile(rb'"[^"]*"')
_MAX_LINES_BACK = 50


class RegularRows:
    """Rows of `length` fields, of which those past `width` are blank, with some value each and standard quotes."""

    def __init__(self, dialect: Dialect, width: int, length: int) -> None:
        separator = self._separator = dialect.separator.encode()
        self._skip_spaces = dialect.skip_spaces
        self._foreign_marks = [] if dialect.quote == '"' else [b'"', dialect.quote.encode()]
        self._foreign_marks = [mark for mark in (*self._foreign_marks, dialect.escape.encode()) if mark]
        self._content = bytes(set(range(256)) - set(separator + b'"\r\n'))
        self._bare_row = separator * (length - 1)
        self._trail = separator * (length - width)
        mark = f"\\x{separator[0]:02x}"
        self._well_quoted = f'\\A(?:(?:(?:"[^"]*")+|[^"{mark}\\r\\n]*)(?:{mark}|\\r?\\n))*\\z'
        self._blank_row = f'(?m)^(?:"")?(?:{mark}(?:"")?)*\\r?\\n'

    def end_of_rows(self, block: bytes) -> int:
        """Where the last line ends that is outside quotes."""
        end = len(block)
        if b'"' in block and block.count(b'"') % 2:
            for _ in range(_MAX_LINES_BACK):
                end = block.rfind(b"\n", 0, max(end - 1, 0)) + 1
                if end and block.count(b'"', end) % 2:
                    return end
        return len(block)

    def without_padding(self, block: bytes) -> bytes:
        if not self._skip_spaces or b'"' in block or self._separator == b" ":
            return block
        while self._separator + b" " in block:
            block = block.replace(self._separator + b" ", self._separator)
        return block

    def count(self, block: bytes) -> tuple[int, int] | None:
        """The number of rows and of lines, if all are regular."""
        if any(mark in block for mark in self._foreign_marks) or self._has_padding(block):
            return None
        skeleton = block.translate(None, self._content)
        lines = skeleton.count(b"\n")
        ending = b"\r\n" if block.endswith(b"\r\n") else b"\n"
        if b"\r" in skeleton and block.count(b"\r\n") != skeleton.count(b"\r"):
            return None
        if b'"' in skeleton:
            text = pl.Series([block.decode()])
            if not text.str.contains(self._well_quoted).item() or text.str.contains(self._blank_row).item():
                return None
            skeleton = _QUOTED.sub(b"", skeleton.replace(b'""', b""))
        elif block.startswith(self._bare_row + ending) or b"\n" + self._bare_row + ending in block:
            return None
        row = self._bare_row + ending
        rows = len(skeleton) // len(row)
        if skeleton != row * rows or (self._trail and (rows != lines or block.count(self._trail + ending) != rows)):
            return None
        return rows, lines

    def _has_padding(self, block: bytes) -> bool:
        return self._skip_spaces and (block[:1] == b" " or b"\n " in block or self._separator + b" " in block)
