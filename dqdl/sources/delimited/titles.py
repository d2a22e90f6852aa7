"""Tells the titles, comments and instrument settings above a table from the table itself.

In doubt a row belongs to the table, where a wrong one is refused or fails a rule. A row taken for a title is lost.
"""

from __future__ import annotations

import re
from itertools import takewhile

from dqdl.sources.delimited.header import is_unit, is_units
from dqdl.sources.delimited.rows import Look, Row, look
from dqdl.sources.delimited.shape import Shape

MAX_TITLE_LINES = 100
_MAX_ONE_COLUMN_TITLES = 5
_MIN_SETTINGS = 4
_MIN_TABLE_ROWS = 3

_COMMENT = re.compile(r"\s*(?:#|//|%[ %])")
_LABEL = re.compile(r".*(?::\s*$|: |=)")


def table_start(rows: list[Row], shape: Shape) -> int:
    """The position of the table's first row. None of `rows` is blank."""
    if shape.length == 1:
        return _column_start(rows, shape)
    rows = rows[: MAX_TITLE_LINES + 2]
    start = next((at for at in range(len(rows)) if shape.spans(rows[at]) and not _is_remark(rows, at, shape)), 0)
    proven = _fuller_header(rows, start, shape) or _past_settings(rows, start, shape)
    start = proven or start
    if proven or shape.is_names(rows[start]):
        return 0 if _hold_a_table(rows[:start]) else start
    # What stands above data may be a damaged row, or a header that does not fit it.
    while start and _is_damaged_data(rows[start - 1], rows[start], shape):
        start -= 1
    if start and _is_damaged_header(rows[start - 1], rows[start], shape):
        is_setting = start > 1 and len(rows[start - 2].values) == len(rows[start - 1].values) == 2 < len(shape.used) - 1
        start -= not is_setting
    wide = (at for at in range(start) if len(rows[at].values) > 1 and len(rows[at].fields) >= shape.length)
    return next((at for at in wide if _is_damaged_header(rows[at], rows[at + 1], shape)), start)


def _column_start(rows: list[Row], shape: Shape) -> int:
    """With one column a title looks like a name, so it needs several words, and a blank line or another title."""
    comments = len(
        list(takewhile(lambda row: row.fields[0].startswith("# ") or (shape.looks and ": " in row.fields[0]), rows))
    )
    if 0 < comments < len(rows) and (shape.is_names(rows[comments]) or comments > 1):
        return comments
    words = [" ".join(row.values) for row in takewhile(lambda row: row.is_words, rows)]
    if shape.looks and len(set(words)) == len(words) > 2 and all(" " in title for title in words[:-1]):
        return len(words) - 1
    for at in range(1, min(len(rows) - 1, _MAX_ONE_COLUMN_TITLES + 1)):
        title = " ".join(rows[at - 1].values)
        if look(title) != Look.WORDS or " " not in title:
            break
        if rows[at].is_apart_from(rows[at - 1]) and shape.is_names(rows[at]):
            return at
    return 0


def _is_remark(rows: list[Row], at: int, shape: Shape) -> bool:
    """A comment or a `label: value` line that only happens to be as wide as the table."""
    row, first = rows[at], rows[at].fields[0]
    if at + 1 == len(rows):
        return False
    following = rows[at + 1]
    if len(row.values) == 1 and len(shape.used) == 1:
        return len(following.values) > 1 and shape.is_names(following)
    if not shape.looks:
        is_marked = _is_labelled(row) and first.strip() != "#"
        return following.is_apart_from(row) and (is_marked or (row.is_prose and not following.is_prose))
    if not _is_labelled(row) or shape.is_data(following):
        return False
    return shape.is_names(following) or not shape.spans(following)


def _fuller_header(rows: list[Row], start: int, shape: Shape) -> int | None:
    """A header that names more columns than any line above it fills."""
    most = len(rows[start].values)
    for at in range(start + 1, len(rows) - 1):
        if shape.is_data(rows[at - 1]) and shape.is_data(rows[at]) and shape.spans(rows[at]):
            return None
        if len(rows[at].values) > most and _is_clean_header(rows[at], shape) and not is_units(rows[at], shape):
            return at
        if at == start + 2 and _follows_summary(rows[at], rows[at - 1], shape):
            return at
        most = max(most, len(rows[at].values))
    return None


def _follows_summary(row: Row, above: Row, shape: Shape) -> bool:
    """Whether this is a header below a gap, and the one row above it is unlike the table's, as a station's place is."""
    is_header = _is_clean_header(row, shape) and shape.agreement(row)[1] > 2 and not is_units(row, shape)
    return is_header and row.is_apart_from(above) and shape.agreement(above)[1] > 0


def _past_settings(rows: list[Row], start: int, shape: Shape) -> int | None:
    """Go past lines that are as wide as the table, as `Model,X1` is above `Time,Volt`."""
    above = list(takewhile(lambda row: not shape.is_sound_data(row), rows[start:]))
    if len(above) < 2 or start + len(above) == len(rows):
        return None
    last = len(above) - 1
    while last and _has_units_below(above[last - 1], above[last], shape):
        last -= 1
    header, lines = above[last], above[:last]
    if lines and _is_clean_header(header, shape):
        is_heading = 0 in shape.looks and lines[-1].extent == 1 and lines[-1].is_words  # such as `[Data]`
        is_apart = header.is_apart_from(lines[-1]) or is_heading or len(lines[-1].fields) != shape.length
        is_first_no_header = (lines[0].is_prose and not header.is_prose) or not _is_clean_header(lines[0], shape)
        if is_first_no_header or (is_apart and len(lines) > 1) or _are_settings(lines, shape):
            return start + last
    elif len(shape.looks) == len(shape.used) and (_are_settings(above, shape) or _are_prose(above)):
        return start + len(above)
    return None


def _has_units_below(row: Row, following: Row, shape: Shape) -> bool:
    is_setting = len(row.values) == 2 and not row.is_words and not all(map(is_unit, following.values))
    return not is_setting and is_units(following, shape) and not following.is_apart_from(row)


def _are_settings(rows: list[Row], shape: Shape) -> bool:
    """Many labels, each with a value of its own kind. Bad rows of data repeat themselves."""
    labels = {row.fields[0].strip() for row in rows}
    words = [label for label in labels if look(label) == Look.WORDS and not any(map(str.isdigit, label))]
    kinds = {look(row.values[-1]) for row in rows[1:] if len(row.values) > 1}
    # A few will do if none could be the header, or if one holds a date where the table has only numbers.
    is_odd = not any(_is_clean_header(row, shape) for row in rows) or Look.MOMENT in kinds - set(shape.looks.values())
    is_varied = len(words) >= _MIN_SETTINGS and 2 * len(words) > len(rows) and Look.WORDS in kinds and len(kinds) > 1
    return 0 in shape.looks and (is_varied or (is_odd and len(words) == len(rows) > 1))


def _are_prose(rows: list[Row]) -> bool:
    return len(rows) >= _MIN_SETTINGS and all(row.is_words and (row.is_prose or len(row.fields) == 1) for row in rows)


def _is_clean_header(row: Row, shape: Shape) -> bool:
    return shape.spans(row) and shape.is_names(row) and row.is_words and len(set(row.values)) > 1


def _hold_a_table(rows: list[Row]) -> bool:
    """Whether these would-be titles are a table of their own, which must not vanish."""
    wide = [row for row in rows if len(row.values) > 1 and not _is_labelled(row)]
    if len(wide) <= _MIN_TABLE_ROWS or not wide[0].is_words:
        return False
    patterns = {tuple(map(look, row.fields)) for row in wide[1:]}
    return len(patterns) == 1 and not wide[1].is_words


def _is_labelled(row: Row) -> bool:
    return bool(_COMMENT.match(row.fields[0]) or _LABEL.match(row.fields[0]))


def _is_damaged_data(row: Row, following: Row, shape: Shape) -> bool:
    if _is_labelled(row) or not shape.looks:
        return False
    if 0 in shape.looks:
        return look(row.fields[0]) == shape.looks[0] or shape.is_data(row)
    is_padded = len(row.fields) == shape.length and not following.is_apart_from(row)
    is_bare_row = is_padded and row.extent == 1 and len(row.values[0].split()) in shape.first_words
    return is_bare_row or any(look(value) != Look.WORDS for value in row.values[1:])


def _is_damaged_header(row: Row, following: Row, shape: Shape) -> bool:
    if _COMMENT.match(row.fields[0]) or any(map(_LABEL.match, row.fields)) or not row.is_words or row.is_prose:
        return False
    if len(row.values) == 1:
        return bool(shape.looks) and not row.fields[0].strip() and len(row.fields) == shape.length
    if shape.looks:
        return not following.is_apart_from(row) or len(row.fields) == shape.length
    # Among words alone, a padded line that is half empty is a title.
    is_sparse = len(row.fields) == shape.length or 2 * len(row.values) < len(shape.used)
    return not following.is_apart_from(row) and not is_sparse
