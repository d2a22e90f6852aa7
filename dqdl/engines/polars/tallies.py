"""The commonest values, as shown beside a rule that failed."""

from __future__ import annotations

import polars as pl

from dqdl.engines.polars.accumulator import Accumulator
from dqdl.engines.polars.key_counts import COUNT, commonest, counted, key_frame, summed
from dqdl.frames.columns import detached
from dqdl.vocabulary import requests
from dqdl.vocabulary.requests import ValueTally

_MOST_VALUES_TALLIED = 100_000


class Tallier(Accumulator):
    """Past so many distinct values, it follows only the commonest so far."""

    def __init__(self, request: requests.Commonest) -> None:
        self.inputs = request.keys
        self._limit = request.limit
        self._rows = self._nulls = 0
        self._waiting: list[pl.DataFrame] = []
        self._counts = pl.DataFrame()
        self._exact = True

    def add(self, rows: int, *values: pl.Series) -> None:
        keys = key_frame(values).drop_nulls()
        self._rows += rows
        self._nulls += rows - keys.height
        if not self._exact:
            keys = keys.join(self._counts, on=keys.columns, how="semi")
        if keys.height + sum(map(len, self._waiting)) > _MOST_VALUES_TALLIED // 10:
            self._count([*self._waiting, keys])
        else:
            self._waiting.append(detached(keys))

    def answer(self) -> ValueTally:
        if self._waiting:
            self._count(self._waiting)
        return ValueTally(self._rows, self._nulls, commonest(self._counts, self._limit), self._exact)

    def _count(self, batches: list[pl.DataFrame]) -> None:
        counts, self._waiting = counted(pl.concat(batches)), []
        if not self._counts.is_empty():
            counts = summed([self._counts, counts])
        if counts.height > _MOST_VALUES_TALLIED:
            counts, self._exact = counts.top_k(_MOST_VALUES_TALLIED // 100, by=COUNT), False
        self._counts = counts
