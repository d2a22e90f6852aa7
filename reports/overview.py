"""A static site over a history: every dataset, its runs, and a page for each run. It holds no data values."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from dqdl.errors import UsageError
from dqdl.history.records import DatasetSummary
from dqdl.history.store import History
from dqdl.verdicts.rule_results import Status
from reports import files, pages
from reports.check import Link, run_page
from reports.outcomes import rule_outcomes
from reports.past import RUNS_SHOWN, RunBar, Timeline
from reports.pipelines import FOLDER, PAGE_NAME, Pipelines

INDEX = "index.html"
_OUR_NAMES = {
    "datasets": re.compile(r"[a-z0-9-]*-[0-9a-f]{8}\.html"),
    "runs": re.compile(r"[0-9]+\.html"),
    FOLDER: PAGE_NAME,
}


class DatasetEntry(NamedTuple):
    """A dataset on the front page."""

    dataset: DatasetSummary
    address: str
    steps: Sequence[RunBar]  # oldest first


def write_overview(
    history: History, folder: str | os.PathLike[str], *, runs: int = RUNS_SHOWN, pipelines: Pipelines | None = None
) -> Path:
    """Write the site, with pages for each dataset's latest `runs`, and return its front page.

    Pages of an earlier site in the folder are replaced or removed. No other file is touched.
    """
    if runs < 1:
        raise UsageError(f"the site must show at least one run of each dataset, not {runs}")
    root = Path(folder)
    if root.exists() and not root.is_dir():
        raise UsageError(f"cannot write the site to {root}: it is a file, and the site needs a folder")
    _require_ours(root / INDEX)
    written = set()
    for address, page in _pages(history, runs, pipelines or Pipelines()):
        _require_ours(path := root / address)
        path.parent.mkdir(parents=True, exist_ok=True)
        files.write_page(path, page)
        written.add(path)
    for name, pattern in _OUR_NAMES.items():
        for path in set((root / name).glob("*.html")) - written:
            if pattern.fullmatch(path.name) and path.is_file() and files.is_page(path):
                path.unlink()
    return root / INDEX


def _require_ours(path: Path) -> None:
    if path.exists() and not (path.is_file() and files.is_page(path)):
        raise UsageError(f"{path} is not a page that dqdl wrote; give the site a folder of its own")


def _pages(history: History, runs: int, pipelines: Pipelines) -> Iterator[tuple[str, str]]:
    """Each page with its address. A page comes after those that it leads down to, so that no link is ever dead."""
    entries = []
    for dataset in history.datasets():
        timeline, address = Timeline(history, dataset.name, runs=runs), _address(dataset.name)
        shown = timeline.runs[:runs]
        trail = [Link("All datasets", f"../{INDEX}"), Link(dataset.name, f"../{address}")]
        for summary in shown:
            yield f"runs/{summary.id}.html", run_page(timeline.run(summary.id), summary.id, timeline, trail=trail)
        steps = [timeline.step(summary) for summary in shown]
        entries.append(DatasetEntry(dataset, address, steps[:RUNS_SHOWN][::-1]))
        troubles = [[rule for rule in rule_outcomes(timeline.run(each.id)) if not rule.passed] for each in shown]
        rows = list(zip(shown, steps, troubles, strict=True))
        yield address, pages.render("dataset.html", title=dataset.name, trail=trail[:1], entry=entries[-1], rows=rows)
    entries.sort(key=lambda entry: list(Status).index(entry.steps[-1].totals.status))
    yield from ((f"{FOLDER}/{name}", page) for name, page in pipelines.pages(Link("All datasets", f"../{INDEX}")))
    front = {"entries": entries, "pipelines": pipelines.listed(), "written": datetime.now(UTC)}
    yield INDEX, pages.render("overview.html", title="All datasets", **front)


def _address(dataset: str) -> str:
    """A name can be any text. The digest keeps apart those that would share a file."""
    readable = re.sub("[^a-z0-9]+", "-", dataset.lower())[:40].strip("-") or "dataset"
    return f"datasets/{readable}-{hashlib.sha256(ascii(dataset).encode()).hexdigest()[:8]}.html"
