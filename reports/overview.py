"""A static site over a history: every dataset, its runs, and a page for each run. It holds no data values."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from dqdl.common.times import run_time
from dqdl.errors import UsageError
from dqdl.history.records import DatasetSummary, Run
from dqdl.history.store import History
from dqdl.results.database_result import DatabaseResult
from dqdl.verdicts.rule_results import Status
from reports import files, pages, standing
from reports.check import Link, run_page
from reports.outcomes import RuleOutcome, StatusCounts, rule_outcomes
from reports.past import RUNS_SHOWN, RunBar, Timeline
from reports.pipelines import FOLDER, PAGE_NAME, Pipelines
from reports.readings import Reading, dimension_scores, readings
from reports.standing import Concern, DatasetEntry

INDEX = "index.html"
_OUR_NAMES = {
    "datasets": re.compile(r"[a-z0-9-]*-[0-9a-f]{8}\.html"),
    "runs": re.compile(r"[0-9]+\.html"),
    FOLDER: PAGE_NAME,
}


def write_overview(
    history: History,
    folder: str | os.PathLike[str],
    *,
    runs: int = RUNS_SHOWN,
    pipelines: Pipelines | None = None,
    now: datetime | None = None,
) -> Path:
    """Write the site, with pages for each dataset's latest `runs`, and return its front page.

    Pages of an earlier site in the folder are replaced or removed. No other file is touched.
    """
    if runs < 1:
        raise UsageError(f"the site must show at least one run of each dataset, not {runs}")
    site = _Site("All datasets", history.datasets(), pipelines or Pipelines(), (), run_time(now))
    return _write(Path(folder), _pages(history, runs, site))


def write_database(found: DatabaseResult, history: History, folder: Path, now: datetime | None = None) -> Path:
    """Write the site for the tables of one database. Those that could not be checked head it."""
    names = {each.result.dataset for each in found.tables if each.result is not None}
    kind = "table", "could not be checked"
    errors = [Concern(Status.ERROR, kind, each.name, "", each.summary) for each in found.tables if each.result is None]
    datasets = [each for each in history.datasets() if each.name in names]
    return _write(
        folder, _pages(history, RUNS_SHOWN, _Site(found.database, datasets, Pipelines(), errors, run_time(now)))
    )


class _Site(NamedTuple):
    title: str
    datasets: Sequence[DatasetSummary]
    pipelines: Pipelines
    concerns: Sequence[Concern]  # that no record tells of
    now: datetime


def require_folder(root: Path) -> None:
    if root.exists() and not root.is_dir():
        raise UsageError(f"cannot write the site to {root}: it is a file, and the site needs a folder")
    _require_ours(root / INDEX)


def _write(root: Path, site: Iterable[tuple[str, str]]) -> Path:
    require_folder(root)
    written = set()
    for address, page in site:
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


def _pages(history: History, runs: int, site: _Site) -> Iterator[tuple[str, str]]:
    """Each page with its address. A page comes after those that it leads down to, so that no link is ever dead."""
    entries, check_pages, home = [], {}, Link(site.title, f"../{INDEX}")
    for dataset in site.datasets:
        timeline, address = Timeline(history, dataset.name, runs=runs), _address(dataset.name)
        shown, trail = timeline.runs[:runs], [home, Link(dataset.name, f"../{address}")]
        for summary in shown:
            check_pages[summary.id] = f"../runs/{summary.id}.html"
            yield f"runs/{summary.id}.html", run_page(timeline.run(summary.id), summary.id, timeline, trail=trail)
        steps, rules = [timeline.step(summary) for summary in shown], [_read(timeline.run(each.id)) for each in shown]
        entries.append(entry := _entry(history, dataset, address, steps[:RUNS_SHOWN][::-1]))
        if (old := entry.deciding).id not in check_pages:
            check_pages[old.id], before = f"../runs/{old.id}.html", Timeline(history, dataset.name, old.time)
            yield f"runs/{old.id}.html", run_page(before.run(old.id), old.id, before, trail=trail)
        troubles = [[(rule, said.sentence) for rule, said in each if not rule.passed] for each in rules]
        rows = list(zip(shown, steps, troubles, strict=True))
        yield address, pages.render("dataset.html", title=dataset.name, trail=[home], entry=entry, rows=rows)
    yield from ((f"{FOLDER}/{name}", write()) for name, write in site.pipelines.pages(home, check_pages))
    yield INDEX, _front_page(entries, site)


def current_concerns(history: History | None, pipelines: Pipelines, now: datetime) -> list[Concern]:
    """Return what the front page would list, the worst first. Only the runs that have a rule in trouble are read."""
    entries = (
        [_entry(history, each, f"runs/{each.latest.id}.html", (), reads_passes=False) for each in history.datasets()]
        if history
        else []
    )
    return sorted(standing.concerns(entries, pipelines.listed(), now), key=lambda each: standing.severity(each.status))


def _entry(
    history: History, dataset: DatasetSummary, address: str, steps: Sequence[RunBar], *, reads_passes: bool = True
) -> DatasetEntry:
    deciding = history.deciding_run(dataset.name) or dataset.latest
    times = [each.time for each in history.runs(dataset.name, standing.RECENT_RUNS)][::-1]
    if deciding.score == 1 and not reads_passes:
        return DatasetEntry(dataset, address, steps, times, deciding, StatusCounts(()), (), history.key(deciding.id))
    run = history.run(deciding.id)
    return DatasetEntry(dataset, address, steps, times, deciding, StatusCounts(run.verdicts), _read(run), run.key)


def _read(run: Run) -> list[tuple[RuleOutcome, Reading]]:
    said = readings(run)
    return [(rule, said[rule.key]) for rule in rule_outcomes(run)]


def _front_page(entries: Sequence[DatasetEntry], site: _Site) -> str:
    pipelines = site.pipelines.listed()
    found = sorted(
        [*site.concerns, *standing.concerns(entries, pipelines, site.now)],
        key=lambda each: standing.severity(each.status),
    )
    gates = {gate.dataset.name for each in pipelines for gate in standing.gates_of(each, entries)}
    return pages.render(
        "overview.html",
        title=site.title,
        written=site.now,
        entries=entries,
        concerns=found,
        headline=standing.headline(found),
        dimensions=dimension_scores(pair for each in entries for pair in each.rules),
        owners=sorted({owner for each in entries for owner in each.owners}, key=str.casefold),
        groups=standing.by_owner([each for each in entries if each.dataset.name not in gates]),
        pipelines=[(each, standing.gates_of(each, entries)) for each in pipelines],
    )


def _address(dataset: str) -> str:
    """A name can be any text. The digest keeps apart those that would share a file."""
    readable = re.sub("[^a-z0-9]+", "-", dataset.lower())[:40].strip("-") or "dataset"
    return f"datasets/{readable}-{hashlib.sha256(ascii(dataset).encode()).hexdigest()[:8]}.html"
