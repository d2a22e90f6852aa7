"""Exact counts of how often keys occur. Only the keys that repeat go further than the grouping."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as st

from dqdl.engines.pushdown.groupings import repeats_of, shown_key
from dqdl.engines.spark import cells
from dqdl.engines.spark.plan import COUNT, counted
from dqdl.engines.spark.segments import SparkSegments
from dqdl.vocabulary.requests import REPEATS_SHOWN, Frequencies, Repeats
from dqdl.vocabulary.segments import Segment

ROWS_WORTH_A_SAMPLE = 1_000_000
_SAMPLE_ROWS = 20_000
_MOSTLY_DISTINCT = 0.99
_KEYS_IN_A_TASK = 200_000  # whose hash table then stays near the processor
_MOST_TASKS = 200  # beyond which Spark sorts what it shuffles
_WIDEST_SPACING = 8
_WORD_BITS = 2  # that choose a word in its group; more words mean fewer groups, but more work on every row
_SHARES = 64  # so that no one task gets all the keys that repeat


def count_repeats(segments: SparkSegments, request: Frequencies, rows: Mapping[Segment, int]) -> dict[Segment, Repeats]:
    """Return the frequencies in each segment, given how many `rows` the request covers there."""
    keys, total = [*segments.keys, *segments.plan.keys(request.keys)], sum(rows.values())
    covered = segments.plan.rows(request.where, [*segments.by, *request.keys])
    keyed = covered.selectExpr(*(f"{key} AS k{at}" for at, key in enumerate(keys)))
    repeated = _repeated(keyed, total) if total > 1 else None
    leaders = segments.apart([] if repeated is None else _leaders(repeated, len(segments.keys)))
    return {segment: _repeats(count, leaders[segment], len(request.keys)) for segment, count in rows.items()}


def _repeats(rows: int, leaders: Sequence[tuple[Any, ...]], width: int) -> Repeats:
    totals = leaders[0][-4:-1] if leaders else (0, 0, 0.0)
    return repeats_of(rows, tuple((shown_key(row[:width]), row[-5]) for row in leaders), *totals)


def _repeated(keyed: DataFrame, rows: int) -> DataFrame | None:
    """Return the keys that repeat, with their counts, or None if it is clear that none does.

    Spark groups each partition before it shuffles, which for keys that rarely repeat doubles the work for nothing.
    """
    names = keyed.columns
    if rows >= ROWS_WORTH_A_SAMPLE:
        is_whole = len(names) == 1 and isinstance(keyed.schema[0].dataType, st.IntegralType)
        sample = keyed.selectExpr("k0" if is_whole else "xxhash64(*)").limit(_SAMPLE_ROWS).collect()
        values = {value for (value,) in sample if value is not None}
        if len(values) > _MOSTLY_DISTINCT * len(sample):
            if is_whole and max(values) - min(values) < _WIDEST_SPACING * rows and _distinct_numbers(keyed) == rows:
                return None
            if rows <= _KEYS_IN_A_TASK * _MOST_TASKS:
                keyed = keyed.repartition(math.ceil(rows / _KEYS_IN_A_TASK), *names)
            else:
                keyed = keyed.repartition(*names)
    return counted(keyed, names).where(f"{COUNT} > 1")


def _distinct_numbers(keyed: DataFrame) -> int:
    """Whole numbers that lie close together, as serial keys do, are set as bits, in a few 64-bit words to a group."""
    bit, word = "shiftleft(1L, CAST(k0 & 63 AS INT))", f"shiftright(k0, 6) & {2**_WORD_BITS - 1}"
    counts = " + ".join(f"bit_count(bit_or(IF({word} = {at}, {bit}, 0L)))" for at in range(2**_WORD_BITS))
    groups = keyed.groupBy(F.expr(f"shiftright(k0, {6 + _WORD_BITS})")).agg(F.expr(f"{counts} AS {COUNT}"))
    ((distinct,),) = groups.selectExpr(f"sum({COUNT})").collect()
    return int(distinct or 0)


def _leaders(repeated: DataFrame, segment_keys: int) -> list[tuple[Any, ...]]:
    """Return each segment's commonest keys in order: segment, key, count, the segment's three totals, and place.

    The totals are of its repeated keys: their number, their rows, and the sum of count * ln(count).
    """
    names = repeated.columns
    segment, keys = names[:segment_keys], ", ".join(names[segment_keys:-1])

    def narrowed(rows: DataFrame, groups: Sequence[str], amounts: Sequence[str]) -> DataFrame:
        window = f"PARTITION BY {', '.join(groups)} ORDER BY {COUNT} DESC, {keys}"
        whole = f"OVER ({window} ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)"
        totals = (f"sum({amount}) {whole} AS total{at}" for at, amount in enumerate(amounts))
        placed = rows.selectExpr(*names, *totals, f"row_number() OVER ({window}) AS place")
        return placed.where(f"place <= {REPEATS_SHOWN}")

    shares = narrowed(repeated, [*segment, f"pmod(hash({keys}), {_SHARES})"], ["1", COUNT, f"{COUNT} * ln({COUNT})"])
    firsts = [f"IF(place = 1, total{at}, 0)" for at in range(3)]
    return sorted(cells.collect(narrowed(shares, segment or ["true"], firsts)), key=lambda row: row[-1])
