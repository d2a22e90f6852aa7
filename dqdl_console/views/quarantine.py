"""The rows that wait in a job's quarantine."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import polars as pl
from flask import Blueprint, Response, request

from catalog_adapter import jobs
from dqdl.common.display import FORMULA
from dqdl.common.numbers import counted
from dqdl.errors import UsageError
from dqdl.frames.columns import column
from dqdl.storage.temporary import TemporaryFolder
from dqdl_console.files import DOCUMENTS, stamp_of
from dqdl_console.parameters import as_flags, stated_job, stated_parameters
from dqdl_console.project import address, given, given_number, go_to, project, render, run_command
from dqdl_console.stored_rules import read_rule

pages = Blueprint("quarantine", __name__, url_prefix="/quarantine")

_SHOWN = 200
_OWN_AT_THE_END = 2  # an export's columns for the delivery and the rules
_RELOAD = "the waiting rows have changed since you opened this page, so nothing was done; reload it"


def _selection() -> dict[str, Any]:
    return {"delivery": given_number("delivery") or None, "rule": given("rule", "") or None}


def _place() -> dict[str, str]:
    return {"file": given("file"), "parameters": given("parameters", "")}


def _export(job: jobs.Job) -> bytes:
    with TemporaryFolder() as folder:
        return file.read_bytes() if jobs.export_quarantine(job, file := folder / "rows.csv", **_selection()) else b""


def _waiting_rows(job: jobs.Job) -> pl.DataFrame:
    """As the text of an export, which is what the commands take back."""
    return pl.read_csv(content, infer_schema=False) if (content := _export(job)) else pl.DataFrame()


def _unguarded(cell: str | None) -> str | None:
    """An export puts a quote before text that a spreadsheet would run."""
    return cell[1:] if cell and cell[0] == "'" and re.match(FORMULA, cell[1:]) else cell


class WaitingRow(NamedTuple):
    id: str
    failed: str  # the rules
    suspects: set[str]  # the columns that they name
    cells: dict[str, str | None]


def _shown(rows: pl.DataFrame, keys: Mapping[str, Sequence[str]]) -> list[WaitingRow]:
    """The columns that the failed rules name come first, or a wide table would hide the cells to mend.

    `keys` has the text of each rule that some row failed, with the key of the target whose rule it is, if any.
    """
    names, shown = rows.columns[1:-_OWN_AT_THE_END], list[WaitingRow]()
    rules = {text: read_rule(text, names, key) for text, key in keys.items()}
    for row_id, *cells, _, listed in rows.rows():
        # An export starts each rule on a new line, but a rule may have several.
        failed = [rule for text, rule in rules.items() if f"\n{text}\n" in f"\n{listed}\n"]
        texts = "; ".join(each.text for each in failed) or listed or ""
        suspects = {name for each in failed for name in each.columns}
        shown.append(WaitingRow(row_id, texts, suspects, dict(zip(names, map(_unguarded, cells), strict=True))))
    first = {name for row in shown for name in row.suspects}
    order = sorted(names, key=lambda name: name not in first)
    return [row._replace(cells={name: row.cells[name] for name in order}) for row in shown]


def _stamp(summary: object) -> str:
    return stamp_of(ascii(summary).encode())


@pages.get("")
def quarantine() -> str:
    rows = _waiting_rows(job := stated_job(given("file")))
    summary = jobs.list_quarantine(job, **_selection())
    keys = {each.rule: job.targets[each.gate].key if each.gate in job.targets else () for each in summary.backlogs}
    shown = _shown(rows.head(_SHOWN), keys)
    return render(
        "quarantine.html",
        place=_place(),
        selection=_selection(),
        summary=summary,
        stamp=_stamp(summary),
        columns=list(shown[0].cells) if shown else [],
        rows=shown,
        found=rows.height,
    )


@pages.get("/rows.csv")
def export() -> Response:
    content = _export(stated_job(given("file")))
    return Response(content, mimetype="text/csv", headers={"Content-Disposition": "attachment; filename=rows.csv"})


def _ticked(job: jobs.Job) -> bytes:
    """Return the ticked rows with their edits, as CSV. Only the columns that were edited go back."""
    try:
        edits = msgspec.json.decode(given("edits", "[]"), type=list[tuple[str, str, str]])
    except msgspec.DecodeError:
        raise UsageError("each edit is a row, a column and a text") from None
    if not (chosen := set(request.form.getlist("row"))):
        raise UsageError("tick the rows first")
    if (rows := _waiting_rows(job)).is_empty():
        raise UsageError(_RELOAD)
    key, edited = rows.columns[0], {name: dict[str, str | None]() for _, name, _ in edits}
    rows = rows.filter(column(key).is_in(chosen))
    if rows.height < len(chosen) or not edited.keys() <= set(rows.columns[1:-_OWN_AT_THE_END]):
        raise UsageError(_RELOAD)
    for row, name, text in edits:
        edited[name][row] = text or None
    mended = (pl.Series(name, map(cells.get, rows[key], rows[name]), pl.String) for name, cells in edited.items())
    return pl.DataFrame([rows[key], *mended]).write_csv().encode()


def _release(flags: Sequence[str] = (), mended: bytes | None = None) -> Response:
    file = given("file")
    words: list[str | Path] = ["job", "quarantine", "release", *flags, *as_flags(stated_parameters(file))]
    path, folder = project().files.inside(file, DOCUMENTS), project().tasks.new_folder()
    if mended is not None:
        (folder / "rows.csv").write_bytes(mended)
        words += ["--from", folder / "rows.csv"]
    back = address("/quarantine", **_place())
    return run_command(f"Release rows of {file}", [*words, "--", path], back, kind="job", subject=file, folder=folder)


@pages.post("/release")
def release() -> Response:
    return _release(mended=_ticked(stated_job(given("file"))))


@pages.post("/release-all")
def release_all() -> Response:
    return _release([f"--{name}={value}" for name, value in _selection().items() if value])


@pages.post("/release-file")
def release_file() -> Response:
    if "mended" not in request.files or not (content := request.files["mended"].read()):
        raise UsageError("choose the mended file first")
    return _release(mended=content)


def _discarded(rows: int) -> Response:
    return go_to(address("/quarantine", **_place()), f"discarded {counted(rows, 'row')}")


@pages.post("/discard")
def discard() -> Response:
    with TemporaryFolder() as folder:
        (file := folder / "rows.csv").write_bytes(_ticked(job := stated_job(given("file"))))
        return _discarded(jobs.discard_quarantine(job, given("reason"), file))


@pages.post("/discard-all")
def discard_all() -> Response:
    job = stated_job(given("file"))
    if _stamp(jobs.list_quarantine(job, **_selection())) != given("stamp"):  # or rows that nobody has seen would go too
        raise UsageError(_RELOAD)
    return _discarded(jobs.discard_quarantine(job, given("reason"), **_selection()))
