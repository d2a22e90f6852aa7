"""What is kept of a run of rows: each field's nulls and totals, and the rows that the sample picks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dqdl.frames.columns import detached
from dqdl.vocabulary.states import ExtremesState, MomentsState
from recommender.data.fields import Field


class FieldSummary(NamedTuple):
    nulls: int = 0
    ends: ExtremesState = ExtremesState()  # of the finite values, as are the moments
    moments: MomentsState = MomentsState()

    def merge(self, later: FieldSummary) -> FieldSummary:
        return FieldSummary(self.nulls + later.nulls, self.ends.merge(later.ends), self.moments.merge(later.moments))


class Summary(NamedTuple):
    rows: int
    fields: Sequence[FieldSummary]
    sample: Sequence[pl.DataFrame]

    def merge(self, later: Summary) -> Summary:
        fields = list(map(FieldSummary.merge, self.fields, later.fields))
        return Summary(self.rows + later.rows, fields, [*self.sample, *later.sample])


def summarize(rows: pl.DataFrame, fields: Sequence[Field], picked: NDArray[np.int64], start: int) -> Summary:
    """Sum up rows whose first columns are the fields, and whose first has the place `start` in the table.

    Text is touched only in the picked rows, since Polars may hold it as codes until then.
    """
    found = [
        _of_numbers(field.comparable(rows.to_series(at))) if field.is_ordered else FieldSummary(nulls)
        for at, (field, nulls) in enumerate(zip(fields, rows.null_count().row(0), strict=False))
    ]
    first, last = np.searchsorted(picked, [start, start + rows.height])
    sample = rows if last - first == rows.height else detached(rows[picked[first:last] - start])
    return Summary(rows.height, found, [sample])


def _of_numbers(values: pl.Series) -> FieldSummary:
    nulls = values.null_count()
    if values.dtype.is_float() and not math.isfinite(values.sum()):
        values = values.filter(values.is_finite())
    lowest: Any = values.min()
    highest: Any = values.max()
    if lowest is None:
        return FieldSummary(nulls)
    # Values that lie close together and far from zero are measured from the lowest, which costs no precision.
    origin = lowest if highest - lowest < abs(lowest) else 0
    gaps: Any = values - pl.Series([origin], dtype=values.dtype) if origin else values
    gaps, size = gaps.cast(pl.Float64) if values.dtype.is_decimal() else gaps, values.count()
    moments = MomentsState(origin, size, gaps.mean(), gaps.var(ddof=0) * size)
    return FieldSummary(nulls, ExtremesState(lowest, highest), moments)
