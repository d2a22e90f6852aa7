"""Counts whole numbers that lie close together, such as ids, with one counter for each."""

from __future__ import annotations

from collections.abc import Iterator
from typing import cast

import numpy as np
import polars as pl

from dqdl.engines.polars.key_counts import COUNT

_COUNTERS_A_PART = 2**20
_COUNTERS_A_ROW = 256  # any sparser, and the empty counters cost more than sorting would


class DenseCounts:
    """A window of numbers. Its pages cost memory only once they are written."""

    def __init__(self, key: pl.Series, lowest: int, counters: int, width: type[np.unsignedinteger]) -> None:
        self._name, self._dtype = key.name, key.dtype
        self._lowest, self._highest = lowest, lowest + counters - 1
        self._counts = np.zeros(counters, width)
        self._first, self._last = counters, -1  # the counters that were written lie between these
        self._rows = 0

    @staticmethod
    def suiting(key: pl.Series, room: int, *, rarely_repeats: bool) -> DenseCounts | None:
        """A window of `room` bytes round a first batch, mostly above it, since ids rise."""
        ends = _ends(key)
        width = np.uint8 if rarely_repeats else np.uint32
        counters = min(room // width().itemsize, _COUNTERS_A_ROW * len(key))
        if ends is None or ends[1] - ends[0] >= counters or max(map(abs, ends)) > 2**62:
            return None
        return DenseCounts(key, ends[0] - (counters - 1 - ends[1] + ends[0]) // 8, counters, width)

    def split(self, key: pl.Series) -> tuple[pl.Series, pl.Series]:
        """The keys in the window, and the others."""
        ends = _ends(key)
        if ends and self._lowest <= ends[0] and ends[1] <= self._highest:
            return key.drop_nulls(), key.clear(key.null_count())
        inside = key.cast(pl.Int64, strict=False).is_between(self._lowest, self._highest).fill_null(value=False)
        return key.filter(inside), key.filter(~inside)

    def add(self, inside: pl.Series) -> None:
        if inside.is_empty():
            return
        places = (inside.cast(pl.Int64) - self._lowest).to_numpy()
        np.add.at(self._counts, places, self._counts.dtype.type(1))
        self._first, self._last = min(self._first, places.min()), max(self._last, places.max())
        self._rows += len(places)

    @property
    def has_wrapped(self) -> bool:
        """Whether a key occurred more often than its counter can tell."""
        return int(self._counts[self._first : self._last + 1].sum(dtype=np.uint64)) != self._rows

    def repeated(self) -> Iterator[pl.DataFrame]:
        """The keys that occur more than once, with their COUNT."""
        for start in range(self._first, self._last + 1, _COUNTERS_A_PART):
            counts = self._counts[start : start + _COUNTERS_A_PART]
            if len(places := np.flatnonzero(counts > 1)):
                keys = pl.Series(self._name, places + (self._lowest + start)).cast(self._dtype)
                yield pl.DataFrame([keys, pl.Series(COUNT, counts[places].astype(np.int64))])


def _ends(key: pl.Series) -> tuple[int, int] | None:
    return None if key.null_count() == len(key) else cast("tuple[int, int]", (key.min(), key.max()))
