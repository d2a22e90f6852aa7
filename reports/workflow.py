"""The page of one run of a workflow: its graph, and how each task ended."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime

from dqdl.verdicts.rule_results import Status
from reports import pages
from reports.check import Link
from reports.graph import BOX, draw
from reports.run_views import WorkflowRunView

STATUSES = {
    "succeeded": Status.PASS,
    "halted": Status.FAIL,
    "late": Status.FAIL,
    "running": Status.WARN,
    "stopped": Status.WARN,
    **dict.fromkeys(("failed", "timeout", "killed"), Status.ERROR),
}


def workflow_page(
    record: WorkflowRunView,
    job_pages: Mapping[str, str] | None = None,
    trail: Sequence[Link] = (),
    check_pages: Mapping[int, str] | None = None,
) -> str:
    """Return the run's page. `job_pages` and `check_pages` have the addresses of its tasks' runs, by their ids."""
    return pages.render(
        "workflow.html",
        title=record.workflow,
        trail=trail,
        record=record,
        started=datetime.fromisoformat(record.started),
        statuses=STATUSES,
        drawing=draw({task.name: list(task.after) for task in record.tasks}),
        conditions=[condition for task in record.tasks for condition in task.after.values()],
        box_size=BOX,
        job_pages=job_pages or {},
        check_pages=check_pages or {},
    )
