"""Bookmarks go by a job's name. A name that has changed would double rows, and one that is shared would lose them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from catalog_adapter.jobs.definition.model import Job
from catalog_adapter.jobs.errors import RefusalError, doing
from catalog_adapter.jobs.running.flow import Flow
from catalog_adapter.jobs.state.home import Home
from catalog_adapter.jobs.state.ledger import Ledger, read_ledger
from catalog_adapter.jobs.targets.outlets import Outlet, open_outlets


def owned_by(job: Job, ledger: Ledger) -> Ledger:
    return replace(ledger, file=str(job.file)) if job.file else ledger


def require_own_ledger(job: Job, home: Home, ledger: Ledger, flow: Flow) -> None:
    if not job.file or not job.targets:
        return
    if not home.ledger.exists():
        _require_no_former_name(job, home, flow)
    elif ledger.bookmarks and _is_of_another_file(ledger, job) and not _hold_commits(flow.outlets.values()):
        raise RefusalError(
            f'{ledger.file} is named "{job.name}" too, and its bookmarks would hide rows from this job; '
            'give this one a "name" of its own'
        )


def _require_no_former_name(job: Job, home: Home, flow: Flow) -> None:
    locations = {batch.bookmark.location for batch in flow.batches.values() if batch.bookmark}
    for other in home.others():
        ledger = read_ledger(other)
        reads_the_same = any(each.location in locations for each in ledger.bookmarks.values())
        if not ledger.file or _is_of_another_file(ledger, job) or not reads_the_same:
            continue
        if _hold_commits(open_outlets(replace(job, name=other.job_name), flow.catalog).values()):
            raise RefusalError(
                f'it seems to have been named "{other.job_name}", and under a new name its rows would be loaded '
                f"twice. Put `name: {other.job_name}` in its file. Or `dqdl job skip FILE` takes all that the sources "
                "now hold as loaded, and `dqdl job reset FILE` loads it again"
            )


def _is_of_another_file(ledger: Ledger, job: Job) -> bool:
    """A file that is gone may have become this one."""
    return ledger.file is not None and ledger.file != str(job.file) and Path(ledger.file).exists()


def _hold_commits(outlets: Iterable[Outlet]) -> bool:
    with doing("looking for earlier commits"):
        return any(outlet.store.last_commit() is not None for outlet in outlets)
