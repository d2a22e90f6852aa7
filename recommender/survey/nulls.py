"""Which columns may have had no null only by luck. The table's other columns are the evidence."""

from __future__ import annotations

import math
from collections.abc import Sequence

from recommender.records import ColumnRole
from recommender.survey import names
from recommender.survey.column import SurveyedColumn
from recommender.tiers import MANY_ROWS, TELLING_ROWS


def likely_to_gain_nulls(columns: Sequence[SurveyedColumn], rows: int) -> set[SurveyedColumn]:
    """Return the columns that may go unrecorded, as another of the table already has."""
    if rows >= TELLING_ROWS or not any(column.nulls for column in columns):
        return set()
    return {column for column in _facts(columns) if not names.suggests_label(column.name)}


def has_optional_fields(columns: Sequence[SurveyedColumn], rows: int) -> bool:
    """Whether many columns are left empty in many rows, so that the others may be too."""
    return sum(column.nulls > MANY_ROWS * rows for column in columns) > max(4, len(columns) / 3)


def _facts(columns: Sequence[SurveyedColumn]) -> set[SurveyedColumn]:
    """Return those that can go unrecorded. Keys, parts of dates and the earliest date are assigned."""
    dates = [each for each in columns if each.kind is ColumnRole.TIME and not each.type.is_number]
    dates.sort(key=lambda each: each.quantile(0.5) if each.is_temporal and len(each.ordered) else math.inf)
    assigned = (ColumnRole.KEY, ColumnRole.RISING_ID, ColumnRole.TIME)
    return {each for each in columns if each.kind not in assigned}.union(dates[1:])
