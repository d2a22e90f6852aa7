"""Spark's failures as a job's."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from catalog_adapter.jobs.errors import JobError, RefusalError
from dqdl.engines.spark.faults import as_rule_error
from dqdl.errors import DqdlError

_MISSING_MODULE = re.compile(r"ModuleNotFoundError: No module named '(\w+)")


@contextmanager
def on_executors() -> Iterator[None]:
    """It may be a lost machine, so the job may try again."""
    try:
        yield
    except DqdlError:
        raise
    except Exception as error:
        if missing := _MISSING_MODULE.search(str(error)):
            raise RefusalError(
                f"the executors' Python lacks {missing[1]}; install dqdl there as on the driver"
            ) from error
        failure = as_rule_error(error)
        raise JobError(str(failure), "; ".join(str(line) for line, _ in failure.values)) from error
