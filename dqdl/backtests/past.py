"""The history of a back-test: one of its own in memory, and the stored one if it is asked to backfill."""

from __future__ import annotations

import sqlite3
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, cast

from dqdl.backtests.records import CheckedBatch, counted_batches
from dqdl.errors import UsageError
from dqdl.history.baseline import Baseline
from dqdl.history.database import FILE
from dqdl.history.records import Point, Run, Series
from dqdl.history.runs import write_run
from dqdl.results.result import Result
from dqdl.results.stored_run import DatasetHistory, measurements_of

if TYPE_CHECKING:
    from dqdl.history.store import History


class ReplayedHistory:
    """The batches that have been judged so far. They are only stored once a rule asks for an earlier value."""

    def __init__(self, now: datetime) -> None:
        self.now = now
        self.was_read = False
        self._unstored: list[Result] = []
        self._db = sqlite3.connect(":memory:")
        self._db.executescript(FILE.schema)

    @property
    def baseline(self) -> Baseline:
        return cast("Baseline", self)  # rules use nothing of one but `points`

    def points(self, series: Series, limit: int) -> list[Point]:
        self.was_read = True
        for result in self._unstored:
            run = Run("", result.now, "", result.passed, result.score, result.row_count, (), measurements_of(result))
            write_run(self._db, run)
        self._unstored.clear()
        return Baseline(self._db, "", self.now, None).points(series, limit)

    def add(self, result: Result) -> None:
        self._unstored.append(result)

    def close(self) -> None:
        self._db.close()


def backfill(batches: Sequence[CheckedBatch], history: History, dataset: str) -> tuple[list[CheckedBatch], str]:
    """Record each batch that has no run yet. Return the batches, with their runs' ids, and a note on what was done."""
    times = sorted(run.time for run in history.runs(dataset))
    if times and not any(batch.label.end for batch in batches):
        raise UsageError(
            f'cannot backfill "{dataset}": it has runs, and batches with no dates have no place among them'
        )
    past = DatasetHistory(history, dataset)
    done = [
        batch._replace(result=past.record(replace(batch.result, notes=[f"Backfilled from the batch {batch.name}"])))
        if _is_due(batch, following, times)
        else batch
        for batch, following in zip(batches, [*batches[1:], None], strict=True)
    ]
    recorded = sum(batch.result.run_id is not None for batch in done)
    note = f'Recorded {counted_batches(recorded)} in the history of "{dataset}"'
    if recorded < len(done):
        note += f", and left out {len(done) - recorded:,} with a run already, an unfinished period or no value"
    return done, note


def _is_due(batch: CheckedBatch, following: CheckedBatch | None, times: Sequence[datetime]) -> bool:
    """Return whether the batch is whole, and no run lies between its end and the next batch's: that run checked it."""
    end, next_end = batch.label.end, following and following.label.end
    if batch.label.value is None or end is None:
        return batch.label.value is not None
    first_run = next(iter(times[bisect_left(times, end) :][:1]), None)
    has_run = first_run is not None and (first_run == end or next_end is None or first_run < next_end)
    return end <= batch.result.now and not has_run
