"""Moves a job's bookmarks by hand. Either way the user vouches for the commits that its targets hold."""

from __future__ import annotations

from collections.abc import Callable

from catalog_adapter.catalog.base import Catalog
from catalog_adapter.catalog.choosing import open_catalog
from catalog_adapter.jobs.definition.model import Job
from catalog_adapter.jobs.engines.choosing import open_engine
from catalog_adapter.jobs.errors import doing
from catalog_adapter.jobs.running.attempt import settled
from catalog_adapter.jobs.running.inputs import find_sources, take_batches
from catalog_adapter.jobs.running.options import RunOptions
from catalog_adapter.jobs.running.ownership import owned_by
from catalog_adapter.jobs.state.home import Home
from catalog_adapter.jobs.state.ledger import Bookmark, Ledger, read_ledger, write_ledger
from catalog_adapter.jobs.targets.outlets import open_outlets
from dqdl.clock import run_time

_NEAR = 2**24  # numbers this close together come from one random start


def reset_bookmarks(job: Job) -> None:
    """The next run reads everything again. What has been loaded stays in the targets."""
    _move(job, lambda ledger, catalog: {})


def skip_pending(job: Job) -> None:
    """Take all that the bookmarked sources hold now as loaded, and load none of it."""

    def at_the_end(ledger: Ledger, catalog: Catalog) -> dict[str, Bookmark]:
        options = RunOptions(run_time(), on_change="ignore")
        with open_engine(job, Home(job.name, job.folder).scratch) as engine:
            batches = take_batches(job, find_sources(job, catalog, engine, options), ledger, options)
        return {name: batch.bookmark for name, batch in batches.items() if batch.bookmark}

    _move(job, at_the_end)


def _move(job: Job, moved: Callable[[Ledger, Catalog], dict[str, Bookmark]]) -> None:
    home, catalog = Home(job.name, job.folder), open_catalog(job.catalog, job.folder)
    outlets = open_outlets(job, catalog)
    with home.locked(), settled(job, home, outlets, lambda message: None):
        ledger, adopted = read_ledger(home), []
        for outlet in outlets.values():
            with doing(outlet.title):
                if (number := outlet.store.last_commit()) is not None:
                    adopted.append(number)
        # A copy of this workspace may have used the next numbers, so they are passed over.
        last = max([ledger.last, *(number for number in adopted if 0 < number - ledger.last < _NEAR)])
        bookmarks = moved(ledger, catalog)
        write_ledger(home, owned_by(job, Ledger(ledger.start, last, sorted({*ledger.adopted, *adopted}), bookmarks)))
