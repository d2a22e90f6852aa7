"""The tasks that the console has started, and what they gave."""

from __future__ import annotations

import csv
import re
from contextlib import suppress
from itertools import islice, takewhile

from flask import Blueprint, Response, abort, jsonify, send_file

from catalog_adapter.catalog.ruleset_basis import Basis
from catalog_adapter.jobs.state.runs import RunFolder, list_runs
from dqdl.errors import DqdlError
from dqdl.validation import parse
from dqdl_console.project import changes_nothing, go_to, project, render
from dqdl_console.runs import home_of
from dqdl_console.tasks import ConsoleTask
from dqdl_console.views.home import report

pages = Blueprint("activity", __name__)

_ROWS = 200


def _task(task_id: str) -> ConsoleTask:
    return project().tasks.find(task_id) or abort(404, "Tasks last only as long as the console that started them.")


@pages.get("/tasks")
def tasks() -> str:
    return render("tasks.html", tasks=project().tasks.newest_first())


def _log(task: ConsoleTask) -> str:
    """While a job runs, it is that of its run."""
    if task.kind == "job" and task.state == "running":
        with suppress(DqdlError, OSError):
            for record in list_runs(home := home_of(task.subject), 1):
                if record.state == "running":
                    return RunFolder(home, record.id).read_log()
    return task.log(with_output=task.kind not in ("rows", "rules"))


@pages.get("/tasks/<task_id>")
def task(task_id: str) -> str:
    found, rows = _task(task_id), []
    state = found.state
    if found.kind == "rows" and state == "succeeded":
        csv.field_size_limit(2**31 - 1)
        with found.output.open(encoding="utf-8", newline="") as stream:
            rows = list(islice(csv.reader(stream), _ROWS + 2))
    return render(
        "task.html", task=found, state=state, log=_log(found), rows=rows[: _ROWS + 1], has_more=len(rows) > _ROWS + 1
    )


@pages.get("/tasks/<task_id>/state")
def state(task_id: str) -> Response:
    found = _task(task_id)
    return jsonify(state=found.state, progress=found.progress, log=_log(found))


@pages.get("/tasks/<task_id>/page")
def page(task_id: str) -> Response:
    return report(_task(task_id).page.read_text(encoding="utf-8"))


@pages.get("/tasks/<task_id>/rows.csv")
def rows(task_id: str) -> Response:
    if (found := _task(task_id)).kind != "rows" or found.state != "succeeded":
        abort(404, "This task has no rows.")
    return send_file(found.output, "text/csv", as_attachment=True, download_name="rows.csv")


@pages.get("/tasks/<task_id>/rules")
def rules(task_id: str) -> str:
    """The recommended rules, to be ticked."""
    if (found := _task(task_id)).kind != "rules" or found.state != "succeeded":
        abort(404, "This task has no rules.")
    text = found.output.read_text(encoding="utf-8")
    ruleset, lines, offers = parse(text), text.split("\n"), []
    for rule in ruleset.rules:
        at = text.count("\n", 0, rule.span.start if rule.span else 0)
        after = text[rule.span.end if rule.span else 0 :].partition("\n")[0].partition("# ")[2]
        offers.append((rule, ruleset.labels_of(rule).get("on_fail"), after or lines[at - 1].strip().removeprefix("# ")))
    comments = takewhile(lambda line: line.startswith("#"), Basis().heading(text).split("\n"))
    preface = re.split(r"\n\n|\n(?=- )", "\n".join(line[2:] for line in comments))
    head = Basis.of(text).heading("\n".join(map(str, ruleset.constants)))
    return render("offers.html", offers=offers, head=head, preface=preface)


@pages.post("/tasks/<task_id>/cancel")
@changes_nothing
def cancel(task_id: str) -> Response:
    _task(task_id).cancel()
    return go_to(f"/tasks/{task_id}")
