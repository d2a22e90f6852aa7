"""Puts a load in its place among others: rewinds the keys that it touches, and plays the later loads again.

A merge and an overwrite of partitions are the same thing here. Each load takes the place of whatever has one of its
keys, be that a row or all the rows or files of a partition. The ordinary load is the case with nothing to rewind.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import polars as pl

from catalog_adapter.jobs.targets.base import Address, Load, Receipt
from catalog_adapter.jobs.targets.journal import Journal, stage_entry, too_old
from catalog_adapter.jobs.targets.receipts import changed_since, shrunk
from catalog_adapter.jobs.targets.versions import comparable
from dqdl.common.immutables import frozen
from dqdl.common.names import find_column
from dqdl.frames.columns import column

KEY = "\0key"  # every frame here has it, equal where the target takes two keys for equal
LOAD = "\0load"  # the load that gave a row, or empty text for one from before them all
PRINT = "\0print"
_UNKNOWN = "\0unknown"  # marks what stands in for rows that have left the journal

Lookup = Callable[[pl.DataFrame], pl.DataFrame]
"""Gives what the target holds for some keys."""


class Counts(NamedTuple):
    """The counts of rows that a Write reports."""

    rows: int
    updated: int = 0
    superseded: int = 0
    removed: int = 0
    restored: int = 0
    contested: int = 0


@frozen
class JournalEntry:
    load: str
    given: pl.DataFrame
    before: pl.DataFrame | None = None  # what its keys held just before it, in the deliveries' order
    only_adds: bool = False


@frozen
class Change:
    leaving: pl.DataFrame  # all that the target holds for the keys that change
    arriving: pl.DataFrame  # with LOAD
    expected: pl.DataFrame  # with LOAD: what the rewound loads left in those keys, unless someone else has changed it
    befores: dict[str, pl.DataFrame]  # as the journal must have them from now on, by load
    is_whole: bool  # unless some of what should arrive has left the journal
    contested: int  # of the new load's rows, those whose key an earlier or a later load has too

    def stage_entries(self, folder: Path, load: Load, given: pl.DataFrame | None = None) -> None:
        """What the journal gains. A load's `given` rows are needed unless its receipt lists them."""
        entries = {f"{each}.before": before for each, before in self.befores.items()}
        for name, rows in {**entries, f"{load.id}.given": given}.items():
            if rows is not None and load.is_replaceable:
                stage_entry(folder, name, rows)

    def without_repeats(self) -> Change:
        """Less the keys whose one row arrives just as it is held, for which nothing need be written."""
        if not (self.leaving.height and self.arriving.height):
            return self
        both = stacked([self.leaving, among(self.arriving, self.leaving).drop(LOAD)])
        prints = both.select(KEY, fingerprint(both.drop(KEY).columns))
        held, new = prints.head(self.leaving.height), prints.slice(self.leaving.height)
        same = held.filter(pl.len().over(KEY) == 1).join(new, on=[KEY, PRINT], how="semi")
        return replace(self, leaving=outside(self.leaving, same), arriving=outside(self.arriving, same))

    def counts(self, load: Load, rows: int, *, is_merge: bool) -> Counts:
        """Return the counts of a load that was given so many rows."""
        landed = self.arriving.select(KEY, LOAD).filter(pl.col(LOAD) == load.id)
        updated = among(landed, self.leaving).height if is_merge else 0
        removed, restored = self.leaving.height - updated, self.arriving.height - landed.height
        contested = self.contested if is_merge else 0
        return Counts(rows, updated, rows - landed.height, removed, restored, contested)

    def shrunk(self, load: Load, rows: pl.Expr) -> list[list[int]]:
        """Return the partitions that shrink sharply. `rows` counts the rows of a group of lines."""
        withdrawn = pl.col(LOAD).is_in([each["load"] for each in load.replaces])
        is_new = pl.col(LOAD) == load.id
        groups = (self.expected.filter(withdrawn), self.arriving.filter(~is_new))
        sizes = self.leaving.group_by(KEY).agg(gone=rows.cast(pl.Int64))
        for spared in groups:
            both = sizes.join(spared.group_by(KEY).agg(spared=rows), on=KEY, how="left")
            sizes = both.select(KEY, pl.col("gone") - pl.col("spared").fill_null(0))
        written = self.arriving.filter(is_new).group_by(KEY).agg(written=rows)
        return shrunk(sorted(sizes.join(written, on=KEY).drop(KEY).rows()))


def replay(
    new: JournalEntry,
    replaced: Sequence[JournalEntry],
    later: Iterable[JournalEntry],
    lookup: Lookup,
    newer_by: str | None,
) -> Change:
    keys = stacked([each.given.select(KEY) for each in (new, *replaced)]).unique()
    current = lookup(keys)
    following, untouched = [], {}
    for entry in later:
        if (given := among(entry.given, keys)).height:
            before = _before(entry)
            following.append(replace(entry, given=given, before=among(before, keys)))
            untouched[entry.load] = outside(before, keys)
    rewound, state = [*replaced, *following], current
    for entry in reversed(rewound):
        state = stacked([outside(state, entry.given), _before(entry)])
    old = state = state.with_columns(pl.lit("").alias(LOAD))
    for entry in rewound:
        old = played(old, entry, newer_by)
    befores = {}
    for entry in (new, *following):
        before = among(state, entry.given).drop(LOAD)
        befores[entry.load] = stacked([before, untouched[entry.load]]) if entry.load in untouched else before
        state = played(state, entry, newer_by)
    gone = old.select(KEY, LOAD).join(state, on=[KEY, LOAD], how="anti")
    arriving = state.join(outside(old, gone), on=[KEY, LOAD], how="anti", maintain_order="left")
    lost = pl.col(_UNKNOWN).is_not_null() if _UNKNOWN in arriving.columns else pl.lit(value=False)
    found = arriving.filter(~lost).drop(_UNKNOWN, strict=False)
    known = stacked([keys.clear(), *(each.given.select(KEY) for each in rewound)])
    expected = among(among(old, gone), known)
    others = stacked([each.select(KEY) for each in (befores[new.load], *(entry.given for entry in following))])
    contested = among(new.given.select(KEY), others).height
    return Change(among(current, gone), found, expected, befores, found.height == arriving.height, contested)


def replay_rows(address: Address, load: Load, rows: pl.DataFrame, journal: Journal, lookup: Lookup) -> Change:
    """Replay loads whose rows are in the journal."""
    is_merge, shared = address.mode == "merge", set(rows.columns)

    def entry(receipt: Receipt) -> JournalEntry:
        given, before = (journal.rows(f"{receipt['load']}.{part}") for part in ("given", "before"))
        if given is None or before is None:
            raise too_old()
        shared.intersection_update(given.columns)
        return JournalEntry(receipt["load"], given, before, receipt["is_release"] and not is_merge)

    new = JournalEntry(load.id, rows, only_adds=load.is_release and not is_merge)
    newer_by = address.newer_by and find_column(address.newer_by, rows.columns)
    replaced = list(map(entry, load.replaces))
    _require_not_erased(journal, load, [new, *replaced])
    change = replay(new, replaced, map(entry, load.later), lookup, newer_by)
    if change.expected.height:
        names = sorted(shared - {KEY})
        both = stacked([rows.clear(), change.expected, found := among(change.leaving, change.expected)])
        prints = both.select(fingerprint(names)).to_series()
        if not prints.head(change.expected.height).sort().equals(prints.tail(found.height).sort()):
            raise changed_since()
    return change


def _require_not_erased(journal: Journal, load: Load, touching: Sequence[JournalEntry]) -> None:
    """Refuse to rewind a key that has left the journal, since its rows were deleted or edited in the target."""
    if any(f"{each['load']}.erased" in journal.sizes for each in load.replaces):
        raise changed_since()
    if erased := [rows for each in load.later if (rows := journal.rows(f"{each['load']}.erased")) is not None]:
        own = digests(stacked([each.given.select(KEY) for each in touching]))
        if own.join(pl.concat(erased), on="digest", how="semi").height:
            raise changed_since()


def digests(keys: pl.DataFrame) -> pl.DataFrame:
    """Return a digest of each key that, unlike a fingerprint, can be stored."""
    found = [hashlib.sha256(ascii(key).encode()).digest()[:16] for key in keys[KEY]]
    return pl.DataFrame({"digest": pl.Series(found, dtype=pl.Binary)})


def given_rows(journal: Journal, receipts: Sequence[Receipt]) -> pl.LazyFrame:
    """Return the rows that the journal has for these loads."""
    given = [journal.rows(f"{receipt['load']}.given") for receipt in receipts]
    if any(each is None for each in given):
        raise too_old()
    return stacked([each for each in given if each is not None]).drop(KEY).lazy()


def fingerprint(names: Iterable[str]) -> pl.Expr:
    """128 bits that are equal for equal rows of the same types. Polars' hashes hold only within one process."""
    row = pl.struct(column(name).alias(str(at)) for at, name in enumerate(names))
    return (row.hash(1).cast(pl.UInt128) * pl.lit(2**64, pl.UInt128) + row.hash(2).cast(pl.UInt128)).alias(PRINT)


def stacked(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Rows from before a column was added have null in it."""
    return pl.concat(frames, how="diagonal_relaxed")


def _before(entry: JournalEntry) -> pl.DataFrame:
    if entry.before is not None:
        return entry.before
    return entry.given.select(KEY).unique().with_columns(pl.lit(value=True).alias(_UNKNOWN))


def played(state: pl.DataFrame, entry: JournalEntry, newer_by: str | None) -> pl.DataFrame:
    """Return the version that stands for each key. In a tie, the later delivery's stands."""
    given = entry.given.with_columns(pl.lit(entry.load).alias(LOAD))
    if newer_by and newer_by in state.columns and newer_by in given.columns:
        ours, theirs = (each.select(KEY, column(newer_by).alias(side)) for each, side in ((given, "a"), (state, "b")))
        pairs = ours.join(theirs, on=KEY)
        new, held = comparable(newer_by, pairs["a"], pairs["b"])
        given = outside(given, pairs.filter(held > new))
    return stacked([state if entry.only_adds else outside(state, given), given])


def among(rows: pl.DataFrame, keys: pl.DataFrame) -> pl.DataFrame:
    return rows.join(keys.select(KEY), on=KEY, how="semi", maintain_order="left") if keys.height else rows.clear()


def outside(rows: pl.DataFrame, keys: pl.DataFrame) -> pl.DataFrame:
    return rows.join(keys.select(KEY), on=KEY, how="anti", maintain_order="left") if keys.height else rows
