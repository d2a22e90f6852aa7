"""Halted deliveries, and the rows that wait in quarantine."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import NamedTuple

import polars as pl
from flask import Blueprint, Response, request

from catalog_adapter import jobs
from catalog_adapter.jobs.run.homes import home_of_file
from catalog_adapter.jobs.state.deliveries import Deliveries, Delivery
from catalog_adapter.jobs.state.home import Home
from catalog_adapter.jobs.state.records import GateRecord
from catalog_adapter.jobs.state.runs import RunFolder
from dqdl.common.display import FORMULA
from dqdl.errors import DqdlError, UsageError
from dqdl.frames.columns import column
from dqdl.storage.temporary import TemporaryFolder
from dqdl_console.files import DOCUMENTS
from dqdl_console.project import address, given, go_to, project, render, run_command
from reports.pipelines import page_name

pages = Blueprint("incidents", __name__)

_SHOWN = 200
_OWN_AT_THE_END = 2  # an export's columns for the delivery and the rules


class Halt(NamedTuple):
    delivery: Delivery
    gates: list[tuple[GateRecord, str]]  # that halted it, with their reports


class Incidents(NamedTuple):
    file: str
    halts: list[Halt]
    waiting: int  # deliveries behind them
    quarantined: int


def _halt(home: Home, delivery: Delivery) -> Halt:
    record = RunFolder(home, delivery.run).read() if delivery.run else None
    gates = [
        gate
        for each in (record.deliveries if record else ())
        if each.number == delivery.number
        for gate in each.gates.values()
    ]
    return Halt(
        delivery,
        [
            (gate, f"/pipelines/{page_name(delivery.run or '', gate.page)}")
            for gate in gates
            if gate.verdict == "halted"
        ],
    )


@pages.get("/incidents")
def incidents() -> str:
    found, problems = [], []
    for file in project().files.with_key("sources"):
        try:
            deliveries = list(Deliveries(home := home_of_file(project().files.inside(file))))
        except DqdlError as error:
            problems.append((file, str(error)))
            continue
        halts = [
            _halt(home, each) for each in deliveries if each.state == "halted" or (each.is_pending and each.approval)
        ]
        waiting = sum(each.is_pending for each in deliveries) - len(halts)
        found.append(Incidents(file, halts, waiting, sum(each.waiting for each in deliveries)))
    return render("incidents.html", jobs=[each for each in found if each.halts or each.quarantined], problems=problems)


def _job() -> jobs.Job:
    return jobs.load_job(project().files.inside(given("file"), DOCUMENTS))


@pages.post("/incidents/approve")
def approve() -> Response:
    if not given("reason").strip():
        raise UsageError("say why; the reason is kept with the delivery")
    jobs.approve_delivery(_job(), given("delivery"), given("reason"))
    return go_to("/incidents")


@pages.post("/incidents/set-aside")
def set_aside() -> Response:
    jobs.set_aside_delivery(_job(), given("delivery"), given("reason"))
    return go_to("/incidents")


def _waiting_rows() -> pl.DataFrame:
    """As the text of an export, which is what the commands take back."""
    with TemporaryFolder() as folder:
        found = jobs.export_quarantine(_job(), file := folder / "rows.csv")
        return pl.read_csv(file.read_bytes(), infer_schema=False) if found else pl.DataFrame()


def _unguarded(cell: str | None) -> str | None:
    """An export puts a quote before text that a spreadsheet would run."""
    return cell[1:] if cell and cell[0] == "'" and re.match(FORMULA, cell[1:]) else cell


@pages.get("/quarantine")
def quarantine() -> str:
    rows = _waiting_rows()
    return render(
        "quarantine.html",
        file=given("file"),
        columns=rows.columns[1:-_OWN_AT_THE_END],
        rows=[list(map(_unguarded, row)) for row in rows.head(_SHOWN).rows()],
        total=rows.height,
    )


def _chosen_rows(folder: Path) -> Path:
    """Write the ticked rows with their edits. Only the columns that were edited go back."""
    rows, chosen, edits = _waiting_rows(), request.form.getlist("row"), json.loads(given("edits", "[]"))
    if not chosen or rows.is_empty():
        raise UsageError("tick the rows first")
    key, editable = rows.columns[0], rows.columns[1:-_OWN_AT_THE_END]
    rows = rows.filter(column(key).is_in(chosen))
    for row, place, text in edits:
        name = editable[place]
        rows = rows.with_columns(
            pl.when(column(key) == row).then(pl.lit(text or None, pl.String)).otherwise(column(name)).alias(name)
        )
    edited = {editable[place] for _, place, _ in edits}
    rows.select(column(name) for name in (key, *editable) if name == key or name in edited).write_csv(
        path := folder / "rows.csv"
    )
    return path


@pages.post("/quarantine/release")
def release() -> Response:
    file, folder = given("file"), project().tasks.new_folder()
    words = [
        "job",
        "quarantine",
        "release",
        "--from",
        _chosen_rows(folder),
        "--",
        project().files.inside(file, DOCUMENTS),
    ]
    return run_command(f"Release rows of {file}", words, address("/quarantine", file=file), folder=folder)


@pages.post("/quarantine/discard")
def discard() -> Response:
    with TemporaryFolder() as folder:
        jobs.discard_quarantine(_job(), given("reason"), _chosen_rows(folder))
    return go_to(address("/quarantine", file=given("file")))
