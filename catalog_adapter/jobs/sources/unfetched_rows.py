"""The rows that a bookmark leaves in their server, which totals them and sends the keys of some."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, partial
from itertools import groupby

import polars as pl

from catalog_adapter.jobs.definition.model import Source
from catalog_adapter.jobs.sources.key_ranges import CHECKSUM, HIGH, LOW, ROWS, Ranges, ranges_of
from catalog_adapter.jobs.sources.selections import engine_for, from_key, unsettled
from catalog_adapter.jobs.state.ledger import Bookmark
from dqdl.frames.columns import column
from dqdl.sources.databases.casts import cast_columns
from dqdl.sources.databases.table import DatabaseTable
from dqdl.sources.table import Table


def left_in_server(
    table: DatabaseTable, source: Source, bookmark: Bookmark, earlier: Bookmark | None
) -> ServerRows | None:
    """Return the rows that a run leaves there by the bookmark, and did not by the earlier one."""
    if not bookmark.keys or (fetched := unsettled(table, source, bookmark)).condition == table.condition:
        return None
    before = unsettled(table, source, earlier).condition if earlier and earlier.keys else ""
    condition = f"NOT ({fetched.condition})" + (f" AND ({before})" if before else "")
    return ServerRows(table, next(iter(bookmark.keys)), condition, fetched)


class ServerRows:
    def __init__(self, table: DatabaseTable, key: str, condition: str, fetched: DatabaseTable) -> None:
        self._rows, self._key, self._held = table.limited(condition), key, fetched.column(key)
        self._engine = engine_for(table)
        # The server may hold more digits of a float than it sends, and would then cut elsewhere.
        self._cuts_here, self._copied = self._held.dtype.is_float(), cache(self._rows.copy)

    def count(self) -> int:
        return self._rows.count()

    def ranges(self, cuts: pl.Series, columns: Sequence[str]) -> Ranges:
        rows, held, reference = self._rows, self._held, self._rows.reference(self._key)
        if self._cuts_here:
            return ranges_of(self._copied(tuple(columns)), column(self._key).cast(cuts.dtype), cuts, columns)

        def place(first: int, last: int) -> str:
            """A binary search among the cuts."""
            if first == last:
                return str(first)
            middle = (first + last) // 2
            return (
                f"CASE WHEN {self._from(cuts[middle])} THEN {place(middle + 1, last)} ELSE {place(first, middle)} END"
            )

        values: dict[str, tuple[str, pl.DataType]] = {
            LOW: (held.value.format(f"min({reference})"), held.dtype),
            HIGH: (held.value.format(f"max({reference})"), held.dtype),
            ROWS: ("count(*)", pl.Int64()),
            CHECKSUM: (f"sum({self._engine.checksum(columns)})", pl.Int64()),
        }
        rest = f"FROM {rows.relation()}" + (f" GROUP BY {place(0, len(cuts))}" if len(cuts) else "")
        typed = partial(cast_columns, declared={name: dtype for name, (_, dtype) in values.items()})
        with rows.session() as session:
            return session.copy(values, rest, typed)[0].filter(pl.col(ROWS) > 0).collect()

    def copy(self, cuts: pl.Series, chosen: Sequence[int], columns: Sequence[str]) -> Table:
        if self._cuts_here:
            return self._copied(tuple(columns))
        spans = []
        for _, run in groupby(enumerate(chosen), key=lambda pair: pair[1] - pair[0]):  # of neighbours
            places = [at for _, at in run]
            below = f" AND NOT ({self._from(cuts[end])})" if (end := places[-1] + 1) < len(cuts) else ""
            spans.append(f"({self._from(cuts[places[0]])}){below}")
        return self._rows.copy(columns, " OR ".join(spans))

    def _from(self, lowest: object) -> str:
        return from_key(self._engine, self._key, lowest).condition
