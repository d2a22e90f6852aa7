"""What still stands of a run's earlier attempts."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from catalog_adapter.workflows.model import Task, Workflow
from catalog_adapter.workflows.records import TaskRecord, WorkflowRecord


def starting_records(workflow: Workflow, earlier: WorkflowRecord) -> dict[str, TaskRecord]:
    """Return each task's record as a resumed run starts.

    A job that succeeded never runs again. A check or a crawl does where it would speak for data it has not seen.
    """
    tasks = workflow.tasks
    before = {record.name: settled(tasks[record.name], record) for record in earlier.tasks if record.name in tasks}
    kept = {name: record for name, record in before.items() if record.state == "succeeded"}
    ahead = _ahead_of_jobs(workflow, done=kept.keys())
    records: dict[str, TaskRecord] = {}
    for name, task in tasks.items():
        is_gate = task.kind == "check" and name in ahead
        if is_gate or (task.kind != "job" and not _awaited(task) <= kept.keys()):
            kept.pop(name, None)
        record = kept.get(name) or TaskRecord(name, task.kind)
        records[name] = replace(record, after=dict(task.after), wait_for=task.wait_for)
    return records


def _awaited(task: Task) -> set[str]:
    """Return the tasks that it waits for, but not those whose failure it waits for."""
    return {name for name, condition in task.after.items() if condition in ("succeeded", "done")}


def _ahead_of_jobs(workflow: Workflow, done: Collection[str]) -> set[str]:
    """Return the tasks that a job which has yet to run waits for, with no finished job in between."""
    ahead: set[str] = set()
    for name, task in reversed([*workflow.tasks.items()]):
        if (task.kind == "job" and name not in done) or (task.kind != "job" and name in ahead):
            ahead |= _awaited(task)
    return ahead


def settled(task: Task, record: TaskRecord) -> TaskRecord:
    """Return the task's record, corrected by its job's: the process may have been killed after the commit."""
    if task.job is None or record.job_run is None or record.state == "succeeded":
        return record
    run = task.job.record(record.job_run)
    if run is None or run.state != "succeeded":
        return record
    return replace(record, state="succeeded", message=run.message, ended=run.ended)
