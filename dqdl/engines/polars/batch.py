"""Some rows, with the value of each expression that a scan was asked for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from dqdl.sources.formats.row_groups import Coded
from dqdl.vocabulary.expressions import TRUE, Expr


class ScanBatch:
    """A coded value is written out only for the rows that are asked for."""

    def __init__(self, rows: int, values: Mapping[Expr, pl.Series | Coded]) -> None:
        self.rows = rows
        self._values = values
        self._masks: dict[Expr, pl.Series] = {}
        self._counts = {TRUE: rows}
        self.derived: dict[object, Any] = {}  # what several accumulators need of it, by who works it out

    def count(self, where: Expr) -> int:
        if where not in self._counts:
            self._counts[where] = int(self._mask(where).sum())
        return self._counts[where]

    def values(self, expressions: Sequence[Expr], where: Expr = TRUE) -> list[pl.Series]:
        return [
            held.values.gather(self.kept(held.codes, where)) if isinstance(held, Coded) else self.kept(held, where)
            for held in map(self._values.__getitem__, expressions)
        ]

    def coded(self, expression: Expr) -> Coded | None:
        return held if isinstance(held := self._values[expression], Coded) else None

    def tally(self, expression: Expr, where: Expr) -> tuple[pl.Series, pl.Series] | None:
        """Return a coded value's values that occur, not always distinct, and the number of rows of each."""
        if (held := self.coded(expression)) is None:
            return None
        import numpy as np

        counts = pl.Series(np.bincount(self.kept(held.codes, where).to_numpy(), minlength=len(held.values)))
        occurs = counts > 0
        return held.values.filter(occurs), counts.filter(occurs)

    def kept(self, whole: pl.Series, where: Expr) -> pl.Series:
        return whole if self.count(where) == self.rows else whole.filter(self._mask(where))

    def dropped(self, whole: pl.Series, where: Expr) -> pl.Series:
        """Return the items that `kept` leaves out."""
        if self.count(where) == self.rows:
            return whole.clear()
        return whole.filter(~self._mask(where).fill_null(value=False))

    def _mask(self, where: Expr) -> pl.Series:
        if where not in self._masks:
            held = self._values[where]
            self._masks[where] = decoded(held) if isinstance(held, Coded) else held
        return self._masks[where]


def decoded(coded: Coded) -> pl.Series:
    if coded.values.dtype == pl.Boolean and coded.values.n_unique() == 1:  # as when every value passes
        return coded.values.new_from_index(0, len(coded.codes))
    return coded.values.gather(coded.codes)
