"""What the engine is asked of a run of rows: each field's nulls and totals, and the rows that the sample picks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dqdl.engines.polars.accumulator import Accumulate, Accumulator
from dqdl.engines.polars.engine import PolarsEngine
from dqdl.errors import RuleError, SourceError
from dqdl.frames.columns import detached
from dqdl.sources.table import Table
from dqdl.vocabulary import expressions as ex
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary.states import ExtremesState, MomentsState, StateOf
from dqdl.vocabulary.types import Kind
from recommender.data.fields import ProfiledField


class FieldSummary(NamedTuple):
    nulls: int = 0
    ends: ExtremesState = ExtremesState()  # of the finite values, as are the moments
    moments: MomentsState = MomentsState()

    def merge(self, later: FieldSummary) -> FieldSummary:
        return FieldSummary(self.nulls + later.nulls, self.ends.merge(later.ends), self.moments.merge(later.moments))


class RowsSummary(NamedTuple):
    rows: int
    fields: Sequence[FieldSummary]
    sample: Sequence[pl.DataFrame]
    riders: Mapping[Accumulate, Any]  # their answers, of the latest run

    def merge(self, later: RowsSummary) -> RowsSummary:
        fields = list(map(FieldSummary.merge, self.fields, later.fields))
        return RowsSummary(self.rows + later.rows, fields, [*self.sample, *later.sample], later.riders)


class RunSummarizer(NamedTuple):
    """Sums up runs of a table's rows. It travels to the executors."""

    table: str
    fields: Mapping[str, ProfiledField]  # by their names in `values`
    values: Mapping[str, pl.Expr]  # what the sample keeps of each row
    picked: NDArray[np.int64]  # the sample's places among all the rows, in order

    def nothing(self) -> RowsSummary:
        return RowsSummary(0, [FieldSummary()] * len(self.fields), [], {})

    def run(self, rows: pl.LazyFrame, first_row: int, riders: Sequence[Accumulate] = ()) -> RowsSummary:
        """The `riders` join the scan, and may read the `values` by name."""
        ordered = {name: field for name, field in self.fields.items() if field.is_ordered}
        finite = {f"finite {name}": _finite(name, field) for name, field in ordered.items()}
        totals = {name: _totals(ex.Field(values)) for name, values in zip(ordered, finite, strict=True)}
        sampling = take(list(self.values), partial(_Sampler, list(self.values), self.picked - (first_row - 1)))
        table = Table(self.table, rows.select(**self.values).with_columns(**finite))
        requests = [sampling, *riders, *chain.from_iterable(totals.values())]
        answers: dict[rq.Request[Any], Any] = PolarsEngine({ex.PRIMARY: table}, datetime.now(UTC)).measure(requests)
        if fault := next((each for each in answers.values() if isinstance(each, RuleError)), None):
            raise SourceError(f"cannot profile {self.table}: {fault}")
        sampler: _Sampler = answers[sampling]
        fields = [
            FieldSummary(sampler.nulls[name], *(answers[request] for request in totals.get(name, ())))
            for name in self.fields
        ]
        return RowsSummary(sampler.seen, fields, sampler.sample, {each: answers[each] for each in riders})


def take(names: Sequence[str], start: Callable[[], Accumulator]) -> Accumulate:
    """Return the request that gives these of a summarizer's `values` to an accumulator."""
    return Accumulate(tuple(map(ex.Field, names)), start)


def _totals(numbers: ex.Expr) -> list[StateOf]:
    return [StateOf(rq.Extremes(numbers)), StateOf(rq.Moments(numbers))]


def _finite(name: str, field: ProfiledField) -> pl.Expr:
    value = field.comparable(pl.col(name))
    return pl.when(value.is_finite()).then(value) if field.type.kind is Kind.FLOAT else value


class _Sampler(Accumulator):
    """Keeps the picked rows, and notes the null counts that Polars has at hand. A test for null would decode text."""

    def __init__(self, names: Sequence[str], picked: NDArray[np.int64]) -> None:
        self._names, self._picked = names, picked
        self.seen, self.nulls, self.sample = 0, Counter[str](), list[pl.DataFrame]()

    def add(self, rows: int, *values: pl.Series) -> None:
        first, last = np.searchsorted(self._picked, [self.seen, self.seen + rows])
        frame = pl.DataFrame(dict(zip(self._names, values, strict=True)))
        self.sample.append(frame if last - first == rows else detached(frame[self._picked[first:last] - self.seen]))
        self.nulls.update(frame.null_count().row(0, named=True))
        self.seen += rows

    def answer(self) -> _Sampler:
        return self
