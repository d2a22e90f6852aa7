"""What still stands of a run's earlier attempts."""

from __future__ import annotations

from dataclasses import replace

from catalog_adapter.jobs.state.runs import RunFolder
from catalog_adapter.workflows.model import Task, Workflow
from reports.workflow_records import TaskRecord, WorkflowRecord


def starting_records(workflow: Workflow, earlier: WorkflowRecord) -> dict[str, TaskRecord]:
    """A job that succeeded never runs again. A check or a crawl does if what it was to look at may yet change."""
    before = {record.name: record for record in earlier.tasks}
    records: dict[str, TaskRecord] = {}
    for name, task in workflow.tasks.items():
        fresh = TaskRecord(name, task.kind)
        record = settled(task, before.get(name, fresh))
        awaited = [records[other] for other, condition in task.after.items() if condition in ("succeeded", "done")]
        is_stale = task.kind != "job" and any(other.state != "succeeded" for other in awaited)
        record = record if record.state == "succeeded" and not is_stale else fresh
        records[name] = replace(record, after=dict(task.after), wait_for=task.wait_for)
    return records


def settled(task: Task, record: TaskRecord) -> TaskRecord:
    """A task's process may be killed after its job has committed, so the job's own record has the last word."""
    if task.job_home is None or record.job_run is None or record.state == "succeeded":
        return record
    run = RunFolder(task.job_home, record.job_run).read()
    if run is None or run.state != "succeeded":
        return record
    return replace(record, state="succeeded", message=run.message, ended=run.ended)
