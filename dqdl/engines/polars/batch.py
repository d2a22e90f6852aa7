"""Some rows, with the value of each expression that a scan was asked for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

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

    def count(self, where: Expr) -> int:
        if where not in self._counts:
            self._counts[where] = int(self._mask(where).sum())
        return self._counts[where]

    def values(self, expressions: Sequence[Expr], where: Expr) -> list[pl.Series]:
        return [
            held.values.gather(self._kept(held.codes, where)) if isinstance(held, Coded) else self._kept(held, where)
            for held in map(self._values.__getitem__, expressions)
        ]

    def tally(self, expression: Expr, where: Expr) -> tuple[pl.Series, pl.Series] | None:
        """If it is coded: the values that occur, not always distinct, and the number of rows of each."""
        if not isinstance(held := self._values[expression], Coded):
            return None
        import numpy as np

        counts = pl.Series(np.bincount(self._kept(held.codes, where).to_numpy(), minlength=len(held.values)))
        occurs = counts > 0
        return held.values.filter(occurs), counts.filter(occurs)

    def _kept(self, whole: pl.Series, where: Expr) -> pl.Series:
        return whole if self.count(where) == self.rows else whole.filter(self._mask(where))

    def _mask(self, where: Expr) -> pl.Series:
        if where not in self._masks:
            held = self._values[where]
            self._masks[where] = decoded(held) if isinstance(held, Coded) else held
        return self._masks[where]


def decoded(coded: Coded) -> pl.Series:
    if coded.values.dtype == pl.Boolean and coded.values.n_unique() == 1:  # as when every value passes
        return coded.values.new_from_index(0, len(coded.codes))
    return coded.values.gather(coded.codes)
