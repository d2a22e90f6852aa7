"""Each task has a process of its own, so that a crash, a timeout or a leak ends with the task."""

from __future__ import annotations

import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

from catalog_adapter.workflows.model import Task
from catalog_adapter.workflows.tasks import Outcome, perform
from dqdl.workspace import find_workspace

# Our packages come first, since a user's own may have the same everyday names.
_WORKER = f"import sys; sys.path[:0] = sys.argv[2:]; from {__name__} import serve; serve(sys.argv[1])"
_REQUEST, _OUTCOME = "request", "outcome"
_STANDARD_ERROR = 2


class TaskProcess:
    def __init__(self, task: Task, folder: Path) -> None:
        self._timeout, self._started = task.timeout, time.monotonic()
        self._scratch = tempfile.TemporaryDirectory(prefix="dqdl-", ignore_cleanup_errors=True)
        Path(self._scratch.name, _REQUEST).write_bytes(pickle.dumps((task, folder)))
        environment = {**os.environ, "TMPDIR": self._scratch.name}  # a killed process cannot clear its own
        if os.environ.get("DQDL_HOME"):
            environment["DQDL_HOME"] = str(find_workspace())  # it may be relative
        paths = [str(Path(__file__).parents[2]), *map(os.path.abspath, sys.path)]
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _WORKER, self._scratch.name, *paths],
            stdin=subprocess.PIPE,
            stdout=_STANDARD_ERROR,
            cwd=folder,
            env=environment,
            start_new_session=True,  # Ctrl-C is for the parent, which decides how long its tasks may go on
        )

    def poll(self) -> Outcome | None:
        """None while it is at work."""
        if (status := self._process.poll()) is not None:
            cause = f"was killed by signal {-status}" if status < 0 else f"died with status {status}"
            return self.end(Outcome("failed", f"its process {cause}"))
        if self._timeout is not None and time.monotonic() - self._started > self._timeout:
            return self.end(Outcome("timeout", f"it was stopped after {self._timeout:g} s"))
        return None

    def end(self, otherwise: Outcome) -> Outcome:
        """Kill what is left of it. If it got as far as an outcome, that stands."""
        with self._scratch, self._process:
            if os.name == "posix":
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(self._process.pid, signal.SIGKILL)
            self._process.kill()
            self._process.wait()
            with suppress(FileNotFoundError, EOFError, pickle.UnpicklingError):
                outcome: Outcome = pickle.loads(Path(self._scratch.name, _OUTCOME).read_bytes())
                return outcome
            return otherwise


def serve(scratch: str) -> None:
    threading.Thread(target=_die_with_parent, args=(scratch,), daemon=True).start()
    task, folder = pickle.loads(Path(scratch, _REQUEST).read_bytes())
    Path(scratch, _OUTCOME).write_bytes(pickle.dumps(perform(task, folder)))


def _die_with_parent(scratch: str) -> None:
    os.read(sys.stdin.fileno(), 1)
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(1)
