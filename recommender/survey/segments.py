"""The columns that split a table into steady segments, and what each segment keeps to."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from recommender.data.batch import Floats
from recommender.records import ColumnRole
from recommender.survey.column import SurveyedColumn

FEWEST_ROWS = 8  # in a segment that is judged
LEVEL_FACTOR = 4  # halfway, or a little more, to a slip of the decimal point
_MOST_COLUMNS = 2
_SMALL = (0.02, 0.25)  # a fault in a segment of this size is lost in the whole table's metrics
_DEVIATIONS = 4
_UNLIKELY = 1e-4


class Levels(NamedTuple):
    """The usual mean size of a measure in each segment where that is steady."""

    column: SurveyedColumn
    means: dict[Any, float]
    covers_all: bool


def splitting(columns: Sequence[SurveyedColumn]) -> list[SurveyedColumn]:
    """Return the categories with the most rows in small segments that every batch has."""

    def covered(column: SurveyedColumn) -> float:
        shares = _rows(column) / np.array([[len(codes)] for codes in column.codes])
        is_small = (shares.mean(axis=0) >= _SMALL[0]) & (shares.mean(axis=0) <= _SMALL[1])
        return float(shares.mean(axis=0)[is_small & (_rows(column).min(axis=0) >= FEWEST_ROWS)].sum())

    categories = [
        each
        for each in columns
        if each.kind is ColumnRole.CATEGORY and each.is_text and len(each.counts) > 1 and not each.holds_events
    ]
    ranked = sorted(filter(covered, categories), key=lambda each: (-round(covered(each), 1), len(each.counts)))
    # A code and its name make the same segments.
    distinct = {tuple(each.counts.values()): each for each in ranked[::-1]}
    return [each for each in ranked if each in distinct.values()][:_MOST_COLUMNS]


def _rows(by: SurveyedColumn, weights: Sequence[Any] | None = None) -> Floats:
    """Return the rows, or the sum of their weights, with a row for each batch and a column for each segment."""
    size = len(by.counts)
    given = weights or [None] * len(by.codes)
    return np.array([np.bincount(codes, each, size + 1)[:size] for codes, each in zip(by.codes, given, strict=True)])


def may_be_blank(by: SurveyedColumn, column: SurveyedColumn) -> list[Any]:
    """Return the segments in which the column could be all null in a clean batch."""
    rows, filled = _rows(by), _rows(by, [codes < len(column.counts) for codes in column.codes])
    is_judged = rows >= FEWEST_ROWS
    least_filled = np.where(is_judged, filled / np.maximum(rows, 1), 1).min(axis=0)
    usual_filled = filled.sum(axis=0) / rows.sum(axis=0)
    chance = (1 - np.minimum(least_filled, usual_filled)) ** np.maximum(FEWEST_ROWS, rows.min(axis=0) / 2)
    is_exposed = (chance > _UNLIKELY) & (2 * rows.max(axis=0) >= FEWEST_ROWS)
    return [value for value, exposed in zip(by.counts, is_exposed, strict=True) if exposed]


def levels(by: SurveyedColumn, column: SurveyedColumn) -> Levels:
    sizes = [np.abs(np.nan_to_num(each)) for each in column.positions]
    rows, totals = _rows(by, [~np.isnan(each) for each in column.positions]), _rows(by, sizes)
    if not totals.any():
        return Levels(column, {}, covers_all=False)
    with np.errstate(all="ignore"):
        means = totals.sum(axis=0) / rows.sum(axis=0)
        variation = np.sqrt(
            np.maximum(_rows(by, [each**2 for each in sizes]).sum(axis=0) / rows.sum(axis=0) / means**2 - 1, 0)
        )
        # One segment's few rows may hide the long tail that the whole column shows.
        noise = np.maximum(variation, np.median(variation[np.isfinite(variation)])) / np.sqrt(rows.mean(axis=0))
        swing = np.where(rows > 0, np.abs(np.log(totals / rows / means)), 0).max(axis=0)
    prior = (0.25 + column.drift + (column.ends[0] < 0)) / len(column.parts)
    reach = np.maximum(_DEVIATIONS * np.hypot(noise, prior), 2 * swing)
    is_steady = (means > 0) & (rows.min(axis=0) >= FEWEST_ROWS / 2) & (reach < math.log(LEVEL_FACTOR))
    steady = {value: float(mean) for value, mean, keeps in zip(by.counts, means, is_steady, strict=True) if keeps}
    return Levels(column, steady, len(steady) == len(by.counts))
