"""Where the table starts among a file's first rows, and what its columns are called."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from itertools import takewhile

from dqdl.sources.delimited.rows import Look, Row, look
from dqdl.sources.delimited.shape import Shape
from dqdl.sources.options import ReadOptions

HEAD_ROWS = 300  # enough that the later half is below any titles
MAX_TITLE_LINES = 100
_MAX_HEADER_ROWS = 4

_COMMENT = re.compile(r"\s*(?:#|//|%[ %])")
_LABEL = re.compile(r".*(?::\s*$|: |=)")
_UNIT = re.compile(
    r"[(\[].*[)\]]|[£$€%°‰].{0,8}|'?000s?|(?:deg|degrees?) ?[CFK]?"
    r"|(?:(?:[kMGmcdhµμunp]?(?:m|s|g|l|L|V|A|W|Wh|Hz|Pa|N|J|K|S|mol|bar|Ohm|Ω|eV)|h|d|dB|dBm|rpm|pp[mb]|psi|ft|in|lbs?)"
    r"(?:\^?-?[23²³1])?(?:[/*·. ]|$))+"
    r"|(?i:sec(?:ond)?s?|min(?:ute)?s?|hours?|hrs?|days?|years?|volts?|amp(?:ere)?s?|met(?:er|re)s?|counts?|cps|a\.u\."
    r"|units?|percent|number|thousands?|millions?|tonnes?|celsius|kelvin|eur|usd|gbp|utc|[ymdhs]{2,4}(?:[-/:. ][ymdhs]{2,4})+)"
)


@dataclass(frozen=True)
class Layout:
    shape: Shape
    first_line: int  # of the header, or else of the data
    header: list[Row]
    data_line: int
    width: int

    @property
    def written_names(self) -> list[str]:
        """Blank where the header has none. The parts of a name in several rows are joined, and units left out."""
        rows = [row for at, row in enumerate(self.header) if not (at and _is_units(row, self.shape))]
        parts = ([row.fields[at].strip() for row in rows if at < len(row.fields)] for at in range(self.width))
        return [" ".join(filter(None, each)) for each in parts]

    @property
    def names(self) -> list[str]:
        """A column with no name is `col0`, `col1`... by its position; a repeated name gains `_2`, `_3`..."""
        written = self.written_names
        taken = set(written)
        names: dict[str, None] = {}
        for position, own in enumerate(written):
            name = stem = own or f"col{position}"
            copy = 1
            while name in names or (name != own and name in taken):
                copy += 1
                name = f"{stem}_{copy}"
            names[name] = None
        return list(names)

    def widened(self, width: int) -> Layout:
        return replace(self, width=width)


def find_layout(rows: list[Row], options: ReadOptions) -> Layout:
    """`rows` start after `options.skip_lines`, and at least one is not blank."""
    filled = [row for row in rows if not row.is_blank]
    shape = Shape.of(filled)
    start = 0 if options.skip_lines is not None else _table_start(filled, shape)
    table = filled[start:]
    has_header = _is_header(table[0], shape) if options.header is None else options.header
    header = table[: options.header_rows or _header_rows(table, shape)] if has_header or options.header_rows else []
    data = table[len(header) :]
    length = max(len(row.fields) for row in header) if header else len(table[0].fields)
    # Past the last name, a column counts only if it holds values.
    extents = [row.extent for row in header] + [row.extent for row in data if len(row.fields) <= length]
    width = max(extents) if header or max(extents) + 1 == length or max(extents) == 1 else length
    data_line = header[-1].next_line if header else table[0].line
    return Layout(shape, table[0].line, header, data_line, width)


def _table_start(rows: list[Row], shape: Shape) -> int:
    """The first row that is not a title. In doubt a row belongs to the table, where a wrong one is seen."""
    if len(shape.used) <= 1:
        return _column_start(rows, shape)
    candidates = range(min(len(rows), MAX_TITLE_LINES + 1))
    start = next((at for at in candidates if shape.spans(rows[at]) and not _is_remark(rows, at, shape)), 0)
    start = _past_metadata(rows, start, shape)
    if shape.is_names(rows[start]):
        return 0 if _holds_a_table(rows[:start]) else start
    # What stands right above data may be a damaged row, or a header that lacks some names.
    while start and _is_damaged_data(rows[start - 1], shape):
        start -= 1
    if start and _is_damaged_header(rows[start - 1], rows[start], shape):
        return start - 1
    # So may the line above that, where the row between is too damaged to look like anything.
    earlier = (at for at in range(start) if len(rows[at].values) > 1 and _is_damaged_header(rows[at], None, shape))
    return next((at for at in earlier if len(rows[at].fields) >= shape.length), start)


def _column_start(rows: list[Row], shape: Shape) -> int:
    """With one column a title looks like a name, so it needs a blank line below it and a name after that."""
    if len(rows[0].values) > 1:
        return 0
    for at in range(1, min(len(rows) - 1, 6)):
        if look(rows[at - 1].values[0]) != Look.WORDS or " " not in rows[at - 1].values[0]:
            break
        if rows[at].line > rows[at - 1].next_line and shape.is_names(rows[at]):
            return at
    return 0


def _is_remark(rows: list[Row], at: int, shape: Shape) -> bool:
    """A comment or a `label: value` line that only happens to be as wide as the table."""
    first = rows[at].fields[0]
    if not (_COMMENT.match(first) or _LABEL.match(first)) or at + 1 == len(rows):
        return False
    following = rows[at + 1]
    if not shape.looks:
        return first.strip() != "#" and following.line > rows[at].next_line
    return not shape.is_data(following) and (shape.is_names(following) or not shape.spans(following))


def _past_metadata(rows: list[Row], start: int, shape: Shape) -> int:
    """Go past settings that are as wide as the table, as `Model,X1` is above `Time,Volt`."""
    first = rows[start]
    ahead = rows[start : MAX_TITLE_LINES + 1]
    above = list(takewhile(lambda row: not (shape.spans(row) and shape.is_data(row) and _fits(row, shape)), ahead))
    if len(above) < 2 or len(above) == len(ahead):
        return start
    last = len(above) - 1
    while last > 1 and (_is_units(above[last], shape) or len(above[last].values) == 1 < len(above[last - 1].values)):
        last -= 1
    keys = [row.fields[0].strip() for row in above]
    are_settings = 0 in shape.looks and len(set(keys)) > 3 and sum(look(key) == Look.WORDS for key in set(keys)) > 3
    if _is_clean_header(above[last], shape) and not _is_units(above[last], shape):
        is_apart = above[last].line > above[last - 1].next_line or not shape.spans(above[last - 1])
        is_fuller = len(above[last].values) > max(len(row.values) for row in above[:last])
        is_prose = any(field.startswith(" ") for field in first.fields[1:]) or not _is_clean_header(first, shape)
        if are_settings or is_prose or (is_apart and (last > 1 or len(shape.looks) > 1)) or is_fuller:
            return start + last
    elif are_settings and len(shape.looks) == len(shape.used) and (start or not _is_clean_header(first, shape)):
        return start + len(above)
    return start


def _fits(row: Row, shape: Shape) -> bool:
    return shape.agreement(row)[1] == 0 or shape.agreement(row)[0] > 2


def _is_clean_header(row: Row, shape: Shape) -> bool:
    values = row.values
    return shape.spans(row) and shape.is_names(row) and all(look(value) == Look.WORDS for value in values)


def _holds_a_table(rows: list[Row]) -> bool:
    """Whether these would-be titles are a table of their own, which must not vanish."""
    run = 0
    for row in rows:
        run = run + 1 if len(row.values) > 1 and look(row.fields[0]) in (Look.NUMBER, Look.MOMENT) else 0
        if run > 2:
            return True
    return False


def _is_header(row: Row, shape: Shape) -> bool:
    if shape.is_names(row):
        return True
    return not shape.is_data(row) and any(look(value) == Look.WORDS for value in row.values)


def _is_damaged_data(row: Row, shape: Shape) -> bool:
    if _COMMENT.match(row.fields[0]) or _LABEL.match(row.fields[0]):
        return False
    if 0 in shape.looks:
        return look(row.fields[0]) == shape.looks[0] or shape.is_data(row)
    return len(row.values) > 1 and any(look(value) != Look.WORDS for value in row.values[1:]) and bool(shape.looks)


def _is_damaged_header(row: Row, following: Row | None, shape: Shape) -> bool:
    if _COMMENT.match(row.fields[0]) or any(_LABEL.match(field) for field in row.fields):
        return False
    if any(look(value) != Look.WORDS for value in row.values):
        return False
    if len(row.values) == 1:
        return bool(shape.looks) and not row.fields[0].strip() and len(row.fields) == shape.length
    is_prose = any(field.startswith(" ") for field in row.fields[1:] if field.strip())
    is_apart = following is not None and following.line > row.next_line
    if shape.looks:
        return not is_prose and (not is_apart or len(row.fields) == shape.length)
    return not is_prose and not is_apart and 2 * len(row.values) >= len(shape.used)


def _header_rows(table: list[Row], shape: Shape) -> int:
    count = 1
    while count < min(len(table) - 1, _MAX_HEADER_ROWS) and _continues_header(table[:count], table[count], shape):
        count += 1
    return count


def _continues_header(header: list[Row], row: Row, shape: Shape) -> bool:
    """A bad first row of data has words in place of numbers too, so more proof than that is needed."""
    if row.line > header[-1].next_line or not shape.is_names(row):
        return False
    if _is_units(row, shape):
        return True
    names = [" ".join(each.fields[at].strip() for each in header if at < len(each.fields)) for at in sorted(shape.used)]
    is_incomplete = len(set(names)) < len(names) or not all(name.strip() for name in names[1:])
    return is_incomplete and shape.agreement(row)[1] > 1 and all(look(value) == Look.WORDS for value in row.values)


def _is_units(row: Row, shape: Shape) -> bool:
    cells = {at: field.strip() for at, field in enumerate(row.fields) if field.strip() not in ("", "-")}
    units = sum(at in shape.looks and len(cell) < 40 and bool(_UNIT.fullmatch(cell)) for at, cell in cells.items())
    others = len(cells) - units
    if shape.agreement(row)[0] or not units:
        return False
    return units > others or (units > 1 and all(at in shape.looks for at in cells))
