"""Where a table's rows lie in its files."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Collection
from itertools import accumulate

from dqdl.common.display import portable
from dqdl.errors import DqdlError
from dqdl.sources.reader import read_file
from dqdl.sources.table import Table

_MOST_FILES = 1_000


def row_places(table: object, rows: int, numbers: Collection[int]) -> dict[int, str]:
    """Return the file of each of these rows, counted from 1, with its line or else its number there.

    It is empty unless the files' rows add up to the table's.
    """
    if not (isinstance(table, Table) and 0 < len(table.files) <= _MOST_FILES and numbers):
        return {}
    files = [file for file in table.files if file.size]
    if len(table.files) == 1 and (table.first_line is not None or table.options.format != "csv"):
        parts, starts = [table], [1, rows + 1]
    else:  # a folder's table has no lines, even of its only file
        try:
            parts = [read_file(file, table.options) for file in files]
            starts = list(accumulate((part.count() for part in parts), initial=1))
        except DqdlError:
            return {}
    if starts[-1] != rows + 1:
        return {}

    def place(number: int) -> str:
        at = bisect_right(starts, number) - 1
        offset, first_line = number - starts[at], parts[at].first_line
        within = f"row {offset + 1}" if first_line is None else f"line {first_line + offset}"
        return f"{portable(files[at].uri)}, {within}"

    return {number: place(number) for number in numbers}
