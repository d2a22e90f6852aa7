"""The page of one run of a job: its graph, with row counts and each gate's verdict."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from reports import pages
from reports.job_records import NodeRecord, RunRecord
from reports.outcomes import Status

_WIDTH, _HEIGHT = 168, 68  # of a box
_ACROSS, _DOWN = 212, 92  # from one box to the next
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


def job_page(record: RunRecord, log: str = "") -> str:
    places, lines = _laid_out(record.nodes)
    boxes = [
        Box(node, *places[node.name], _VERDICTS[node.gate.verdict] if node.gate else None, _rows(node, record))
        for node in record.nodes
    ]
    status, word = _STATES[record.state]
    corners = list(places.values()) or [(0, 0)]
    return pages.render(
        "job.html",
        title=record.job,
        record=record,
        started=datetime.fromisoformat(record.started),
        status=status,
        word=word,
        boxes=boxes,
        paths=list(map(_path, lines)),
        box_size=(_WIDTH, _HEIGHT),
        size=(max(x for x, _ in corners) + _WIDTH, max(y for _, y in corners) + _HEIGHT),
        log=log,
    )


def _rows(node: NodeRecord, record: RunRecord) -> str:
    if node.kind in ("target", "quarantine") and record.state != "succeeded":
        return "not committed"
    if node.rows is None:
        return "halted" if node.gate else "not run"
    return f"{node.rows:,} row{'s' * (node.rows != 1)}"


def _laid_out(nodes: Sequence[NodeRecord]) -> tuple[dict[str, tuple[int, int]], list[list[tuple[int, int]]]]:
    """Each node stands right of its inputs. An edge gets a free place in each column that it crosses."""
    places: dict[str, tuple[int, int]] = {}
    lines, taken = [], defaultdict[int, set[int]](set)

    def claim(x: int, near: int) -> tuple[int, int]:
        while near in taken[x]:
            near += _DOWN
        taken[x].add(near)
        return x, near

    for node in nodes:
        starts = [places[name] for name in node.inputs]
        x = max((x + _ACROSS for x, _ in starts), default=0)
        places[node.name] = claim(x, min((y for _, y in starts), default=0))
        for start in starts:
            crossed = [claim(between, start[1]) for between in range(start[0] + _ACROSS, x, _ACROSS)]
            lines.append([start, *crossed, places[node.name]])
            places |= {f"{node.name} {place}": place for place in crossed}  # so that the drawing is tall enough
    return places, lines


def _path(line: Sequence[tuple[int, int]]) -> str:
    """From the right side of each place to the left side of the next, and then an arrowhead."""
    curves = []
    for (x, y), (end_x, end_y) in pairwise((x, y + _HEIGHT // 2) for x, y in line):
        middle = (x + _WIDTH + end_x) // 2
        curves.append(f"{x + _WIDTH} {y}C{middle} {y} {middle} {end_y} {end_x} {end_y}")
    return f"M{'L'.join(curves)}m-6 -4l6 4l-6 4"
