"""Workflows: their graphs, runs and next firings."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from flask import Blueprint, Response

from catalog_adapter.runtime.errors import causes
from catalog_adapter.workflows.records import WorkflowRecord
from catalog_adapter.workflows.state import WorkflowHome, list_records
from catalog_adapter.workflows.workflow_file import load_workflow
from dqdl.errors import DqdlError
from dqdl_console.files import DOCUMENTS
from dqdl_console.project import given, project, render, run_command
from reports.graph import BOX, Drawing, draw
from reports.pipelines import page_name

pages = Blueprint("workflows", __name__)

_FIRINGS, _RUNS = 3, 10


class ListedWorkflow(NamedTuple):
    file: str
    name: str
    firings: Sequence[datetime] = ()
    tasks: Sequence[tuple[str, str]] = ()  # with their kinds
    drawing: Drawing | None = None
    runs: Sequence[tuple[WorkflowRecord, datetime, str]] = ()  # with their starts and pages
    mistakes: Sequence[str] = ()


def listed_workflows(now: datetime) -> list[ListedWorkflow]:
    return [_listed(file, now) for file in project().files.with_key("tasks")]


def _listed(file: str, now: datetime) -> ListedWorkflow:
    try:
        workflow = load_workflow(project().files.inside(file))
    except (DqdlError, OSError) as error:
        return ListedWorkflow(file, file, mistakes=causes(error, folders=False))
    firings = [now]
    while workflow.schedule and len(firings) <= _FIRINGS and (firing := workflow.schedule.after(firings[-1])):
        firings.append(firing)
    records = list_records(WorkflowHome(workflow.name, workflow.folder), _RUNS)
    runs = [(each, datetime.fromisoformat(each.started), f"/pipelines/{page_name(each.id)}") for each in records]
    drawing = draw({name: list(task.after) for name, task in workflow.tasks.items()})
    return ListedWorkflow(
        file, workflow.name, firings[1:], [(name, task.kind) for name, task in workflow.tasks.items()], drawing, runs
    )


@pages.get("/workflows")
def workflows() -> str:
    return render("workflows.html", workflows=listed_workflows(datetime.now(UTC)), box=BOX)


@pages.post("/workflows/<any(run, resume):action>")
def start(action: str) -> Response:
    words = ["workflow", action, "--", project().files.inside(given("file"), DOCUMENTS)]
    return run_command(f"{action.capitalize()} {given('file')}", words, "/workflows")
