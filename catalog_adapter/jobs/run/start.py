"""Starts a job, in this process or in one that can be timed out, and tells its alerts."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import get_args

from catalog_adapter.alerts.refusals import telling_refusal
from catalog_adapter.jobs.definition.job_file import load_job
from catalog_adapter.jobs.definition.model import Job, OnChange
from catalog_adapter.jobs.run.alerts import alerted
from catalog_adapter.jobs.run.deadline import run_within
from catalog_adapter.jobs.run.homes import home_of_file
from catalog_adapter.jobs.run.options import BookmarkMode, JobRun, RunOptions
from catalog_adapter.jobs.run.runner import record_refusal, run_here
from catalog_adapter.runtime.errors import causes
from catalog_adapter.runtime.parameters import Value
from dqdl.common.times import run_time
from dqdl.errors import DqdlError, UsageError
from dqdl.vocabulary.engine import Progress


def run_job(
    job: Job | str | os.PathLike[str],
    parameters: Mapping[str, Value] | None = None,
    *,
    bookmark: BookmarkMode = "enable",
    on_change: OnChange | None = None,
    confirm_overwrite: bool = False,
    explain: bool = False,
    timeout: float | None = None,
    now: datetime | None = None,
    progress: Progress | None = None,
) -> JobRun:
    """Run a job, or the file of one, and return how the run ended.

    Args:
        parameters: Values for the parameters of a file.
        bookmark: `pause` loads what is new and leaves the bookmarks, and `disable` loads everything.
        on_change: What to do with a loaded file that has changed, in place of each source's own choice.
        confirm_overwrite: Let an overwrite remove far more rows than it writes.
        timeout: Seconds, in place of the job's own limit.
        now: The run's time. By default, the present.
        progress: Called with each stage and the rows done in it.

    The result of a gate that halts has `explanations`, up to about a million rows. With `explain`, that of every
    gate with a failed rule has them.

    A halt or a fault is told by the run that is returned. It raises only if no run can start: the job is not valid,
    it is running already, or its workspace cannot be written.
    """
    if isinstance(job, Job) and parameters:
        raise UsageError("this job has its parameters already; give them to load_job or define_job")
    if bookmark not in get_args(BookmarkMode) or on_change not in (None, *get_args(OnChange)):
        raise UsageError("bookmark is enable, pause or disable, and on_change is stop, replace, reload or ignore")
    if not isinstance(job, Job):
        job = load_for_run(Path(job), parameters)
    options = RunOptions(run_time(now), bookmark, on_change, confirm_overwrite, explain=explain)
    return run_with(job, options, timeout, progress)


def load_for_run(file: Path, parameters: Mapping[str, Value] | None, run_id: str | None = None) -> Job:
    """Return the job. One that is not valid leaves a failed run, or its last good one would stand for its state."""
    with telling_refusal("job", file):
        try:
            return load_job(file, parameters)
        except (DqdlError, OSError) as error:
            with suppress(DqdlError, OSError):
                record_refusal(home_of_file(file), "; ".join(causes(error)), run_id)
            raise


def run_with(job: Job, options: RunOptions, timeout: float | None = None, progress: Progress | None = None) -> JobRun:
    progress = progress or (lambda stage, rows: None)
    if limit := timeout or job.timeout:
        return alerted(job, lambda: run_within(limit, job, options, progress))
    return alerted(job, lambda: run_here(job, options, progress))
