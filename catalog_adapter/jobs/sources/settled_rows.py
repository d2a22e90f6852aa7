"""The rows below a bookmark's window, where no run looks for new ones. One that comes among them is late.

Totals by ranges of the first key say where the rows have changed, and only those ranges are compared row by row. So a
server sends no key of a table that only grows.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import polars as pl

from catalog_adapter.jobs.sources import key_ranges, known_rows
from catalog_adapter.jobs.sources.duplicates import IDENTIFIER
from catalog_adapter.jobs.sources.key_ranges import CHECKSUM, HIGH, LOW, ROWS, Ranges
from catalog_adapter.jobs.sources.key_texts import each_spelled, stored_keys
from catalog_adapter.jobs.sources.known_rows import HASH
from catalog_adapter.jobs.state.ledger import Bookmark, Known
from dqdl.frames.columns import column
from dqdl.sources.table import Table

_SLOW_TO_GROUP = 500_000  # rows; a server counts them all several times as fast as it does by ranges


class Unfetched(Protocol):
    """Rows that a run leaves in their server."""

    def count(self) -> int: ...

    def ranges(self, cuts: pl.Series, columns: Sequence[str]) -> Ranges:
        """Return their totals between the cuts, with a checksum of these columns."""

    def copy(self, cuts: pl.Series, chosen: Sequence[int], columns: Sequence[str]) -> Table:
        """Return at least the rows of the ranges that start at the chosen cuts."""


FindUnfetched = Callable[[Bookmark, Bookmark | None], Unfetched | None]
"""The rows that a run with the first bookmark leaves, and one with the second does not."""


class Naming(NamedTuple):
    keys: list[str]  # of the bookmark
    columns: list[str]  # that are hashed: those which a change to a row leaves alone, unless it is to be loaded again
    identity: list[str]  # where files can overlap, rows that agree in these are one row


class Newcomers(NamedTuple):
    rows: int  # at the least
    lowest: Any  # of their first keys, or a value below it


class SettledRows:
    def __init__(
        self,
        table: Table,
        naming: Naming,
        is_settled: Callable[[Bookmark], pl.Expr],
        start: Bookmark,
        folder: Path,
        unfetched: FindUnfetched | None,
    ) -> None:
        """`start` is the bookmark by which the table was read, and `unfetched` is given if it lies in a server."""
        self._table, self._naming, self._is_settled, self._start = table, naming, is_settled, start
        self._folder, self._find_unfetched, self._first = folder, unfetched, naming.keys[0]
        self._cleared = key_ranges.no_ranges(table.dtype(self._first))  # in which every row has proved to be known
        self._has_changed = False

    def is_recorded(self, bookmark: Bookmark) -> bool:
        """Whether the bookmark's record is of the rows as they were last compared."""
        known = self._known(bookmark)
        is_current = known is not None and known.columns in self._namings and not self._has_changed
        return is_current and self._stored_ranges(bookmark) is not None

    def newcomers(self, bookmark: Bookmark, reached: Table, *, is_idle: bool) -> Newcomers | None:
        """Return the rows that have come since the bookmark was recorded, but for those that a lookback has reached."""
        before, known = self._stored_ranges(bookmark), self._known(bookmark)
        if before is None or (known and is_idle and self._is_at_rest(bookmark, before)):
            return None
        now, key = self._ranges(bookmark, before[LOW], before), self._key(bookmark)
        gains = key_ranges.less(key_ranges.gains(before, now), key_ranges.ranges_of(reached, key, before[LOW]))
        found, self._has_changed = [], not now.equals(before)
        if known:
            late, shared = self._compared(bookmark, known, before, now)
            late = late.join(known_rows.hashed(reached, column(self._first), known), on=HASH, how="anti")
            found += [Newcomers(late.height, late[LOW].min())] if late.height else []
            # Rows that share a hash can only be counted. Any other gain is of rows that had left and are back.
            gains = key_ranges.holding(gains, shared)
        found += [Newcomers(int(gains[ROWS].sum()), gains[LOW][0])] if gains.height else []
        return Newcomers(max(each.rows for each in found), min(each.lowest for each in found)) if found else None

    def _is_at_rest(self, bookmark: Bookmark, before: Ranges) -> bool:
        """Whether a large table in a server has as many of these rows as it had.

        The record then stays as it is, so the next load still finds a late row that a deletion has made up for.
        """
        if (rows := before[ROWS].sum()) < _SLOW_TO_GROUP or self._unfetched is None:
            return False
        fetched = key_ranges.ranges_of(self._table, self._key(bookmark), before[LOW].clear())
        return fetched[ROWS].sum() + self._unfetched.count() == rows

    def _compared(
        self, bookmark: Bookmark, known: Known, before: Ranges, now: Ranges
    ) -> tuple[pl.DataFrame, pl.Series]:
        """Return the rows that are not known, and the first keys of those that share their hash with another row."""
        unknown, shared = [now.select(LOW, pl.lit(0, pl.UInt64).alias(HASH)).clear()], [now[LOW].clear()]
        for rows in self._changed_rows(bookmark, known, now, before):
            hashes, repeated = known_rows.compared(self._folder, known, rows)
            unknown.append(rows.filter(rows[HASH].is_in(pl.Series(hashes).implode())).unique(HASH))
            if set(self._naming.identity) != known.columns.keys():  # or else those are copies of one row
                shared.append(rows.filter(rows[HASH].is_in(pl.Series(repeated).implode()))[LOW].unique())
        if (late := pl.concat(unknown)).is_empty():
            self._cleared = now
        return late, pl.concat(shared)

    def recorded(self, bookmark: Bookmark, in_window: pl.Expr) -> Bookmark:
        """Return the bookmark with the totals of its settled rows, and the hashes of those and of its window's."""
        before, key = self._stored_ranges(bookmark), self._key(bookmark)
        if before is not None and before.height:
            key = pl.when(key > pl.lit(before[HIGH]).last()).then(key)
        cuts = pl.concat([self._cuts_of(before), key_ranges.fresh_cuts(self._table, key)])
        ranges = self._ranges(bookmark, cuts, before)
        sound = self._cleared if before is None else pl.concat([before, self._cleared])
        known = self._with_hashes(bookmark, in_window, ranges, sound)
        # The next run leaves more rows in the server, and only that can give their checksums. It may have gained a late
        # row since they were fetched, so their number is not taken from there.
        if self._find_unfetched and (passed := self._find_unfetched(replace(bookmark, ranges=[]), self._start)):
            theirs = passed.ranges(cuts, self._naming.columns).cast(ranges.schema)
            ranges = key_ranges.with_checksums(ranges, theirs)
        ranges = key_ranges.thinned(ranges)
        stored = zip(each_spelled(ranges[LOW]), each_spelled(ranges[HIGH]), ranges[ROWS], strict=True)
        return replace(bookmark, ranges=list(stored), known=replace(known, checksums=ranges[CHECKSUM].to_list()))

    def _with_hashes(self, bookmark: Bookmark, in_window: pl.Expr, ranges: Ranges, sound: Ranges) -> Known:
        """Add the rows to the known ones, or hash them all afresh if they need another naming."""
        stored, namings = self._known(bookmark), self._namings
        for types in namings[namings.index(stored.columns) :] if stored and stored.columns in namings else namings:
            known = stored if stored and stored.columns == types else known_rows.no_rows_known(types)
            changed = self._changed_rows(bookmark, known, ranges, sound if known is stored else sound.clear())
            window = known_rows.hashed(self._table, pl.when(in_window).then(column(self._first)), known)
            for rows in chain([window], changed):
                hashes, repeated = known_rows.compared(self._folder, known, rows)
                if len(repeated) and types != namings[-1]:
                    break
                known = known_rows.with_hashes(self._folder, known, hashes)
            else:
                break
        return known

    @cached_property
    def _namings(self) -> list[dict[str, str]]:
        """The columns to hash, with their types. Bookmark keys with an id in them will do, until two rows share them.

        Someone may then edit a row's other key, as in making an address anonymous, and it stays the same row.
        """
        keys, columns = (known_rows.types_of(self._table, each) for each in (self._naming.keys, self._naming.columns))
        # The type alone does not tell, since a time may be a whole number or text.
        dtypes = (self._table.dtype(name) for name in keys if IDENTIFIER.search(name))
        has_id = any(dtype.is_integer() or dtype == pl.String for dtype in dtypes)
        return [keys, columns] if has_id and keys != columns else [columns]

    def _changed_rows(self, bookmark: Bookmark, known: Known, ranges: Ranges, sound: Ranges) -> Iterator[pl.DataFrame]:
        """Yield the hashed rows of the ranges that are not as the sound ones are, some millions at a time."""
        cuts, key, changed = ranges[LOW], self._key(bookmark), key_ranges.changed(ranges, sound)
        # What was fetched from a server has no checksum.
        for chosen in key_ranges.slabs(ranges, range(ranges.height) if self._find_unfetched else changed):
            is_chosen = key_ranges.place(key, cuts).is_in([each + 1 for each in chosen])
            yield known_rows.hashed(self._table, pl.when(is_chosen).then(key), known)
        if self._unfetched:
            for chosen in key_ranges.slabs(ranges, changed):
                rows = self._unfetched.copy(cuts, chosen, list(known.columns))
                yield known_rows.hashed(rows, column(self._first).cast(cuts.dtype), known)

    def _ranges(self, bookmark: Bookmark, cuts: pl.Series, before: Ranges | None) -> Ranges:
        key = self._key(bookmark)
        named_by = () if self._find_unfetched else self._naming.columns
        ranges = key_ranges.ranges_of(self._table, key, cuts, named_by)
        if self._unfetched_ranges is not None:
            return key_ranges.combined([ranges, self._unfetched_ranges.cast(ranges.schema)], cuts)
        if before is None or not self._naming.identity:
            return ranges
        grown = key_ranges.gains(before, ranges).filter(pl.col(LOW) <= pl.lit(before[HIGH]).max())
        if not grown.height:
            return ranges
        # Extracts that overlap repeat their rows, and a row that is there twice is not new.
        ends = pl.lit(grown[LOW]).first(), pl.lit(grown[HIGH]).last()
        inside = pl.when(key.is_between(*ends)).then(key)
        once = key_ranges.distinct_ranges(self._table, inside, cuts, named_by, self._naming.identity)
        return key_ranges.combined([once, ranges.filter(~pl.col(LOW).is_between(*ends))], cuts)

    @cached_property
    def _unfetched(self) -> Unfetched | None:
        return self._find_unfetched(self._start, None) if self._find_unfetched else None

    @cached_property
    def _unfetched_ranges(self) -> Ranges | None:
        """Asked for once, so that the rows which are recorded are those that were compared."""
        cuts = self._cuts_of(self._stored_ranges(self._start))
        return self._unfetched.ranges(cuts, self._naming.columns) if self._unfetched else None

    def _key(self, bookmark: Bookmark) -> pl.Expr:
        """The first key of the settled rows, and null for the others."""
        return pl.when(self._is_settled(bookmark)).then(column(self._first))

    def _known(self, bookmark: Bookmark) -> Known | None:
        known = bookmark.known
        is_usable = known and known.columns.keys() <= set(self._table.columns)
        return known if known and is_usable and known_rows.is_whole(self._folder, known) else None

    def _stored_ranges(self, bookmark: Bookmark) -> Ranges | None:
        """None if the bookmark has none, or if they no longer fit the key's type."""
        if bookmark.ranges is None or list(bookmark.keys) != self._naming.keys:
            return None
        texts = pl.DataFrame(bookmark.ranges, {LOW: pl.String, HIGH: pl.String, ROWS: pl.Int64}, orient="row")
        checksums = pl.Series(CHECKSUM, bookmark.known.checksums if bookmark.known else [0] * texts.height, pl.Int64)
        ends = (stored_keys(texts[end], self._table.dtype(self._first)) for end in (LOW, HIGH))
        ranges = texts.with_columns(*ends, checksums)
        return None if ranges.drop_nulls().height < ranges.height or not ranges[LOW].is_sorted() else ranges

    def _cuts_of(self, ranges: Ranges | None) -> pl.Series:
        return (self._cleared.clear() if ranges is None else ranges)[LOW]
