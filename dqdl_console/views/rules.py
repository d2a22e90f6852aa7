"""The editor of a table's rules. Its text is a saved ruleset, or a file of the project."""

from __future__ import annotations

from pathlib import Path

from flask import Blueprint, Response, jsonify

from catalog_adapter.catalog.locator import Locator
from catalog_adapter.catalog.records import TableRecord
from catalog_adapter.catalog.ruleset_basis import Basis
from catalog_adapter.catalog.rulesets import save_ruleset, saved_ruleset
from dqdl.errors import DqdlError, UsageError
from dqdl.syntax.tree import Ruleset
from dqdl.validation import parse
from dqdl_console import assistance
from dqdl_console.files import RULES, ChangedError, FileText, stamp_of
from dqdl_console.project import address, changes_nothing, given, given_number, go_to, project, render, run_command
from dqdl_console.tasks import COMMAND
from dqdl_console.verdicts import live_verdicts, paths_in

pages = Blueprint("rules", __name__)

_EDITOR = "/tables/<name>/editor"
_NEW = "Rules = [\n    RowCount > 0\n]\n"


def _stored(record: TableRecord, file: str, ruleset: str) -> FileText:
    if file:
        return project().files.read(file, RULES)
    saved = [each.text for each in project().catalog.rulesets(record.name) if each.name == ruleset]
    return FileText(saved[0].replace("\r\n", "\n"), stamp_of(saved[0].encode())) if saved else FileText("", "")


def _place(record: TableRecord) -> tuple[str, str]:
    """Return the file, or else the name of the saved ruleset."""
    file = given("file", "").strip()
    return file, "" if file else given("ruleset", "") or str(record.name)


@pages.get(_EDITOR)
def editor(name: str) -> str:
    record = project().catalog.table(name)
    file, ruleset = _place(record)
    text, stamp = _stored(record, file, ruleset)
    if file and (copied := given("copy", "")):
        if stamp:
            raise UsageError(f"{file} exists already; copy the rules to a new file")
        text = saved_ruleset(project().catalog, record.name, copied).text
    return render("editor.html", table=record, file=file, ruleset=ruleset, text=text or _NEW, stamp=stamp)


@pages.get("/rules")
def file_editor() -> str:
    """For a gate's rules, whose rows need not be any table's."""
    text, stamp = project().files.read(file := given("file"), RULES)
    return render("text_editor.html", file=file, text=text or _NEW, stamp=stamp)


@pages.post("/rules/save")
def save_file() -> Response:
    parse(text := given("text"), file := given("file").strip())
    stamp = project().files.save(file, RULES, text, given("stamp"))
    return jsonify(stamp=stamp, told=f"Saved in {file}.")


def _within_the_project(ruleset: Ruleset) -> Ruleset:
    for path in paths_in(ruleset):
        if "://" in path or path.startswith("~"):
            raise UsageError(f"the console reads only the project's own files, and a rule names {path}")
        project().files.inside(path)
    return ruleset


@pages.post(f"{_EDITOR}/judge")
@changes_nothing
def judge(name: str) -> Response:
    own, text = project(), given("text")
    catalog, found = own.catalog, assistance.diagnostics(text)
    record, verdicts, sample, problem = catalog.table(name), [], None, ""
    try:
        sample = own.samples.of(catalog, record).for_rules(Basis.of(text))
        if ruleset := assistance.sound_part(text):
            verdicts = live_verdicts(text, ruleset, sample, Locator(catalog).named_tables(ruleset, {}))
    except DqdlError as error:
        problem = str(error)
    marks = [[*each.span, each.severity] for each in found]
    return jsonify(
        marks=marks, html=render("verdicts.html", diagnostics=found, verdicts=verdicts, sample=sample, problem=problem)
    )


@pages.post(f"{_EDITOR}/assist")
@changes_nothing
def assist(name: str) -> Response:
    text, cursor = given("text"), given_number("cursor")
    columns = [each.name for each in project().catalog.table(name).all_columns]
    return jsonify(
        suggestions=[each._asdict() for each in assistance.suggestions(text, cursor, columns)],
        hover=assistance.hover(text, cursor),
    )


@pages.post(f"{_EDITOR}/format")
@changes_nothing
def lay_out(name: str) -> Response:
    if (text := assistance.formatted(given("text"))) is None:
        raise UsageError("mend the mistakes first")
    return jsonify(text=text)


@pages.post(f"{_EDITOR}/save")
def save(name: str) -> Response:
    own, text = project(), given("text")
    record = own.catalog.table(name)
    file, ruleset = _place(record)
    if file:
        return save_file()
    if _stored(record, file, ruleset).stamp != given("stamp"):
        raise ChangedError(f"the ruleset {ruleset}")
    _within_the_project(parse(text))
    save_ruleset(own.catalog, record.name, text, ruleset, replace=True)
    return jsonify(stamp=stamp_of(text.encode()), told=f"Saved on {record.name}.")


def _draft(record: TableRecord) -> tuple[Path, str]:
    """Return a task's folder with the editor's text in it, and the way back."""
    _within_the_project(parse(text := given("text")))
    folder, (file, ruleset) = project().tasks.new_folder(), _place(record)
    (folder / "rules.dqdl").write_text(text, encoding="utf-8")
    return folder, address(f"/tables/{record.name}/editor", file=file, ruleset=ruleset)


@pages.post(f"{_EDITOR}/try")
@changes_nothing
def try_whole(name: str) -> Response:
    record = project().catalog.table(name)
    folder, back = _draft(record)
    words = ["-m", "dqdl_console.trial", record.name, folder / "rules.dqdl", folder / "page.html"]
    title = f"Try the rules on {'the latest batch' if Basis.of(given('text')).batch_by else 'all'} of {record.name}"
    return go_to(f"/tasks/{project().tasks.start(title, words, back, folder=folder).id}")


@pages.post(f"{_EDITOR}/backtest")
@changes_nothing
def backtest(name: str) -> Response:
    record = project().catalog.table(name)
    folder, back = _draft(record)
    if not given("batch_by"):
        raise UsageError("choose the column that cuts the table into batches")
    words = [
        "check",
        "--rules",
        folder / "rules.dqdl",
        f"--batch-by={given('batch_by')}",
        "--html",
        folder / "page.html",
    ]
    return run_command(f"Back-test on {record.name}", [*words, "--", record.name], back, folder=folder)


@pages.post(f"{_EDITOR}/recommend")
@changes_nothing
def recommend(name: str) -> Response:
    record, by = project().catalog.table(name), given("batch_by", "")
    words = [*COMMAND, "recommend-rules", *[f"--batch-by={by}"] * bool(by), "--", record.name]
    task = project().tasks.start(
        f"Recommend rules for {record.name}", words, f"/tables/{record.name}/editor", kind="rules"
    )
    return jsonify(task=task.id)


@pages.post(f"{_EDITOR}/keep")
@changes_nothing
def keep(name: str) -> Response:
    """Add the ticked rules after the last one, with the lists that they use."""
    text, chosen = given("text"), parse(given("chosen"))
    ruleset = parse(text)
    if not ruleset.rules or not (last := ruleset.rules[-1].span):
        raise UsageError("the text needs a section of rules")
    new = [str(rule) for rule in chosen.rules if rule not in ruleset.rules]
    lists = [each for each in chosen.constants if each.name not in {known.name for known in ruleset.constants}]
    head = "".join(f"{each}\n" for each in lists if any(f"${each.name}" in rule for rule in new))
    if text == _NEW:  # rules of one's own are for the whole table, and must not come to see only its latest batch
        head = Basis.of(given("chosen")).heading(head)
    comment, newline, rest = text[last.end :].partition("\n")
    if not new or not comment.strip().startswith("#"):
        return jsonify(text=head + text[: last.end] + "".join(f",\n    {rule}" for rule in new) + text[last.end :])
    return jsonify(text=f"{head}{text[: last.end]},{comment}\n    " + ",\n    ".join(new) + newline + rest)
