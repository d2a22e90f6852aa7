"""The answers of grouped requests, from the few rows that a query has narrowed them down to."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from dqdl.vocabulary.requests import Quantity, Ranked, Repeats, ValueCounts
from dqdl.vocabulary.segments import Segment, as_segment


def shown_key(values: Sequence[object]) -> object:
    return values[0] if len(values) == 1 else tuple(values)


def apart(rows: Iterable[Sequence[Any]], keys: int, skipped: int) -> defaultdict[Segment, list[tuple[Any, ...]]]:
    """Return the rows of each segment, which their first `keys` values name, without the first `skipped` values."""
    found: defaultdict[Segment, list[tuple[Any, ...]]] = defaultdict(list)
    for row in rows:
        found[as_segment(row[:keys])].append(tuple(row[skipped:]))
    return found


def repeats_of(rows: int, commonest: ValueCounts, keys: int, in_repeats: int, weight: float) -> Repeats:
    """Return the frequencies of so many rows, given the repeated keys' number, rows, and sum of count * ln(count)."""
    entropy = (in_repeats * math.log(rows) - weight) / rows if commonest and commonest[0][1] < rows else 0.0
    return Repeats.of(rows, keys, in_repeats, entropy, commonest)


def ranks(request: Ranked, count: int, ends: Sequence[Quantity]) -> tuple[tuple[Quantity, Quantity, float], ...]:
    """`ends` has, for each share, the values at the floor and the ceiling of its position."""
    return tuple((ends[2 * at], ends[2 * at + 1], share * (count - 1) % 1) for at, share in enumerate(request.shares))
