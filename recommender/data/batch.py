"""What one pass over a batch gives: totals of all its rows, and a sample of them."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dqdl.common.immutables import frozen
from dqdl.vocabulary.states import ExtremesState, MomentsState
from dqdl.vocabulary.types import DataType

if TYPE_CHECKING:
    import polars as pl

    from dqdl.sources.table import Table
    from recommender.data.typed_copies import TypedCopy

Floats = NDArray[np.float64]
DAY = 86_400  # times are held as seconds since 1970 in UTC


def moment(seconds: float) -> datetime:
    return datetime(1970, 1, 1) + timedelta(seconds=float(seconds))


class Totals(NamedTuple):
    """The totals of a column's finite numbers. The ends are exact, and the variance is the population's."""

    size: int
    minimum: Any
    maximum: Any
    mean: float
    variance: float

    @staticmethod
    def of(ends: ExtremesState, moments: MomentsState) -> Totals | None:
        size = moments.values
        return Totals(size, ends.minimum, ends.maximum, moments.mean, moments.m2 / size) if size else None

    @staticmethod
    def merged(parts: Sequence[Totals]) -> Totals | None:
        ends, moments = ExtremesState(), MomentsState()
        for part in parts:
            ends = ends.merge(ExtremesState(part.minimum, part.maximum))
            moments = moments.merge(MomentsState(part.mean, part.size, m2=part.variance * part.size))
        return Totals.of(ends, moments)


@frozen(eq=False)
class BatchColumn:
    """Each sequence has an item for every sampled row, in the table's order."""

    path: tuple[str, ...]  # a column, then the fields that lead into its structs
    type: DataType
    nulls: int
    totals: Totals | None
    values: pl.Series  # times are seconds, and whatever has no order is True
    texts: pl.Series | None  # the characters, where the column is stored as text
    numbers: Floats  # NaN where the value does not read as a finite number
    instants: Floats  # NaN where it does not read as a date or timestamp
    ambiguous: bool = False  # its numbers or dates can be read in two ways
    is_standard: bool = False  # its type was inferred from text that a plain cast reads


@frozen(eq=False)
class Batch:
    name: str
    rows: int
    sampled_rows: int
    width: int  # the number of columns, not counting struct fields
    columns: dict[str, BatchColumn]  # by the name that a rule would use
    notes: tuple[str, ...] = ()
    copy: TypedCopy | None = None
    sample: Table | None = None  # typed as the copy is, if it is a small part of the rows
