"""What decides where a column is null: the nulls of another, or the value of a category."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recommender.records import ColumnRole
from recommender.survey.column import SurveyedColumn

_FEWEST = 20  # nulls, and values
_MOST_VALUES = 12  # of a category that decides
_NEARLY = 0.97
_MOSTLY_NULL = 0.5


class FillCondition(NamedTuple):
    """`column` is filled, or nearly always, where `category` has one of the values."""

    column: SurveyedColumn
    category: SurveyedColumn
    values: Sequence[Any]


def _is_null(column: SurveyedColumn) -> NDArray[np.bool_]:
    return np.equal(column.pooled_codes, len(column.counts))


def _gappy(columns: Sequence[SurveyedColumn]) -> list[SurveyedColumn]:
    return [each for each in columns if each.size >= _FEWEST and _is_null(each).sum() >= _FEWEST]


def null_together(columns: Sequence[SurveyedColumn]) -> list[list[SurveyedColumn]]:
    """Return the groups that are null in the same rows. A struct's fields are so by nature."""
    groups = defaultdict(list)
    for column in _gappy([each for each in columns if len(each.path) == 1]):
        if all(column.filled):  # a batch that lacks them all shows no link between rows
            groups[_is_null(column).tobytes()].append(column)
    return [group for group in groups.values() if len(group) > 1]


def conditions(columns: Sequence[SurveyedColumn]) -> Iterator[FillCondition]:
    """Yield, for a column with nulls, the category whose values tell best where it is filled."""
    categories = {
        each: each.pooled_codes
        for each in columns
        if each.kind is ColumnRole.CATEGORY and 1 < len(each.counts) <= _MOST_VALUES and not each.identifying
    }
    followers = {each for group in null_together(columns) for each in group[1:]}
    for column in (each for each in _gappy(columns) if each not in followers):
        is_null, found = _is_null(column), []
        for category, codes in categories.items():
            size = len(category.counts)
            rows, nulls = np.bincount(codes)[:size], np.bincount(codes, is_null)[:size]
            is_filled = (nulls <= (1 - _NEARLY) * rows) & (rows >= _FEWEST)
            inside, inside_nulls = rows[is_filled].sum(), nulls[is_filled].sum()
            outside, outside_nulls = rows.sum() - inside, nulls.sum() - inside_nulls
            is_telling = outside_nulls >= max(_FEWEST, _MOSTLY_NULL * outside) and inside >= _NEARLY * column.size / 2
            if category is not column and inside and is_telling:
                values = [value for value, filled in zip(category.counts, is_filled, strict=True) if filled]
                found.append((inside_nulls + outside - outside_nulls, FillCondition(column, category, values)))
        if found:
            yield min(found, key=lambda each: each[0])[1]
