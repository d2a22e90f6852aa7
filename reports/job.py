"""The page of one run of a job: its graph, with row counts and each gate's verdict."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from reports import pages
from reports.check import Link
from reports.graph import BOX, draw
from reports.job_records import NodeRecord, RunRecord
from reports.outcomes import Status

_STATES = {
    "succeeded": (Status.PASS, "Succeeded"),
    "halted": (Status.FAIL, "Halted"),
    "failed": (Status.ERROR, "Failed"),
    "timeout": (Status.ERROR, "Timed out"),
    "killed": (Status.ERROR, "Killed"),
    "running": (Status.WARN, "Running"),
}
_VERDICTS = {"passed": Status.PASS, "warned": Status.WARN, "quarantined": Status.WARN, "halted": Status.FAIL}


class Box(NamedTuple):
    node: NodeRecord
    x: int
    y: int
    status: Status | None
    rows: str


def job_page(record: RunRecord, log: str = "", trail: Sequence[Link] = ()) -> str:
    places, paths, size = draw({node.name: node.inputs for node in record.nodes})
    boxes = [
        Box(node, *places[node.name], _VERDICTS[node.gate.verdict] if node.gate else None, _rows(node, record))
        for node in record.nodes
    ]
    status, word = _STATES[record.state]
    return pages.render(
        "job.html",
        title=record.job,
        record=record,
        started=datetime.fromisoformat(record.started),
        status=status,
        word=word,
        boxes=boxes,
        paths=paths,
        box_size=BOX,
        size=size,
        log=log,
        trail=trail,
    )


def _rows(node: NodeRecord, record: RunRecord) -> str:
    if node.kind in ("target", "quarantine") and record.state != "succeeded":
        return "not committed"
    if node.rows is None:
        return "halted" if node.gate else "not run"
    return f"{node.rows:,} row{'s' * (node.rows != 1)}"
