"""Checks every row below the header, and gives Polars a file that it cannot misread.

Polars pads short rows, ignores long ones in columns that it does not load, and loses its place at a stray quote.
So each block of the file must be proved regular. One that is not is parsed row by row, and goes into a tidy copy.
"""

from __future__ import annotations

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

from dqdl.common.numbers import counted
from dqdl.common.options import Option
from dqdl.errors import SourceError
from dqdl.sources.delimited.dialect import TextDialect, is_unfinished
from dqdl.sources.delimited.footer import footer_start
from dqdl.sources.delimited.layout import Layout
from dqdl.sources.delimited.quotes import require_one_row
from dqdl.sources.delimited.regular import RegularRows
from dqdl.sources.delimited.rows import Row
from dqdl.sources.delimited.text import MAX_ROW_BYTES, ROW_LIMIT, TextFile
from dqdl.sources.delimited.truncation import require_no_error, require_whole_value, stated_count
from dqdl.sources.options import ReadOptions
from dqdl.storage.scratch import scratch_file

_LINE_BREAK = re.compile(rb"\r\n?|\n")
_COMPRESSED_LOOK = (b"x^", b"x\x01")  # Polars takes a file that starts so for a zlib stream


@dataclass
class Body:
    """The rows of the table, in a file where each has `length` fields."""

    path: Path
    skip_lines: int | None  # None for a copy, which starts with one blank row
    length: int
    extent: int  # the fields that hold values in some row
    rows: int = 0
    blank_rows: int = 0
    footer_rows: int = 0
    ragged_rows: int = 0
    first_ragged_line: int = 0
    has_line_per_row: bool = True
    may_have_quotes: bool = False
    ends_in_blank_lines: bool = False  # which are left in place, to spare a big file its copy
    last_row: Row | None = None
    next_line: int = 0
    stated_rows: int | None = None  # by the footer
    blank_rows_below: int = 0

    @property
    def skipped_rows(self) -> int:
        """The most rows that can have been skipped above the last row."""
        return self.blank_rows - self.blank_rows_below + self.ragged_rows


def check_body(
    text: TextFile, dialect: TextDialect, layout: Layout, options: ReadOptions, *, goes_on: bool = False
) -> Body:
    """Check the rows below the header. If the table `goes_on` in another slice, no footer is looked for."""
    with ExitStack() as files:
        return _Check(text, dialect, layout, options, files).run(goes_on)


class _Check:
    def __init__(self, text: TextFile, dialect: TextDialect, layout: Layout, options: ReadOptions, files: ExitStack):
        self._text, self._dialect, self._layout, self._options, self._files = text, dialect, layout, options, files
        length = max(layout.shape.length, layout.width) if layout.shape.extent <= layout.width else layout.width
        self._body = Body(text.path, layout.data_line - 1, length, layout.width)
        self._regular = RegularRows(dialect, layout.width, length, text.size, checks_stray_quotes=options.quote is None)
        self._line = layout.data_line
        self._copy: BinaryIO | None = None
        self._untouched_bytes = 0
        self._blank_run = 0  # in a table of one column, blank lines are nulls if a value follows

    def run(self, goes_on: bool) -> Body:
        pending = b""
        enough = 0  # a row that spans many blocks is parsed anew only when it has doubled
        for block, is_last in self._blocks():
            pending += block
            if not self._body.rows and pending.startswith(codecs.BOM_UTF8):  # Polars drops one after skipped lines
                self._start_copy()
            if is_last and goes_on:
                self._take_whole(pending)
                self._write_nulls()
            elif is_last:
                self._take_last(pending)
            elif len(pending) > enough:
                pending = self._take(pending)
                if len(pending) > MAX_ROW_BYTES:
                    raise _quote_error(self._text, self._line, f"is not closed within {ROW_LIMIT}")
                enough = min(2 * len(pending), MAX_ROW_BYTES)
        self._body.blank_rows += self._blank_run
        self._body.next_line = self._line
        if not self._text.is_stored_as_read(self._layout.data_line) or _starts_like_compressed(self._text.path):
            self._start_copy()
        return self._body

    def _blocks(self) -> Iterator[tuple[bytes, bool]]:
        """Yield the file's blocks from the first row of data on."""
        to_skip = self._layout.data_line - 1
        for block, is_last in self._text.blocks():
            start = 0
            while to_skip and (line_break := _LINE_BREAK.search(block, start)):
                start, to_skip = line_break.end(), to_skip - 1
                if line_break[0] == b"\r":  # which Polars would not count as a line
                    self._start_copy()
            yield block[start:], is_last

    def _take(self, block: bytes) -> bytes:
        """Take the whole rows of a block, and give back the start of one that goes on in the next."""
        end = self._regular.end_of_rows(block)
        if self._take_regular(block[:end]):
            return block[end:]
        rows, unfinished = self._parse(block, is_last=False)
        self._take_rows(rows)
        return unfinished

    def _take_last(self, block: bytes) -> None:
        lines = block.splitlines(keepends=True)
        rows = list(self._dialect.rows(map(bytes.decode, lines), self._line))
        start = (
            len(rows) if self._options.keeps_blank_rows else footer_start(rows, self._layout, self._options.skip_footer)
        )
        if self._options.skip_footer is None:
            require_no_error(self._text.name, rows, start, self._layout)
            if self._text.lacks_last_break and start == len(rows):
                require_whole_value(self._text.name, rows)
        self._body.last_row = next((row for row in reversed(rows[:start]) if not row.is_blank), None)
        if footer := rows[start:]:
            self._body.footer_rows = sum(not row.is_blank for row in footer)
            self._body.blank_rows_below = len(footer) - self._body.footer_rows
            self._body.stated_rows = stated_count(footer)
            if footer[-1].next_line - footer[0].line > len(footer):  # a quote left open would swallow rows
                parse(self._text, self._dialect, map(bytes.decode, lines), self._line)
            block = b"".join(lines[: footer[0].line - self._line])
            self._start_copy()
        empty = list(takewhile(lambda line: line in (b"\n", b"\r\n"), reversed(block.splitlines(keepends=True))))
        block = block[: len(block) - sum(map(len, empty))]
        self._take_whole(block)
        self._body.blank_rows_below += len(empty)
        self._body.blank_rows += self._body.blank_rows_below
        self._body.ends_in_blank_lines = bool(empty)

    def _take_whole(self, block: bytes) -> None:
        if not self._take_regular(block):
            self._take_rows(self._parse(block, is_last=True)[0])

    def _take_regular(self, block: bytes) -> bool:
        if not block:
            return True
        tidy = self._regular.without_padding(block)
        counts = self._regular.count(tidy)
        if counts is None:
            return False
        rows, lines = counts
        self._write_nulls()
        if self._copy or tidy is not block:
            self._start_copy().write(tidy)
        else:
            self._untouched_bytes += len(block)
        self._body.may_have_quotes |= b'"' in tidy
        self._body.has_line_per_row &= rows == lines and not self._body.blank_rows
        self._body.rows += rows
        self._line += lines
        return True

    def _parse(self, block: bytes, *, is_last: bool) -> tuple[list[Row], bytes]:
        lines = block.splitlines(keepends=True)
        rows = parse(self._text, self._dialect, map(bytes.decode, lines), self._line, may_go_on=not is_last)
        return rows, b"".join(lines[rows[-1].next_line - self._line if rows else 0 :])

    def _take_rows(self, rows: list[Row]) -> None:
        body = self._body
        tidy = io.StringIO()
        writer = csv.writer(tidy, delimiter=self._dialect.separator)
        for row in rows:
            fields = row.fields
            if row.next_line > row.line + 1:
                require_one_row(self._text, row, self._dialect, self._layout.shape, self._options)
            if self._layout.width == 1 and not any(fields) and (len(fields) != 1 or body.length > 1):  # `""` is a row
                self._blank_run += 1
                continue
            is_kept = len(fields) == body.length and (any(fields) or self._options.keeps_blank_rows)
            if self._layout.width > 1 and row.is_blank and not is_kept:
                body.blank_rows += 1
                continue
            if (len(fields) != body.length or body.length > self._layout.width) and not self._admit(row):
                continue
            writer.writerows([[""] * body.length] * self._blank_run)
            writer.writerow(fields[: body.length] + [""] * (body.length - len(fields)))
            body.rows += self._blank_run + 1
            self._blank_run = 0
            body.has_line_per_row &= row.line == self._layout.data_line + body.rows - 1
        if rows:
            self._line, body.may_have_quotes = rows[-1].next_line, True
            self._start_copy().write(tidy.getvalue().encode())

    def _admit(self, row: Row) -> bool:
        """Whether to keep a row that has other fields than the table has columns."""
        layout, shape, body = self._layout, self._layout.shape, self._body
        count = len(row.fields)
        header_length = max((len(each.fields) for each in layout.header), default=shape.length)
        # A blank field too many may have been pushed there by a stray separator, unless such fields are usual here.
        has_trailing_blanks = max(header_length, shape.length) > layout.width
        if row.extent <= layout.width <= count and (count == layout.width or has_trailing_blanks or shape.ends(row)):
            return True
        if count < layout.width or count > max(header_length, layout.width) or row.extent > header_length:
            policy = self._options.ragged_rows or ("keep" if layout.shortest <= count < layout.width else "refuse")
            if policy == "refuse":
                raise self._ragged_error(row)
            body.ragged_rows += 1
            body.first_ragged_line = body.first_ragged_line or row.line
            if policy == "skip":
                return False
        body.extent = max(body.extent, row.extent)
        return True

    def _write_nulls(self) -> None:
        if self._blank_run:
            self._start_copy().write(
                (f'""{self._dialect.separator * (self._body.length - 1)}\n' * self._blank_run).encode()
            )
            self._body.rows += self._blank_run
            self._body.may_have_quotes = True
            self._blank_run = 0

    def _start_copy(self) -> BinaryIO:
        """Return the copy that rows go to from here on. It first gets the rows that needed no change."""
        if self._copy is None:
            self._body.path, self._body.skip_lines = scratch_file(), None
            self._copy = self._files.enter_context(self._body.path.open("wb"))
            self._copy.write(b"\n")  # so that no row is taken for a byte-order mark or for compression
            left, blocks = self._untouched_bytes, self._blocks()
            while left:
                left -= self._copy.write(next(blocks)[0][:left])
        return self._copy

    def _ragged_error(self, row: Row) -> SourceError:
        layout = self._layout
        model = f"the header in line {layout.first_line:,}" if layout.header else "the table"
        return self._text.error(
            row.line,
            f"the row has {counted(len(row.fields), 'field')}, but {model} has {layout.width}; "
            f"read such rows with {Option('ragged_rows', 'keep')}, "
            f"or leave them out with {Option('ragged_rows', 'skip')}; if the table was misjudged, "
            f"give {Option('separator')}, {Option('skip_lines')} or {Option('skip_footer')}",
        )


def parse(
    text: TextFile, dialect: TextDialect, lines: Iterable[str], line: int, *, may_go_on: bool = False
) -> list[Row]:
    """Return the rows in lines that start at `line`. Where they `may_go_on`, an unfinished last row is left out."""
    rows: list[Row] = []
    try:
        for row in dialect.rows(lines, line, strict=True):
            rows.append(row)
            line = row.next_line
    except csv.Error as error:
        if not is_unfinished(error):
            raise _quote_error(text, line, "is not closed, or goes on after its closing quote") from None
        if not may_go_on:
            raise _quote_error(text, line, "is never closed") from None
    return rows


def _quote_error(text: TextFile, line: int, problem: str) -> SourceError:
    return text.error(
        line,
        f"a quoted field {problem}; if quotes are ordinary characters here, give {Option('quote', '')}; "
        f"if a backslash escapes them, {Option('escape')}",
    )


def _starts_like_compressed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) in _COMPRESSED_LOOK
