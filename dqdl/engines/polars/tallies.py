"""The commonest values, as shown beside a rule that failed."""

from __future__ import annotations

import polars as pl

from dqdl.engines.polars.accumulator import Accumulator
from dqdl.engines.polars.key_counts import COUNT, counted, key_frame, summed
from dqdl.frames.columns import detached
from dqdl.frames.dtypes import to_python
from dqdl.vocabulary import requests
from dqdl.vocabulary.requests import Tally, ValueCounts

_MOST_VALUES_TALLIED = 100_000


def top_counts(counts: pl.DataFrame, limit: int) -> pl.DataFrame:
    """Ties go to the lower key, so that the same data always shows the same values."""
    ordered = [name for name, dtype in counts.schema.items() if name != COUNT and not dtype.is_nested()]
    return counts.lazy().sort(COUNT, *ordered, descending=[True, *(False for _ in ordered)]).head(limit).collect()


def commonest(counts: pl.DataFrame, limit: int) -> ValueCounts:
    if counts.is_empty():
        return ()
    top = top_counts(counts, limit)
    keys = [to_python(key) for key in top.drop(COUNT)]
    values = keys[0] if len(keys) == 1 else zip(*keys, strict=True)
    return tuple(zip(values, top[COUNT], strict=True))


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

    def answer(self) -> Tally:
        if self._waiting:
            self._count(self._waiting)
        return Tally(self._rows, self._nulls, commonest(self._counts, self._limit), self._exact)

    def _count(self, batches: list[pl.DataFrame]) -> None:
        counts, self._waiting = counted(pl.concat(batches)), []
        if not self._counts.is_empty():
            counts = summed([self._counts, counts])
        if counts.height > _MOST_VALUES_TALLIED:
            counts, self._exact = counts.top_k(_MOST_VALUES_TALLIED // 100, by=COUNT), False
        self._counts = counts
