"""Which columns may have had no null only by luck. The table's other columns are the evidence."""

from __future__ import annotations

import math
from collections.abc import Sequence

from recommender.records import ColumnRole
from recommender.survey import names
from recommender.survey.column import SurveyedColumn
from recommender.tiers import MANY_ROWS, STRAY_SHARE

_TELLING_ROWS = 20_000
_FEWEST_COUNTS = 5


def likely_to_gain_nulls(columns: Sequence[SurveyedColumn], rows: int) -> set[SurveyedColumn]:
    if rows >= _TELLING_ROWS:
        return set()
    gappy = [column for column in columns if column.nulls]
    with_strays = sum(column.nulls <= STRAY_SHARE * rows for column in gappy)
    if _are_many(gappy, columns) or with_strays > 1:
        return _facts(columns)
    likely = {*_among_numbers(columns), *(filter(_is_open_text, columns) if gappy else ())}
    if gappy and len(gappy[0].parts) == 1:  # a later step may be pending in a few rows of any other batch
        likely.update(column for column in columns if column.kind is ColumnRole.TIME)
    return likely & _facts(columns) if likely else likely


def optional(columns: Sequence[SurveyedColumn], rows: int) -> set[SurveyedColumn]:
    """Return the columns that may be left empty in many rows, as many of the table's others already are."""
    often_empty = [column for column in columns if column.nulls > MANY_ROWS * rows]
    if rows >= _TELLING_ROWS or not _are_many(often_empty, columns):
        return set()
    return {column for column in _facts(columns) if not names.suggests_label(column.name)}


def _are_many(some: Sequence[SurveyedColumn], columns: Sequence[SurveyedColumn]) -> bool:
    return len(some) > max(4, len(columns) / 3)


def _facts(columns: Sequence[SurveyedColumn]) -> set[SurveyedColumn]:
    """Return those that can go unrecorded. Keys, parts of dates and the earliest date are assigned."""
    dates = [each for each in columns if each.kind is ColumnRole.TIME and not each.type.is_number]
    dates.sort(key=lambda each: each.quantile(0.5) if each.is_temporal and len(each.ordered) else math.inf)
    assigned = (ColumnRole.KEY, ColumnRole.RISING_ID, ColumnRole.TIME)
    return {each for each in columns if each.kind not in assigned}.union(dates[1:])


def _among_numbers(columns: Sequence[SurveyedColumn]) -> Sequence[SurveyedColumn]:
    numbers = [column for column in columns if column.type.is_number]
    if sum(column.nulls > 0 for column in numbers) > 1:
        return numbers
    # A fraction among many counts is mostly their ratio, which is null when its divisor is 0.
    fractions = [column for column in numbers if not column.is_whole]
    return fractions if len(numbers) - len(fractions) >= max(_FEWEST_COUNTS, 3 * len(fractions)) else []


def _is_open_text(column: SurveyedColumn) -> bool:
    """Whether this is text that someone has to know, such as a name or a title. An id or a category is assigned."""
    return (
        column.is_text and column.kind in (ColumnRole.CODE, ColumnRole.TEXT) and not names.suggests_label(column.name)
    )
