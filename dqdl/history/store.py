"""The store of past runs."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from datetime import datetime
from pathlib import Path
from typing import Self

from dqdl.errors import HistoryError
from dqdl.history.baseline import LARGEST_INTEGER, Baseline, Choice, choose
from dqdl.history.database import FILE, decode_expectation, decode_json, decode_time, decode_value, encode_time
from dqdl.history.records import DatasetSummary, Run, RunScope, RunSummary, Series, SeriesPoint, TaskAttempt
from dqdl.history.runs import delete_runs, read_run, read_summaries, write_run
from dqdl.history.scopes import deciding, latest, with_scope


class History:
    """Past runs in one SQLite file, which is created if it is missing.

    Each call opens and closes its own connection, so there is nothing to close, and threads and processes may
    share a history.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().resolve()
        self._attempt: TaskAttempt | None = None
        self._scope = RunScope()
        FILE.prepare(self.path)

    def __repr__(self) -> str:
        return f"History({str(self.path)!r})"

    def for_check(self, scope: RunScope, attempt: TaskAttempt | None) -> Self:
        """Return the history as one check reads and writes it."""
        view = copy(self)
        view._scope, view._attempt = scope, attempt
        return view

    def record(self, run: Run) -> int:
        """Store a run, whole or not at all, and return its id."""
        if self._attempt:
            run = run._replace(key=self._attempt.prefix() + os.urandom(8).hex())
        with FILE.transaction(self.path, write=True) as db:
            return write_run(db, with_scope(run, self._scope), self._attempt)

    @contextmanager
    def baseline(self, dataset: str, now: datetime, fingerprint: str | None = None) -> Iterator[Baseline]:
        """Yield what a run of `dataset` at `now` is compared with. Keeping it open holds up no writer."""
        with FILE.connection(self.path) as db:
            yield Baseline(db, dataset, now, fingerprint, self._attempt)

    def datasets(self) -> list[DatasetSummary]:
        """Return every dataset that has a run, by name."""
        with FILE.transaction(self.path) as db:
            counts = db.execute("SELECT dataset, count(*) FROM runs GROUP BY dataset ORDER BY dataset").fetchall()
            return [DatasetSummary(name, runs, _summary(db, latest(db, name))) for name, runs in counts]

    def deciding_run(self, *datasets: str) -> RunSummary | None:
        """Return the run that says how the datasets stand, taken as one.

        It is the latest, unless that leaves a failure open: it checked an older period, or other rules than the saved.
        """
        with FILE.transaction(self.path) as db:
            return None if (run_id := deciding(db, sorted(set(datasets)))) is None else _summary(db, run_id)

    def runs(self, dataset: str, limit: int | None = None, *, until: datetime | None = None) -> list[RunSummary]:
        """Return a dataset's runs that are not later than `until`, newest first."""
        with FILE.transaction(self.path) as db:
            names = {"dataset": dataset, "until": _time_or_end(until)}
            return read_summaries(db, "dataset = :dataset AND time <= :until", names, limit)

    def summary(self, run_id: int) -> RunSummary:
        with FILE.transaction(self.path) as db:
            return _summary(db, run_id)

    def key(self, run_id: int) -> str | None:
        """Return the caller's own name for a run, without reading the rest of it."""
        with FILE.transaction(self.path) as db:
            return next((key for (key,) in db.execute("SELECT key FROM runs WHERE id = ?", (run_id,))), None)

    def run(self, run_id: int) -> Run:
        """Return a run as it was recorded."""
        with FILE.transaction(self.path) as db:
            return read_run(db, _summary(db, run_id))

    def series(self, dataset: str) -> list[Series]:
        """Everything that has been measured on a dataset, by name."""
        with FILE.transaction(self.path) as db:
            rows = db.execute(
                """
                SELECT metric, qualifier FROM series
                WHERE dataset = ? AND EXISTS (SELECT 1 FROM measurements WHERE series = id) ORDER BY metric, qualifier
                """,
                (dataset,),
            )
            return [Series(*row) for row in rows]

    def readings(
        self, dataset: str, series: Series, limit: int | None = None, *, until: datetime | None = None
    ) -> list[SeriesPoint]:
        """Return a series' measurements that are not later than `until`, in the baseline or not, newest first."""
        with FILE.transaction(self.path) as db:
            rows = db.execute(
                """
                SELECT run, time, type, value, in_baseline, detail, (
                    SELECT outcome FROM verdict_series AS link
                    JOIN verdicts ON verdicts.run = link.run AND verdicts.position = link.verdict
                    WHERE link.run = measured.run AND link.series = measured.series
                    ORDER BY outcome = 'FAIL' DESC, outcome = 'ERROR' DESC LIMIT 1
                ), expected, lower, upper
                FROM (
                    SELECT measurements.* FROM series JOIN measurements ON series = id
                    WHERE (dataset, metric, qualifier) = (?, ?, ?) AND time <= ?
                    ORDER BY time DESC, run DESC LIMIT coalesce(?, -1)
                ) AS measured
                ORDER BY time DESC, run DESC
                """,
                (dataset, *series, _time_or_end(until), limit),
            )
            return [
                SeriesPoint(
                    run=run,
                    time=decode_time(time),
                    value=decode_value(type_name, value),
                    expectation=decode_expectation(*limits),
                    outcome=outcome,
                    in_baseline=bool(in_baseline),
                    detail=decode_json(detail),
                )
                for run, time, type_name, value, in_baseline, detail, outcome, *limits in rows
            ]

    def include(self, *run_ids: int) -> list[int]:
        """Put runs into the baseline, even halted ones. Returns the ids of all attempts at the same data."""
        return self._choose(run_ids, "included")

    def exclude(self, *run_ids: int) -> list[int]:
        """Leave runs out of the baseline. Returns the ids of all attempts at the same data, which go with them."""
        return self._choose(run_ids, "excluded")

    def _choose(self, run_ids: tuple[int, ...], choice: Choice) -> list[int]:
        with FILE.transaction(self.path, write=True) as db:
            firsts = {_summary(db, run_id).retry_of or run_id for run_id in run_ids}
            return sorted(attempt for first in firsts for attempt in choose(db, first, choice))

    def prune(
        self, dataset: str, *, before: datetime | None = None, keep: int | None = None, dry_run: bool = False
    ) -> list[RunSummary]:
        """Delete the runs that are earlier than `before` and not among the newest `keep`, and return them.

        A run and its retries count as one, which is as old as the last of them.
        """
        if before is None and keep is None:
            raise HistoryError("say what to prune: runs before a time, or all but a number to keep")
        if keep is not None and keep < 0:
            raise HistoryError(f"cannot keep {keep} runs")
        with FILE.transaction(self.path, write=not dry_run) as db:
            old = read_summaries(
                db,
                """
                coalesce(retry_of, id) IN (
                    SELECT first FROM (
                        SELECT coalesce(retry_of, id) AS first, max(time) AS latest FROM runs WHERE dataset = :dataset
                        GROUP BY first ORDER BY latest DESC, first DESC LIMIT -1 OFFSET :keep
                    ) WHERE latest < :before)
                """,
                {"dataset": dataset, "keep": keep or 0, "before": _time_or_end(before)},
            )
            if old and not dry_run:
                delete_runs(db, (run.id for run in old))
            return old


def _summary(db: sqlite3.Connection, run_id: int) -> RunSummary:
    if 0 < run_id <= LARGEST_INTEGER and (found := read_summaries(db, "id = :id", {"id": run_id})):
        return found[0]
    raise HistoryError(f"the history has no run {run_id}")


def _time_or_end(time: datetime | None) -> int:
    return LARGEST_INTEGER if time is None else encode_time(time)
