"""Lists, exports and discards the rows that wait in quarantine."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from catalog_adapter.catalog.selection import open_catalog
from catalog_adapter.jobs.backends.local import PolarsRowEngine
from catalog_adapter.jobs.definition.model import Job
from catalog_adapter.jobs.quarantine.backlog import RowSelection, Waiting, waiting_rows
from catalog_adapter.jobs.quarantine.exports import MendedRows, exported
from catalog_adapter.jobs.run.loader import settled
from catalog_adapter.jobs.state.deliveries import Deliveries
from catalog_adapter.jobs.state.home import Home
from catalog_adapter.jobs.targets.sinks import Sink, open_sinks
from dqdl.common.times import run_time
from dqdl.errors import UsageError
from dqdl.sources import row_files
from dqdl.storage import destinations
from dqdl.storage.temporary import TemporaryFolder

MISSING = "(no longer in the quarantine)"


class WaitingRows(NamedTuple):
    """The waiting rows of one delivery that failed one rule. A row that failed two is in two."""

    rule: str
    gate: str
    delivery: int
    since: datetime
    rows: int


class QuarantineSummary(NamedTuple):
    backlogs: list[WaitingRows]
    rows: int  # in all


def list_quarantine(job: Job, *, delivery: int | None = None, rule: str | None = None) -> QuarantineSummary:
    """Return what waits, oldest first."""
    deliveries = Deliveries(Home(job.name, job.folder))
    groups = _waiting(job, _sinks(job), deliveries, RowSelection(delivery, rule))
    backlogs = [
        WaitingRows(text, each.parcel.owner, each.delivery, datetime.fromisoformat(each.parcel.time), rows)
        for each in groups
        for text, rows in each.rules.explode().value_counts().sort(each.rules.name).iter_rows()
    ]
    present = {each.parcel.name: len(each.ids) for each in groups}
    missing = [
        WaitingRows(MISSING, parcel.owner, each.number, datetime.fromisoformat(parcel.time), rows)
        for each in deliveries
        for parcel in each.parcels
        if rule is None and delivery in (None, each.number) and (rows := parcel.waiting - present.get(parcel.name, 0))
    ]
    return QuarantineSummary(backlogs + missing, sum(present.values()) + sum(each.rows for each in missing))


def export_quarantine(
    job: Job, path: str | os.PathLike[str], *, delivery: int | None = None, rule: str | None = None
) -> int:
    """Write the waiting rows to a .csv, .parquet or .jsonl file, and return their number. With none, write nothing."""
    sinks, file = _sinks(job), Path(path)
    row_files.require_destination(file, ())
    places = [each.store.address.location for each in sinks.values()]
    destinations.require_destination(file, [*places, *(each.path for each in job.sources.values() if each.path)])
    if groups := _waiting(job, sinks, Deliveries(Home(job.name, job.folder)), RowSelection(delivery, rule)):
        row_files.write(exported(groups).lazy(), file)
    return sum(len(each.ids) for each in groups)


def discard_quarantine(
    job: Job,
    reason: str,
    rows: str | os.PathLike[str] | None = None,
    *,
    delivery: int | None = None,
    rule: str | None = None,
    now: datetime | None = None,
) -> int:
    """Close the waiting rows that an exported file still has, or else all, and return their number.

    They stay in the quarantine's table, and can no longer be released.
    """
    if not reason.strip():
        raise UsageError("discarding rows needs a reason")
    time, given = run_time(now).isoformat(), None if rows is None else MendedRows(rows)
    with _changing(job) as (sinks, deliveries):
        groups = _waiting(job, sinks, deliveries, RowSelection(delivery, rule))
        before = sum(each.waiting for each in deliveries)
        if given is None and rule is None:  # so also those that have been deleted from the quarantine
            for each in (each for each in deliveries if delivery in (None, each.number)):
                deliveries.put(each.discarding(reason, time))
            groups = []
        for waiting in given.choose(groups, deliveries)[0] if given else groups:
            owner, closed = deliveries[waiting.delivery], waiting.parcel.discarding(waiting.numbers, reason, time)
            deliveries.put(
                replace(owner, parcels=[closed if each.name == closed.name else each for each in owner.parcels])
            )
        return before - sum(each.waiting for each in deliveries)


@contextmanager
def _changing(job: Job) -> Iterator[tuple[Mapping[str, Sink], Deliveries]]:
    home, sinks = Home(job.name, job.folder), _sinks(job)
    with home.locked(), settled(job, home, sinks, lambda message: None):
        deliveries = Deliveries(home)
        yield sinks, deliveries
        deliveries.save()


def _sinks(job: Job) -> dict[str, Sink]:
    return open_sinks(job, open_catalog(job.catalog, job.folder))


def _waiting(job: Job, sinks: Mapping[str, Sink], deliveries: Deliveries, selection: RowSelection) -> list[Waiting]:
    with TemporaryFolder() as scratch:
        return waiting_rows(job, sinks, deliveries, PolarsRowEngine(scratch), selection)
