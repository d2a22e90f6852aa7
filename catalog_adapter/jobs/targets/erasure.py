"""Takes out of a journal every version of the rows that something else has since deleted or edited in the target."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

import polars as pl

from catalog_adapter.jobs.targets.base import Address, Receipt
from catalog_adapter.jobs.targets.journal import Journal
from catalog_adapter.jobs.targets.replay import (
    KEY,
    PRINT,
    JournalEntry,
    among,
    digests,
    fingerprint,
    outside,
    played,
    stacked,
)
from dqdl.common.names import find_column
from dqdl.frames.columns import column

_ROWS_AT_ONCE = 500_000

Lookup = Callable[[pl.DataFrame], pl.DataFrame]
"""Gives what the target holds for the keys of these rows, in at least their columns."""


def left_by(entries: Iterable[JournalEntry], newer_by: str | None) -> Iterator[pl.DataFrame]:
    """Yield, for each load, what it left in the keys that no later one wrote. The entries come latest first."""
    seen: pl.DataFrame | None = None
    for entry in entries:
        keys = entry.given.select(KEY)
        if entry.before is not None:
            state = played(entry.before, entry, newer_by and find_column(newer_by, entry.given.columns))
            state = state.select(map(column, entry.given.columns))
            yield state if seen is None else outside(state, seen)
        seen = keys if seen is None else stacked([seen, keys]).unique()


def forget_rows(address: Address, journal: Journal, receipts: Sequence[Receipt], lookup: Lookup) -> int:
    """Forget the keys whose rows are not as the loads left them, and return their number.

    A digest of each stays, so that no correction or release takes the key for one that was never loaded.
    """
    loads = [each for each in receipts if journal.sizes.keys() >= {f"{each['load']}.given", f"{each['load']}.before"}]

    def entry(receipt: Receipt) -> JournalEntry:
        given, before = (journal.rows(f"{receipt['load']}.{part}") for part in ("given", "before"))
        assert given is not None
        return JournalEntry(receipt["load"], given, before, receipt["is_release"] and address.mode != "merge")

    expected = _pooled(left_by(map(entry, reversed(loads)), address.newer_by))
    missing = [keys for rows in expected if (keys := _keys_lacking(rows, lookup(rows))).height]
    if not missing:
        return 0
    erased = stacked(missing).unique()
    for each in map(entry, loads):  # the latest goes last, so that after a kill the same keys are found again
        if (own := among(each.given.select(KEY).unique(), erased)).height:
            assert each.before is not None
            earlier = journal.rows(f"{each.load}.erased")
            known = [digests(own), *([] if earlier is None else [earlier])]
            journal.rewrite(f"{each.load}.erased", pl.concat(known).unique())
            journal.rewrite(f"{each.load}.before", outside(each.before, erased))
            journal.rewrite(f"{each.load}.given", outside(each.given, erased))
    return erased.height


def _pooled(parts: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Each look-up may scan the target, so small loads share one."""
    pool: list[pl.DataFrame] = []
    for part in (each for each in parts if each.height):
        if pool and (part.schema != pool[0].schema or sum(map(len, pool)) >= _ROWS_AT_ONCE):
            yield pl.concat(pool)
            pool = []
        pool.append(part)
    if pool:
        yield pl.concat(pool)


def _keys_lacking(expected: pl.DataFrame, held: pl.DataFrame) -> pl.DataFrame:
    prints = stacked([expected, held]).select(KEY, fingerprint(expected.drop(KEY).columns))
    copies = prints.with_columns(owed=pl.when(pl.int_range(pl.len()) < expected.height).then(1).otherwise(-1))
    return copies.group_by(KEY, PRINT).agg(pl.col("owed").sum()).filter(pl.col("owed") > 0).select(KEY)
