"""What needs attention now, and the stored reports that it leads to."""

from __future__ import annotations

from datetime import UTC, datetime

from flask import Blueprint, Response, abort
from werkzeug.exceptions import NotFound

from catalog_adapter.workflows.overview import stored_pipelines
from dqdl_console.project import project, render
from dqdl_console.views.workflows import listed_workflows
from reports import standing
from reports.check import Link, run_page
from reports.overview import current_concerns
from reports.past import Timeline

pages = Blueprint("home", __name__)

_RUNS = 15
_HOME = Link("Console", "/")


def report(page: str) -> Response:
    """A report has a content policy of its own, which lets only its own script run."""
    return Response(page, headers={"Content-Security-Policy": "frame-ancestors 'self'"})


@pages.get("/")
def home() -> str:
    own, now = project(), datetime.now(UTC)
    found = current_concerns(own.history, pipelines := stored_pipelines(own.files.root, _RUNS), now)
    coming = sorted((each for each in listed_workflows(now) if each.firings), key=lambda each: each.firings[0])
    is_empty = not (own.history or pipelines or own.catalog.databases())
    return render(
        "home.html",
        concerns=found,
        headline=standing.headline(found),
        coming=coming,
        is_empty=is_empty,
        has_runs=bool(own.history or pipelines),
    )


@pages.get("/runs/<int:run_id>.html")
def check_run(run_id: int) -> Response:
    if (history := project().history) is None:
        abort(404, "No check has been recorded yet.")
    run = history.run(run_id)
    return report(run_page(run, run_id, Timeline(history, run.dataset, run.time), trail=[_HOME]))


@pages.get("/pipelines/<name>")
def pipeline_run(name: str) -> Response:
    pipelines = stored_pipelines(project().files.root, _RUNS)
    checks = [getattr(task, "check_run", None) for run in pipelines.workflows for task in run.tasks]
    for address, page in pipelines.pages(_HOME, {each: f"/runs/{each}.html" for each in checks if each}):
        if address == name:
            return report(page)
    raise NotFound(f"Only the latest {_RUNS} runs of each job and workflow are shown here.")
