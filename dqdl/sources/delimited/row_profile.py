"""What the rows of a table have in common, by which other lines are told from them."""

from __future__ import annotations

from collections import Counter
from itertools import pairwise, takewhile, zip_longest

from dqdl.common.immutables import frozen
from dqdl.sources.delimited.rows import Appearance, Row, are_steps, look

_TYPICAL_ROWS = 30
_MAX_CHANCE_ORDER = 7  # more numbers than this are not in order by chance
_MIN_TABLE_ROWS = 3  # with its header
_YEARS = {str(year) for year in range(1900, 2101)}


@frozen
class RowProfile:
    length: int  # the usual number of fields
    used: frozenset[int]  # the columns that hold values
    looks: dict[int, Appearance]  # of the columns that hold something other than words
    typical: list[Row]

    @classmethod
    def of(cls, rows: list[Row]) -> RowProfile:
        """Profile the later rows, as titles come first. None of `rows` is blank."""
        wide = _wide_rows(rows)
        length = _usual_length(wide)
        alike = [row for row in wide if len(row.fields) == length]
        typical = alike[len(alike) // 2 if len(alike) > 6 else min(1, len(alike) - 1) :]
        typical = typical[:: max(1, len(typical) // _TYPICAL_ROWS)]
        used, looks = set(), {}
        for position, fields in enumerate(zip(*(row.fields for row in typical), strict=True)):
            if "".join(fields).strip():
                used.add(position)
            seen = Counter(map(look, fields))
            del seen[Appearance.MISSING]
            words = seen.pop(Appearance.WORDS, 0)
            if seen and seen.total() >= words:
                looks[position] = seen.most_common(1)[0][0]
        return cls(length, frozenset(used), looks, typical)

    @property
    def extent(self) -> int:
        return max(self.used, default=0) + 1

    @property
    def first_words(self) -> set[int]:
        """The numbers of words that the values of the first column have."""
        return {len(row.fields[0].split()) for row in self.typical}

    def spans(self, row: Row) -> bool:
        """Whether the row is as wide as the table, and has something in most of its columns."""
        if len(row.fields) != self.length and not (len(row.fields) >= self.extent and row.extent <= self.length):
            return False
        return 2 * len(row.values) > len(self.used)

    def agreement(self, row: Row) -> tuple[int, int]:
        """Count the row's values that look like their column of numbers or dates, and those that do not."""
        found = [(look(row.fields[at]), usual) for at, usual in self.looks.items() if at < len(row.fields)]
        agreeing = sum(actual == usual for actual, usual in found)
        return agreeing, sum(actual != Appearance.MISSING for actual, _ in found) - agreeing

    def is_data(self, row: Row) -> bool:
        agreeing, differing = self.agreement(row)
        return agreeing > differing

    def is_sound_data(self, row: Row) -> bool:
        """Whether the row is data beyond doubt, as `Points,40` above two columns of numbers is not."""
        agreeing, differing = self.agreement(row)
        return self.spans(row) and agreeing > 2 * differing

    def ends(self, row: Row) -> bool:
        """Whether the row's values stop in a last column of numbers or dates that is never blank, so none has slid."""
        last = self.length - 1
        is_filled = (look(each.fields[last]) == self.looks.get(last) for each in (row, *self.typical))
        return row.extent == self.length and all(is_filled) and not self.agreement(row)[1]

    def is_names(self, row: Row) -> bool:
        """Whether the row proves to be a header, by words where the columns have numbers or dates."""
        agreeing, differing = self.agreement(row)
        return (differing > 0 and differing >= agreeing) or self._is_numbered(row) or self._is_axis(row)

    def _is_axis(self, row: Row) -> bool:
        """Whether a corner is followed by numbers in order, as above a matrix of wells, ages or wavelengths."""
        corner = look(row.fields[0])
        places = [at for at in self.looks if 0 < at < len(row.fields) and look(row.fields[at]) == Appearance.NUMBER]
        # A corner that could be a value of its column leaves all the proof to the numbers.
        is_odd_corner = not row.fields[0].strip() or (corner == Appearance.WORDS and 0 in self.looks)
        is_long = corner == Appearance.WORDS and len(places) > _MAX_CHANCE_ORDER
        if not (is_long or (is_odd_corner and len(places) > 2)):
            return False

        def is_scale(each: Row) -> bool:
            return _are_ordered(each, places) and (is_long or self._are_labels(each, places))

        below = [each for each in self.typical if each is not row]
        return is_scale(row) and len(below) > 1 and all(each.fields[0].strip() and not is_scale(each) for each in below)

    def _are_labels(self, row: Row, places: list[int]) -> bool:
        """Whether a few numbers are in even steps, or are whole above fractions."""
        cells = [row.fields[at].strip() for at in places]
        has_fractions = all("." in each.fields[at] for each in self.typical if each is not row for at in places)
        return are_steps([cell.replace(".", "") for cell in cells]) or (has_fractions and "." not in "".join(cells))

    def _is_numbered(self, row: Row) -> bool:
        """Whether columns are named by numbers, as in `country,2019,2020` or `nm,1,2,3`."""
        cells = {at: row.fields[at].strip() for at in self.looks if at < len(row.fields)}
        labels = {at: cell for at, cell in cells.items() if cell.isascii() and cell.isdigit() and len(cell) < 9}
        others = [cell for at, cell in cells.items() if at not in labels]
        below = [[each.fields[at].strip() for at in labels] for each in self.typical if each is not row]
        if not labels or not below or any(look(cell) == Appearance.NUMBER for cell in others):
            return False
        if _YEARS.issuperset(labels.values()):
            unlike = all(len(cell) != 4 or not cell.isdigit() for cells_below in below for cell in cells_below)
            return unlike or (are_steps(list(labels.values())) and not any(map(_YEARS.issuperset, below)))
        has_corner = 0 in cells and 0 not in labels
        has_fractions = any("." in cell for cells_below in below for cell in cells_below)
        counts = are_steps(list(labels.values())) and not any(map(are_steps, below))
        if has_corner:
            return counts and (has_fractions or len(labels) > 2)
        return counts and has_fractions and len(labels) > 2 and cells.get(0) == "0"


def table_among(lines: list[Row]) -> list[Row]:
    """Return those of some would-be titles or notes that are a table of their own, and so must not vanish."""
    plain = [row for row in lines if row.values and not row.is_remark and not row.is_prose]
    lone = [row for row in plain if len(row.values) == 1 and " " not in row.values[0]]
    several: list[Row] = []
    for row in plain:
        is_under = several and not row.is_apart_from(several[-1]) and len(row.fields) == len(several[-1].fields)
        if len(row.values) > 1 or (is_under and row.fields[0]):
            several.append(row)
    # Titles and settings are words more often than rows are, so a few of those prove less.
    fewest = _MIN_TABLE_ROWS + any(row.is_words and len(row.values) < 3 for row in several[1:])
    for rows, least in ((several, fewest), (lone, _MIN_TABLE_ROWS + 2)):
        columns = zip_longest(*(row.fields for row in rows[max(1, len(rows) // 4) :]), fillvalue="")
        kinds = (Counter(kind for kind in map(look, column) if kind != Appearance.MISSING) for column in columns)
        if len(rows) >= least and all(4 * max(each.values()) >= 3 * each.total() for each in kinds if each):
            return rows
    return []


def _are_ordered(row: Row, places: list[int]) -> bool:
    try:
        steps = [float(row.fields[after]) - float(row.fields[before]) for before, after in pairwise(places)]
    except ValueError:
        return False
    return min(steps) > 0 or max(steps) < 0


def _wide_rows(rows: list[Row]) -> list[Row]:
    """Return the rows that have several fields, unless they are strays in a table of one column."""
    wide = [row for row in rows if len(row.values) > 1] or [row for row in rows if len(row.fields) > 1]
    if wide and len(rows[0].fields) == 1:
        start = 0 if all(row.is_words for row in wide) or len(wide) == 1 else rows.index(wide[0])
        if 3 * len(wide) < len(rows) - start or (len(wide) == 1 and wide[0].is_prose):
            wide = []
    return wide or [row for row in rows if len(row.fields) == 1]


def _usual_length(rows: list[Row]) -> int:
    last_run = list(takewhile(lambda row: len(row.fields) == len(rows[-1].fields), reversed(rows)))
    is_widest = len(last_run[0].fields) == max(len(row.fields) for row in rows)
    if is_widest and len(last_run) > 2 and last_run[-1].is_words and not last_run[-2].is_words:
        return len(last_run[0].fields)  # a short table below many settings
    # In a short file, a footer or one bad row may be all that the later half holds.
    for part in (rows[len(rows) // 2 :], rows):
        counts = Counter(len(row.fields) for row in part)
        if repeated := [length for length, count in counts.items() if count > 1]:
            return max(repeated, key=lambda length: counts[length] * length)
    return max(len(row.fields) for row in rows[len(rows) // 2 :])
