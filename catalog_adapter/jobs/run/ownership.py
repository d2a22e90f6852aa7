"""Bookmarks go by a job's name. A name that has changed would double rows, and one that is shared would lose them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path

from catalog_adapter.catalog.base import Catalog
from catalog_adapter.jobs.definition.model import Job
from catalog_adapter.jobs.state.home import Home
from catalog_adapter.jobs.state.ledger import Ledger, read_ledger
from catalog_adapter.jobs.targets.sinks import Sink, open_sinks
from catalog_adapter.runtime.advice import RESET, SKIP
from catalog_adapter.runtime.errors import RefusalError, doing
from catalog_adapter.runtime.homes import run_folders


def owned_by(job: Job, ledger: Ledger) -> Ledger:
    return replace(ledger, file=str(job.file)) if job.file else ledger


def markers_in(ledger: Ledger, home: Home, sinks: Mapping[str, Sink]) -> dict[str, int]:
    """Return the commit that each target should hold. In format 1 only the runs' records say that it holds any."""
    if ledger.markers is not None:
        return dict(ledger.markers)
    records = (record for folder in run_folders(home) if (record := folder.read()) and record.loaded)
    written = {(node.name, node.location) for record in islice(records, 1) for node in record.nodes if node.rows}
    held = (each for each in sinks.values() if (each.name, each.store.address.table or each.location) in written)
    return {each.location: ledger.start for each in held}


def require_own_ledger(job: Job, home: Home, ledger: Ledger, locations: Collection[str], catalog: Catalog) -> None:
    """`locations` are those of its bookmarked sources."""
    if not job.file or not job.targets:
        return
    if not home.ledger.exists():
        _require_no_former_name(job, home, locations, catalog)
    elif ledger.bookmarks and _is_of_another_file(ledger, job) and not _hold_commits(open_sinks(job, catalog).values()):
        raise RefusalError(
            f'{ledger.file} is named "{job.name}" too, and its bookmarks would hide rows from this job; '
            'give this one a "name" of its own'
        )


def _require_no_former_name(job: Job, home: Home, locations: Collection[str], catalog: Catalog) -> None:
    for other in home.others():
        ledger = read_ledger(other)
        reads_the_same = any(each.location in locations for each in ledger.bookmarks.values())
        if not ledger.file or _is_of_another_file(ledger, job) or not reads_the_same:
            continue
        if _hold_commits(open_sinks(replace(job, name=other.job_name), catalog).values()):
            raise RefusalError.advising(
                f'it seems to have been named "{other.job_name}", and under a new name its rows would be loaded '
                f"twice. Put `name: {other.job_name}` in its file. Or ",
                SKIP,
                " takes all that the sources now hold as loaded, and ",
                RESET,
                " loads it again",
            )


def _is_of_another_file(ledger: Ledger, job: Job) -> bool:
    """A file that is gone may have become this one."""
    return ledger.file is not None and ledger.file != str(job.file) and Path(ledger.file).exists()


def _hold_commits(sinks: Iterable[Sink]) -> bool:
    with doing("looking for earlier commits"):
        return any(sink.store.last_commit() is not None for sink in sinks)
