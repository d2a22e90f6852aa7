"""Runs a workflow or resumes a run of it, and tells its alerts how it ended."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from catalog_adapter.alerts.dispatch import send_alerts
from catalog_adapter.alerts.notices import Coverage, Findings, Incident, Notice
from catalog_adapter.alerts.refusals import telling_refusal
from catalog_adapter.runtime.errors import JobError
from catalog_adapter.runtime.homes import PAGE, find_run, prune_runs
from catalog_adapter.runtime.parameters import Value
from catalog_adapter.workflows.execution import Execution, Listener, Stop, clock
from catalog_adapter.workflows.model import Workflow
from catalog_adapter.workflows.records import TaskRecord, WorkflowRecord
from catalog_adapter.workflows.state import (
    WorkflowFolder,
    WorkflowHome,
    close_killed_run,
    keep_parameters,
    recall_parameters,
)
from catalog_adapter.workflows.workflow_file import WorkflowOutline, load_workflow
from dqdl.common.immutables import frozen
from dqdl.common.numbers import counted
from dqdl.errors import DataQualityError, UsageError
from reports.workflow import workflow_page


def tell_end(workflow: Workflow, record: WorkflowRecord, findings: Mapping[str, Findings]) -> None:
    failures = tuple(Incident(task.name + ": " + task.message.partition("\n")[0]) for task in record.failures)
    found = sum(findings.values(), Findings(troubles=failures))
    summary = record.summary
    if found.quarantined:  # or the count of tasks would read as that of the rows
        summary = f"{counted(found.quarantined, 'row')} quarantined; tasks: {summary}"
    coverage = _coverage(workflow, record, findings)
    notice = Notice("workflow", workflow.name, record.state == "succeeded", summary, found, record.id, None, coverage)
    send_alerts(workflow.alerts, notice, workflow.folder)


def _coverage(workflow: Workflow, record: WorkflowRecord, findings: Mapping[str, Findings]) -> Coverage:
    def is_well(task: TaskRecord) -> bool:
        if task.state != "succeeded":  # what a successful run skips is a failure's branch, which has nothing to do
            return record.state == "succeeded"
        return task.kind != "job" or findings.get(task.name, Findings()).proofs > 0

    failed, variant = tuple(task.name for task in record.failures), workflow.variant
    untested = tuple(task.name for task in record.tasks if task.name not in failed and not is_well(task))
    return Coverage(failed, untested, variant.digest, variant.period, variant.label)


_ON_DEMAND = "on demand"


@frozen
class WorkflowRun:
    """How a run ended. Only `record` is stored, since `findings` may hold data values."""

    record: WorkflowRecord
    folder: Path
    findings: Mapping[str, Findings]  # by task

    @property
    def exit_status(self) -> int:
        return {"succeeded": 0, "halted": 1}.get(self.record.state, 2)

    def __bool__(self) -> bool:
        return self.record.state == "succeeded"

    def raise_if_failed(self) -> None:
        """Raise DataQualityError if only the data failed, and JobError after a fault."""
        lines = [f"{self.record.workflow} {self.record.state}: {self.record.summary}"]
        lines += [f"  {task.name}: {task.message}" for task in self.record.failures]
        if not self:
            raise (DataQualityError if self.record.state == "halted" else JobError)("\n".join(lines))


def run_workflow(
    file: str | os.PathLike[str],
    parameters: Mapping[str, Value] | None = None,
    *,
    now: datetime | None = None,
    stop: Stop | None = None,
    listener: Listener | None = None,
) -> WorkflowRun:
    """Run a workflow now. A failed task is told by the run that is returned.

    Args:
        file: The workflow's file.
        parameters: Values that override the file's defaults.
        now: The time that its jobs and checks see, in place of the clock's.
        stop: A request, which another thread or a signal's handler may make, that no more tasks start.
        listener: Called with each task that starts, ends or is skipped.

    Raises:
        DqdlError: The workflow is not valid, or is running already.
    """
    with telling_refusal("workflow", Path(file)):
        workflow = _at(now, load_workflow(file, parameters))
        home = WorkflowHome(workflow.name, workflow.folder)
        with home.locked():
            return carry_out(workflow, WorkflowFolder.create(home), _ON_DEMAND, stop, listener)


def resume_workflow(
    file: str | os.PathLike[str],
    parameters: Mapping[str, Value] | None = None,
    *,
    run_id: str | None = None,
    now: datetime | None = None,
    stop: Stop | None = None,
    listener: Listener | None = None,
) -> WorkflowRun:
    """Go on with a run and its parameters. No job that has succeeded is run again.

    Args:
        run_id: A part of the run's id. By default the latest run is resumed.
        file, parameters, now, stop, listener: As for `run_workflow`.
    """
    home = WorkflowOutline.read(Path(file)).home
    with home.locked():
        folder = find_run(home, run_id)
        if (record := folder.read()) and record.state == "succeeded":
            raise UsageError(f"run {folder.id} of {record.workflow} succeeded, so there is nothing to resume")
        workflow = _at(now, load_workflow(file, recall_parameters(folder, parameters or {})))
        return carry_out(workflow, folder, "", stop, listener)


def _at(now: datetime | None, workflow: Workflow) -> Workflow:
    if now is None:
        return workflow
    timed = {name: task for name, task in workflow.tasks.items() if task.kind != "crawl"}
    timed = {name: replace(task, settings={**task.settings, "now": now}) for name, task in timed.items()}
    return replace(workflow, tasks={**workflow.tasks, **timed})


def carry_out(
    workflow: Workflow, folder: WorkflowFolder, trigger: str, stop: Stop | None, listener: Listener | None
) -> WorkflowRun:
    """Begin the folder's run, or go on with it if it has begun. The caller holds the workflow's lock."""
    home = WorkflowHome(workflow.name, workflow.folder)
    close_killed_run(home)
    if earlier := folder.read():
        record = replace(earlier, state="running", ended=None, attempts=earlier.attempts + 1)
    else:
        record = WorkflowRecord(folder.id, workflow.name, trigger, clock())
    record = replace(record, variant=workflow.variant.name, period=workflow.variant.period)
    keep_parameters(folder, workflow.given, workflow.secrets)
    execution = Execution(workflow, folder, record, stop or Stop(), listener or (lambda task: None))
    run = WorkflowRun(execution.run(), folder.path, execution.findings)
    will_be_resumed = run.record.state == "stopped" and run.record.trigger != _ON_DEMAND  # by the next scheduler
    if run.record.failures or not will_be_resumed:
        tell_end(workflow, run.record, run.findings)
    with suppress(OSError):  # a full disk must not change the outcome
        (folder.path / PAGE).write_text(workflow_page(run.record), encoding="utf-8")
        if workflow.keep_runs and not earlier:
            prune_runs(home, workflow.keep_runs)
    return run
