"""Which columns may have had no null only by luck. The table's other columns are the evidence."""

from __future__ import annotations

from collections.abc import Sequence

from recommender.records import ColumnRole
from recommender.survey import names
from recommender.survey.column import SurveyedColumn

STRAY_SHARE = 0.006  # room for a stray row, and none for one in a hundred
_TELLING_ROWS = 20_000
_FEWEST_COUNTS = 5


def likely_to_gain_nulls(columns: Sequence[SurveyedColumn], rows: int) -> set[SurveyedColumn]:
    if rows >= _TELLING_ROWS:
        return set()
    gappy = [column for column in columns if column.nulls]
    with_strays = sum(column.nulls <= STRAY_SHARE * rows for column in gappy)
    if len(gappy) > max(4, len(columns) / 3) or with_strays > 1:
        return set(columns)
    return {*_among_numbers(columns), *(filter(_is_open_text, columns) if gappy else ())}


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
