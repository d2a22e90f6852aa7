"""The page of one run of a job: its graph, with row counts and each gate's verdict."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from dqdl.common.numbers import counted
from dqdl.verdicts.rule_results import Status
from reports import pages
from reports.check import Link
from reports.graph import BOX, draw
from reports.run_views import JobRunView, NodeView
from reports.workflow import STATUSES

_VERDICTS = {
    "passed": Status.PASS,
    **dict.fromkeys(("warned", "quarantined", "approved"), Status.WARN),
    "halted": Status.FAIL,
}
DELIVERY_STATUSES = {"loaded": Status.PASS, "halted": Status.FAIL, "lost": Status.FAIL}


class Box(NamedTuple):
    node: NodeView
    x: int
    y: int
    status: Status | None
    rows: str


def job_page(record: JobRunView, log: str = "", trail: Sequence[Link] = (), workflow: Link | None = None) -> str:
    places, paths, size = draw({node.name: node.inputs for node in record.nodes})
    boxes = [
        Box(node, *places[node.name], _VERDICTS[node.gate.verdict] if node.gate else None, _rows(node, record))
        for node in record.nodes
    ]
    return pages.render(
        "job.html",
        title=record.job,
        record=record,
        started=datetime.fromisoformat(record.started),
        status=STATUSES[record.state],
        word="Timed out" if record.state == "timeout" else record.state.capitalize(),
        boxes=boxes,
        gates=sorted((box for box in boxes if box.status), key=lambda box: box.status is not Status.FAIL),
        effects={"warn": "Warning", "quarantine": "Rows set aside", "waived": "Approved"},
        workflow=workflow,
        deliveries=[(each, DELIVERY_STATUSES.get(each.state, Status.WARN)) for each in record.deliveries],
        paths=paths,
        box_size=BOX,
        size=size,
        log=log,
        trail=trail,
    )


def _rows(node: NodeView, record: JobRunView) -> str:
    if node.kind in ("target", "quarantine"):
        if (landed := record.landed(node)) is not None:
            return counted(landed, "row")
        return "not run" if record.state in ("succeeded", "late") else "not committed"
    if node.rows is None:
        return "halted" if node.gate else "not run"
    return counted(node.rows, "row")
