"""Which tasks may start, given how the others have ended."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

from catalog_adapter.workflows.model import Task
from reports.workflow_records import FAULTS, Condition, State, TaskRecord, TaskState

_MEETS: dict[Condition, set[TaskState]] = {
    "succeeded": {"succeeded"},
    "halted": {"halted"},
    "failed": {"halted", *FAULTS},
    "done": {"succeeded", "halted", "skipped", *FAULTS},
}


def next_move(task: Task, records: Mapping[str, TaskRecord]) -> Literal["start", "skip", "wait"]:
    """A task is skipped as soon as its conditions can no longer hold."""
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
    """A failure branch that succeeds does not undo the failure, and a fault outranks bad data."""
    states = {record.state for record in records.values()}
    if states - _MEETS["done"]:
        return "stopped"
    return "failed" if states & FAULTS else "halted" if "halted" in states else "succeeded"
