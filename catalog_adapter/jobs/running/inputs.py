"""All of a job's sources at once."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping

import polars as pl

from catalog_adapter.catalog.base import Catalog
from catalog_adapter.jobs.definition.model import Job
from catalog_adapter.jobs.engines.base import RowEngine
from catalog_adapter.jobs.errors import doing
from catalog_adapter.jobs.running.flow import Flow
from catalog_adapter.jobs.running.options import RunOptions
from catalog_adapter.jobs.running.reach import require_readable
from catalog_adapter.jobs.sources.opening import Batch, Found, bookmark_of, find, take
from catalog_adapter.jobs.state.ledger import Ledger


def find_sources(job: Job, catalog: Catalog, engine: RowEngine, options: RunOptions) -> dict[str, Found]:
    found = {}
    for name, source in job.sources.items():
        with doing(f'the source "{name}"'):
            found[name] = find(source, job, catalog, engine, options.now)
    require_readable(job, catalog, found)
    return found


def take_batches(job: Job, found: Mapping[str, Found], ledger: Ledger, options: RunOptions) -> dict[str, Batch]:
    batches = {}
    for name, source in job.sources.items():
        is_bookmarked = source.bookmark and options.bookmark != "disable"
        on_change = options.on_change or source.on_change
        with doing(f'the source "{name}"'):
            bookmark = bookmark_of(source, found[name], job, ledger, on_change) if is_bookmarked else None
            batches[name] = take(source, found[name], bookmark, job, on_change)
    return batches


def fingerprint(flow: Flow) -> str:
    """Equal for two full loads of the same data, with the same parameters, into the same places."""
    parts: list[object] = [flow.job.parameters, sorted(outlet.place for outlet in flow.outlets.values())]
    for name, batch in flow.batches.items():
        parts.append(batch.stamps or _content(flow, name))
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _content(flow: Flow, source: str) -> object:
    """Of a source that is a snapshot: a lake table's files never change, and a database's rows are at hand."""
    table, size, *_ = flow.rows(source)
    if table.files or not size:
        return [file.uri for file in table.files]
    return size, table.frame.select(pl.struct(pl.all()).hash().cast(pl.Int128).sum()).collect().item()
