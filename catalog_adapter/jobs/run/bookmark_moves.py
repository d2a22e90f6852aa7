"""Moves a job's bookmarks by hand. Either way the user accepts the commits that its targets hold."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace

from catalog_adapter.catalog.base import Catalog
from catalog_adapter.catalog.selection import open_catalog
from catalog_adapter.jobs.backends.selection import open_engine
from catalog_adapter.jobs.definition.model import Job
from catalog_adapter.jobs.run.inputs import find_sources
from catalog_adapter.jobs.run.loader import settled
from catalog_adapter.jobs.run.options import RunOptions
from catalog_adapter.jobs.run.ownership import owned_by
from catalog_adapter.jobs.run.queue import Queue
from catalog_adapter.jobs.state.deliveries import Deliveries
from catalog_adapter.jobs.state.home import Home
from catalog_adapter.jobs.state.ledger import Bookmark, Ledger, read_ledger, write_ledger
from catalog_adapter.jobs.targets.sinks import Sink, doubled_by_a_reset, open_sinks
from catalog_adapter.runtime.errors import doing
from catalog_adapter.runtime.homes import run_folders
from dqdl.common.times import run_time

_NEAR = 2**24  # numbers this close together come from one random start

_Move = Callable[[Ledger, Deliveries, Catalog, Mapping[str, Sink]], dict[str, Bookmark]]


def reset_bookmarks(job: Job) -> list[str]:
    """Have the next run read everything again. Return the targets that append, and would get their rows twice."""
    filled: list[str] = []

    def at_the_start(
        ledger: Ledger, deliveries: Deliveries, _: Catalog, sinks: Mapping[str, Sink]
    ) -> dict[str, Bookmark]:
        filled.extend(doubled_by_a_reset(sinks.values()))
        for each in deliveries:
            if each.is_owed:
                each = replace(each, state="withdrawn", reason="the bookmarks were reset")
            deliveries.put(replace(each, is_forgotten=True))
        return {}

    _move(job, at_the_start, "the bookmarks were reset")
    return filled


def skip_pending(job: Job) -> None:
    """Take all that the bookmarked sources hold now as loaded, and load none of it."""

    def at_the_end(
        ledger: Ledger, deliveries: Deliveries, catalog: Catalog, sinks: Mapping[str, Sink]
    ) -> dict[str, Bookmark]:
        options = RunOptions(run_time(), on_change="ignore")
        for each in (each for each in deliveries if each.is_owed):
            deliveries.put(replace(each, state="withdrawn", reason="it was skipped"))
        with open_engine(job, Home(job.name, job.folder).scratch) as engine:
            found = find_sources(job, catalog, engine, options)
            queue = Queue(job, found, sinks, ledger, deliveries, options, is_stored=True)
            for arrival in queue.new:
                queue.pass_over(arrival)
        return queue.bookmarks

    _move(job, at_the_end, "what the sources held was skipped")


def _move(job: Job, moved: _Move, done: str) -> None:
    home, catalog = Home(job.name, job.folder), open_catalog(job.catalog, job.folder)
    sinks = open_sinks(job, catalog)
    with home.locked(), settled(job, home, sinks, lambda message: None):
        ledger, deliveries, markers = read_ledger(home), Deliveries(home), {}
        for sink in sinks.values():
            with doing(sink.title):
                if (number := sink.store.last_commit()) is not None:
                    markers[sink.location] = number
        # A copy of this workspace may have used the next numbers, so they are passed over.
        last = max([ledger.last, *(number for number in markers.values() if 0 < number - ledger.last < _NEAR)])
        bookmarks, adopted = moved(ledger, deliveries, catalog, sinks), sorted({*ledger.adopted, *markers.values()})
        highest = min(ledger.deliveries, deliveries.last_number)
        after = Ledger(ledger.start, last, adopted, bookmarks, markers=markers, deliveries=highest)
        write_ledger(home, owned_by(job, after))  # first, since a kill between the two must not make old files new
        deliveries.save()
        for folder in run_folders(home)[:1]:  # what it advised is done, and a skip would now undo a reset
            if (record := folder.read()) and record.remedies:
                folder.note(replace(record, remedies=[], message=f"{record.message}. Since then {done}; run it again"))
