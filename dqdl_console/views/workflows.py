"""Workflows: their files, graphs, runs and next firings."""

from __future__ import annotations

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import PurePath
from typing import Any, NamedTuple

from flask import Blueprint, Response, jsonify

from catalog_adapter.workflows.records import WorkflowRecord
from catalog_adapter.workflows.state import list_records, unkept_parameters
from catalog_adapter.workflows.workflow_file import WorkflowOutline, load_workflow
from dqdl.errors import DqdlError
from dqdl_console.files import DOCUMENTS
from dqdl_console.parameters import as_flags, as_lines, given_parameters, require_values
from dqdl_console.project import changes_nothing, given, mistakes_in, open_new, project, render, run_command
from reports.graph import BOX, Drawing, draw

pages = Blueprint("workflows", __name__)

_FIRINGS, _RUNS = 3, 10


class ListedWorkflow(NamedTuple):
    file: str
    name: str
    defaults: str = ""  # of its parameters
    runs: Sequence[WorkflowRecord] = ()
    unkept: str = ""  # the parameters that a resume needs again
    firings: Sequence[datetime] = ()
    tasks: Sequence[tuple[str, str]] = ()  # with their kinds
    drawing: Drawing | None = None
    mistakes: Sequence[str] = ()


def listed_workflows(now: datetime) -> list[ListedWorkflow]:
    return [_listed(file, now) for file in project().files.with_key("tasks")]


def _listed(file: str, now: datetime) -> ListedWorkflow:
    found = ListedWorkflow(file, file)
    try:
        home, declared = WorkflowOutline.read(path := project().files.inside(file, DOCUMENTS))
        runs = [each.respelled() for each in list_records(home, _RUNS)]
        unkept = as_lines(file, dict.fromkeys(unkept_parameters(home)))
        found = ListedWorkflow(file, home.name, as_lines(file, declared), runs, unkept)
        if None in declared.values():  # it cannot be read without them, nor be triggered
            tasks: Sequence[Any] = runs[0].tasks if runs else []
        else:
            workflow, firings = load_workflow(path), [now]
            while workflow.schedule and len(firings) <= _FIRINGS and (firing := workflow.schedule.after(firings[-1])):
                firings.append(firing)
            found, tasks = found._replace(firings=firings[1:]), list(workflow.tasks.values())
    except (DqdlError, OSError) as error:
        return found._replace(mistakes=mistakes_in(error))
    drawing = draw({task.name: list(task.after) for task in tasks}) if tasks else None
    return found._replace(tasks=[(task.name, task.kind) for task in tasks], drawing=drawing)


@pages.get("/workflows")
def workflows() -> str:
    return render("workflows.html", workflows=listed_workflows(datetime.now(UTC)), box=BOX)


@pages.post("/workflows")
@changes_nothing
def new() -> Response:
    return open_new("/workflow")


@pages.get("/workflow")
def editor() -> str:
    text, stamp = project().files.read(file := given("file"), DOCUMENTS)
    return render("text_editor.html", file=file, text=text if stamp else _first_text(PurePath(file)), stamp=stamp)


def _first_text(file: PurePath) -> str:
    beside = (PurePath(each) for each in project().files.with_key("sources"))
    job = next((each.name for each in beside if each.parent == file.parent), "job.yaml")
    return f"# schedule: 30 6 * * *\n# timezone: UTC\ntasks:\n  load: {{job: {json.dumps(job, ensure_ascii=False)}}}\n"


@pages.post("/workflow/save")
def save() -> Response:
    stamp = project().files.save(file := given("file"), DOCUMENTS, given("text"), given("stamp"))
    mistakes = _listed(file, datetime.now(UTC)).mistakes
    return jsonify(stamp=stamp, told=f"Saved in {file}.", html=render("mistakes.html", mistakes=mistakes))


@pages.post("/workflows/<any(run, resume):action>")
def start(action: str) -> Response:
    path = project().files.inside(file := given("file"), DOCUMENTS)
    values, (home, declared) = given_parameters(file), WorkflowOutline.read(path)
    require_values(values, declared if action == "run" else dict.fromkeys(unkept_parameters(home)))
    words = ["workflow", action, *as_flags(values), "--", path]
    return run_command(f"{action.capitalize()} {file}", words, "/workflows", kind="workflow")
