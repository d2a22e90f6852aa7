"""Accumulators for counts and statistics."""

from __future__ import annotations

import math
from decimal import Decimal
from typing import Any, cast

import polars as pl

from dqdl.common.numbers import is_nan
from dqdl.engines.polars.accumulator import Accumulator
from dqdl.frames.dtypes import to_python
from dqdl.vocabulary import requests
from dqdl.vocabulary.requests import Binned, Ends, JointSpread, Quantity, Spread, Summed

_WHOLE_NUMBERS_A_FLOAT_KEEPS = 2**52
_SAFE_TO_SUBTRACT = 2**125


class Counter(Accumulator):
    def __init__(self, request: requests.Count) -> None:
        self._rows = 0

    def add(self, rows: int, *values: pl.Series) -> None:
        self._rows += rows

    def answer(self) -> int:
        return self._rows


class BitKeeper(Accumulator):
    """One bit for each row."""

    def __init__(self, request: requests.Remember) -> None:
        self.inputs = (request.condition,)
        self._bits = pl.Series(dtype=pl.Boolean)

    def add(self, rows: int, *values: pl.Series) -> None:
        self._bits.append(values[0])

    def answer(self) -> pl.Series:
        return self._bits


class RowKeeper(Accumulator):
    def __init__(self, request: requests.FirstRows) -> None:
        self.inputs, self._limit, self._longest = request.values, request.limit, request.longest
        self._rows: list[tuple[object, ...]] = []

    def add(self, rows: int, *values: pl.Series) -> None:
        wanted = self._limit - len(self._rows)
        self._rows += zip(*(to_python(_cut(each.head(wanted), self._longest)) for each in values), strict=True)
        self.is_full = len(self._rows) >= self._limit

    def answer(self) -> tuple[tuple[object, ...], ...]:
        return tuple(self._rows)


def _cut(cells: pl.Series, longest: int) -> pl.Series:
    """Before they become Python's objects, of which each request has its own copy."""
    match cells.dtype:
        case pl.String() | pl.Categorical() | pl.Enum():
            return cells.cast(pl.String).str.head(longest)
        case pl.Binary():
            return cells.bin.head(longest)
        case pl.List():
            return cells.list.head(longest)
        case _:
            return cells


class ExtremesFinder(Accumulator):
    def __init__(self, request: requests.Extremes) -> None:
        self.inputs = (request.value,)
        self._ends: list[Any] = []

    def add(self, rows: int, *values: pl.Series) -> None:
        (numbers,) = values
        if numbers.null_count() < rows:
            self._ends += [numbers.min(), numbers.nan_max() if numbers.dtype.is_float() else numbers.max()]

    def answer(self) -> Ends | None:
        ordered = sorted(self._ends, key=lambda end: (is_nan(end), end))
        return Ends(ordered[0], ordered[-1]) if ordered else None


class Adder(Accumulator):
    def __init__(self, request: requests.Total) -> None:
        self.inputs = (request.value,)
        self._values = self._scale = 0
        self._parts: list[Any] = []

    def add(self, rows: int, *values: pl.Series) -> None:
        (numbers,) = values
        self._values += rows - numbers.null_count()
        if numbers.dtype.is_float():
            self._parts.append(float(numbers.cast(pl.Float64).sum()))
            return
        if isinstance(numbers.dtype, pl.Decimal):
            self._scale, numbers = numbers.dtype.scale, numbers.to_physical()
        largest = max(abs(cast("int", end or 0)) for end in (numbers.min(), numbers.max()))
        if largest * rows < 2**127:
            self._parts.append(numbers.cast(pl.Int64 if largest * rows < 2**63 else pl.Int128).sum())
        else:
            self._parts.append(sum(numbers.drop_nulls().to_list()))

    def answer(self) -> Summed:
        total = sum(self._parts)
        if isinstance(total, float):
            return Summed(self._values, math.fsum(self._parts) if math.isfinite(total) else total)
        return Summed(self._values, Decimal(f"{total}E-{self._scale}") if self._scale else total)


class _Origin:
    """Measures from the first value seen, so that a large offset costs no precision and a constant gives exactly 0."""

    def __init__(self) -> None:
        self._first: Any = None

    def distances(self, numbers: pl.Series) -> pl.Series:
        numbers = numbers.cast(pl.Float64) if numbers.dtype.is_float() else numbers
        physical = numbers.to_physical()
        if self._first is None:
            self._first = physical[0]
        if numbers.dtype.is_float() or not _WHOLE_NUMBERS_A_FLOAT_KEEPS <= abs(self._first) < _SAFE_TO_SUBTRACT:
            distances = physical.cast(pl.Float64) - float(self._first)
        else:
            distances = (physical.cast(pl.Int128) - pl.Series([self._first], dtype=pl.Int128)).cast(pl.Float64)
        return distances / 10.0**numbers.dtype.scale if isinstance(numbers.dtype, pl.Decimal) else distances


def _mean(values: pl.Series) -> float:
    return float(values.sum()) / len(values)


class MomentsFinder(Accumulator):
    def __init__(self, request: requests.Moments) -> None:
        self.inputs = (request.value,)
        self._order, self._origin = request.order, _Origin()
        self._batches: list[tuple[int, float, float, float, float]] = []

    def add(self, rows: int, *values: pl.Series) -> None:
        if (numbers := values[0].drop_nulls()).is_empty():
            return
        distances = self._origin.distances(numbers)
        mean, count = _mean(distances), len(distances)
        if self._order == 2:
            self._batches.append((count, mean, cast("float", distances.var(ddof=0)) * count, 0.0, 0.0))
            return
        centred = distances - mean
        squares = centred * centred
        m2, m3, m4 = (float(power.sum()) for power in (squares, squares * centred, squares * squares))
        self._batches.append((count, mean, m2, m3, m4))

    def answer(self) -> Spread:
        total = sum(count for count, *_ in self._batches)
        overall = sum(count * mean / total for count, mean, *_ in self._batches)
        sum2 = sum3 = sum4 = 0.0
        for count, mean, m2, m3, m4 in self._batches:
            shift = mean - overall
            square = shift * shift
            sum2 += m2 + count * square
            sum3 += m3 + 3 * shift * m2 + count * square * shift
            sum4 += m4 + 4 * shift * m3 + 6 * square * m2 + count * square * square
        return Spread(total, sum2, sum3, sum4)


class CoMomentsFinder(Accumulator):
    def __init__(self, request: requests.CoMoments) -> None:
        self.inputs = (request.x, request.y)
        self._origins = (_Origin(), _Origin())
        self._batches: list[tuple[int, float, float, float, float, float]] = []

    def add(self, rows: int, *values: pl.Series) -> None:
        pairs = pl.DataFrame({"x": values[0], "y": values[1]}).drop_nulls()
        if pairs.is_empty():
            return
        x, y = (origin.distances(numbers) for origin, numbers in zip(self._origins, pairs, strict=True))
        mean_x, mean_y = _mean(x), _mean(y)
        x, y = x - mean_x, y - mean_y
        self._batches.append((len(x), mean_x, mean_y, float((x * x).sum()), float((y * y).sum()), float((x * y).sum())))

    def answer(self) -> JointSpread:
        total = sum(count for count, *_ in self._batches)
        overall_x = sum(count * mean / total for count, mean, *_ in self._batches)
        overall_y = sum(count * mean / total for count, _, mean, *_ in self._batches)
        sum_xx = sum_yy = sum_xy = 0.0
        for count, mean_x, mean_y, xx, yy, xy in self._batches:
            shift_x, shift_y = mean_x - overall_x, mean_y - overall_y
            sum_xx += xx + count * shift_x * shift_x
            sum_yy += yy + count * shift_y * shift_y
            sum_xy += xy + count * shift_x * shift_y
        return JointSpread(total, sum_xx, sum_yy, sum_xy)


class Ranker(Accumulator):
    """Exact ranks need every value, so this one holds its column in memory."""

    def __init__(self, request: requests.Ranked) -> None:
        self.inputs = (request.value,)
        self._shares = request.shares
        self._batches: list[pl.Series] = []

    def add(self, rows: int, *values: pl.Series) -> None:
        if not (numbers := values[0].drop_nulls()).is_empty():
            self._batches.append(numbers)

    def answer(self) -> tuple[tuple[Quantity, Quantity, float], ...] | None:
        if not self._batches:
            return None
        ordered = pl.concat(self._batches).sort()
        positions = (share * (len(ordered) - 1) for share in self._shares)
        return tuple((ordered[math.floor(at)], ordered[math.ceil(at)], at % 1) for at in positions)


class Binner(Accumulator):
    """Without edges it holds its column in memory until the range is known."""

    def __init__(self, request: requests.Histogram) -> None:
        self.inputs = (request.value,)
        self._request, self._edges = request, request.edges
        self._waiting: list[pl.Series] = []
        self._counts = [0] * request.bins
        self._outside = 0

    def add(self, rows: int, *values: pl.Series) -> None:
        numbers = values[0].drop_nulls().fill_nan(math.inf)
        if self._edges:
            self._count(numbers)
        else:
            self._waiting.append(numbers)

    def answer(self) -> Binned | None:
        numbers = pl.concat(self._waiting or [pl.Series(dtype=pl.Float64)])
        if not (finite := numbers.filter(numbers.is_finite())).is_empty():
            self._edges = self._request.edges_over(cast("float", finite.min()), cast("float", finite.max()))
            self._count(numbers)
        return Binned(self._edges, tuple(self._counts), self._outside) if any(self._counts) else None

    def _count(self, numbers: pl.Series) -> None:
        self._outside += int((~numbers.is_between(self._edges[0], self._edges[-1])).sum())
        places = pl.Series(self._edges[1:-1], dtype=pl.Float64).search_sorted(numbers, side="right")
        for place, count in places.alias("place").value_counts().iter_rows():
            self._counts[place] += count
