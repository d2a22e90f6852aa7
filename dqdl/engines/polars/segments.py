"""Accumulators that keep a request's state for each segment. A batch costs the same however many segments it has."""

from __future__ import annotations

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

from dqdl.engines.polars.accumulator import Accumulator
from dqdl.engines.polars.batch import ScanBatch
from dqdl.engines.polars.key_counts import COUNT, KeyCounts, key_frame, key_values, ordered_counts
from dqdl.engines.polars.keys import RepeatFinder
from dqdl.engines.polars.segmenter import SEGMENT, Counts, Numbered, Segmenter
from dqdl.engines.polars.states import FirstRowsState, KeysState, ValuesState, bin_places, empty_state
from dqdl.engines.polars.summaries import cut, distances, scaled
from dqdl.frames.columns import detached
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary import states as st
from dqdl.vocabulary.expressions import Expr
from dqdl.vocabulary.measurements import Measurement, shaped
from dqdl.vocabulary.requests import REPEATS_SHOWN, Repeats, Request, ValueCounts, ValueTally
from dqdl.vocabulary.states import State

_PARTIAL_ROWS_HELD = 500_000
_LIMB = 2**64
_VALUE = pl.col("key0")


class SegmentAccumulator(Accumulator):
    """`add` is given the numbers of the rows' segments after the inputs."""

    def __init__(self, asked: Request[Any], segmenter: Segmenter) -> None:
        self._asked, self._segmenter = asked, segmenter
        self._measurement = Measurement.of(asked)
        self._request: Any = self._measurement.request
        self.inputs = self._request.inputs
        self._start()

    @abstractmethod
    def _start(self) -> None: ...

    def take(self, batch: ScanBatch, where: Expr) -> None:
        if numbered := self._segmenter.numbered(batch):
            self._take(batch, where, numbered)
        else:
            self.is_full = True

    def _take(self, batch: ScanBatch, where: Expr, numbered: Numbered) -> None:
        self.add(batch.count(where), *batch.values(self.inputs, where), batch.kept(numbered.numbers, where))

    def answer(self) -> object:
        segments = self._segmenter.segments
        if self._segmenter.failure:
            return self._segmenter.failure
        found = {segments[number]: result for number, result in self._results()}
        return shaped(self._asked, found, self._measurement.result(empty_state(self._request)))

    def _results(self) -> Iterator[tuple[int, object]]:
        return ((number, self._measurement.result(state)) for number, state in self._states())

    @abstractmethod
    def _states(self) -> Iterator[tuple[int, State]]:
        """Yield the number and the state of each segment that has rows in scope."""


def _frame(values: tuple[pl.Series, ...]) -> pl.DataFrame:
    return key_frame(values[:-1]).with_columns(values[-1])


def _grown(array: Any, length: int) -> Any:
    """Return the array with zeros for the segments that have turned up since. They run along its last axis."""
    return np.pad(array, [*[(0, 0)] * (array.ndim - 1), (0, length - array.shape[-1])])


def _each(counts: Counts) -> Iterator[tuple[int, int]]:
    return ((number, count) for number, count in enumerate(counts.tolist()) if count)


def _apart(rows: pl.DataFrame) -> Iterator[tuple[int, pl.DataFrame]]:
    return ((key[0], part) for key, part in rows.partition_by(SEGMENT, as_dict=True, include_key=False).items())


class SegmentCounter(SegmentAccumulator):
    def _start(self) -> None:
        self._rows: Counts = np.zeros(0, np.intp)

    def _take(self, batch: ScanBatch, where: Expr, numbered: Numbered) -> None:
        """Most conditions hold for nearly all rows or nearly none, and only the few are looked at."""
        if 2 * (rows := batch.count(where)) < batch.rows:
            self.add(rows, batch.kept(numbered.numbers, where))
        else:
            self._count(numbered.sizes - self._segmenter.count(batch.dropped(numbered.numbers, where)))

    def add(self, rows: int, *values: pl.Series) -> None:
        self._count(self._segmenter.count(values[-1]))

    def _count(self, rows: Counts) -> None:
        self._rows = _grown(self._rows, len(rows)) + rows

    def _states(self) -> Iterator[tuple[int, State]]:
        return ((number, st.CountState(rows)) for number, rows in _each(self._rows))


class _OfRuns(SegmentAccumulator):
    """`add` is given each segment's rows together. One sort serves all such requests, and makes each far cheaper."""

    def _take(self, batch: ScanBatch, where: Expr, numbered: Numbered) -> None:
        values, numbers = batch.values(self.inputs), numbered.ordered_numbers
        if (rows := batch.count(where)) < batch.rows:
            values += batch.values([where])
        if numbered.order is not None:
            values = [each.gather(numbered.order) for each in values]
        if rows < batch.rows:
            *values, numbers = (each.filter(values[-1]) for each in (*values[:-1], numbers))
        self.add(rows, *values, numbers.set_sorted())


class _Aggregator(_OfRuns):
    """Polars groups each batch, and then what it made of the batches."""

    def _start(self) -> None:
        self._partials: list[pl.DataFrame] = []
        self._dtype: pl.DataType = pl.Null()

    @abstractmethod
    def _of_rows(self) -> Mapping[str, pl.Expr]: ...

    @abstractmethod
    def _of_partials(self) -> Mapping[str, pl.Expr]: ...

    @abstractmethod
    def _state(self, *aggregates: Any) -> State: ...

    def add(self, rows: int, *values: pl.Series) -> None:
        self._dtype = values[0].dtype
        self._partials.append(_frame(values).group_by(SEGMENT).agg(**self._of_rows()))
        if sum(map(len, self._partials)) > _PARTIAL_ROWS_HELD:
            self._partials = [self._merged()]

    def _merged(self) -> pl.DataFrame:
        return pl.concat(self._partials).group_by(SEGMENT).agg(**self._of_partials())

    def _states(self) -> Iterator[tuple[int, State]]:
        for number, *aggregates in self._merged().iter_rows() if self._partials else ():
            yield number, self._state(*aggregates)


class SegmentExtremes(_Aggregator):
    def _of_rows(self) -> Mapping[str, pl.Expr]:
        return self._ends(_VALUE, _VALUE)

    def _of_partials(self) -> Mapping[str, pl.Expr]:
        return self._ends(pl.col("lowest"), pl.col("highest"))

    def _ends(self, lows: pl.Expr, highs: pl.Expr) -> Mapping[str, pl.Expr]:
        return {"lowest": lows.min(), "highest": highs.nan_max() if self._dtype.is_float() else highs.max()}

    def _state(self, *aggregates: Any) -> State:
        return st.ExtremesState(*aggregates)


class SegmentTotals(_Aggregator):
    """Polars' grouped sum of floats makes up for rounding. Wide whole numbers are summed in halves, to stay exact."""

    def _of_rows(self) -> Mapping[str, pl.Expr]:
        parts = {"values": _VALUE.count().cast(pl.Int64)}
        if self._dtype.is_float():
            return parts | {"low": _VALUE.cast(pl.Float64).sum()}
        steps = _VALUE.to_physical()
        if not isinstance(self._dtype, pl.Decimal | pl.Int128 | pl.UInt128):
            return parts | {"low": steps.cast(pl.Int128).sum()}
        limb = pl.lit(_LIMB, pl.UInt128 if self._dtype == pl.UInt128 else pl.Int128)
        return parts | {"low": (steps % limb).sum(), "high": (steps // limb).sum()}

    def _of_partials(self) -> Mapping[str, pl.Expr]:
        return {name: pl.col(name).sum() for name in self._of_rows()}

    def _state(self, *aggregates: Any) -> State:
        values, low, *high = aggregates
        return st.TotalState(values, scaled(low + high[0] * _LIMB, self._dtype) if high else low)


class _Spreads(_OfRuns):
    """Each segment is measured from its first values. Its sums are a column of an array."""

    def _start(self) -> None:
        self._origins = pl.DataFrame()  # a row for each segment that has values
        self._places = np.zeros(0, np.int64)  # of each segment among the origins, from 1
        self._sums = np.zeros((5 if isinstance(self._request, rq.Moments) else 6, 0))

    def add(self, rows: int, *values: pl.Series) -> None:
        if (whole := _frame(values).drop_nulls()).is_empty():
            return
        numbers, segments = whole[SEGMENT].to_numpy(), self._segmenter.keys.height
        bounds = np.searchsorted(numbers, np.arange(segments + 1))
        present = np.flatnonzero(np.diff(bounds))
        starts, counts = bounds[present], np.diff(bounds)[present]
        origins = self._origins_for(whole[starts], segments)
        with np.errstate(all="ignore"):  # NaN and infinity spread, as they should
            inputs = whole.drop(SEGMENT)
            gaps = [distances(each, origins[each.name].gather(whole[SEGMENT])).to_numpy() for each in inputs]
            means = [np.add.reduceat(each, starts) / counts for each in gaps]
            products = self._products(*(each - mean.repeat(counts) for each, mean in zip(gaps, means, strict=True)))
            later = np.zeros((len(self._sums), len(present)))
            sums = [counts, *means, *(np.add.reduceat(each, starts) for each in products)]
            later[: len(sums)] = sums
            self._sums = _grown(self._sums, segments)
            self._sums[:, present] = self._pooled(self._sums[:, present], later)

    def _origins_for(self, firsts: pl.DataFrame, segments: int) -> pl.DataFrame:
        """Return the origins by the segments' numbers, given a batch's first row of each segment."""
        self._places = _grown(self._places, segments)
        new = firsts.filter(pl.Series(self._places[firsts[SEGMENT].to_numpy()] == 0))
        self._places[new[SEGMENT].to_numpy()] = self._origins.height + 1 + np.arange(new.height)
        self._origins = pl.concat([self._origins, new], rechunk=True) if self._origins.width else new
        return self._origins.select(pl.all().gather(np.maximum(self._places - 1, 0)))

    def _states(self) -> Iterator[tuple[int, State]]:
        sums = self._sums.T.tolist()
        for *origins, number in self._origins.iter_rows():
            count, *rest = sums[number]
            yield number, self._state(*origins, int(count), *rest)

    @abstractmethod
    def _products(self, *centred: Any) -> list[Any]: ...

    _pooled: Any
    _state: Any


class SegmentMoments(_Spreads):
    _pooled, _state = staticmethod(st.pooled_moments), st.MomentsState

    def _products(self, *centred: Any) -> list[Any]:
        squares = centred[0] * centred[0]
        return [squares] if self._request.order == 2 else [squares, squares * centred[0], squares * squares]


class SegmentCoMoments(_Spreads):
    _pooled, _state = staticmethod(st.pooled_co_moments), st.CoMomentsState

    def _products(self, *centred: Any) -> list[Any]:
        x, y = centred
        return [x * x, y * y, x * y]


class SegmentBins(SegmentAccumulator):
    def _start(self) -> None:
        self._counts = np.zeros((self._request.bins + 1, 0), np.intp)  # the last row counts those outside

    def add(self, rows: int, *values: pl.Series) -> None:
        found, numbers = _frame(values).drop_nulls()
        places, outside = bin_places(self._request, found)
        self._counts = _grown(self._counts, self._segmenter.keys.height)
        np.add.at(self._counts, (places.to_numpy(), numbers.to_numpy()), 1)
        self._counts[-1] += self._segmenter.count(numbers.filter(outside))

    def _states(self) -> Iterator[tuple[int, State]]:
        for number, (*counts, outside) in enumerate(self._counts.T.tolist()):
            yield number, st.BinsState(tuple(counts), outside)


class SegmentValues(SegmentAccumulator):
    def _start(self) -> None:
        self._batches: list[pl.DataFrame] = []

    def add(self, rows: int, *values: pl.Series) -> None:
        self._batches.append(_frame(values).drop_nulls())

    def _states(self) -> Iterator[tuple[int, State]]:
        for number, rows in _apart(pl.concat(self._batches)) if self._batches else ():
            yield number, ValuesState(rows)


class SegmentFirstRows(SegmentAccumulator):
    def _start(self) -> None:
        self._rows: list[pl.DataFrame] = []

    def add(self, rows: int, *values: pl.Series) -> None:
        is_early = pl.int_range(pl.len()).over(SEGMENT) < self._request.limit
        *cells, numbers = _frame(values).filter(is_early)
        kept = cut(_frame((*cells, numbers)), self._request.longest)
        self._rows = [pl.concat([*self._rows, kept]).filter(is_early)]

    def _states(self) -> Iterator[tuple[int, State]]:
        for number, rows in _apart(self._rows[0]) if self._rows else ():
            yield number, FirstRowsState(rows, self._request.limit)


def _leaders(counts: pl.DataFrame, limit: int) -> pl.DataFrame:
    """Return the commonest keys of each segment, in order."""
    contenders = counts.filter(pl.col(COUNT).rank("min", descending=True).over(SEGMENT) <= limit)
    return detached(ordered_counts(contenders).filter(pl.int_range(pl.len()).over(SEGMENT) < limit).collect())


def _shown(leaders: list[pl.DataFrame], limit: int) -> Mapping[int, ValueCounts]:
    shown: defaultdict[int, ValueCounts] = defaultdict(tuple)
    if leaders:
        top = _leaders(pl.concat(leaders), limit)
        for number, each in zip(top[SEGMENT], key_values(top.drop(SEGMENT)), strict=True):
            shown[number] += (each,)
    return shown


class SegmentKeys(SegmentAccumulator):
    """Counts every key of each segment, on disk if need be."""

    def _start(self) -> None:
        self._counts = KeyCounts()

    def add(self, rows: int, *values: pl.Series) -> None:
        self._counts.add(_frame(values))

    def _parts(self) -> Iterator[pl.DataFrame]:
        return (part for part in self._counts.parts() if not part.is_empty())

    def _states(self) -> Iterator[tuple[int, State]]:
        for number, counts in _apart(pl.concat(parts)) if (parts := list(self._parts())) else ():
            yield number, KeysState(counts)

    def _results(self) -> Iterator[tuple[int, object]]:
        return super()._results() if self._measurement.as_state else self._tallies()

    def _tallies(self) -> Iterator[tuple[int, ValueTally]]:
        segments, limit, leaders = self._segmenter.keys.height, self._request.limit, []
        rows, filled = np.zeros((2, segments), np.intp)
        for part in self._parts():
            whole = part.drop_nulls()
            for total, counts in ((rows, part), (filled, whole)):
                np.add.at(total, counts[SEGMENT].to_numpy(), counts[COUNT].to_numpy())
            leaders.append(_leaders(whole, limit))
        shown = _shown(leaders, limit)
        for number, count in _each(rows):
            yield number, ValueTally(count, count - int(filled[number]), shown[number], exact=True)


class SegmentRepeats(SegmentCounter):
    """Finds the keys that repeat with the segment's number as one more key, and so never lists the others."""

    def _start(self) -> None:
        super()._start()
        self._finder = RepeatFinder(self._request)
        self._is_first_pass = True

    def _take(self, batch: ScanBatch, where: Expr, numbered: Numbered) -> None:
        if self._is_first_pass:
            super()._take(batch, where, numbered)
        self._finder.add(batch.count(where), *batch.values(self.inputs, where), batch.kept(numbered.numbers, where))

    def needs_another_pass(self) -> bool:
        self._is_first_pass = False
        return not self._segmenter.failure and self._finder.needs_another_pass()

    def _parts(self) -> Iterator[pl.DataFrame]:
        parts = self._finder.repeated().parts()
        return (part.rename({part.columns[-2]: SEGMENT}) for part in parts if not part.is_empty())

    def _results(self) -> Iterator[tuple[int, object]]:
        (keys, in_repeats, entropy), leaders = np.zeros((3, len(self._rows))), []
        for part in self._parts():
            numbers, counts = part[SEGMENT].to_numpy(), part[COUNT].to_numpy()
            shares = counts / self._rows[numbers]
            for total, amounts in ((keys, None), (in_repeats, counts), (entropy, -shares * np.log(shares))):
                total += np.bincount(numbers, amounts, len(total))
            leaders.append(_leaders(part, REPEATS_SHOWN))
        shown = _shown(leaders, REPEATS_SHOWN)
        for at, rows in _each(self._rows):
            yield at, Repeats.of(rows, int(keys[at]), int(in_repeats[at]), float(entropy[at]), shown[at])

    def repeated(self) -> KeyCounts:
        """Return the keys that repeat, each followed by the values of its segment that are not among its own."""
        found, by = KeyCounts(), self._segmenter.by
        for part in self._parts():
            segments = self._segmenter.keys[part[SEGMENT]]
            keys = dict(zip((*self.inputs, *by), (*part.drop(SEGMENT, COUNT), *segments), strict=True))
            found.add_counted(key_frame(list(keys.values())).with_columns(part[COUNT]))
        return found


_ACCUMULATORS: Mapping[type, type[SegmentAccumulator]] = {
    rq.Count: SegmentCounter,
    rq.Extremes: SegmentExtremes,
    rq.Total: SegmentTotals,
    rq.Moments: SegmentMoments,
    rq.CoMoments: SegmentCoMoments,
    rq.Histogram: SegmentBins,
    rq.Ranked: SegmentValues,
    rq.FirstRows: SegmentFirstRows,
    rq.Commonest: SegmentKeys,
    rq.Frequencies: SegmentRepeats,
}


def by_segment(asked: Request[Any], segmenter: Segmenter) -> SegmentAccumulator:
    request, _, as_state = Measurement.of(asked)
    if isinstance(request, rq.Histogram) and not request.edges:
        return SegmentValues(asked, segmenter)
    if isinstance(request, rq.Frequencies) and as_state:
        return SegmentKeys(asked, segmenter)
    return _ACCUMULATORS[type(request)](asked, segmenter)
