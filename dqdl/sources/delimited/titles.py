"""Tells the titles, comments and instrument settings above a table from the table itself.

Each line at which the table could start is one reading of the file. A reading gets points for each line that it
skips, and for the header that it finds. A row taken for a title is lost, so a tie goes to the earlier start.
"""

from __future__ import annotations

from collections.abc import Iterator

from dqdl.sources.delimited.header import is_unit, is_units
from dqdl.sources.delimited.row_profile import RowProfile
from dqdl.sources.delimited.rows import Appearance, Row, look

MAX_TITLE_LINES = 100
_MAX_FITTING = 3  # more lines than this that would fit the table are its rows

# For a skipped line. One that may be a bad row of the table gets none.
_DATED = 13  # `Exported,2024-05-31`, where the column holds no dates
_REMARK = 9  # `# station 4` or `Period:,May`
_TITLE = 5
_SETTING = 2  # `Model,X1`, where the first column holds numbers or dates
_DATA = -2
# For the row taken as the header. Only strong signs, or many, outweigh being the first.
_FIRST = 10  # no line above it could name as many columns
_GAP_ABOVE = 10
_DATA_BELOW = 4
_PROVEN = 2  # words above numbers or dates
_POSSIBLE = 1


def scores(rows: list[Row], shape: RowProfile) -> Iterator[int]:
    """Yield the score for starting at each row, down to the first that is surely data. None of `rows` is blank."""
    skipped: list[int] = []
    headers: list[Row] = []  # skipped lines that could have been the header
    inside = 0  # points for remarks below such a line, which may be within the table
    fitting = 0
    for at, (row, below) in enumerate(zip(rows[: MAX_TITLE_LINES + 1], [*rows[1:], rows[-1]], strict=False)):
        above, points = rows[:at], _skip_points(row, headers, shape)
        needs_proof = _DATA in skipped or (points == _SETTING and _SETTING in skipped)
        is_proven = _is_proven(row, shape)
        header = 0 if needs_proof and not is_proven else _header_points(row, above, below, headers, shape)
        yield sum(skipped) + header - (0 if is_proven else inside)
        # The names of settings differ, and bad rows repeat themselves.
        is_repeated = points == _SETTING and shape.spans(row) and any(row.fields[0] == each.fields[0] for each in above)
        fitting += points <= 0 and shape.spans(row) and not shape.is_names(row)
        if is_repeated or fitting > _MAX_FITTING or (shape.is_sound_data(row) and len(row.values) >= len(shape.used)):
            return
        skipped.append(points)
        inside += points * (points == _REMARK and bool(headers))
        if header and _is_first(row, below, headers, shape):
            headers.append(row)


def _skip_points(row: Row, headers: list[Row], shape: RowProfile) -> int:
    """Return the points for skipping this line."""
    first = row.fields[0]
    if shape.is_sound_data(row):
        return _DATA
    if row.is_remark:
        return _REMARK
    if row.is_setting and (0 in shape.looks or not headers):
        if look(row.values[1]) == Appearance.MOMENT != shape.looks.get(1):
            return _DATED
        if 0 in shape.looks:
            return _SETTING
    if shape.agreement(row)[0]:
        return _DATA * (len(row.values) > 1 and len(row.fields) >= shape.length)
    if shape.length == 1:  # where only its several words tell a title from a name
        return _TITLE * (bool(shape.looks) and all(" " in each.fields[0] for each in (*headers, row)))
    if any(len(each.fields) == len(row.fields) for each in headers):
        return 0
    if row.extent == 1 and len(row.fields) == shape.length and 0 not in shape.looks:
        return _TITLE * (len(first.split()) not in shape.first_words)
    is_sparse = not shape.spans(row) and (len(row.values) == 1 or len(row.fields) != shape.length)
    return _TITLE * (is_sparse or row.is_prose)


def _header_points(row: Row, above: list[Row], below: Row, headers: list[Row], shape: RowProfile) -> int:
    """Return the points for this row as the header: none if it cannot be one."""
    is_names = shape.is_names(row)
    is_full = shape.spans(row) or (not row.fields[0] and len(row.values) + 1 == shape.length)
    # A header that does not fit its rows must not pass for a title, so that the rows are refused.
    if len(row.fields) == shape.length:
        has_rows = below.extent == row.extent or shape.is_data(below)
    else:
        has_rows = not (shape.is_names(below) and (below.is_words or shape.spans(below)))
    is_ragged = has_rows and not below.is_apart_from(row) and len(row.values) > 1 and row.is_words and _is_plain(row)
    if not (is_full or is_ragged) or (not is_names and any(shape.agreement(row))):
        return 0
    if above and _has_units(above[-1], row, shape):
        return 0
    has_gap = bool(above) and row.is_apart_from(above[-1]) and (above != headers or (shape.length == 1 and is_names))
    return (
        _POSSIBLE
        + _FIRST * _is_first(row, below, headers, shape)
        + _GAP_ABOVE * has_gap
        + _DATA_BELOW * (is_names and (shape.is_sound_data(below) or _has_units(row, below, shape)))
        + _PROVEN * (is_names and row.is_words)
    )


def _is_first(row: Row, below: Row, headers: list[Row], shape: RowProfile) -> bool:
    """Whether this row is a better header than any line above it."""
    has_proof = shape.spans(row) and shape.is_names(row)
    rivals = [
        each
        for each in headers
        if (len(each.values) >= len(row.values) if len(each.fields) == shape.length else not has_proof)
        and (each.is_words or not _is_proven(row, shape))
    ]
    if rivals or (_is_plain(row) and row.is_words):
        return not rivals
    # A header may hold numbers, or be written as a comment or with spaces, but then its rows come next.
    is_attached = shape.is_names(row) or not below.is_apart_from(row)
    return len(row.values) > 1 and is_attached and not below.is_remark and not shape.is_names(below)


def _is_proven(row: Row, shape: RowProfile) -> bool:
    return row.is_words and shape.spans(row) and shape.is_names(row)


def _is_plain(row: Row) -> bool:
    return not row.is_prose and not row.is_remark


def _has_units(row: Row, below: Row, shape: RowProfile) -> bool:
    is_close = shape.length > 1 and shape.spans(row) and not row.is_prose and not below.is_apart_from(row)
    return is_close and is_units(below, shape) and (row.is_words or all(map(is_unit, below.values)))
