"""What a reader tells the user about the table that it found. No note holds a data value."""

from __future__ import annotations

from dqdl.common.numbers import counted
from dqdl.common.options import Option
from dqdl.sources.delimited.footer import is_totals
from dqdl.sources.delimited.header import adds_to_names
from dqdl.sources.delimited.layout import Layout
from dqdl.sources.delimited.rows import Row
from dqdl.sources.doubtful_headers import DoubtfulHeader
from dqdl.sources.options import ReadOptions
from dqdl.sources.table import Caveat


def layout_notes(
    layout: Layout, given: ReadOptions, blank_rows: int, footer_rows: int, last_row: Row | None
) -> list[str]:
    """Return notes on what was skipped or guessed. Each guess names the option for the other reading."""
    notes: list[str] = []
    if layout.first_line > 1:
        advice = f"; if that is data, give {Option('skip_lines', 0)}" * (given.skip_lines is None)
        notes.append(Caveat(f"skipped {counted(layout.first_line - 1, 'line')} above the table{advice}"))
    if not layout.header:
        notes.append("no header, so the columns are col0, col1...")
    elif renamed := sum(new != old for new, old in zip(layout.names, layout.written_names, strict=True)):
        notes.append(f"named {counted(renamed, 'column')} whose name was blank or repeated")
    if layout.is_header_assumed:
        yes, no = (Option("header", each).with_flag for each in (True, False))
        advice = f"give {yes} if it is one, or {no} if it is data"
        notes.append(DoubtfulHeader(f"took the first row for a header, though nothing shows that it is one; {advice}"))
    if len(layout.header) > 1:
        note = f"the header takes {len(layout.header)} rows"
        if any(adds_to_names(row, layout.shape) for row in layout.header[1:]):
            note = Caveat(f"{note}; if only the first holds names, give {Option('header_rows', 1)}")
        notes.append(note)
    if blank_rows:
        notes.append(Caveat(f"skipped {counted(blank_rows, 'row')} with no value"))
    if footer_rows:
        advice = f"; if that is data, give {Option('skip_footer', 0)}" * (given.skip_footer is None)
        notes.append(Caveat(f"skipped {counted(footer_rows, 'line')} of notes below the table{advice}"))
    if last_row and is_totals(last_row):
        option = Option("skip_footer", footer_rows + 1)
        notes.append(Caveat(f"the last row looks like totals, and counts as data unless you give {option}"))
    return notes
