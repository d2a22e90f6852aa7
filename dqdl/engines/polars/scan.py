"""One streaming pass over a table, shared by all the requests on it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import polars as pl

from dqdl.engines.polars.accumulator import Accumulator
from dqdl.engines.polars.plan import Plan
from dqdl.sources.formats.parquet import row_groups
from dqdl.sources.reading import failure
from dqdl.sources.table import Table
from dqdl.vocabulary.engine import Progress
from dqdl.vocabulary.expressions import TRUE, Expr
from dqdl.vocabulary.requests import Request

FAULTS = (Exception, pl.exceptions.PanicException)  # whatever goes wrong for one rule must spare the others
_BATCH_ROWS = 500_000
_ROWS_WORTH_THREADS = 20_000
_BATCH_CELLS = 25_000_000


class Batch:
    """Some rows, with the value of each expression that the scan was asked for."""

    def __init__(self, rows: int, values: dict[Expr, pl.Series]) -> None:
        self.rows = rows
        self._values = values
        self._counts = {TRUE: rows}

    def count(self, where: Expr) -> int:
        if where not in self._counts:
            self._counts[where] = int(self._values[where].sum())
        return self._counts[where]

    def values(self, expressions: Sequence[Expr], where: Expr) -> list[pl.Series]:
        whole = [self._values[expression] for expression in expressions]
        return whole if self.count(where) == self.rows else [each.filter(self._values[where]) for each in whole]


def batches(plan: Plan, expressions: Iterable[Expr], stage: str, progress: Progress) -> Iterator[Batch]:
    """Polars would hold several row groups ahead of the caller, so large ones are asked for one at a time."""
    wanted = [expression for expression in dict.fromkeys(expressions) if expression != TRUE]
    if not wanted:
        yield Batch(plan.frame.select(pl.len()).collect().item(), {})
        return
    frame = plan.select(wanted)
    done = 0
    size = min(_BATCH_ROWS, max(1_000, _BATCH_CELLS // len(wanted)))
    spans = row_groups(plan.table, size) if plan.frame is plan.table.frame else None
    for rows in (frame.slice(*span).collect() for span in spans) if spans else frame.collect_batches(chunk_size=size):
        yield Batch(rows.height, dict(zip(wanted, rows.get_columns(), strict=True)))
        done += rows.height
        del rows
        progress(stage, done)


def feed(plan: Plan, accumulators: Mapping[Request[Any], Accumulator], progress: Progress) -> None:
    """One pass for all, and another for those that then ask for it."""
    stage = "checking"
    while accumulators:
        hungry = [(request.where, accumulator) for request, accumulator in accumulators.items()]
        needed = (expression for request in accumulators for expression in request.expressions)
        for batch in batches(plan, needed, stage, progress):
            _share_out(batch, hungry)
            del batch
            if not (hungry := [(where, accumulator) for where, accumulator in hungry if not accumulator.is_full]):
                break
        accumulators = {request: each for request, each in accumulators.items() if each.needs_another_pass()}
        stage = "confirming repeats"


def _share_out(batch: Batch, accumulators: Sequence[tuple[Expr, Accumulator]]) -> None:
    def give(where: Expr, accumulator: Accumulator) -> None:
        if rows := batch.count(where):
            accumulator.add(rows, *batch.values(accumulator.inputs, where))

    if batch.rows < _ROWS_WORTH_THREADS:
        for each in accumulators:
            give(*each)
        return
    with ThreadPoolExecutor(pl.thread_pool_size()) as threads:
        list(threads.map(give, *zip(*accumulators, strict=True)))


def require_readable(table: Table) -> None:
    """After a fault: a table that cannot even be read is no single rule's trouble."""
    try:
        for _ in table.frame.collect_batches():
            pass
    except FAULTS as error:
        raise failure(table, error) from None
