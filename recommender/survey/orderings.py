"""Pairs of columns of which one is never below the other."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from recommender.records import ColumnRole
from recommender.survey.column import SurveyedColumn

_MOST_TRIED = 15  # columns of each sort
_MOST_BROKEN = 0.01  # of the rows, for times
_TELLING_TIMES = 100


class Ordering(NamedTuple):
    lower: SurveyedColumn
    upper: SurveyedColumn
    compared: int  # sampled rows
    broken: int
    is_telling: bool  # pairing the values of different rows would break it


def orderings(columns: Sequence[SurveyedColumn]) -> Iterator[Ordering]:
    """Yield the orderings, less those that follow from two others. Measures need more evidence and no exception."""
    times = [column for column in columns if column.is_temporal and not column.placeholders]
    measures = [c for c in columns if c.kind is ColumnRole.MEASURE and c.type.is_number and not c.placeholders]
    for group, fewest, most_broken in ((times, 10, _MOST_BROKEN), (measures, 200, 0.0)):
        found = {(each.lower, each.upper): each for each in _within(group[:_MOST_TRIED], fewest, most_broken)}
        for (lower, upper), ordering in found.items():
            if not any((lower, middle) in found and (middle, upper) in found for middle in group):
                yield ordering


def _within(columns: Sequence[SurveyedColumn], fewest: int, most_broken: float) -> Iterator[Ordering]:
    """Yield orderings within rows. Pairing different rows must break each `fewest` times, or size alone explains it.

    Times that keep one follow each other, even where a short batch leaves their ranges apart.
    """
    for lower, upper in permutations(columns, 2):
        low, high = lower.pooled, upper.pooled
        compared, broken = int(np.count_nonzero(~np.isnan(low) & ~np.isnan(high))), int(np.count_nonzero(high < low))
        if compared < fewest or broken > most_broken * compared or np.count_nonzero(high > low) <= broken:
            continue
        by_chance = np.searchsorted(upper.ordered, lower.ordered).mean() / len(upper.ordered)
        is_telling = by_chance >= (0.1 if most_broken else 0.2) and by_chance * compared >= fewest
        if is_telling or (lower.is_temporal and not broken and compared >= _TELLING_TIMES):
            yield Ordering(lower, upper, compared, broken, is_telling)
