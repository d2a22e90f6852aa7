"""A run with a timeout has a process of its own, since nothing less stops a query or a user's function."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from functools import partial
from typing import Any

from catalog_adapter.jobs.definition.model import Job
from catalog_adapter.jobs.run.options import JobRun, RunOptions
from catalog_adapter.jobs.run.runner import close_timed_out, run_here
from catalog_adapter.runtime.errors import JobError
from catalog_adapter.runtime.workers import Worker
from dqdl.errors import DqdlError, UsageError
from dqdl.vocabulary.engine import Progress


def run_within(seconds: float, job: Job, options: RunOptions, progress: Progress) -> JobRun:
    _require_importable(job)
    is_late, heard = threading.Event(), {}
    with Worker(partial(_serve, job, options), timeout=seconds, stdout=subprocess.PIPE) as worker:
        assert worker.process.stdout

        def stop() -> None:
            is_late.set()
            worker.kill()

        timer = threading.Timer(seconds, stop)
        timer.start()
        try:
            with suppress(EOFError, pickle.UnpicklingError):
                while "run" not in heard and "error" not in heard:
                    kind, content = pickle.load(worker.process.stdout)
                    heard[kind] = content
                    if kind == "progress":
                        progress(*content)
        finally:
            timer.cancel()
    if "run" in heard:
        run: JobRun = heard["run"]
        return run
    if is_late.is_set() and "error" not in heard:
        return close_timed_out(job, heard.get("started"), seconds)
    raise JobError(heard.get("error", f"the process of {job.name} died with status {worker.process.returncode}"))


def _require_importable(job: Job) -> None:
    for step in job.steps.values():
        function = step.settings
        if callable(function) and (function.__module__ == "__main__" or "<" in getattr(function, "__qualname__", "")):
            raise UsageError(f'with a timeout, the function of "{step.name}" must be one that a module defines')


def _serve(job: Job, options: RunOptions) -> None:
    channel = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # for whatever a step prints

    def tell(kind: str, content: Any) -> None:
        sys.stdout.flush()
        channel.write(pickle.dumps((kind, content)))
        channel.flush()

    try:
        tell("run", run_here(job, options, lambda *news: tell("progress", news), lambda id: tell("started", id)))
    except (DqdlError, OSError) as error:
        tell("error", str(error))
