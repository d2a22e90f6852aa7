"""The history of a back-test: one of its own in memory, and the stored one if it is asked to backfill."""

from __future__ import annotations

import sqlite3
from bisect import bisect_left
from collections import defaultdict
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


def backfill(
    batches: Sequence[CheckedBatch], history: History, datasets: Sequence[str]
) -> tuple[list[CheckedBatch], list[str]]:
    """Record each batch that has no run yet in its dataset. Return the batches, with their runs' ids, and notes."""
    places = defaultdict(list)
    for place, dataset in enumerate(datasets):
        places[dataset].append(place)
    due = {name: _due(batches, own, history, name) for name, own in places.items()}  # so a refusal records nothing
    done = list(batches)
    for name, own in due.items():
        for place in own:
            result = replace(done[place].result, notes=[f"Backfilled from the batch {done[place].name}"])
            done[place] = done[place]._replace(result=DatasetHistory(history, name).record(result))
    notes = [f'Recorded {counted_batches(len(own))} in the history of "{name}"' for name, own in due.items() if own]
    if left_out := len(done) - sum(map(len, due.values())):
        notes.append(f"Left out {counted_batches(left_out)} with a run already, an unfinished period or no value")
    return done, notes


def _due(batches: Sequence[CheckedBatch], places: Sequence[int], history: History, dataset: str) -> list[int]:
    """Return which of a dataset's batches are to be recorded."""
    times, own = sorted(run.time for run in history.runs(dataset)), [batches[place] for place in places]
    if times and not any(batch.label.end for batch in own):
        raise UsageError(
            f'cannot backfill "{dataset}": it has runs, and batches with no dates have no place among them'
        )
    pairs = zip(places, own, [*own[1:], None], strict=True)
    return [place for place, batch, following in pairs if _is_due(batch, following, times)]


def _is_due(batch: CheckedBatch, following: CheckedBatch | None, times: Sequence[datetime]) -> bool:
    """Return whether the batch is whole, and no run lies between its end and the next batch's: that run checked it."""
    end, next_end = batch.label.end, following and following.label.end
    if batch.label.value is None or end is None:
        return batch.label.value is not None
    first_run = next(iter(times[bisect_left(times, end) :][:1]), None)
    has_run = first_run is not None and (first_run == end or next_end is None or first_run < next_end)
    return end <= batch.result.now and not has_run
