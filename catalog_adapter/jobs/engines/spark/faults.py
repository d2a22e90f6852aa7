"""Spark's failures as a job's."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from catalog_adapter.jobs.errors import JobError, RefusalError
from dqdl.engines.spark.faults import as_rule_error, is_ours
from dqdl.engines.spark.tables.tasks import missing_package
from dqdl.errors import DqdlError


@contextmanager
def on_executors() -> Iterator[None]:
    """It may be a lost machine, so the job may try again."""
    try:
        yield
    except DqdlError:
        raise
    except Exception as error:
        if advice := missing_package(error):
            raise RefusalError(advice) from error
        failure = as_rule_error(error)
        if is_ours(error):  # the data is at fault
            raise failure from error
        raise JobError(str(failure), "; ".join(str(line) for line, _ in failure.values)) from error
