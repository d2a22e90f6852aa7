"""Columns, alone or together, whose values do not repeat."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from recommender.records import ColumnRole
from recommender.survey import names
from recommender.survey.column import SurveyedColumn
from recommender.survey.layouts import layout

_MOST_TRIED = 10  # columns, and so 375 combinations
_MOST_IN_KEY = 4
_NEARLY = 0.995


def is_key(column: SurveyedColumn) -> bool:
    return column.kind is ColumnRole.KEY or (
        column.kind is ColumnRole.RISING_ID and not column.nulls and uniqueness([column]) >= 0.96
    )


def is_made_unique(column: SurveyedColumn) -> bool:
    """Whether values are unique by design, as counters, codes and e-mail addresses are. Names may be so by luck."""
    if not column.is_text or column.has_one_length or all("@" in text for text in column.texts):
        return True
    return len({layout(text).rstrip("9") for text in column.texts}) == 1


def uniqueness(columns: Sequence[SurveyedColumn]) -> float:
    """Return the share of sampled rows whose values occur once in their batch."""
    if len(columns) == 1:
        single = sum(rows == 1 for counts in columns[0].batch_counts for rows in counts.values())
        return single / max(1, columns[0].size)
    sizes = np.concatenate([_group_sizes(columns, batch) for batch in range(len(columns[0].parts))])
    return float(np.count_nonzero(sizes == 1) / max(1, sizes.sum()))


def composite_key(columns: Sequence[SurveyedColumn]) -> Sequence[SurveyedColumn]:
    """Return the fewest columns that are unique together, or nearly, where chance would give many repeats."""
    usable = [column for column in columns if _could_be_part(column)][:_MOST_TRIED]
    rows = len(usable[0].codes[-1]) if usable else 0
    for size in range(2, _MOST_IN_KEY + 1):
        for group in combinations(usable, size):
            by_chance = math.prod(map(_collision_chance, group)) * rows * (rows - 1) / 2
            has_room = math.prod(len(column.batch_counts[-1]) for column in group) >= _NEARLY * rows
            if has_room and by_chance >= max(20, rows / 20) and uniqueness(group) >= _NEARLY:
                return group
    return ()


def _could_be_part(column: SurveyedColumn) -> bool:
    is_position = column.is_whole and 0 <= column.ends[0] <= 1 if column.kind is ColumnRole.MEASURE else False
    is_label = column.kind in (
        ColumnRole.CODE,
        ColumnRole.CATEGORY,
        ColumnRole.TIME,
        ColumnRole.RISING_ID,
        ColumnRole.TEXT,
    )
    return (
        (is_label or is_position or names.suggests_label(column.name))
        and not column.nulls
        and len(column.batch_counts[-1]) > 1
    )


def _collision_chance(column: SurveyedColumn) -> float:
    """Return the chance that two rows of the latest batch have the same value."""
    counts = np.bincount(column.codes[-1]).astype(float)
    return float((counts * (counts - 1)).sum() / (counts.sum() * (counts.sum() - 1)))


def _group_sizes(columns: Sequence[SurveyedColumn], batch: int) -> NDArray[np.intp]:
    combined = np.zeros(len(columns[0].codes[batch]), np.uint64)
    for column in columns:  # it may wrap round, which makes it a hash
        combined = combined * np.uint64(0x9E3779B97F4A7C15) + column.codes[batch].astype(np.uint64)
    return np.unique(combined, return_counts=True)[1]
