"""A delivery's place in the history of its gates."""

from __future__ import annotations

from contextlib import AbstractContextManager
from datetime import datetime
from pathlib import Path

from dqdl.common.immutables import frozen
from dqdl.history.baseline import Baseline
from dqdl.history.store import History


@frozen
class Trace:
    """What finds the check of a loaded delivery in the history."""

    dataset: str
    time: str
    fingerprint: str


class HistoryAsOf(History):
    """The history as it stood when a delivery came, so that waiting changes no verdict.

    The check with the `replaced` fingerprint is left out: a correction is not compared with what it corrects.
    """

    def __init__(self, path: Path, time: datetime, replaced: str | None = None) -> None:
        super().__init__(path)
        self._time, self._replaced = time, replaced

    def baseline(self, dataset: str, now: datetime, fingerprint: str | None = None) -> AbstractContextManager[Baseline]:  # type: ignore[override]
        return super().baseline(dataset, self._time, self._replaced or fingerprint)


def withdraw(history: History, trace: Trace) -> None:
    """Take the check of a delivery that has been replaced out of the baseline."""
    with history.baseline(trace.dataset, datetime.fromisoformat(trace.time), trace.fingerprint) as baseline:
        run = baseline.retry_of
    if run is not None:
        history.exclude(run)
