"""A large delimited file in slices of bytes, which different machines check and read.

A slice starts where a row seems to. That is proved when the slice before it ends outside quotes.
Whatever keeps the slices from adding up to the file, a fault included, is left to the reader of the whole file.
"""

from __future__ import annotations

import csv
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from dqdl.common.immutables import frozen
from dqdl.errors import SourceError
from dqdl.sources import detection
from dqdl.sources.compression.streams import codec_of
from dqdl.sources.delimited.body import Body, check_body
from dqdl.sources.delimited.dialect import TextDialect
from dqdl.sources.delimited.layout import Layout
from dqdl.sources.delimited.text import BLOCK_BYTES, CODE_PAGES, TextFile
from dqdl.sources.delimited.text_table import as_table, examine_head, head_lines
from dqdl.sources.options import ReadOptions
from dqdl.sources.table import Table
from dqdl.storage.listing import StoredFile
from dqdl.storage.scratch import scratch_file

_HEAD_BYTES = 2**22
_COPY_BYTES = 2**25
_LINES_TRIED, _ROWS_OF_PROOF = 200, 10
_CUTTABLE_ENCODINGS = ("ascii", "utf-8", *CODE_PAGES)  # in which a byte 10 is always a line break


@frozen
class Slice:
    start: int
    end: int
    body: Body
    encoding: str | None


@frozen
class SlicedFile:
    file: StoredFile
    name: str
    options: ReadOptions
    dialect: TextDialect
    layout: Layout

    @staticmethod
    def of(file: StoredFile, name: str, options: ReadOptions) -> SlicedFile | None:
        """Examine a file's first bytes. Return None if it is no plain delimited text, or they do not show its table."""
        opening = file.read_range(0, detection.HEAD_BYTES)
        if codec_of(opening, file.name) or detection.detect(opening, file.name, options) != "csv":
            return None
        head, path = file.read_range(0, _HEAD_BYTES), scratch_file()
        path.write_bytes(head[: head.rfind(b"\n") + 1])
        text = TextFile(path, name, options.encoding)
        if not text.find_encoding().startswith(_CUTTABLE_ENCODINGS) or head_lines(text, options.skip_lines or 0)[1]:
            return None
        return SlicedFile(file, name, replace(options, format="csv"), *examine_head(text, options))

    def check(self, near_start: int, near_end: int) -> Slice:
        return self.read(self._row_start(near_start), self._row_start(near_end))

    def read(self, start: int, end: int) -> Slice:
        text = TextFile(self._copy(start, end), self.name, self.options.encoding)
        layout = replace(self.layout, data_line=2) if start else self.layout
        body = check_body(text, self.dialect, layout, self.options, goes_on=end < self.file.size)
        body.next_line -= layout.data_line
        body.first_ragged_line -= layout.data_line
        return Slice(start, end, body, text.encoding)

    def table(self, part: Slice) -> Table:
        """Return the rows of a slice, on the machine that has just read it."""
        return as_table(self.name, self.dialect, self.layout, part.body, self.options, part.encoding)

    def outline(self, parts: Sequence[Slice]) -> Table | None:
        """Return the file's table without its rows. None if the slices may not add up to it."""
        encodings = list(dict.fromkeys(part.encoding for part in parts if part.encoding))
        bodies = [part.body for part in parts]
        if len(encodings) > 1:
            return None
        if any(body.extent > self.layout.width for body in bodies) or not bodies[-1].rows:
            return None
        if bodies[-1].stated_rows not in (None, sum(body.rows for body in bodies)):
            return None
        whole = replace(bodies[-1], rows=0, blank_rows=0, ragged_rows=0, first_ragged_line=0)
        line = self.layout.data_line
        for body in bodies:
            if body.ragged_rows and not whole.ragged_rows:
                whole.first_ragged_line = line + body.first_ragged_line
            whole.has_line_per_row &= body is bodies[-1] or body.rows == body.next_line
            whole.blank_rows += body.blank_rows
            whole.ragged_rows += body.ragged_rows
            line += body.next_line
        table = as_table(self.name, self.dialect, self.layout, whole, self.options, next(iter(encodings), None))
        return replace(table, files=(self.file,))

    def _copy(self, start: int, end: int) -> Path:
        path = scratch_file()
        with path.open("wb") as copy:
            copy.write(b"\n" if start else b"")  # in place of a header
            for offset in range(start, end, _COPY_BYTES):
                copy.write(self.file.read_range(offset, min(end, offset + _COPY_BYTES)))
        return path

    def _row_start(self, near: int) -> int:
        """Return the first line after this place from which whole rows follow, or else just the first."""
        if near in (0, self.file.size):
            return near
        lines = [line + "\n" for line in self.file.read_range(near, near + BLOCK_BYTES).decode("latin-1").split("\n")]
        if len(lines) < 3:
            raise SourceError(f"{self.name} has lines that are too long to cut it between")
        for first in range(1, min(len(lines) - 1, _LINES_TRIED)):
            with suppress(csv.Error):
                rows = islice(self.dialect.rows(lines[first:-1], strict=True), _ROWS_OF_PROOF)
                if all(len(row.fields) == self.layout.shape.length for row in rows):
                    return near + sum(map(len, lines[:first]))
        return near + len(lines[0])
