"""Numbers the segments of a scan as they turn up."""

from __future__ import annotations

import threading
from datetime import date
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dqdl.common.immutables import frozen
from dqdl.engines.polars.batch import ScanBatch
from dqdl.engines.polars.key_counts import key_frame
from dqdl.errors import RuleError
from dqdl.frames.columns import detached
from dqdl.frames.dtypes import from_polars, to_python
from dqdl.vocabulary import segments
from dqdl.vocabulary.expressions import Expr
from dqdl.vocabulary.segments import Segment, as_segment, too_many_segments, unfit_segments
from dqdl.vocabulary.types import Kind

SEGMENT = "segment"  # the column that holds a segment's number
Counts = NDArray[np.intp]


@frozen
class Numbered:
    numbers: pl.Series  # of each row's segment
    sizes: Counts  # the batch's rows in each segment that is known so far

    @cached_property
    def order(self) -> pl.Series | None:
        """The rows' places, segment by segment, or None if they are in that order. NumPy sorts 16 bits in one go."""
        if self.numbers.is_sorted():
            return None
        narrow = self.numbers.to_numpy().astype(np.min_scalar_type(len(self.sizes)))
        return pl.Series(np.argsort(narrow, kind="stable"), dtype=pl.get_index_type())

    @cached_property
    def ordered_numbers(self) -> pl.Series:
        return self.numbers if self.order is None else self.numbers.gather(self.order)


class Segmenter:
    """Serves all the requests of a scan that have the same keys. After a `failure` it numbers nothing more."""

    def __init__(self, by: tuple[Expr, ...]) -> None:
        self.by = by
        self.keys = pl.DataFrame()  # a row for each segment, in the order of their numbers
        self.failure: RuleError | None = None
        self._lock = threading.Lock()

    def numbered(self, batch: ScanBatch) -> Numbered | None:
        with self._lock:
            if self not in batch.derived and not self.failure:
                try:
                    numbers = self._numbers(batch).cast(pl.Int64).rechunk().alias(SEGMENT)
                    batch.derived[self] = Numbered(numbers, self.count(numbers))
                except RuleError as error:
                    self.failure = error
            return batch.derived.get(self)

    def count(self, numbers: pl.Series) -> Counts:
        """Return how often each known segment's number occurs."""
        return np.bincount(numbers.to_numpy(), minlength=self.keys.height)

    @cached_property
    def segments(self) -> list[Segment]:
        """The segment of each number, once the scan is over."""
        columns = [to_python(key) for key in self.keys]
        times = (values for values, dtype in zip(columns, self.keys.dtypes, strict=True) if dtype.is_temporal())
        found = list(map(as_segment, zip(*columns, strict=True)))
        is_far = any(value is not None and not isinstance(value, date) for values in times for value in values)
        if is_far or len(set(found)) < len(found):
            self.failure = unfit_segments()
        return found

    def _numbers(self, batch: ScanBatch) -> pl.Series:
        if len(self.by) == 1 and (coded := batch.coded(self.by[0])):
            used = np.flatnonzero(np.bincount(coded.codes.to_numpy()))
            numbers = np.zeros(len(coded.values), np.int64)
            numbers[used] = self._look_up(key_frame([coded.values.gather(used)])).to_numpy()
            return pl.Series(numbers).gather(coded.codes)
        keys = key_frame(batch.values(self.by))
        if any(from_polars(dtype).kind is Kind.OTHER for dtype in keys.dtypes):
            raise unfit_segments()
        return self._look_up(keys)

    def _look_up(self, keys: pl.DataFrame) -> pl.Series:
        if self.keys.width:
            if not (numbers := self._known(keys)).has_nulls():
                return numbers
            known = pl.concat([self.keys, _distinct(keys.filter(numbers.is_null()))], rechunk=True)
        else:
            known = _distinct(keys)
        if known.height > segments.MOST_SEGMENTS:
            raise too_many_segments()
        self.keys = known
        return self._known(keys)

    def _known(self, keys: pl.DataFrame) -> pl.Series:
        numbered = self.keys.with_row_index(SEGMENT)
        return keys.join(numbered, on=keys.columns, how="left", nulls_equal=True, maintain_order="left")[SEGMENT]


def _distinct(keys: pl.DataFrame) -> pl.DataFrame:
    """Numbered in order of appearance, the rows of a table that is sorted by its segments need no sorting."""
    return detached(keys.unique(maintain_order=True))
