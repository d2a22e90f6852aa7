"""Accumulators that count how often keys occur."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import polars as pl

from dqdl.engines.polars.accumulator import Accumulator
from dqdl.engines.polars.types import to_python
from dqdl.vocabulary import requests
from dqdl.vocabulary.requests import Repeats, Tally, ValueCounts

if TYPE_CHECKING:
    from dqdl.engines.polars.sorter import Sorter

COUNT = "count"
_MERGE_AFTER_ROWS = 500_000
_MOST_VALUES_TALLIED = 100_000
_SAMPLE_ROWS = 50_000
_MOSTLY_DISTINCT = 0.9
_OWN_CODES = (pl.Int32, pl.UInt32, pl.Int64, pl.Datetime)
_REPEATS_SHOWN = 5

Rescan = Callable[[], Iterator[Sequence[pl.Series]]]


def key_names(width: int) -> list[str]:
    return [f"key{position}" for position in range(width)]


def _frame(keys: Sequence[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame(dict(zip(key_names(len(keys)), keys, strict=True)))


def fingerprints(keys: pl.DataFrame) -> pl.Series:
    return keys.to_series().hash() if keys.width == 1 else keys.hash_rows()


class _Counts:
    """Distinct keys with their counts, merged when enough has piled up."""

    def __init__(self) -> None:
        self._parts: list[pl.DataFrame] = []
        self._merged_rows = self.rows = 0

    def add(self, keys: pl.DataFrame) -> None:
        counts = keys.group_by(keys.columns).agg(pl.len().cast(pl.Int64).alias(COUNT))
        self._parts.append(counts)
        self.rows += counts.height
        if self.rows > 2 * self._merged_rows + _MERGE_AFTER_ROWS:
            self.merged()

    def merged(self) -> pl.DataFrame:
        if len(self._parts) > 1:
            self.replace(pl.concat(self._parts).group_by(pl.exclude(COUNT)).sum())
        return self._parts[0] if self._parts else pl.DataFrame(schema={COUNT: pl.Int64})

    def replace(self, counts: pl.DataFrame) -> None:
        self._parts = [counts]
        self._merged_rows = self.rows = counts.height


def _commonest(counts: pl.DataFrame, limit: int) -> ValueCounts:
    """Ties go to the lower key, so that the same data always shows the same values."""
    keys = [name for name in counts.columns if name != COUNT]
    ordered = [name for name in keys if not counts.schema[name].is_nested()]
    descending = [True, *(False for _ in ordered)]
    top = counts.lazy().sort(COUNT, *ordered, descending=descending).head(limit).collect()
    values = zip(*(to_python(top[name]) for name in keys), strict=True)
    return tuple((key[0] if len(key) == 1 else key, count) for key, count in zip(values, top[COUNT], strict=True))


class Tallier(Accumulator):
    def __init__(self, request: requests.Commonest) -> None:
        self.inputs = request.keys
        self._limit, self._counts = request.limit, _Counts()
        self._rows = self._nulls = 0
        self._exact = True

    def add(self, rows: int, *values: pl.Series) -> None:
        keys = _frame(values).drop_nulls()
        self._rows += rows
        self._nulls += rows - keys.height
        if not self._exact:
            tracked = self._counts.merged()
            keys = keys.join(tracked, on=keys.columns, how="semi")
        self._counts.add(keys)
        if (
            self._counts.rows > 2 * _MOST_VALUES_TALLIED
            and (counts := self._counts.merged()).height > _MOST_VALUES_TALLIED
        ):
            self._counts.replace(counts.top_k(_MOST_VALUES_TALLIED // 100, by=COUNT))
            self._exact = False

    def answer(self) -> Tally:
        return Tally(self._rows, self._nulls, _commonest(self._counts.merged(), self._limit), self._exact)


class RepeatFinder(Accumulator):
    """Groups keys that often repeat. For keys that rarely do, sorting is far cheaper.

    Whole numbers are sorted themselves. Other keys are sorted by their hashes, and the few rows whose hashes collide
    are then read again and grouped, so the answer is exact.
    """

    def __init__(self, request: requests.Frequencies, rescan: Rescan) -> None:
        self.inputs = request.keys
        self._rescan = rescan
        self._rows = 0
        self._counts = _Counts()
        self._sorter: Sorter | None = None
        self._whole_type: pl.DataType | None = None  # of a key that is its own code
        self.repeated = pl.DataFrame()  # after `answer`: each key that repeats, with its count

    def add(self, rows: int, *values: pl.Series) -> None:
        keys = _frame(values)
        if not self._rows and rows >= _SAMPLE_ROWS:
            self._choose_method(keys.head(_SAMPLE_ROWS))
        self._rows += rows
        if self._sorter is None:
            self._counts.add(keys)
        elif self._whole_type is None:
            self._sorter.add(fingerprints(keys).to_numpy())
        else:
            self._sorter.add(values[0].drop_nulls().to_physical().to_numpy())
            if values[0].has_nulls():
                self._counts.add(keys.filter(values[0].is_null()))

    def answer(self) -> Repeats:
        if self._sorter:
            later_copies, self._sorter = pl.Series(self._sorter.later_copies()), None
            self._count_repeats(later_copies)
        self.repeated = self._counts.merged().filter(pl.col(COUNT) > 1)
        self._counts = _Counts()
        once = self._rows - int(self.repeated[COUNT].sum())
        shares = self.repeated[COUNT] / max(1, self._rows)
        entropy = (once / self._rows * math.log(self._rows) if once else 0.0) - float((shares * shares.log()).sum())
        commonest = _commonest(self.repeated, _REPEATS_SHOWN)
        return Repeats(self._rows, once + self.repeated.height, once, entropy, commonest)

    def _choose_method(self, sample: pl.DataFrame) -> None:
        if fingerprints(sample).n_unique() > _MOSTLY_DISTINCT * sample.height:
            from dqdl.engines.polars.sorter import Sorter  # NumPy is worth its import only on a large table

            self._sorter = Sorter()
            if sample.width == 1 and sample.dtypes[0] in _OWN_CODES:
                self._whole_type = sample.dtypes[0]

    def _count_repeats(self, later_copies: pl.Series) -> None:
        if self._whole_type is not None:
            keys = later_copies.reinterpret(signed=True).cast(self._whole_type)
            self._counts.add(_frame([pl.concat([keys, keys.unique()])]))
        elif not later_copies.is_empty():
            colliding = later_copies.unique().implode()
            for values in self._rescan():
                rows = _frame(values)
                self._counts.add(rows.filter(fingerprints(rows).is_in(colliding)))
