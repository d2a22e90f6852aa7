"""One streaming pass over a table, shared by all the requests on it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import polars as pl

from dqdl.engines.polars.accumulator import Accumulator
from dqdl.engines.polars.batch import ScanBatch
from dqdl.engines.polars.plan import PolarsPlan
from dqdl.engines.polars.spans import SpanReader
from dqdl.frames.scans import joined_batches, require_all_rows, scan_batches
from dqdl.sources.formats.row_groups import row_groups
from dqdl.sources.table import Table
from dqdl.vocabulary.engine import Progress
from dqdl.vocabulary.expressions import TRUE, Expr, any_of
from dqdl.vocabulary.requests import FirstRows, Request

FAULTS = (Exception, pl.exceptions.PanicException)  # whatever goes wrong for one rule must spare the others
_BATCH_ROWS = 500_000
_ROWS_WORTH_THREADS = 20_000
_BATCH_CELLS = 25_000_000
_CELLS_A_VALUE = {pl.Boolean(): 1 / 64, pl.String(): 4}
_FORMATS_THAT_COUNT = ("parquet", "arrow", "delta", "iceberg")
_ROW_COUNTS: WeakKeyDictionary[Table, int] = WeakKeyDictionary()


def batches(plan: PolarsPlan, expressions: Iterable[Expr], stage: str, progress: Progress) -> Iterator[ScanBatch]:
    wanted = [expression for expression in dict.fromkeys(expressions) if expression != TRUE]
    if not wanted:
        yield ScanBatch(plan.frame.select(pl.len()).collect().item(), {})
        return
    done = 0
    for batch in _read(plan, wanted):
        done += batch.rows
        yield batch
        del batch
        progress(stage, done)
    _require_all_rows(plan.table, done)


def _require_all_rows(table: Table, scanned: int) -> None:
    """Every pass must give the rows that the format counts, or else those of the first pass."""
    if table not in _ROW_COUNTS:
        _ROW_COUNTS[table] = table.count() if table.options.format in _FORMATS_THAT_COUNT else scanned
    require_all_rows(table.name, scanned, _ROW_COUNTS[table])


def _read(plan: PolarsPlan, wanted: Sequence[Expr]) -> Iterator[ScanBatch]:
    frame = plan.select(wanted)
    cells = sum(_CELLS_A_VALUE.get(dtype, 1) for dtype in frame.collect_schema().values())
    size = min(_BATCH_ROWS, max(1_000, int(_BATCH_CELLS / cells)))
    if plan.frame is plan.table.frame and (groups := row_groups(plan.table, size)):
        return SpanReader(plan, wanted, groups).batches()

    def batch(rows: pl.DataFrame) -> ScanBatch:
        return ScanBatch(rows.height, dict(zip(wanted, rows, strict=True)))

    return map(batch, scan_batches(frame, size))


def _picked(
    samples: Sequence[FirstRows], plan: PolarsPlan, expressions: Iterable[Expr], stage: str, progress: Progress
) -> Iterator[ScanBatch]:
    """Yield only the rows that some sample wants, and as soon as they might be enough, so that the scan can end."""
    wanted = [expression for expression in dict.fromkeys(expressions) if expression != TRUE]
    frame = plan.select(wanted, where=any_of(sample.where for sample in samples))
    progress(stage, 0)
    for rows in joined_batches(scan_batches(frame), min(_BATCH_ROWS, sum(sample.limit for sample in samples))):
        yield ScanBatch(rows.height, dict(zip(wanted, rows, strict=True)))


def feed(plan: PolarsPlan, accumulators: Mapping[Request[Any], Accumulator], progress: Progress) -> None:
    """Make one pass for all, and another for those that then ask for it."""
    stage, samples = "checking", [request for request in accumulators if isinstance(request, FirstRows)]
    read = partial(_picked, samples) if len(samples) == len(accumulators) else batches
    while accumulators:
        hungry = [(request.where, accumulator) for request, accumulator in accumulators.items()]
        needed = (expression for request in accumulators for expression in request.expressions)
        for batch in read(plan, needed, stage, progress):
            _share_out(batch, hungry)
            del batch
            if not (hungry := [(where, accumulator) for where, accumulator in hungry if not accumulator.is_full]):
                break
        accumulators = {request: each for request, each in accumulators.items() if each.needs_another_pass()}
        stage = "confirming repeats"


def _share_out(batch: ScanBatch, accumulators: Sequence[tuple[Expr, Accumulator]]) -> None:
    def give(where: Expr, accumulator: Accumulator) -> None:
        if batch.count(where):
            accumulator.take(batch, where)

    if batch.rows < _ROWS_WORTH_THREADS:
        for each in accumulators:
            give(*each)
        return
    with ThreadPoolExecutor(pl.thread_pool_size()) as threads:
        list(threads.map(give, *zip(*accumulators, strict=True)))
