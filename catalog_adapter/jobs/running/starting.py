"""Starts a job, in this process or in one that can be timed out, and tells its alerts."""

from __future__ import annotations

import os
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import get_args

from catalog_adapter.jobs.definition.loading import load_job
from catalog_adapter.jobs.definition.model import Job, OnChange, Value
from catalog_adapter.jobs.running.alerting import alerted, telling_refusal
from catalog_adapter.jobs.running.deadline import run_within
from catalog_adapter.jobs.running.options import BookmarkMode, JobRun, RunOptions
from catalog_adapter.jobs.running.runner import run_here
from dqdl.clock import run_time
from dqdl.errors import UsageError
from dqdl.vocabulary.engine import Progress


def run_job(
    job: Job | str | os.PathLike[str],
    parameters: Mapping[str, Value] | None = None,
    *,
    bookmark: BookmarkMode = "enable",
    on_change: OnChange | None = None,
    timeout: float | None = None,
    now: datetime | None = None,
    progress: Progress | None = None,
) -> JobRun:
    """Run a job, or the file of one. `timeout` is in seconds, and overrides the job's own.

    A halt or a fault is told by the run that is returned. It raises only if no run can start: the job is not valid,
    it is running already, or its workspace cannot be written.
    """
    if isinstance(job, Job) and parameters:
        raise UsageError("this job has its parameters already; give them to load_job or define_job")
    if bookmark not in get_args(BookmarkMode) or on_change not in (None, *get_args(OnChange)):
        raise UsageError("bookmark is enable, pause or disable, and on_change is stop, reload or ignore")
    if not isinstance(job, Job):
        with telling_refusal("job", Path(job)):
            job = load_job(job, parameters)
    return run_with(job, RunOptions(run_time(now), bookmark, on_change), timeout, progress)


def run_with(job: Job, options: RunOptions, timeout: float | None = None, progress: Progress | None = None) -> JobRun:
    progress = progress or (lambda stage, rows: None)
    if limit := timeout or job.timeout:
        return alerted(job, lambda: run_within(limit, job, options, progress))
    return alerted(job, lambda: run_here(job, options, progress))
