"""What needs attention now, and the stored reports that it leads to."""

from __future__ import annotations

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, abort
from werkzeug.exceptions import NotFound

from catalog_adapter.jobs.state.home import Home
from catalog_adapter.runtime.homes import PipelineHome, run_folders
from catalog_adapter.workflows.overview import stored_pipelines
from catalog_adapter.workflows.state import WorkflowHome
from dqdl_console.project import project, render
from dqdl_console.runs import workspaces
from dqdl_console.views.workflows import listed_workflows
from reports import standing
from reports.check import Link, run_page
from reports.overview import current_concerns
from reports.past import Timeline
from reports.pipelines import page_name

pages = Blueprint("home", __name__)

_RUNS = 15
_HOME = Link("Console", "/")


def report(page: str) -> Response:
    """A report has a content policy of its own, which lets only its own script run."""
    return Response(page, headers={"Content-Security-Policy": "frame-ancestors 'self'"})


@pages.get("/")
def home() -> str:
    own, now = project(), datetime.now(UTC)
    history, (first, *others) = own.history, (stored_pipelines(folder, _RUNS) for folder in workspaces())
    found = current_concerns(history, first, now) + [
        each for more in others for each in current_concerns(None, more, now)
    ]
    found.sort(key=lambda each: standing.severity(each.status))
    has_runs = bool(history or first or any(others))
    coming = sorted((each for each in listed_workflows(now) if each.firings), key=lambda each: each.firings[0])
    return render(
        "home.html",
        concerns=found,
        headline=standing.headline(found),
        coming=coming,
        is_empty=not (has_runs or own.catalog.databases()),
        has_runs=has_runs,
    )


@pages.get("/runs/<int:run_id>.html")
def check_run(run_id: int) -> Response:
    if (history := project().history) is None:
        abort(404, "No check has been recorded yet.")
    run = history.run(run_id)
    return report(run_page(run, run_id, Timeline(history, run.dataset, run.time), trail=[_HOME]))


@pages.get("/pipelines/<name>")
def pipeline_run(name: str) -> Response:
    for start in workspaces():
        pipelines = stored_pipelines(start, _runs_back_to(name, start))
        checks = [getattr(task, "check_run", None) for run in pipelines.workflows for task in run.tasks]
        own = {each: f"/runs/{each}.html" for each in checks if each and start == project().files.root}
        if write := dict(pipelines.pages(_HOME, own)).get(name):
            return report(write())
    raise NotFound("No run has this page. It may have been pruned.")


def _runs_back_to(page: str, start: Path) -> int:
    """Return how many runs must be read for a page, since an old delivery leads to an old run."""
    homes: list[PipelineHome[Any]] = [*Home.with_runs(start), *WorkflowHome.with_runs(start)]
    for home in homes:
        for count, folder in enumerate(run_folders(home), start=1):
            if page in (page_name(folder.id), *(page_name(folder.id, each.name) for each in folder.path.iterdir())):
                return max(count, _RUNS)
    return _RUNS
