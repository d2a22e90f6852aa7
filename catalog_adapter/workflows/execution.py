"""One pass over a workflow's tasks: starts each in a process of its own, as soon as the others' outcomes allow."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, Literal

from catalog_adapter.alerts.notices import Findings
from catalog_adapter.runtime.homes import new_run_id
from catalog_adapter.runtime.workers import Worker
from catalog_adapter.workflows.model import Task, Workflow
from catalog_adapter.workflows.records import FAULTS, Condition, State, TaskRecord, TaskState, WorkflowRecord
from catalog_adapter.workflows.resumption import settled, starting_records
from catalog_adapter.workflows.state import WorkflowFolder
from catalog_adapter.workflows.tasks import TaskOutcome, perform
from dqdl.history.records import TaskAttempt

_MEETS: dict[Condition, set[TaskState]] = {
    "succeeded": {"succeeded"},
    "halted": {"halted"},
    "failed": {"halted", *FAULTS},
    "done": {"succeeded", "halted", "skipped", *FAULTS},
}


def next_move(task: Task, records: Mapping[str, TaskRecord]) -> Literal["start", "skip", "wait"]:
    """Decide what a waiting task does now. It is skipped as soon as its conditions can no longer hold."""
    states = [(records[name].state, condition) for name, condition in task.after.items()]
    combine = all if task.wait_for == "all" else any
    if combine(state in _MEETS[condition] for state, condition in states):
        return "start"
    can_hold = combine(state in _MEETS[condition] or state not in _MEETS["done"] for state, condition in states)
    return "wait" if can_hold else "skip"


def skip_reason(task: Task, records: Mapping[str, TaskRecord]) -> str:
    ended = {name: state for name in task.after if (state := records[name].state) in _MEETS["done"]}
    words = {"skipped": "was skipped", "timeout": "timed out"}
    unmet = {name: state for name, state in ended.items() if state not in _MEETS[task.after[name]]}
    return ", ".join(f"{name} {words.get(state, state)}" for name, state in unmet.items())


def final_state(records: Mapping[str, TaskRecord]) -> State:
    """Return the run's state. A failure branch that succeeds does not undo it, and a fault outranks bad data."""
    states = {record.state for record in records.values()}
    if states - _MEETS["done"]:
        return "stopped"
    return "failed" if states & FAULTS else "halted" if "halted" in states else "succeeded"


class TaskProcess:
    def __init__(self, task: Task, folder: Path) -> None:
        self._timeout, self._started = task.timeout, time.monotonic()
        self._worker = Worker(partial(perform, task, folder), timeout=task.timeout, cwd=folder)

    def poll(self) -> TaskOutcome | None:
        """Return the task's outcome, or None while it is at work."""
        if (status := self._worker.process.poll()) is not None:
            cause = f"was killed by signal {-status}" if status < 0 else f"died with status {status}"
            return self.end(TaskOutcome("failed", f"its process {cause}", was_signalled=status < 0))
        if self._timeout is not None and time.monotonic() - self._started > self._timeout:
            return self.end(TaskOutcome("timeout", f"it was stopped after {self._timeout:g} s"))
        return None

    def end(self, otherwise: TaskOutcome) -> TaskOutcome:
        """Kill the task, and return its own outcome if it got so far."""
        return self._worker.end() or otherwise


Listener = Callable[[TaskRecord], None]

_POLL_SECONDS = 0.02
_STOPPED = TaskOutcome("stopped", "the workflow was told to stop")


class Stop:
    """A request that no task start any more. Those at work get a time of grace, and are then killed."""

    def __init__(self) -> None:
        self._deadline: float | None = None

    def request(self, grace: float = 0) -> None:
        """Ask for a stop; a second request ends the grace. It takes no lock, so a signal's handler may call it."""
        self._deadline = time.monotonic() + (0 if self.is_requested else grace)

    @property
    def is_requested(self) -> bool:
        return self._deadline is not None

    @property
    def is_due(self) -> bool:
        return self._deadline is not None and time.monotonic() >= self._deadline


class Execution:
    """It goes on from `record`, which may have tasks from an earlier attempt."""

    def __init__(
        self, workflow: Workflow, folder: WorkflowFolder, record: WorkflowRecord, stop: Stop, listener: Listener
    ) -> None:
        self._workflow, self._folder, self._record = workflow, folder, record
        self._stop, self._listener = stop, listener
        self._tasks = starting_records(workflow, record)
        self._running: dict[str, TaskProcess] = {}
        self.findings: dict[str, Findings] = {}

    def run(self) -> WorkflowRecord:
        self._save()
        try:
            while self._advance() and not self._stop.is_due:
                time.sleep(_POLL_SECONDS)
        finally:
            for name, outcome in [(name, process.end(_STOPPED)) for name, process in self._running.items()]:
                self._finish(name, outcome)
            self._record = replace(self._record, state=final_state(self._tasks), ended=clock())
            self._save()
        return self._record

    def _advance(self) -> bool:
        """Start and finish what can be, and return whether any task is then at work."""
        for name, process in list(self._running.items()):
            if outcome := process.poll():
                del self._running[name]
                # A service manager may signal the tasks' processes along with ours.
                self._finish(name, _STOPPED if self._stop.is_requested and outcome.was_signalled else outcome)
        for name, task in self._workflow.tasks.items():
            if self._tasks[name].state != "waiting":
                continue
            move = next_move(task, self._tasks)
            if move == "skip":
                self._note(replace(self._tasks[name], state="skipped", message=skip_reason(task, self._tasks)))
            elif move == "start" and len(self._running) < self._workflow.max_parallel and not self._stop.is_requested:
                self._start(task)
        return bool(self._running)

    def _start(self, task: Task) -> None:
        """Start a task. The id of a job's run is stored first, so that no kill can hide what the job did."""
        run_id = new_run_id() if task.kind == "job" else None
        self._note(replace(self._tasks[task.name], state="running", started=clock(), job_run=run_id))
        attempt = TaskAttempt(self._record.id, task.name, self._record.attempts)
        identity: dict[str, Any] = {"job": {"run_id": run_id}, "check": {"attempt": attempt}, "crawl": {}}
        task = replace(task, settings={**task.settings, **identity[task.kind]})
        try:
            self._running[task.name] = TaskProcess(task, self._workflow.folder)
        except OSError as error:
            self._finish(task.name, TaskOutcome("failed", f"its process could not start: {error.strerror}"))

    def _finish(self, name: str, outcome: TaskOutcome) -> None:
        self.findings[name] = outcome.findings
        troubles = [*outcome.findings.lines(values=False), *outcome.findings.notes]
        ended = replace(
            self._tasks[name],
            state=outcome.state,
            message=outcome.message,
            troubles=troubles,
            ended=clock(),
            check_run=outcome.check_run,
            mentions=outcome.mentions,
        )
        self._note(settled(self._workflow.tasks[name], ended))

    def _note(self, task: TaskRecord) -> None:
        self._tasks[task.name] = task
        self._save()
        self._listener(task)

    def _save(self) -> None:
        self._record = replace(self._record, tasks=list(self._tasks.values()))
        self._folder.write(self._record)


def clock() -> str:
    return datetime.now(UTC).isoformat()
