"""The engine that a job names."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from catalog_adapter.jobs.definition.model import Job
from catalog_adapter.jobs.engines.base import RowEngine
from catalog_adapter.jobs.engines.local import PolarsRowEngine


@contextmanager
def open_engine(job: Job, scratch: Path) -> Iterator[RowEngine]:
    yield PolarsRowEngine(scratch)
