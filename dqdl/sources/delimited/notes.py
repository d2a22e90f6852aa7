"""What a reader tells the user about the table that it found. No note holds a data value."""

from __future__ import annotations

from dqdl.sources.delimited.layout import Layout


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def layout_notes(layout: Layout, blank_rows: int, footer_rows: int) -> list[str]:
    notes = []
    if layout.first_line > 1:
        notes.append(f"Skipped {counted(layout.first_line - 1, 'line')} above the table")
    if not layout.header:
        notes.append("There is no header, so the columns are named by position, from col0")
    elif renamed := sum(new != old for new, old in zip(layout.names, layout.written_names, strict=True)):
        notes.append(f"Named {counted(renamed, 'column')} whose name was blank or repeated")
    if len(layout.header) > 1:
        notes.append(f"The header takes {len(layout.header)} rows")
    if blank_rows:
        notes.append(f"Skipped {counted(blank_rows, 'row')} with no value")
    if footer_rows:
        notes.append(f"Skipped {counted(footer_rows, 'line')} of notes below the table")
    return notes
