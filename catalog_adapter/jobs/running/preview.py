"""The first rows of any node, as the next delivery would have them. Nothing is written, not even to the workspace."""

from __future__ import annotations

from datetime import datetime
from typing import NamedTuple

import polars as pl

from catalog_adapter.catalog.choosing import open_catalog
from catalog_adapter.jobs.definition.model import Job
from catalog_adapter.jobs.engines.choosing import open_engine
from catalog_adapter.jobs.engines.rowwise import first_rows, typed
from catalog_adapter.jobs.errors import HaltError, RefusalError, doing
from catalog_adapter.jobs.gate import Terms
from catalog_adapter.jobs.running.flow import Flow
from catalog_adapter.jobs.running.inputs import find_sources
from catalog_adapter.jobs.running.loader import loads_of
from catalog_adapter.jobs.running.options import BookmarkMode, RunOptions
from catalog_adapter.jobs.running.queue import Queue
from catalog_adapter.jobs.running.reach import require_writable
from catalog_adapter.jobs.sources.batches import whole
from catalog_adapter.jobs.state.deliveries import Deliveries
from catalog_adapter.jobs.state.home import Home
from catalog_adapter.jobs.state.ledger import read_ledger
from catalog_adapter.jobs.state.runs import new_run_id
from catalog_adapter.jobs.steps.base import Context
from catalog_adapter.jobs.targets.outlets import open_outlets
from dqdl.clock import run_time
from dqdl.errors import DataQualityError, UsageError
from dqdl.history.store import History
from dqdl.suggest import unknown
from dqdl.temporary import TemporaryFolder
from dqdl.workspace import history_path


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
    """By default, of the last target or step. Raises DataQualityError if a gate on the way would halt."""
    nodes = [*job.sources, *(output for step in job.steps.values() for output in step.outputs), *job.targets]
    node = node or nodes[-1]
    if node not in nodes:
        raise UsageError(f"{job.name} has {unknown('source, step or target', node, nodes)}")
    home, catalog = Home(job.name, job.folder), open_catalog(job.catalog, job.folder)
    options = RunOptions(run_time(now), bookmark)
    outlets = open_outlets(job, catalog)
    require_writable(job, outlets.values())
    with TemporaryFolder() as scratch, open_engine(job, scratch) as engine:
        found, deliveries = find_sources(job, catalog, engine, options), Deliveries(home)
        delivery = None
        if bookmark == "disable":
            batches = {name: whole(source, found[name], job) for name, source in job.sources.items()}
        else:
            queue = Queue(job, found, outlets, read_ledger(home), deliveries, options)
            queue.admit()
            if queue.problems:
                raise RefusalError("; ".join(queue.problems))
            batches = queue.batches(delivery := next(iter(deliveries.pending()), None))
        loads = loads_of(delivery or deliveries.new(options.now.isoformat()), deliveries, job, outlets, new_run_id())
        past = history_path(home.workspace)
        history = History(past if past.exists() else scratch / past.name)
        context = Context(options.now, job.parameters, job.folder, engine)
        terms = Terms(options.now, history, delivery.approval.objections if delivery and delivery.approval else ())
        flow = Flow(job, context, catalog, batches, outlets, lambda gate: terms, loads, lambda stage, rows: None)
        try:
            table, size, *_ = flow.rows(node)
        except HaltError:
            name, decision = [*flow.decisions.items()][-1]
            raise DataQualityError(f'the gate "{name}" would halt the run: {decision.halt}', decision.result) from None
        with doing(f'reading "{node}"'):
            return Preview(node, first_rows(typed(table), limit), size)
