"""Accumulators for counts and statistics. Each batch gives a state, and the states are merged."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from typing import Any, cast

import polars as pl

from dqdl.engines.polars.accumulator import Accumulator, StateAccumulator
from dqdl.engines.polars.key_counts import key_frame
from dqdl.engines.polars.states import FirstRowsState, ValuesState, bins_of, empty_state
from dqdl.frames.columns import detached
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary.measurements import Measurement
from dqdl.vocabulary.states import CoMomentsState, CountState, ExtremesState, MomentsState, State, TotalState

_WHOLE_NUMBERS_A_FLOAT_KEEPS = 2**52


class Summarizer(StateAccumulator):
    """For the requests whose state is a few numbers."""

    def __init__(self, measurement: Measurement) -> None:
        super().__init__(measurement)
        self._state = empty_state(measurement.request)

    def add(self, rows: int, *values: pl.Series) -> None:
        request = self.measurement.request
        state = _STATES_OF_A_BATCH[type(request)](request, *values) if values else CountState(rows)
        self._state = self._state.merge(state)

    def state(self) -> State:
        return self._state


def _extremes(request: rq.Extremes, numbers: pl.Series) -> ExtremesState:
    has_nan = numbers.dtype.is_float() and numbers.is_nan().any()  # quicker than `nan_max`
    return ExtremesState(numbers.min(), math.nan if has_nan else numbers.max())


def _total(request: rq.Total, numbers: pl.Series) -> TotalState:
    if numbers.dtype.is_float():
        return TotalState(numbers.count(), float(numbers.cast(pl.Float64).sum()))
    steps = numbers.to_physical()
    bound = len(steps) * _largest(steps)
    if bound < 2**127:
        total = int(steps.cast(pl.Int64 if bound < 2**63 else pl.Int128).sum())
    else:
        total = sum(steps.drop_nulls().to_list())
    return TotalState(numbers.count(), scaled(total, numbers.dtype))


def _largest(numbers: pl.Series) -> float:
    """Return the largest magnitude, or 0 of no numbers."""
    return max(abs(cast("float", end or 0)) for end in (numbers.min(), numbers.max()))


def scaled(steps: int, dtype: pl.DataType) -> int | Decimal:
    """Return the number that a physical value of this type stands for."""
    return Decimal(f"{steps}E-{dtype.scale}") if isinstance(dtype, pl.Decimal) and dtype.scale else steps


def distances(numbers: pl.Series, origins: pl.Series) -> pl.Series:
    """Return how far each number lies from its origin, or from the only one. Whole numbers are subtracted exactly."""
    ends, starts = numbers.to_physical(), origins.to_physical()
    gaps = ends.cast(pl.Float64) - (sizes := starts.cast(pl.Float64))
    if numbers.dtype.is_float():
        return gaps
    if _largest(sizes) >= _WHOLE_NUMBERS_A_FLOAT_KEEPS:
        end, start = (pl.lit(each).cast(pl.Int128, strict=False) for each in (ends, starts))
        halves = (end // 2 - start // 2).cast(pl.Float64)  # the whole difference could overflow
        gaps = pl.select((2 * halves + (end % 2 - start % 2).cast(pl.Float64)).fill_null(gaps)).to_series()
    return gaps / 10.0**numbers.dtype.scale if isinstance(numbers.dtype, pl.Decimal) else gaps


def _mean(values: pl.Series) -> float:
    return float(values.sum()) / len(values)


def _moments(request: rq.Moments, values: pl.Series) -> MomentsState:
    """Close values are measured from the lowest, so a large offset costs no precision and a constant gives 0."""
    if not (count := len(values) - values.null_count()):
        return MomentsState()
    numbers = values.cast(pl.Float64) if values.dtype.is_float() else values
    lowest, highest = cast("tuple[Any, Any]", (numbers.min(), numbers.max()))
    origin = lowest if highest - lowest < abs(lowest) else 0
    gaps = numbers.to_physical()
    gaps = gaps - pl.Series([gaps.min()], dtype=gaps.dtype) if origin else gaps
    if isinstance(values.dtype, pl.Decimal):
        gaps = gaps.cast(pl.Float64) / 10.0**values.dtype.scale
    mean = cast("float", gaps.mean())
    if request.order == 2:
        return MomentsState(origin, count, mean, cast("float", gaps.var(ddof=0)) * count)
    centred = gaps - mean
    squares = centred * centred
    powers = (squares, squares * centred, squares * squares)
    return MomentsState(origin, count, mean, *(float(power.sum()) for power in powers))


def _co_moments(request: rq.CoMoments, *values: pl.Series) -> CoMomentsState:
    if (pairs := key_frame(values).drop_nulls()).is_empty():
        return CoMomentsState()
    x, y = (distances(numbers, numbers.head(1)) for numbers in pairs)
    mean_x, mean_y = _mean(x), _mean(y)
    x, y = x - mean_x, y - mean_y
    sums = (float(product.sum()) for product in (x * x, y * y, x * y))
    return CoMomentsState(pairs[0, 0], pairs[0, 1], len(x), mean_x, mean_y, *sums)


_STATES_OF_A_BATCH: dict[type, Callable[..., Any]] = {
    rq.Extremes: _extremes,
    rq.Total: _total,
    rq.Moments: _moments,
    rq.CoMoments: _co_moments,
    rq.Histogram: bins_of,
}


class ValueKeeper(StateAccumulator):
    """Holds its column in memory."""

    def __init__(self, measurement: Measurement) -> None:
        super().__init__(measurement)
        self._state = ValuesState()

    def add(self, rows: int, *values: pl.Series) -> None:
        self._state = self._state.merge(ValuesState(key_frame(values).drop_nulls()))

    def state(self) -> State:
        return self._state


class RowKeeper(StateAccumulator):
    def __init__(self, measurement: Measurement) -> None:
        super().__init__(measurement)
        self._request = cast("rq.FirstRows", measurement.request)
        self._state = FirstRowsState(limit=self._request.limit)

    def add(self, rows: int, *values: pl.Series) -> None:
        wanted = self._request.limit - self._state.rows.height
        kept = cut(key_frame(values).head(wanted), self._request.longest)
        self._state = self._state.merge(replace(self._state, rows=kept))
        self.is_full = rows >= wanted

    def state(self) -> State:
        return self._state


def cut(rows: pl.DataFrame, longest: int) -> pl.DataFrame:
    """Shorten cells before they become Python's objects, of which each request has its own copy."""

    def shortened(cells: pl.Expr, dtype: pl.DataType) -> pl.Expr | None:
        match dtype:
            case pl.String() | pl.Categorical() | pl.Enum():
                return cells.cast(pl.String).str.head(longest)
            case pl.Binary():
                return cells.bin.head(longest)
            case pl.List():
                return cells.list.head(longest)
        return None

    changes = (shortened(pl.col(name), dtype) for name, dtype in rows.schema.items())
    return detached(rows.with_columns(each for each in changes if each is not None))


class BitKeeper(Accumulator):
    """Holds one bit for each row."""

    def __init__(self, request: rq.Remember) -> None:
        self.inputs = request.inputs
        self._bits = pl.Series(dtype=pl.Boolean)

    def add(self, rows: int, *values: pl.Series) -> None:
        self._bits.append(values[0])

    def answer(self) -> pl.Series:
        return self._bits
