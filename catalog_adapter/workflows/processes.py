"""Each task has a process of its own, so that a crash, a timeout or a leak ends with the task."""

from __future__ import annotations

import time
from functools import partial
from pathlib import Path

from catalog_adapter.workers import Worker
from catalog_adapter.workflows.model import Task
from catalog_adapter.workflows.tasks import Outcome, perform


class TaskProcess:
    def __init__(self, task: Task, folder: Path) -> None:
        self._timeout, self._started = task.timeout, time.monotonic()
        self._worker = Worker(partial(perform, task, folder), cwd=folder)

    def poll(self) -> Outcome | None:
        """None while it is at work."""
        if (status := self._worker.process.poll()) is not None:
            cause = f"was killed by signal {-status}" if status < 0 else f"died with status {status}"
            return self.end(Outcome("failed", f"its process {cause}", was_signalled=status < 0))
        if self._timeout is not None and time.monotonic() - self._started > self._timeout:
            return self.end(Outcome("timeout", f"it was stopped after {self._timeout:g} s"))
        return None

    def end(self, otherwise: Outcome) -> Outcome:
        """If it got as far as an outcome, that stands."""
        return self._worker.end() or otherwise
