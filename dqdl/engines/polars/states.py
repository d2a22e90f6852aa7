"""The states that hold data values in bulk, as frames, and each request's state over no rows."""

from __future__ import annotations

import base64
import math
from collections.abc import Iterable, Sequence
from dataclasses import field, replace
from typing import Any, Self, cast

import polars as pl

from dqdl.common.immutables import frozen
from dqdl.engines.polars.key_counts import COUNT, commonest, key_frame, key_values, top_counts
from dqdl.frames.columns import detached
from dqdl.frames.dtypes import to_python
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary.measurements import Measurement, SegmentStates
from dqdl.vocabulary.requests import REPEATS_SHOWN, Binned, Quantity, Repeats, Request, ValueTally
from dqdl.vocabulary.states import BinsState, State, empty_summary


@frozen(eq=False)
class FrameState(State):
    holds_rows = True

    rows: pl.DataFrame = field(default_factory=pl.DataFrame)

    def merge(self, later: Self) -> Self:
        if self.rows.is_empty() or later.rows.is_empty():
            return later if self.rows.is_empty() else self
        return replace(self, rows=self._reduced(pl.concat([self.rows, later.rows], how="vertical_relaxed")))

    def with_rows(self, rows: Sequence[Sequence[object]]) -> Self:
        """Return the state that holds these rows, which another engine found."""
        return replace(self, rows=self._framed([pl.Series(values) for values in zip(*rows, strict=True)]))

    def to_json(self) -> str:
        return base64.b64encode(self.rows.write_ipc_stream(None, compression="zstd").getvalue()).decode()

    def from_json(self, stored: str) -> Self:
        return replace(self, rows=pl.read_ipc_stream(base64.b64decode(stored)))

    def _framed(self, columns: Sequence[pl.Series]) -> pl.DataFrame:
        return key_frame(columns)

    def _reduced(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows


class ValuesState(FrameState):
    """Every value but the nulls, in one column. Exact ranks need them all, as do bins whose edges are not known."""

    def answer(self, request: rq.Ranked | rq.Histogram) -> object:
        if self.rows.is_empty():
            return None
        values = self.rows.to_series()
        return _ranked(values, request) if isinstance(request, rq.Ranked) else _binned(values, request)


def _ranked(values: pl.Series, request: rq.Ranked) -> tuple[tuple[Quantity, Quantity, float], ...]:
    ordered = values.sort()
    positions = (share * (len(ordered) - 1) for share in request.shares)
    return tuple((ordered[math.floor(at)], ordered[math.ceil(at)], at % 1) for at in positions)


def _binned(values: pl.Series, request: rq.Histogram) -> Binned | None:
    if (finite := values.filter(values.is_finite())).is_empty():
        return None
    request = replace(request, edges=request.edges_over(cast("float", finite.min()), cast("float", finite.max())))
    return bins_of(request, values).answer(request)


def bin_places(request: rq.Histogram, values: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Return the bin of each value, none of which is null, and whether it lies beyond the edges."""
    numbers, edges = values.fill_nan(math.inf), request.edges
    places = pl.Series(edges[1:-1], dtype=pl.Float64).search_sorted(numbers, side="right")
    return places, ~numbers.is_between(edges[0], edges[-1])


def bins_of(request: rq.Histogram, values: pl.Series) -> BinsState:
    places, outside = bin_places(request, values.drop_nulls())
    counts = dict(places.alias("place").value_counts().iter_rows())
    return BinsState(tuple(counts.get(place, 0) for place in range(request.bins)), int(outside.sum()))


class KeysState(FrameState):
    """Every distinct key, with its COUNT in the last column."""

    def answer(self, request: rq.Frequencies | rq.Commonest) -> Repeats | ValueTally:
        counts = self.rows if self.rows.width else pl.DataFrame(schema={COUNT: pl.Int64})
        rows = int(counts[COUNT].sum())
        if isinstance(request, rq.Frequencies):
            return repeats_among(rows, [counts.filter(pl.col(COUNT) > 1)] if rows > counts.height else [])
        whole = counts.drop_nulls()
        return ValueTally(rows, rows - int(whole[COUNT].sum()), commonest(whole, request.limit), exact=True)

    def _framed(self, columns: Sequence[pl.Series]) -> pl.DataFrame:
        return key_frame(columns[:-1]).with_columns(columns[-1].alias(COUNT))

    def _reduced(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.group_by(pl.exclude(COUNT)).sum()


def repeats_among(rows: int, parts: Iterable[pl.DataFrame]) -> Repeats:
    """Return the frequencies of so many rows, given the keys that repeat in them with their COUNT."""
    keys, in_repeats, entropy, leaders = 0, 0, 0.0, []
    for repeated in parts:
        keys += repeated.height
        in_repeats += int(repeated[COUNT].sum())
        shares = repeated[COUNT] / rows
        entropy -= float((shares * shares.log()).sum())
        leaders.append(detached(top_counts(repeated, REPEATS_SHOWN)))
    shown = commonest(pl.concat(leaders), REPEATS_SHOWN) if leaders[1:] else key_values(leaders[0]) if leaders else ()
    return Repeats.of(rows, keys, in_repeats, entropy, shown)


@frozen(eq=False)
class FirstRowsState(FrameState):
    limit: int = 0

    def answer(self, request: rq.FirstRows) -> tuple[tuple[object, ...], ...]:
        return tuple(zip(*map(to_python, self.rows), strict=True))

    def _reduced(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.head(self.limit)


def empty_state(asked: Request[Any]) -> State:
    """Return the request's state over no rows. Its `from_json` reads any stored state of the request."""
    request, by, _ = Measurement.of(asked)
    if by:
        return SegmentStates(empty_state(request))
    match request:
        case rq.Ranked() | rq.Histogram(edges=()):
            return ValuesState()
        case rq.Frequencies() | rq.Commonest():
            return KeysState()
        case rq.FirstRows():
            return FirstRowsState(limit=request.limit)
    if (summary := empty_summary(request)) is None:
        raise TypeError(f"no state for {request!r}")
    return summary
