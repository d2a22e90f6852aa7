"""Tells a value with line breaks in it from rows that lie between two stray quotes."""

from __future__ import annotations

import re

from dqdl.common.options import Option
from dqdl.sources.delimited.dialect import TextDialect
from dqdl.sources.delimited.row_profile import RowProfile
from dqdl.sources.delimited.rows import Row
from dqdl.sources.delimited.text import TextFile
from dqdl.sources.options import ReadOptions


def require_one_row(text: TextFile, row: Row, dialect: TextDialect, shape: RowProfile, options: ReadOptions) -> None:
    """Refuse a row of several lines that would be rows of the table if its quotes were ordinary characters."""
    if options.quote is None and any(_holds_rows(row, at, dialect, shape) for at in range(len(row.fields))):
        raise text.error(
            row.line,
            f"a quote joins the lines up to {row.next_line - 1:,} into one row, but each could be a row of its own; "
            f"if quotes are ordinary characters here, give {Option('quote', '')}; "
            f"if the value has line breaks, {Option('quote', dialect.quote)}",
        )


def _holds_rows(row: Row, at: int, dialect: TextDialect, shape: RowProfile) -> bool:
    """Whether most of the lines that this field spans, the first and the last among them, are as wide as a row."""
    width = len(row.fields)
    lines = [line.split(dialect.separator) for line in re.split(r"\r\n?|\n", row.fields[at])]
    if len(lines) == 1 or len(lines[0]) != width - at or len(lines[-1]) != at + 1:
        return False
    if width == 1 and not shape.looks and len(lines) == 2:  # as any short text of two lines would be
        return False
    lines[0], lines[-1] = row.fields[:at] + lines[0], lines[-1] + row.fields[at + 1 :]
    filled = [Row(0, 0, fields) for fields in lines if any(fields)]
    return 2 * sum(len(line.fields) == width and _is_row(line, dialect, shape) for line in filled) > len(filled)


def _is_row(line: Row, dialect: TextDialect, shape: RowProfile) -> bool:
    agreeing, differing = shape.agreement(line)
    return agreeing > differing if line.is_prose and not dialect.skip_spaces else agreeing >= differing
