"""The engine that a job names."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, assert_type

from catalog_adapter.jobs.backends.base import RowEngine
from catalog_adapter.jobs.backends.local import PolarsRowEngine
from catalog_adapter.jobs.definition.model import Job
from dqdl.common.imports import needs_extra


@contextmanager
def open_engine(job: Job, scratch: Path) -> Iterator[RowEngine]:
    if job.engine == "polars":
        yield PolarsRowEngine(scratch)
        return
    assert_type(job.engine, Literal["spark"])
    with needs_extra("spark", "a job with engine: spark"):
        from catalog_adapter.jobs.backends.spark.engine import SparkRowEngine
        from catalog_adapter.jobs.backends.spark.session import on_demand

    keeps_first = (step.transform == "drop_duplicates" and step.settings is not True for step in job.steps.values())
    with on_demand(job.master) as session:
        yield SparkRowEngine(session, keeps_order=any(keeps_first))
