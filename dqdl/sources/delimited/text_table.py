"""One delimited file as a table of text."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import polars as pl

from dqdl.common.numbers import counted
from dqdl.common.options import Option
from dqdl.errors import SourceError
from dqdl.sources.delimited.body import Body, check_body, parse
from dqdl.sources.delimited.dialect import SEPARATORS, TextDialect, declared_separator, find_dialect
from dqdl.sources.delimited.layout import HEAD_ROWS, Layout, find_layout
from dqdl.sources.delimited.notes import layout_notes
from dqdl.sources.delimited.quotes import require_one_row
from dqdl.sources.delimited.rows import NULL
from dqdl.sources.delimited.text import MAX_ROW_BYTES, TextFile, encoding_notes
from dqdl.sources.delimited.truncation import require_count
from dqdl.sources.options import ReadOptions
from dqdl.sources.table import Caveat, Table

MAX_COLUMNS = 100_000
_ROWS_A_COLUMN_WORTH_MENDING = 1000


def read(path: Path, name: str, options: ReadOptions) -> Table:
    """Read a local, uncompressed file. `name` stands for it in messages."""
    text = TextFile(path, name, options.encoding)
    dialect, layout = examine_head(text, options)
    try:
        body = check_body(text, dialect, layout, options)
        if body.extent > layout.width:  # values turned up in a column that has no name
            layout, first_check = layout.widened(body.extent), body
            body = check_body(text, dialect, layout, options)
            body.ragged_rows, body.first_ragged_line = first_check.ragged_rows, first_check.first_ragged_line
    except OSError as error:
        raise SourceError(f"cannot write a temporary copy of {name}: {error.strerror}") from None
    require_count(name, body.stated_rows, body.rows, body.skipped_rows, body.last_row, options)
    return as_table(name, dialect, layout, body, options, text.encoding)


def as_table(
    name: str, dialect: TextDialect, layout: Layout, body: Body, options: ReadOptions, encoding: str | None
) -> Table:
    settled = replace(
        options,
        encoding=encoding or "utf-8",
        separator=dialect.separator,
        quote=dialect.quote,
        escape=dialect.escape,
        skip_spaces=dialect.skip_spaces,
        skip_lines=layout.first_line - 1,
        header=bool(layout.header),
        header_rows=len(layout.header) or None,
        skip_footer=body.footer_rows,
    )
    return Table(
        name,
        _scan(body, layout.names, dialect, options),
        frozenset(layout.names),
        settled,
        notes=(*_notes(options, settled, dialect, layout, body), *encoding_notes(encoding)),
        first_line=layout.data_line if body.has_line_per_row else None,
    )


def examine_head(text: TextFile, options: ReadOptions) -> tuple[TextDialect, Layout]:
    lines, is_whole = head_lines(text, options.skip_lines or 0)
    first_line = (options.skip_lines or 0) + 1
    if lines and (separator := declared_separator(lines[0])):
        options = replace(options, separator=options.separator or separator)
        lines, first_line = lines[1:], first_line + 1
    dialect = find_dialect(lines, options)
    rows = list(dialect.rows(lines, first_line))
    if not is_whole and len(rows) > 1:
        rows.pop()  # it may go on in the next line
    if all(row.is_blank for row in rows):
        below = f" below line {options.skip_lines:,}" if options.skip_lines else ""
        raise SourceError(f"{text.name} is empty{below}: it has neither a header nor a row")
    if crowded := next((row for row in rows if len(row.fields) > MAX_COLUMNS), None):
        raise text.error(crowded.line, f"the row has more fields than the limit of {MAX_COLUMNS:,}")
    layout = find_layout(text.name, rows, options)
    # A quote left open above the data would swallow rows.
    for row in rows:
        if row.line < layout.data_line and row.next_line > row.line + 1:
            parse(text, dialect, lines[row.line - first_line : row.next_line - first_line], row.line)
            require_one_row(text, row, dialect, layout.shape, options)
    return dialect, layout


def head_lines(text: TextFile, skip: int) -> tuple[list[str], bool]:
    """Return the first lines after those skipped, and whether they are all that there is."""
    lines: list[str] = []
    filled = size = 0
    for block, _ in text.blocks():
        found = block.splitlines(keepends=True)
        for line in found[skip:]:
            if filled == HEAD_ROWS or size > MAX_ROW_BYTES:
                return lines, False
            lines.append(line.decode())
            filled += bool(line.strip(b' \t\r\n,;|"'))
            size += len(line)
        skip = max(0, skip - len(found))
    return lines, True


def _scan(body: Body, names: list[str], dialect: TextDialect, options: ReadOptions) -> pl.LazyFrame:
    schema = dict.fromkeys(names, pl.String)
    if not body.rows:
        return pl.LazyFrame(schema=schema)
    blanks = {f"\0{position}": pl.String for position in range(len(names), body.length)}
    words = [NULL if word in dialect.escaped_nulls else word for word in options.null_values]
    # A bare empty field is null anyway. Looking for words costs Polars half as much again, which a long table spares.
    is_mended_after = body.may_have_quotes and not words and body.rows >= _ROWS_A_COLUMN_WORTH_MENDING * len(names)
    if body.may_have_quotes and not is_mended_after:
        words.append("")
    frame = pl.scan_csv(
        body.path.absolute(),
        has_header=False,
        separator=dialect.separator,
        skip_lines=body.skip_lines or 0,
        skip_rows=int(body.skip_lines is None),
        schema=schema | blanks,
        quote_char='"' if body.may_have_quotes else None,
        null_values=words or None,
        n_rows=body.rows if body.ends_in_blank_lines else None,
        glob=False,
    )
    frame = frame.drop(list(blanks)) if blanks else frame
    return frame.select(pl.when(pl.all().str.len_bytes() > 0).then(pl.all())) if is_mended_after else frame


def _notes(
    given: ReadOptions, options: ReadOptions, dialect: TextDialect, layout: Layout, body: Body
) -> tuple[str, ...]:
    separators = SEPARATORS.get(options.separator or "", f"'{options.separator}'")
    how = f"{options.encoding} text separated by {separators}"
    if options.skip_spaces and options.separator != " ":
        how += " and spaces"
    if options.quote != '"':
        how += f", quoted with {options.quote}" if options.quote else ", with no quoting"
    if options.escape:
        how += f", escaped with {options.escape}"
    notes = [how, *layout_notes(layout, given, body.blank_rows, body.footer_rows, body.last_row)]
    if dialect.rival:
        advice = f"if they are its separator, give {Option('separator')}"
        notes.append(Caveat(f"{SEPARATORS[dialect.rival]} would split it into columns too; {advice}"))
    if body.ragged_rows:
        action = "skipped" if options.ragged_rows == "skip" else "kept"
        rows = counted(body.ragged_rows, "row")
        notes.append(
            Caveat(f"{action} {rows} with the wrong number of fields, the first in line {body.first_ragged_line:,}")
        )
    return tuple(notes)
