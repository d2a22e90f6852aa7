"""Where the table starts among a file's first rows, and what its columns are called."""

from __future__ import annotations

from dataclasses import replace

from dqdl.common.immutables import frozen
from dqdl.common.names import distinct
from dqdl.common.options import Option
from dqdl.errors import SourceError
from dqdl.sources.delimited.header import adds_to_names, header_rows, is_evident, is_header
from dqdl.sources.delimited.row_profile import RowProfile, table_among
from dqdl.sources.delimited.rows import Row
from dqdl.sources.delimited.titles import MAX_TITLE_LINES, scores
from dqdl.sources.options import ReadOptions

HEAD_ROWS = 3 * MAX_TITLE_LINES  # enough that the later half is below any titles
_MIN_HABIT_ROWS = 10


@frozen
class Layout:
    shape: RowProfile
    first_line: int  # of the header, or else of the data
    header: list[Row]
    data_line: int
    width: int
    shortest: int  # fewer than `width` where the writer leaves off the blank fields that end a row
    is_header_assumed: bool  # it was assumed, as most files have one

    @property
    def written_names(self) -> list[str]:
        """The header's names, or blanks. The parts of a name in several rows are joined, and units left out."""
        rows = [row for at, row in enumerate(self.header) if not at or adds_to_names(row, self.shape)]
        parts = ([row.fields[at].strip() for row in rows if at < len(row.fields)] for at in range(self.width))
        return [" ".join(filter(None, each)) for each in parts]

    @property
    def names(self) -> list[str]:
        return distinct(self.written_names)

    def widened(self, width: int) -> Layout:
        return replace(self, width=width, shortest=self.shortest if self.shortest < self.width else width)


def find_layout(name: str, rows: list[Row], options: ReadOptions) -> Layout:
    """Find the table among the rows, which start after `options.skip_lines`. At least one is not blank."""
    filled = [row for row in rows if not row.is_blank]
    shape = RowProfile.of(filled)
    start = 0 if options.skip_lines is not None else _table_start(name, filled, shape, options)
    table = filled[start:]
    has_header = is_header(table[0], shape) if options.header is None else options.header
    header = table[: options.header_rows or header_rows(table, shape)] if has_header or options.header_rows else []
    data = table[len(header) :]
    length = max(len(row.fields) for row in header) if header else len(table[0].fields)
    # Past the last name, a column counts only if it holds values.
    extents = [row.extent for row in header] + [row.extent for row in data if len(row.fields) <= length]
    width = max(extents)
    data_line = header[-1].next_line if header else table[0].line
    shortest = shape.length if header and _stops_short(data, shape, width) else width
    is_assumed = options.header is None and not options.header_rows and len(header) == 1
    is_header_assumed = is_assumed and not is_evident(header[0], data, shape)
    return Layout(shape, table[0].line, header, data_line, width, shortest, is_header_assumed)


def _table_start(name: str, rows: list[Row], shape: RowProfile, options: ReadOptions) -> int:
    """Return the start with the best score, unless it would skip another table."""
    points = list(scores(rows, shape))
    start = points.index(max(points))
    if not (other := table_among(rows[:start]) or _under_narrower_header(rows[:start], rows[start])):
        return start
    if rows[start].is_words and options.ragged_rows in (None, "refuse"):
        raise SourceError(
            f"{name}, line {rows[start].line:,}: a second table seems to start here; "
            f"to read it alone, give {Option('skip_lines', rows[start].line - 1)}; to read both as one, "
            f"{Option('skip_lines', other[0].line - 1)} and {Option('ragged_rows', 'keep')}"
        )
    return points.index(max(points[: rows.index(other[0]) + 1]))


def _under_narrower_header(above: list[Row], header: Row) -> list[Row]:
    """Return the lines from an earlier header that has some of these names, as in an export that gained columns."""
    starts = (at for at, row in enumerate(above[:-1]) if len(row.values) > 1 and set(row.values) < set(header.values))
    return above[next(starts, len(above)) :]


def _stops_short(data: list[Row], shape: RowProfile, width: int) -> bool:
    """Whether most rows stop short of the header, and whole ones prove that it is the last fields that they lack."""
    short = [row for row in data if len(row.fields) == shape.length < width]
    whole = [row for row in data if len(row.fields) == width]
    is_habit = len(short) >= max(_MIN_HABIT_ROWS, len(whole)) and not any(row.extent < shape.length for row in short)
    is_aligned = shape.extent - 1 in shape.looks and not any(shape.agreement(row)[1] for row in whole)
    return is_habit and is_aligned and bool(whole)
