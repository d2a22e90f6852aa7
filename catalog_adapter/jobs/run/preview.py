"""The first rows of any node, as the next delivery would have them. Nothing is written, not even to the workspace."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import polars as pl

from catalog_adapter.catalog.selection import open_catalog
from catalog_adapter.jobs.backends.rowwise import first_rows, typed
from catalog_adapter.jobs.backends.selection import open_engine
from catalog_adapter.jobs.definition.model import Job
from catalog_adapter.jobs.gate import Terms
from catalog_adapter.jobs.run.flow import Flow
from catalog_adapter.jobs.run.inputs import find_sources
from catalog_adapter.jobs.run.loader import loads_of
from catalog_adapter.jobs.run.options import BookmarkMode, RunOptions
from catalog_adapter.jobs.run.queue import Queue
from catalog_adapter.jobs.run.spark_limits import require_writable
from catalog_adapter.jobs.sources.batches import whole
from catalog_adapter.jobs.sources.locations import Found
from catalog_adapter.jobs.sources.stamps import portable
from catalog_adapter.jobs.state.deliveries import Deliveries, Delivery
from catalog_adapter.jobs.state.home import Home
from catalog_adapter.jobs.state.ledger import read_ledger
from catalog_adapter.jobs.steps.base import StepContext
from catalog_adapter.jobs.targets.sinks import open_sinks
from catalog_adapter.runtime.errors import HaltError, RefusalError, doing
from catalog_adapter.runtime.homes import new_run_id
from dqdl.common.names import unknown
from dqdl.common.times import run_time
from dqdl.errors import DataQualityError, UsageError
from dqdl.history.store import History
from dqdl.storage.temporary import TemporaryFolder


class Preview(NamedTuple):
    node: str
    head: pl.DataFrame
    rows: int  # in all


def preview_job(
    job: Job,
    node: str | None = None,
    *,
    limit: int = 10,
    bookmark: BookmarkMode = "enable",
    now: datetime | None = None,
) -> Preview:
    """Return the first `limit` rows of a `node`, by default the last target or step, in the next delivery.

    `bookmark` and `now` are as for `run_job`. Raises DataQualityError if a gate on the way would halt.
    """
    return _preview(job, node, limit, RunOptions(run_time(now), bookmark))


def preview_again(job: Job, node: str, delivery: Delivery, limit: int) -> Preview | None:
    """Return the first rows that a node has from a loaded delivery's files, or None if the sources lack any."""
    try:
        return _preview(job, node, limit, RunOptions(run_time(), "disable"), delivery)
    except _GoneError:
        return None


class _GoneError(Exception):
    """A source does not hold a delivery's files."""


def _narrowed(job: Job, found: Mapping[str, Found], delivery: Delivery) -> dict[str, Found]:
    narrowed = dict(found)
    for name in (name for name, source in job.sources.items() if source.bookmark):
        paths = delivery.files.get(name, {})
        files = [file for file in found[name].files or () if portable(file.uri, job.folder) in paths]
        if not files or len(files) < len(paths):
            raise _GoneError
        narrowed[name] = replace(found[name], files=files)
    return narrowed


def _preview(job: Job, node: str | None, limit: int, options: RunOptions, again: Delivery | None = None) -> Preview:
    nodes = [*job.sources, *(output for step in job.steps.values() for output in step.outputs), *job.targets]
    node = node or nodes[-1]
    if node not in nodes:
        raise UsageError(f"{job.name} has {unknown('source, step or target', node, nodes)}")
    home, catalog = Home(job.name, job.folder), open_catalog(job.catalog, job.folder)
    sinks = open_sinks(job, catalog)
    require_writable(job, sinks.values())
    with TemporaryFolder() as scratch, open_engine(job, scratch) as engine:
        found, deliveries = find_sources(job, catalog, engine, options), Deliveries(home)
        delivery = None
        if options.bookmark == "disable":
            found = _narrowed(job, found, again) if again else found
            batches = {name: whole(source, found[name], job) for name, source in job.sources.items()}
        else:
            queue = Queue(job, found, sinks, read_ledger(home), deliveries, options)
            queue.admit()
            if queue.problems:
                raise RefusalError("; ".join(map(str, queue.problems)))
            batches = queue.batches(delivery := next(iter(deliveries.pending()), None))
        loads = loads_of(delivery or deliveries.new(options.now.isoformat()), deliveries, job, sinks, new_run_id())
        past = home.workspace.history_path
        history = History(past if past.exists() else scratch / past.name)
        context = StepContext(options.now, job.parameters, job.folder, engine)
        terms = Terms(options.now, history, delivery.approval.objections if delivery and delivery.approval else ())
        flow = Flow(job, context, catalog, batches, sinks, lambda gate: terms, loads, lambda stage, rows: None)
        try:
            table, size, *_ = flow.rows(node)
        except HaltError:
            name, decision = [*flow.decisions.items()][-1]
            raise DataQualityError(f'the gate "{name}" would halt the run: {decision.halt}', decision.result) from None
        with doing(f'reading "{node}"'):
            return Preview(node, first_rows(typed(table), limit), size)
