"""A run with a timeout has a process of its own, since nothing less stops a query or a user's function."""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from catalog_adapter.jobs.definition.model import Job
from catalog_adapter.jobs.errors import JobError
from catalog_adapter.jobs.running.options import JobRun, RunOptions
from catalog_adapter.jobs.running.runner import close_timed_out, run_here
from dqdl.errors import DqdlError, UsageError
from dqdl.vocabulary.engine import Progress

# Our packages come first, since a user's own may have the same everyday names.
_WORKER = f"import sys; sys.path[:0] = sys.argv[1:]; from {__name__} import serve; serve()"


def run_within(seconds: float, job: Job, options: RunOptions, progress: Progress) -> JobRun:
    request, is_late, heard = _pickled(job, options), threading.Event(), {}
    command = [sys.executable, "-c", _WORKER, str(Path(__file__).parents[3]), *sys.path]
    with (
        tempfile.TemporaryDirectory(prefix="dqdl-") as scratch,  # a killed process cannot clear its own
        subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "TMPDIR": scratch},
            start_new_session=True,
        ) as worker,
    ):
        assert worker.stdin and worker.stdout

        def stop() -> None:
            is_late.set()
            _kill(worker.pid)

        timer = threading.Timer(seconds, stop)
        timer.start()
        try:
            with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
                worker.stdin.write(request)
                worker.stdin.flush()
                while "run" not in heard and "error" not in heard:
                    kind, content = pickle.load(worker.stdout)
                    heard[kind] = content
                    if kind == "progress":
                        progress(*content)
        finally:
            timer.cancel()
            _kill(worker.pid)
    if "run" in heard:
        run: JobRun = heard["run"]
        return run
    if is_late.is_set() and "error" not in heard:
        return close_timed_out(job, heard.get("started"), seconds)
    raise JobError(heard.get("error", f"the process of {job.name} died with status {worker.returncode}"))


def _pickled(job: Job, options: RunOptions) -> bytes:
    for step in job.steps.values():
        function = step.settings
        if callable(function) and (function.__module__ == "__main__" or "<" in getattr(function, "__qualname__", "")):
            raise UsageError(f'with a timeout, the function of "{step.name}" must be one that a module defines')
    return pickle.dumps((job, options))


def serve() -> None:
    channel = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # for whatever a step prints
    job, options = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_die_with_parent, daemon=True).start()

    def tell(kind: str, content: Any) -> None:
        sys.stdout.flush()
        channel.write(pickle.dumps((kind, content)))
        channel.flush()

    try:
        tell("run", run_here(job, options, lambda *news: tell("progress", news), lambda id: tell("started", id)))
    except (DqdlError, OSError) as error:
        tell("error", str(error))


def _die_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    _kill(os.getpid())


def _kill(worker: int) -> None:
    """With any process that a step has started."""
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            os.kill(worker, signal.SIGTERM)
        else:
            os.killpg(worker, signal.SIGKILL)
