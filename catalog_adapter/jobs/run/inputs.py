"""All of a job's sources at once."""

from __future__ import annotations

import hashlib
import json

import polars as pl

from catalog_adapter.catalog.base import Catalog
from catalog_adapter.jobs.backends.base import RowEngine
from catalog_adapter.jobs.definition.model import Job
from catalog_adapter.jobs.run.flow import Flow
from catalog_adapter.jobs.run.options import RunOptions
from catalog_adapter.jobs.run.spark_limits import require_readable
from catalog_adapter.jobs.sources.locations import Found, find
from catalog_adapter.jobs.state.deliveries import Delivery
from catalog_adapter.runtime.errors import doing
from dqdl.frames.columns import column


def find_sources(job: Job, catalog: Catalog, engine: RowEngine, options: RunOptions) -> dict[str, Found]:
    found = {}
    for name, source in job.sources.items():
        with doing(f'the source "{name}"'):
            found[name] = find(source, job, catalog, engine, options.now)
    require_readable(job, catalog, found)
    return found


def fingerprint(flow: Flow) -> str:
    """Return a digest that is equal for two full loads of the same data and parameters into the same places."""
    parts: list[object] = [flow.job.parameters, sorted(sink.place for sink in flow.sinks.values())]
    for name, batch in flow.batches.items():
        parts.append(batch.stamps or _content(flow, name))
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def content_of(flow: Flow, delivery: Delivery) -> str:
    """Return a digest that is equal for two loads of a delivery between which none of its rows changed."""
    parts = [delivery.digests, *(_hash_of_rows(flow, name) for name in delivery.until)]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def _content(flow: Flow, source: str) -> object:
    """Return what identifies a snapshot: a lake table's files, which never change, or a database's rows."""
    table, size, *_ = flow.rows(source)
    if table.files or not size:
        return [file.uri for file in table.files]
    return size, _hash_of_rows(flow, source)


def _hash_of_rows(flow: Flow, source: str) -> int:
    table = flow.rows(source).table
    hashed = pl.struct(map(column, table.columns)).hash().cast(pl.Int128).alias("hash")
    parts = table.map_rows(table.columns, lambda rows, first_row: rows.select(hashed.sum()).collect().item())
    return sum(parts)
