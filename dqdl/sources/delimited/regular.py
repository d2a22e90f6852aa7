"""A quick proof that a block of rows needs no mending, without splitting it into fields."""

from __future__ import annotations

import re

import polars as pl

from dqdl.sources.delimited.dialect import TextDialect

_QUOTED = re.compile(rb'"[^"]*"')
_MAX_LINES_BACK = 50
NUMPY_FROM_BYTES = 2**24  # a file this big repays the import


class RegularRows:
    """Rows of `length` fields, of which those past `width` are blank, with some value each and standard quotes."""

    def __init__(
        self, dialect: TextDialect, width: int, length: int, file_size: int, *, checks_stray_quotes: bool
    ) -> None:
        separator = self._separator = dialect.separator.encode()
        self._checks_stray_quotes = checks_stray_quotes
        self._skip_spaces = dialect.skip_spaces
        self._uses_numpy = file_size >= NUMPY_FROM_BYTES and length == width
        foreign_marks = dialect.escape + ("" if dialect.quote == '"' else '"' + dialect.quote)
        self._foreign_marks = [mark.encode() for mark in foreign_marks]
        self._content = bytes(set(range(256)) - set(separator + b'"\r\n'))
        self._bare_row = separator * (length - 1)
        self._trail = separator * (length - width)
        mark = f"\\x{separator[0]:02x}"
        self._well_quoted = f'\\A(?:(?:(?:"[^"]*")+|[^"{mark}\\r\\n]*)(?:{mark}|\\r?\\n))*\\z'
        self._blank_row = f'(?m)^(?:"")?(?:{mark}(?:"")?)*\\r?\\n'

    def end_of_rows(self, block: bytes) -> int:
        """Return the end of the last line that ends outside quotes."""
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
        """Return the number of rows and of lines, if all are regular."""
        if any(mark in block for mark in self._foreign_marks) or self._has_padding(block):
            return None
        if self._uses_numpy:
            from dqdl.sources.delimited.bitmaps import count_lines_as_rows

            if (rows := count_lines_as_rows(block, self._separator[0], len(self._bare_row))) is not None:
                return rows, rows
        return self._count_by_skeleton(block)

    def _count_by_skeleton(self, block: bytes) -> tuple[int, int] | None:
        """Count regular rows, which are all the same once all but separators and line breaks are taken out."""
        skeleton = block.translate(None, self._content)
        lines = skeleton.count(b"\n")
        ending = b"\r\n" if block.endswith(b"\r\n") else b"\n"
        if b"\r" in skeleton and block.count(b"\r\n") != skeleton.count(b"\r"):
            return None
        if b'"' in skeleton:
            text = pl.Series([block.decode()])
            if not text.str.contains(self._well_quoted).item() or text.str.contains(self._blank_row).item():
                return None
            quoted = skeleton.replace(b'""', b"")
            skeleton = _QUOTED.sub(b"", quoted)
            if self._checks_stray_quotes and skeleton.count(b"\n") < lines and self._may_hold_rows(quoted):
                return None
        elif block.startswith(self._bare_row + ending) or b"\n" + self._bare_row + ending in block:
            return None
        row = self._bare_row + ending
        rows = len(skeleton) // len(row)
        if skeleton != row * rows or (self._trail and (rows != lines or block.count(self._trail + ending) != rows)):
            return None
        return rows, lines

    def _may_hold_rows(self, skeleton: bytes) -> bool:
        """Whether a quoted field's first and last lines have a row's separators, as between two stray quotes."""
        fields = (field[1:-1].replace(b"\r", b"").split(b"\n") for field in set(_QUOTED.findall(skeleton)))
        return any(len(lines) > 1 and lines[0] + lines[-1] == self._bare_row for lines in fields)

    def _has_padding(self, block: bytes) -> bool:
        return self._skip_spaces and (block[:1] == b" " or b"\n " in block or self._separator + b" " in block)
