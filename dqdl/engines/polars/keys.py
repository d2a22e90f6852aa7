"""Exact counts of how often keys occur.

The first batch picks the method:

- One dictionary-coded column: the codes are counted.
- Whole numbers that lie close together: a counter for each number in a window, within COUNTER_BYTES (256 MB).
- Other keys that rarely repeat: their hashes are sorted, and only the rows whose hashes collide are grouped.
- All others, and any key of a small table: the keys are grouped batch by batch.

Hashes past 32 MB, and distinct keys past about 64 MB, go to temporary files that have no name, so that even a kill
leaves nothing. Rows are tested against such keys one hash partition at a time.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING

import polars as pl

from dqdl.engines.polars.accumulator import Accumulator, StateAccumulator
from dqdl.engines.polars.batch import ScanBatch
from dqdl.engines.polars.key_counts import COUNT, KeyCounts, key_frame
from dqdl.engines.polars.states import KeysState, repeats_among
from dqdl.frames.columns import detached
from dqdl.vocabulary import requests
from dqdl.vocabulary.expressions import Expr
from dqdl.vocabulary.measurements import Measurement
from dqdl.vocabulary.requests import Repeats

if TYPE_CHECKING:
    from dqdl.engines.polars.dense_counts import DenseCounts
    from dqdl.engines.polars.sorter import Sieve, Sorter

COUNTER_BYTES = 2**28  # for all the keys of a scan
_SAMPLE_ROWS = 50_000
_MOSTLY_DISTINCT = 0.995
_MOST_COLLISIONS_FOLLOWED = 2_000_000


def fingerprints(keys: pl.DataFrame) -> pl.Series:
    return keys.to_series().hash() if keys.width == 1 else keys.hash_rows()


class KeyCounter(StateAccumulator):
    """Counts every key, for a state that later rows can be merged into."""

    def __init__(self, measurement: Measurement) -> None:
        super().__init__(measurement)
        self._counts = KeyCounts()

    def add(self, rows: int, *values: pl.Series) -> None:
        self._counts.add(key_frame(values))

    def state(self) -> KeysState:
        return KeysState(pl.concat(self._counts.parts()))


class RepeatFinder(Accumulator):
    """Whole numbers that lie close together get a counter each, in at most `room` bytes.

    Other keys are grouped if they often repeat. If they rarely do, sorting their hashes is far cheaper, and only the
    rows whose hashes collide are grouped, so that the answer is exact. That takes a second pass if they lie in
    different batches.
    """

    def __init__(self, request: requests.Frequencies, room: int = COUNTER_BYTES) -> None:
        self.inputs = request.keys
        self._start(room)

    def _start(self, room: int) -> None:
        self._room, self._rows = room, 0
        self._counts = KeyCounts()
        self._dense: DenseCounts | None = None
        self._sorter: Sorter | None = None
        self._is_second_pass = False
        self._colliding: Sieve | None = None  # None if too many to be worth picking out
        self._repeated = KeyCounts()

    def take(self, batch: ScanBatch, where: Expr) -> None:
        if len(self.inputs) > 1 or (tally := batch.tally(self.inputs[0], where)) is None:
            super().take(batch, where)
            return
        self._rows += batch.count(where)
        values, counts = tally
        self._counts.add_counted(key_frame([values]).with_columns(counts.alias(COUNT)).group_by(pl.first()).sum())

    def add(self, rows: int, *values: pl.Series) -> None:
        keys = key_frame(values)
        if not self._is_second_pass:
            if not self._rows and rows >= _SAMPLE_ROWS:
                self._choose_method(keys)
            self._rows += rows
        if self._dense:
            inside, others = self._dense.split(keys.to_series())
            if not self._is_second_pass:
                self._dense.add(inside)
            if (keys := others.to_frame()).is_empty():
                return
        if not (self._sorter or self._colliding):
            self._counts.add(keys)
            return
        hashes = fingerprints(keys).to_numpy()
        colliding = self._sorter.add(hashes) if self._sorter else self._colliding
        if colliding and len(places := colliding.places_in(hashes)):
            self._counts.add(keys[places])

    def needs_another_pass(self) -> bool:
        if self._dense and not self._is_second_pass and self._dense.has_wrapped:
            self._start(room=0)
            return True
        sorter, self._sorter = self._sorter, None
        if sorter is None or not sorter.repeats_across_batches():
            return False
        self._colliding, self._counts, self._is_second_pass = sorter.repeated(), KeyCounts(), True
        return True

    def answer(self) -> Repeats:
        return repeats_among(self._rows, chain(self._grouped_repeats(), self._dense.repeated() if self._dense else ()))

    def repeated(self) -> KeyCounts:
        """Return the keys that occur more than once, after the scan."""
        for _ in self._grouped_repeats():
            pass
        for part in self._dense.repeated() if self._dense else ():
            self._repeated.add_counted(part)
        self._dense = None
        return self._repeated

    def _grouped_repeats(self) -> Iterator[pl.DataFrame]:
        for counts in self._counts.parts():
            if not (repeated := counts.filter(pl.col(COUNT) > 1)).is_empty():
                self._repeated.add_counted(detached(repeated))
                yield repeated
        self._counts = KeyCounts()

    def _choose_method(self, keys: pl.DataFrame) -> None:
        # NumPy is worth its import only on a large table.
        from dqdl.engines.polars.dense_counts import DenseCounts
        from dqdl.engines.polars.sorter import Sorter

        sample = keys.head(_SAMPLE_ROWS)
        rarely_repeats = fingerprints(sample).n_unique() > _MOSTLY_DISTINCT * sample.height
        self._sorter = Sorter(_MOST_COLLISIONS_FOLLOWED) if rarely_repeats else None
        if keys.width == 1 and keys.dtypes[0].is_integer():
            self._dense = DenseCounts.suiting(keys.to_series(), self._room, rarely_repeats=rarely_repeats)
