"""Columns, alone or together, whose values do not repeat."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from recommender.data.batch import DAY
from recommender.records import ColumnRole
from recommender.survey import names
from recommender.survey.column import SurveyedColumn
from recommender.survey.layouts import layout

_MOST_TRIED = 12  # columns, and so 781 combinations
_FEWEST_BY_CHANCE = 12  # pairs of rows; one search in a hundred finds none by luck
_PROBED_ROWS = 2_000
_MOST_IN_KEY = 4
_NEARLY = 0.995
_HOUR = DAY / 24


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
        single = sum(int(np.count_nonzero(counts.rows == 1)) for counts in columns[0].batch_counts)
        return single / max(1, columns[0].size)
    sizes = np.concatenate([_group_sizes(columns, batch) for batch in range(len(columns[0].parts))])
    return float(np.count_nonzero(sizes == 1) / max(1, sizes.sum()))


def composite_key(columns: Sequence[SurveyedColumn]) -> Sequence[SurveyedColumn]:
    """Return the fewest columns that are unique together, where chance would give many repeats.

    Columns that are nearly unique are a faulty key, unless one more column mends it.
    """
    usable = sorted(filter(_could_be_part, columns), key=lambda each: each.kind is ColumnRole.MEASURE)[:_MOST_TRIED]
    usable = [column for column in columns if column in usable]
    rows = len(usable[0].codes[-1]) if usable else 0
    near: Sequence[SurveyedColumn] = ()
    for size in range(2, _MOST_IN_KEY + 1):
        roomy = (
            g for g in combinations(usable, size) if math.prod(len(c.batch_counts[-1]) for c in g) >= _NEARLY * rows
        )
        likely = [group for group in roomy if repeats_by_chance(group) >= _FEWEST_BY_CHANCE and _starts_unique(group)]
        shares = {
            group: uniqueness(group) for group in sorted(likely, key=repeats_by_chance, reverse=True)[:_MOST_TRIED]
        }
        if exact := [group for group, share in shares.items() if share == 1]:
            return min(exact, key=lambda group: sum(map(is_incidental, group)))
        if near:
            break
        sampled = sum(map(len, usable[0].codes)) if usable else 0
        nearly = (
            g for g, share in shares.items() if share >= _NEARLY and 10 * (1 - share) * sampled <= repeats_by_chance(g)
        )
        near = next(nearly, ())
    return near


def is_incidental(column: SurveyedColumn) -> bool:
    """Whether two things can share a value by coincidence, as they can a person's name or a second, but not an id."""
    is_moment = column.is_temporal and len(column.ordered) > 0 and bool((column.ordered % _HOUR).any())
    return is_moment or column.kind is ColumnRole.TEXT


def repeats_by_chance(columns: Sequence[SurveyedColumn]) -> float:
    """Return how many pairs of sampled rows would be alike if the columns had nothing to do with each other."""
    pairs = sum(len(codes) * (len(codes) - 1) / 2 for codes in columns[0].codes)
    return math.prod(column.collision_chance for column in columns) * pairs


def _starts_unique(columns: Sequence[SurveyedColumn]) -> bool:
    sizes = _group_sizes(columns, -1, _PROBED_ROWS)
    return bool(len(sizes) >= (2 * _NEARLY - 1) * sizes.sum())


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


def _group_sizes(columns: Sequence[SurveyedColumn], batch: int, rows: int | None = None) -> NDArray[np.intp]:
    combined = np.zeros(len(columns[0].codes[batch][:rows]), np.uint64)
    for column in columns:  # it may wrap round, which makes it a hash
        combined = combined * np.uint64(0x9E3779B97F4A7C15) + column.codes[batch][:rows].astype(np.uint64)
    return np.unique(combined, return_counts=True)[1]
