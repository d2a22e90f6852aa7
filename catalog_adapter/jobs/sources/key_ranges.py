"""Totals of a source's rows in each range of its first bookmark key.

Updates and late rows mostly lie just below the bookmark, so each of the latest values has a range to itself, and older
ranges are joined.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import groupby

import polars as pl

from catalog_adapter.jobs.backends.rowwise import summarised
from dqdl.frames.columns import column
from dqdl.sources.table import Table

LOW, HIGH, ROWS, CHECKSUM = "low", "high", "rows", "checksum"
ROWS_AT_ONCE = 2**24  # whose hashes are in memory together

Ranges = pl.DataFrame
"""The least and the greatest key of each range, its number of rows and the sum of their checksums, in order."""

_FINE = 128  # the latest ranges, which are never joined
_MOST = 256
_AT = "at"


def no_ranges(dtype: pl.DataType) -> Ranges:
    return pl.DataFrame(schema={LOW: dtype, HIGH: dtype, ROWS: pl.Int64, CHECKSUM: pl.Int64})


def ranges_of(table: Table, key: pl.Expr, cuts: pl.Series, named_by: Sequence[str] = ()) -> Ranges:
    """Total the rows between the sorted `cuts`, with a checksum of some columns. A null `key` leaves a row out."""
    return summarised(table, _totals(key, named_by), lambda rows: _grouped(rows.drop_nulls(LOW), cuts))


def distinct_ranges(
    table: Table, key: pl.Expr, cuts: pl.Series, named_by: Sequence[str], identity: Sequence[str]
) -> Ranges:
    """As `ranges_of`, but rows that agree in the `identity` count once."""
    values = [*_totals(key, named_by), _hash(identity).alias(_AT)]
    return combined([summarised(table, values, lambda rows: rows.drop_nulls(LOW).unique()).drop(_AT)], cuts)


def _totals(key: pl.Expr, named_by: Sequence[str]) -> list[pl.Expr]:
    """Polars' hash may change with its version. Every range then seems changed, which costs only time."""
    one = key.is_not_null().cast(pl.Int64)
    checksum = (_hash(named_by) % 2**32).cast(pl.Int64) if named_by else one * 0
    return [key.alias(LOW), key.alias(HIGH), one.alias(ROWS), checksum.alias(CHECKSUM)]


def _hash(names: Sequence[str]) -> pl.Expr:
    return pl.struct(map(column, names)).hash()


def fresh_cuts(table: Table, key: pl.Expr) -> pl.Series:
    """Return the greatest values of the key, the least, and a sample of the others."""

    def chosen(rows: pl.LazyFrame) -> pl.LazyFrame:
        values = rows.drop_nulls().unique()
        sample = values.top_k(_MOST - _FINE - 1, by=pl.col(LOW).hash())
        return pl.concat([values.top_k(_FINE, by=LOW), values.bottom_k(1, by=LOW), sample])

    return summarised(table, [key.alias(LOW)], chosen)[LOW].unique().sort()


def combined(parts: Iterable[Ranges], cuts: pl.Series) -> Ranges:
    return _grouped(pl.concat(parts).lazy(), cuts).collect()


def with_checksums(ranges: Ranges, parts: Ranges) -> Ranges:
    """Add the checksums of some of the ranges' rows."""
    inside = parts.filter(pl.col(LOW) >= pl.lit(ranges[LOW]).min())
    return combined([ranges, inside.with_columns(pl.col(LOW).alias(HIGH), pl.col(ROWS) * 0)], ranges[LOW])


def changed(ranges: Ranges, others: Ranges) -> list[int]:
    """Return the places of the ranges that are not among the others."""
    return sorted(ranges.with_row_index(_AT).join(others, on=ranges.columns, how="anti")[_AT])


def slabs(ranges: Ranges, places: Sequence[int]) -> list[list[int]]:
    """Group the places of some ranges, so that each group has about `ROWS_AT_ONCE` rows."""
    ends = ranges[ROWS].gather(list(places)).cum_sum() // ROWS_AT_ONCE
    return [[at for at, _ in group] for _, group in groupby(zip(places, ends, strict=True), key=lambda pair: pair[1])]


def place(key: pl.Expr, cuts: pl.Series) -> pl.Expr:
    """Return how many of the cuts are not above the key."""
    return pl.lit(cuts).search_sorted(key, side="right")


def thinned(ranges: Ranges) -> Ranges:
    """Join the older ranges that lie within one even share of their rows, so that none grows past that."""
    if ranges.height <= _MOST:
        return ranges
    ends, shares = pl.col(ROWS).cum_sum(), (_MOST - _FINE) // 2
    first, last = (each * shares // pl.col(ROWS).sum() for each in (ends - pl.col(ROWS), ends - 1))
    starts = ranges[:-_FINE].filter(pl.struct(first=first, last=last).is_first_distinct())[LOW]
    return combined([ranges], pl.concat([starts, ranges[LOW][-_FINE:]]))


def gains(before: Ranges, now: Ranges) -> Ranges:
    """Return the ranges that have gained rows, each with the fewest that it can have gained.

    `now` is cut where the ranges `before` start, so a key above such a range's greatest is new too.
    """
    pairs = now.join_asof(before, on=LOW, suffix=_AT)
    is_beyond = (pl.col(HIGH) > pl.col(HIGH + _AT)).cast(pl.Int64)
    gained = pl.max_horizontal(pl.col(ROWS) - pl.col(ROWS + _AT).fill_null(0), is_beyond)
    return pairs.select(LOW, HIGH, gained.alias(ROWS)).filter(pl.col(ROWS) > 0)


def holding(ranges: Ranges, keys: pl.Series) -> Ranges:
    """Return the ranges in which one of these keys lies."""
    ordered = keys.sort()
    return ranges.filter(ordered.search_sorted(ranges[LOW], "left") < ordered.search_sorted(ranges[HIGH], "right"))


def less(gained: Ranges, found: Ranges) -> Ranges:
    """Return the gains that these rows do not account for."""
    inside = found.join_asof(gained.select(LOW, pl.col(LOW).alias(_AT), pl.col(HIGH).alias("end")), on=LOW)
    inside = inside.filter(pl.col(HIGH) <= pl.col("end")).group_by(_AT).agg(pl.col(ROWS).sum().alias("found"))
    pairs = gained.join(inside, left_on=LOW, right_on=_AT, how="left", maintain_order="left")
    return pairs.select(LOW, HIGH, pl.col(ROWS) - pl.col("found").fill_null(0)).filter(pl.col(ROWS) > 0)


def _grouped(ranges: pl.LazyFrame, cuts: pl.Series) -> pl.LazyFrame:
    totals = pl.col(LOW).min(), pl.col(HIGH).max(), pl.col(ROWS, CHECKSUM).sum()
    return ranges.with_columns(place(pl.col(LOW), cuts).alias(_AT)).group_by(_AT).agg(totals).drop(_AT).sort(LOW)
