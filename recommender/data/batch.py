"""What one pass over a batch gives: totals of all its rows, and a sample of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dqdl.vocabulary.types import DataType

Floats = NDArray[np.float64]
DAY = 86_400  # times are held as seconds since 1970 in UTC


def moment(seconds: float) -> datetime:
    return datetime(1970, 1, 1) + timedelta(seconds=float(seconds))


class Totals(NamedTuple):
    """Of a column's finite numbers. The ends are exact, and the variance is the population's."""

    size: int
    minimum: Any
    maximum: Any
    mean: float
    variance: float

    @staticmethod
    def merged(parts: Sequence[Totals]) -> Totals | None:
        if not parts:
            return None
        size = sum(part.size for part in parts)
        mean = sum(part.size / size * part.mean for part in parts)
        variance = sum(part.size / size * (part.variance + (part.mean - mean) * (part.mean - mean)) for part in parts)
        return Totals(size, min(part.minimum for part in parts), max(part.maximum for part in parts), mean, variance)


@dataclass(frozen=True)
class BatchColumn:
    """Each sequence has an item for every sampled row, in the table's order."""

    path: tuple[str, ...]  # a column, then the fields that lead into its structs
    type: DataType
    nulls: int
    totals: Totals | None
    values: Sequence[Any]  # hashable, and None for a null
    texts: Sequence[str | None] | None  # the characters, where the column is stored as text
    numbers: Floats  # NaN where the value does not read as a finite number
    instants: Floats  # NaN where it does not read as a date or timestamp
    ambiguous: bool = False  # its numbers or dates can be read in two ways


@dataclass(frozen=True)
class Batch:
    name: str
    rows: int
    sampled_rows: int
    width: int  # the number of columns, not counting struct fields
    columns: dict[str, BatchColumn]  # by the name that a rule would use
    notes: tuple[str, ...] = ()
