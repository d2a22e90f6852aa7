"""Refuses, before Spark starts, what only the catalog or a folder's contents show it cannot read or write."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from catalog_adapter.catalog.base import Catalog
from catalog_adapter.catalog.names import is_table_name
from catalog_adapter.catalog.table_reader import has_plain_files
from catalog_adapter.jobs.definition.model import Job, producer
from catalog_adapter.jobs.definition.spark_limits import FROM_FILES, TO_FILES
from catalog_adapter.jobs.sources.locations import Found
from catalog_adapter.jobs.targets.files import FileStore
from catalog_adapter.jobs.targets.sinks import Sink
from catalog_adapter.runtime.errors import RefusalError, doing

_NOT_READ = f"on Spark a job reads only plain files, and this is a database or a lake table; {FROM_FILES}"
_NOT_WRITTEN = f"on Spark a job writes only plain files, and this is a database or a lake table; {TO_FILES}"


def require_readable(job: Job, catalog: Catalog, sources: Mapping[str, Found]) -> None:
    if job.engine != "spark":
        return
    for name, found in sources.items():
        if found.files is None:
            raise RefusalError(f'the source "{name}": {_NOT_READ}')
    gates = (step.settings for step in job.steps.values() if step.transform == "check")
    for name in (name for gate in gates for name in gate.references.values()):
        if is_table_name(name) and producer(name) not in job.steps:
            with doing(f'the reference "{name}"'):
                if not has_plain_files(catalog.table(name)):
                    raise RefusalError(_NOT_READ)


def require_writable(job: Job, sinks: Iterable[Sink]) -> None:
    for sink in sinks:
        if job.engine == "spark" and not isinstance(sink.store, FileStore):
            raise RefusalError(f"{sink.title}: {_NOT_WRITTEN}")
