"""What a person can decide about a delivery. Each decision is stored, and the next run acts on it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from catalog_adapter.catalog.selection import open_catalog
from catalog_adapter.jobs.backends.selection import open_engine
from catalog_adapter.jobs.definition.model import Job
from catalog_adapter.jobs.run.inputs import find_sources
from catalog_adapter.jobs.run.loader import settled
from catalog_adapter.jobs.run.options import RunOptions
from catalog_adapter.jobs.run.ownership import owned_by, require_own_ledger
from catalog_adapter.jobs.run.parameters import require_parameters
from catalog_adapter.jobs.run.queue import Queue
from catalog_adapter.jobs.sources.stamps import portable
from catalog_adapter.jobs.state.deliveries import Approval, Deliveries, Delivery, Files
from catalog_adapter.jobs.state.home import Home
from catalog_adapter.jobs.state.ledger import read_ledger, write_ledger
from catalog_adapter.jobs.targets.sinks import open_sinks
from dqdl.common.names import listed
from dqdl.common.numbers import counted
from dqdl.common.times import run_time
from dqdl.errors import UsageError
from dqdl.storage.temporary import TemporaryFolder

Name = int | str
"""A delivery's number, or the path of one of its files, or the end of that path."""


def list_deliveries(job: Job, *, now: datetime | None = None) -> list[Delivery]:
    """Return every delivery, oldest first, and change nothing. Files that no run has seen yet have the number 0."""
    with _queue(job, now) as queue:
        new = [
            replace(queue.deliveries.new(queue.time), number=0, files=each.files, until=each.until, reason=each.reason)
            for each in queue.new
        ]
        held = {path for each in queue.deliveries.pending() for path in each.paths}
        for paths in queue.growing.values():
            growing = [path for path in paths if path not in held]
            new += [Delivery(0, (0, 0), queue.time, queue.time, reason=f"{listed(growing)} is being written")] * bool(
                growing
            )
        new += [Delivery(0, (0, 0), queue.time, queue.time, reason=str(problem)) for problem in queue.problems]
        return [*queue.deliveries, *new]


def approve_delivery(job: Job, delivery: Name, reason: str, *, now: datetime | None = None) -> Delivery:
    """Let a halted delivery load despite the rules that halted it. It must not change meanwhile, nor fail others."""
    if not reason.strip():
        raise UsageError("an approval needs a reason")
    with _deciding(job, now) as queue:
        found, _ = _find(job, queue, delivery)
        if found.state != "halted" or not found.objections:
            why = f"what stops it is no rule: {found.reason}" if found.state == "halted" else f"it is {found.state}"
            raise UsageError(f"only a delivery that rules have halted can be approved. Of {found.title}, {why}")
        earlier = found.approval.objections if found.approval and found.approval.content == found.content else []
        approval = Approval(reason, queue.time, found.content, list(dict.fromkeys([*earlier, *found.objections])))
        return queue.deliveries.put(replace(found, approval=approval, state="waiting", reason=f"approved: {reason}"))


def set_aside_delivery(job: Job, delivery: Name, reason: str = "", *, now: datetime | None = None) -> Delivery:
    """Take a delivery, or one file of it, out of the queue. If a file of it changes later, it is judged again.

    A lost delivery is given up, so that it fails no more runs.
    """
    with _deciding(job, now) as queue:
        if (found := _find(job, queue, delivery)[0]).is_lost:
            if not reason.strip():
                raise UsageError(f"the rows of {found.title} were never loaded; confirm that with a reason")
            return queue.deliveries.put(replace(found, state="withdrawn", reason=f"{found.reason}; given up: {reason}"))
        found = _pending(job, queue, delivery)
        if found.until:
            if any(each.until and each.place < found.place for each in queue.deliveries.pending()):
                raise UsageError("rows found by bookmark_keys are set aside in their order, oldest delivery first")
            if not reason.strip():
                raise UsageError("rows found by bookmark_keys are set aside for good; confirm that with a reason")
            count = queue.pass_over(replace(found, files={}))
            reason = f"{reason}; the bookmark has moved past its {counted(count, 'row')} for good"
        return queue.deliveries.put(replace(found, state="set aside", reason=reason, objections=[]))


def restore_delivery(job: Job, delivery: Name, *, now: datetime | None = None) -> Delivery:
    """Put a delivery that was set aside back in the queue."""
    with _deciding(job, now) as queue:
        found, _ = _find(job, queue, delivery)
        if found.state != "set aside" or found.is_forgotten:
            raise UsageError(f"{found.title} is not set aside")
        if found.until:
            raise UsageError(f"the bookmark has moved past the rows of {found.title}")
        later = (each for each in queue.deliveries if each.number > found.number and not each.is_void)
        if other := next((each for each in later if set(each.paths) & set(found.paths)), None):
            raise UsageError(f"{other.title} has had one of its files since")
        return queue.deliveries.put(replace(found, state="waiting", reason=""))


def split_delivery(job: Job, delivery: Name, *, now: datetime | None = None) -> list[Delivery]:
    """Make a delivery of each of its files."""
    with _deciding(job, now) as queue:
        found, _ = _find(job, queue, delivery)
        if not found.is_pending or found.replaces or job.paired:
            raise UsageError(f"{found.title} cannot be split: it is loaded, set aside, a correction or a pair")
        return queue.split(replace(found, is_joined=False, state="waiting", reason=""), lambda source: "file")


def join_deliveries(job: Job, late: Name, into: Name, *, now: datetime | None = None) -> Delivery:
    """Make a late part one with its delivery. If that is loaded, the whole is judged and takes its place."""
    with _deciding(job, now) as queue:
        deliveries, (whole, _), (holder, _) = queue.deliveries, _find(job, queue, into), _find(job, queue, late)
        if (whole.state != "loaded" and not whole.is_pending) or whole.is_forgotten or not (whole.files or whole.until):
            raise UsageError(f"nothing can join {whole.title}, which is {whole.state}")
        if holder.number == whole.number:
            raise UsageError(f"that is part of {whole.title} already")
        part = _pending(job, queue, late)
        if part.replaces or part.until or (whole.until and whole.state == "loaded"):
            raise UsageError("neither a correction nor rows found by bookmark_keys can be joined")
        whole = deliveries.correct(whole, part.files, queue.time) if whole.state == "loaded" else whole
        deliveries.put(replace(part, state="withdrawn", reason=f"joined to delivery {whole.number}"))
        joined = replace(whole.with_files(part.files), state="waiting", reason="", is_joined=True, changed=queue.time)
        return deliveries.put(joined)


@contextmanager
def _queue(job: Job, now: datetime | None, *, is_stored: bool = False) -> Iterator[Queue]:
    home, catalog = Home(job.name, job.folder), open_catalog(job.catalog, job.folder)
    options = RunOptions(run_time(now))
    with TemporaryFolder() as scratch, open_engine(job, scratch) as engine:
        found = find_sources(job, catalog, engine, options)
        locations = {found[name].location for name, source in job.sources.items() if source.bookmark}
        require_own_ledger(job, home, ledger := read_ledger(home), locations, catalog)
        yield Queue(job, found, open_sinks(job, catalog), ledger, Deliveries(home), options, is_stored=is_stored)


@contextmanager
def _deciding(job: Job, now: datetime | None) -> Iterator[Queue]:
    """New files become deliveries first, as in a run, so that they can be named."""
    if not any(source.bookmark for source in job.sources.values()):
        raise UsageError(f"{job.name} has no bookmarked source, so each run loads everything afresh")
    home, sinks = Home(job.name, job.folder), open_sinks(job, open_catalog(job.catalog, job.folder))
    with home.locked(), settled(job, home, sinks, lambda message: None), _queue(job, now, is_stored=True) as queue:
        require_parameters(job, Deliveries(home).pending())
        queue.admit()
        yield queue
        queue.deliveries.save()
        write_ledger(home, owned_by(job, replace(read_ledger(home), bookmarks=queue.bookmarks)))


def _pending(job: Job, queue: Queue, name: Name) -> Delivery:
    """Return the delivery or, where a file is named, that file as a delivery of its own."""
    found, files = _find(job, queue, name)
    if not found.is_pending and (found.state != "set aside" or found.is_forgotten):
        raise UsageError(f"{found.title} is {found.state}")
    corrected = queue.deliveries[found.replaces].paths if found.replaces else ()
    if not files or any(path in corrected for own in files.values() for path in own):
        return found
    part = queue.deliveries.part(found, files)
    queue.deliveries.drop_idle_corrections()
    return part


def _find(job: Job, queue: Queue, name: Name) -> tuple[Delivery, Files]:
    text = str(name)
    if numbered := next((each for each in queue.deliveries if str(each.number) == text.lstrip("0")), None):
        return numbered, {}
    exact = {text, portable(str(Path(text).absolute()), job.folder)}
    holders: dict[str, tuple[Delivery, Files]] = {}
    for each in sorted(queue.deliveries, key=lambda each: not each.is_void and each.state != "replaced"):
        for source, files in each.files.items():
            for path, version in files.items():
                if path in exact or path.endswith(f"/{text}"):
                    holders[path] = each, {source: {path: version}}
    if len(matches := [path for path in holders if path in exact] or list(holders)) > 1:
        raise UsageError(f"several files end in {text}: {listed(matches, most=3)}")
    if not matches:
        raise UsageError(f"{job.name} has no delivery {text}, nor one with such a file")
    return holders[matches[0]]
