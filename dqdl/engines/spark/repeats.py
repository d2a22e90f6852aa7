"""Exact counts of how often keys occur. Only the keys that repeat go further than the grouping."""

from __future__ import annotations

import math
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as st

from dqdl.engines.spark import cells
from dqdl.engines.spark.groupings import shown_key
from dqdl.engines.spark.plan import COUNT, SparkPlan, counted
from dqdl.vocabulary.requests import REPEATS_SHOWN, Frequencies, Repeats

ROWS_WORTH_A_SAMPLE = 1_000_000
_SAMPLE_ROWS = 20_000
_MOSTLY_DISTINCT = 0.99
_KEYS_IN_A_TASK = 200_000  # whose hash table then stays near the processor
_MOST_TASKS = 200  # beyond which Spark sorts what it shuffles
_WIDEST_SPACING = 8
_WORD_BITS = 2  # that choose a word in its group; more words mean fewer groups, but more work on every row
_SHARES = 64  # so that no one task gets all the keys that repeat


def count_repeats(plan: SparkPlan, request: Frequencies, rows: int) -> Repeats:
    """`rows` is how many the request covers."""
    keys = plan.keys(request.keys)
    keyed = plan.rows(request.where, request.keys).selectExpr(*(f"{key} AS k{at}" for at, key in enumerate(keys)))
    repeated = _repeated(keyed, rows) if rows > 1 else None
    leaders = [] if repeated is None else _leaders(repeated, rows)
    totals = [row[-4:-1] for row in leaders if row[-1] == 1]
    distinct, in_repeats, entropy = (sum(each[at] for each in totals) for at in range(3))
    once = rows - in_repeats
    entropy += once / rows * math.log(rows) if once else 0.0
    shown = tuple((shown_key(row[: len(request.keys)]), row[-5]) for row in leaders[:REPEATS_SHOWN])
    return Repeats(rows, once + distinct, once, entropy, shown)


def _repeated(keyed: DataFrame, rows: int) -> DataFrame | None:
    """The keys that repeat, with their counts, or None if it is clear that none does.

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


def _leaders(repeated: DataFrame, rows: int) -> list[tuple[Any, ...]]:
    """The commonest keys of each share of the repeats: key, count, the share's three totals, and place in the share."""
    keys = repeated.columns[:-1]
    window = f"PARTITION BY pmod(hash({', '.join(keys)}), {_SHARES}) ORDER BY {COUNT} DESC, {', '.join(keys)}"
    whole = f"OVER ({window} ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)"
    part = f"({COUNT} / {rows}D)"
    ranked = repeated.selectExpr(
        "*",
        f"count(1) {whole} AS keys",
        f"sum({COUNT}) {whole} AS total",
        f"sum(-{part} * ln({part})) {whole} AS entropy",
        f"row_number() OVER ({window}) AS place",
    )
    leading = ranked.where(f"place <= {REPEATS_SHOWN}").orderBy(F.desc(COUNT), *keys)
    return cells.collect(leading.limit(_SHARES * REPEATS_SHOWN))
