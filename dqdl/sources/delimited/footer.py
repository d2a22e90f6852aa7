"""The notes that people put below a table."""

from __future__ import annotations

import re

from dqdl.sources.delimited.layout import Layout
from dqdl.sources.delimited.row_profile import table_among
from dqdl.sources.delimited.rows import Appearance, Row, look

MAX_FOOTER_ROWS = 100
_SENTENCE_WORDS = 5

_MARKER = re.compile(
    r"(?:sources?|(?:foot)?notes?|totals?|rows|records|count|key|quelle)\b[^:]{0,12}:"
    r"|(?:generated|exported|printed|created|downloaded|last updated)(?::| (?:on|by|at|from|[0-9]))"
    r"|end of |(?:end|eof)$|(?:crown )?copyright\b|©|\(?[0-9,]+ (?:rows?|records?)\b|[#*]+ |[-=*_`]{3}",
    re.IGNORECASE,
)
# These could start a value too, so they count only below a blank row.
_FOOTNOTE = re.compile(r"(?:foot)?notes?$|(?:[0-9]{1,2}[.)]|[(\[]\w{1,2}[)\]]|\.\.|[*†‡]+) ?[^\W\d]", re.IGNORECASE)
ROW_COUNT = re.compile(
    r"\(([0-9][0-9,]{0,20}) (?:rows?|row\(s\))(?: affected)?\)|([0-9][0-9,]{0,20}) rows? (?:selected\.?|in set\b.*)"
)
_TOTALS = re.compile(r"(?:grand )?(?:totals?|sum|summe|gesamt|totaal|totale)\b.{0,30}", re.IGNORECASE)


def is_totals(row: Row) -> bool:
    """Whether this is a row of totals. It counts as data, since whatever loads the file next will count it."""
    return any(map(_TOTALS.fullmatch, row.values)) and Appearance.NUMBER in map(look, row.values)


def footer_start(rows: list[Row], layout: Layout, count: int | None) -> int:
    """Return where the footer starts among the last rows of a table: after them all, if there is none.

    `count` is the number of rows in it, if the user gave one.
    """
    filled = [at for at in range(len(rows)) if not rows[at].is_blank]
    if count and filled:
        return filled[-count:][0]
    if layout.width == 1:  # where any other note could be a value
        is_counted = count is None and filled and ROW_COUNT.fullmatch(",".join(rows[filled[-1]].values))
        return filled[-1] if is_counted else len(rows)
    start = filled[-1] + 1 if filled else 0
    if not any(any(row.fields) for row in rows[start:]):  # else the last rows hold stray spaces
        start = len(rows)
    if count == 0:
        return start
    for at in reversed(filled[1:][-MAX_FOOTER_ROWS:]):
        if _is_data(rows[at], layout):
            break
        if _opens_footer(rows[at], layout, is_apart=rows[at - 1].is_blank):
            start = at
    return start if all(_is_footnote(row, layout) for row in table_among(rows[start:])) else len(rows)


def _is_data(row: Row, layout: Layout) -> bool:
    shape = layout.shape
    if shape.agreement(row)[0] and is_totals(row) and len(row.fields) >= layout.width:
        return True
    if _is_footnote(row, layout):
        return False
    if 0 in shape.looks:
        return look(row.fields[0]) != Appearance.WORDS or (shape.agreement(row)[0] > 1 and shape.spans(row))
    return shape.is_data(row) or (len(row.values) > 1 and shape.spans(row) and not _MARKER.match(row.values[0]))


def _is_footnote(row: Row, layout: Layout) -> bool:
    """Whether the row has words where a number belongs, with at most the note's number before them."""
    mark, text = [*row.fields, ""][:2]
    is_marked = not mark.strip() or (mark.isdigit() and len(mark) < 3)
    return is_marked and row.extent == 2 < layout.width and 1 in layout.shape.looks and look(text) == Appearance.WORDS


def _opens_footer(row: Row, layout: Layout, *, is_apart: bool) -> bool:
    """Whether the row starts a footer. A last row that was cut short, or has one value, must not pass for a note."""
    first = row.fields[0].strip()
    words = len(first.split())
    shape = layout.shape
    is_alone = len(row.values) == 1
    # Such a row is a sound row of the table, unless it reads like nothing else there.
    fits_in = len(row.fields) in (layout.width, shape.length) and not is_apart
    if _MARKER.match(first):
        return not fits_in or (is_alone and (0 in shape.looks or len(shape.looks) > 1))
    usual_words = max(shape.first_words)
    is_sentence = len(row.values[-1].split()) >= _SENTENCE_WORDS
    if is_apart and is_alone and (_FOOTNOTE.match(first) or (is_sentence and words > usual_words)):
        return True
    if _is_footnote(row, layout):
        return is_apart and is_sentence
    if look(first) != Appearance.WORDS or first[0].isdigit():
        return False
    if 0 not in shape.looks:
        is_ended = is_sentence and first.endswith(".") and not fits_in
        lacks_one_value = len(row.fields) == layout.width == 2
        return (is_apart or is_ended) and is_alone and not lacks_one_value and words > max(usual_words, 2)
    if is_apart and len(row.fields) < layout.width:
        return True
    return is_alone and words >= (_SENTENCE_WORDS if fits_in else 2)
