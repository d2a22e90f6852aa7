"""How many rows a source has in each range of its first bookmark key. A range that gains one has a late row.

One total would not do, since deletions, and updates that raise a key, would cancel the late rows out. Those mostly
lie just below the bookmark, so each of the latest values has a range to itself, and older ranges are joined.
"""

from __future__ import annotations

from collections.abc import Iterable

import polars as pl

from catalog_adapter.jobs.backends.rowwise import summarised
from dqdl.sources.table import Table

LOW, HIGH, ROWS = "low", "high", "rows"

Ranges = pl.DataFrame
"""The least and the greatest key of each range, and its number of rows, in order."""

_FINE = 128  # the latest ranges, which are never joined
_MOST = 256
_AT = "at"


def ranges_of(table: Table, key: pl.Expr, cuts: pl.Series) -> Ranges:
    """Count the rows between the sorted `cuts`. Those for which `key` is null do not count."""
    values = [key.alias(LOW), key.alias(HIGH), key.is_not_null().cast(pl.Int64).alias(ROWS)]
    return summarised(table, values, lambda rows: _grouped(rows.drop_nulls(LOW), cuts))


def distinct_ranges(table: Table, key: pl.Expr, identity: pl.Expr, cuts: pl.Series) -> Ranges:
    """As `ranges_of`, but rows with the same identity count once."""
    values = [key.alias(LOW), identity.hash().alias(_AT)]
    rows = summarised(table, values, lambda rows: rows.drop_nulls(LOW).unique())
    return ranges_of(Table(table.name, rows.lazy()), pl.col(LOW), cuts)


def fresh_cuts(table: Table, key: pl.Expr) -> pl.Series:
    """Return the greatest values of the key, the least, and a sample of the others."""

    def chosen(rows: pl.LazyFrame) -> pl.LazyFrame:
        values = rows.drop_nulls().unique()
        sample = values.top_k(_MOST - _FINE - 1, by=pl.col(LOW).hash())
        return pl.concat([values.top_k(_FINE, by=LOW), values.bottom_k(1, by=LOW), sample])

    return summarised(table, [key.alias(LOW)], chosen)[LOW].unique().sort()


def combined(parts: Iterable[Ranges], cuts: pl.Series) -> Ranges:
    return _grouped(pl.concat(parts).lazy(), cuts).collect()


def thinned(ranges: Ranges) -> Ranges:
    while ranges.height > _MOST:
        starts = ranges[LOW]
        ranges = combined([ranges], pl.concat([starts[:-_FINE].gather_every(2), starts[-_FINE:]]))
    return ranges


def gains(before: Ranges, now: Ranges) -> Ranges:
    """Return the ranges that have gained rows, each with the fewest that it can have gained.

    `now` is cut where the ranges `before` start, so a key above such a range's greatest is new too.
    """
    pairs = now.join_asof(before, on=LOW, suffix=_AT)
    is_beyond = (pl.col(HIGH) > pl.col(HIGH + _AT)).cast(pl.Int64)
    gained = pl.max_horizontal(pl.col(ROWS) - pl.col(ROWS + _AT).fill_null(0), is_beyond)
    return pairs.select(LOW, HIGH, gained.alias(ROWS)).filter(pl.col(ROWS) > 0)


def less(gained: Ranges, found: Ranges) -> Ranges:
    """Return the gains that these rows do not account for."""
    inside = found.join_asof(gained.select(LOW, pl.col(LOW).alias(_AT), pl.col(HIGH).alias("end")), on=LOW)
    inside = inside.filter(pl.col(HIGH) <= pl.col("end")).group_by(_AT).agg(pl.col(ROWS).sum().alias("found"))
    pairs = gained.join(inside, left_on=LOW, right_on=_AT, how="left", maintain_order="left")
    return pairs.select(LOW, HIGH, pl.col(ROWS) - pl.col("found").fill_null(0)).filter(pl.col(ROWS) > 0)


def _grouped(ranges: pl.LazyFrame, cuts: pl.Series) -> pl.LazyFrame:
    place = pl.lit(cuts).search_sorted(pl.col(LOW), side="right").alias(_AT)
    totals = pl.col(LOW).min(), pl.col(HIGH).max(), pl.col(ROWS).sum()
    return ranges.with_columns(place).group_by(_AT).agg(totals).drop(_AT).sort(LOW)
