"""A job's canvas, with its YAML beside it, and the grid of any node."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from flask import Blueprint, Response, jsonify, request

from catalog_adapter import jobs
from catalog_adapter.jobs.definition.schema import TRANSFORMS
from catalog_adapter.jobs.state.records import RunRecord
from dqdl.errors import DqdlError, UsageError
from dqdl.storage.scratch import process_file
from dqdl_console import forms
from dqdl_console.files import DOCUMENTS, ChangedError
from dqdl_console.grids import grid
from dqdl_console.job_drafts import JobDraft
from dqdl_console.parameters import as_flags, given_parameters
from dqdl_console.preparations import PREPARATIONS
from dqdl_console.previews import previewed
from dqdl_console.project import address, changes_nothing, given, mistakes_in, open_new, project, render, run_command
from dqdl_console.runs import home_of, job_files, standing_run
from reports.graph import BOX, draw

pages = Blueprint("jobs", __name__)

_SECTIONS = {"source": "sources", "target": "targets"}
_BLANKS = {"drop_duplicates": True, "add_timestamp": True, "union": "all"}
_OF_SEVERAL = ("join", "union")


def _latest_run(file: str) -> RunRecord | None:
    with suppress(DqdlError, OSError):
        return standing_run(home_of(file))
    return None


def _loaded(file: str, text: str) -> jobs.Job:
    files = project().files
    return jobs.load_job(files.inside(file, DOCUMENTS), given_parameters(file), draft=files.revealed(file, text))


def _require_permitted(file: str, text: str) -> None:
    """Even to check a job is to read the files that it names, and to quote them in its mistakes."""
    if project().read_only and not project().files.holds(file, text):
        raise UsageError("a read-only console checks and previews a job only as it is saved")


def _previewable(file: str, text: str, node: str) -> jobs.Job:
    """A job that is being built has no target yet, and gets one that nothing is written to."""
    _require_permitted(file, text)
    draft = JobDraft(text)
    if all(each.section != "targets" for each in draft.nodes):
        draft.add("targets", "preview", {"input": draft.node(node).outputs[0], "path": str(process_file())})
        text = draft.text
    return _loaded(file, text)


def _can_preview(file: str, text: str, node: str) -> bool:
    """Whether it can be done unasked. A path that is half typed, such as `/`, must not be read."""
    files = project().files
    with suppress(DqdlError, OSError):
        job = _previewable(file, text, node)
        if given("parameters", "").strip() or not files.holds(file, text):
            for path in filter(None, (source.path for source in job.sources.values())):
                if not Path(path).is_absolute() or files.inside(path) == files.root:
                    return False
        return not _has_python(job)
    return False


@pages.get("/jobs")
def listing() -> str:
    return render("jobs.html", jobs=[(file, _latest_run(file)) for file in job_files()])


@pages.post("/jobs")
@changes_nothing
def new() -> Response:
    return open_new("/job")


@pages.get("/job")
def job() -> str:
    text, stamp = project().files.read(file := given("file"), DOCUMENTS)
    kinds = [*_SECTIONS, "check", *(each for each in TRANSFORMS if each != "check")]
    return render(
        "job_editor.html",
        file=file,
        text=text,
        stamp=stamp,
        kinds=kinds,
        preparations=PREPARATIONS,
        run=_latest_run(file),
    )


@pages.post("/job/view")
@changes_nothing
def view() -> Response:
    """The graph, the mistakes, and the form of the chosen node."""
    file, text, mistakes = given("file"), given("text"), []
    try:
        _require_permitted(file, text)
        _loaded(file, text)
    except (DqdlError, OSError) as error:
        mistakes = mistakes_in(error) if text.strip() else []
    try:
        nodes = (draft := JobDraft(text)).nodes
    except UsageError as error:
        return jsonify(
            canvas=render("canvas.html", nodes=[], mistakes=mistakes or [str(error)]), form="", previews=False
        )
    run, chosen = _latest_run(file), next((each for each in nodes if each.name == given("node", "")), None)
    counts = {node.name: node for node in run.nodes} if run else {}
    drawing = draw({node.name: node.inputs for node in nodes})
    canvas = render(
        "canvas.html", nodes=nodes, drawing=drawing, box=BOX, chosen=chosen, counts=counts, mistakes=mistakes
    )
    form = render("node.html", node=chosen, fields=forms.fields(draft, chosen)) if chosen else ""
    return jsonify(canvas=canvas, form=form, previews=chosen is not None and _can_preview(file, text, chosen.name))


def _has_python(job: jobs.Job) -> bool:
    return any(step.transform == "python" for step in job.steps.values())


@pages.post("/job/preview")
@changes_nothing
def preview() -> Response:
    loaded, node = _previewable(given("file"), given("text"), given("node")), given("node")
    if _has_python(loaded) and (project().read_only or not given("asked", "")):
        raise UsageError("the job has a step in Python, which a preview runs only when you ask, and never if read-only")
    found, scope = previewed(loaded, node)
    page = render("preview.html", grid=grid(found.head), found=found, scope=scope, preparations=PREPARATIONS)
    return jsonify(html=page)


@pages.post("/job/edit")
@changes_nothing
def edit() -> Response:
    """Return the text with one change. Nothing is saved."""
    draft, node, action = JobDraft(given("text")), given("node", ""), given("action")
    if action == "add":
        node = _add(draft, given("kind"), given("name").strip(), node)
    elif action == "set":
        forms.apply(
            draft,
            draft.node(node),
            {key.removeprefix("field-"): value for key, value in request.form.items() if key.startswith("field-")},
        )
    elif action == "remove":
        draft.remove(node)
        node = ""
    elif action in PREPARATIONS:
        chosen, preparation = draft.node(node), PREPARATIONS[action]
        transform = preparation.transform(
            given("column"), *(given(f"answer-{at}") for at in range(len(preparation.asks)))
        )
        shown = chosen.outputs[0] if chosen.outputs else str(draft.settings(node).get("input"))
        node = draft.insert_after(shown, action, transform)
    else:
        raise UsageError("there is no such action")
    return jsonify(text=draft.text, node=node)


def _add(draft: JobDraft, kind: str, name: str, after: str) -> str:
    if kind == "source":
        return draft.add("sources", name or kind, {})
    if kind != "target" and kind not in TRANSFORMS:
        raise UsageError("there is no such kind of node")
    outputs = {each.name: each.outputs[0] for each in draft.nodes if each.outputs}
    if not outputs:
        raise UsageError("add a source first")
    origin = outputs.get(after) or list(outputs.values())[-1]
    if kind == "target":
        return draft.add("targets", name or kind, {"input": origin})
    inputs = {} if kind == "sql" else {"inputs": [origin]} if kind in _OF_SEVERAL else {"input": origin}
    return draft.add("steps", name or ("gate" if kind == "check" else kind), {**inputs, kind: _BLANKS.get(kind, "")})


@pages.post("/job/save")
def save() -> Response:
    stamp = project().files.save(file := given("file"), DOCUMENTS, given("text"), given("stamp"))
    return jsonify(stamp=stamp, told=f"Saved in {file}.")


@pages.post("/job/run")
def run() -> Response:
    files, file = project().files, given("file")
    text, stamp = files.read(file, DOCUMENTS)
    if stamp != given("stamp", stamp):
        raise ChangedError(file)
    if not files.holds(file, given("text", text)):
        raise UsageError("save the job first; a run is of its file")
    words = ["job", "run", *as_flags(given_parameters(file)), "--", files.inside(file, DOCUMENTS)]
    return run_command(f"Run {file}", words, address("/job", file=file), kind="job", subject=file)
