"""A function's call in a process of its own, which can be killed with all that it started and never outlives us."""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from dqdl.common.options import interface_spelling, spelled
from dqdl.sources.databases.sessions import TIMEOUT_VARIABLE
from dqdl.storage.temporary import TemporaryFolder, discard
from dqdl.storage.workspace import Workspace

# Our packages come first, since a user's own may have the same everyday names.
_PROGRAM = f"import sys; sys.path[:0] = sys.argv[2:]; from {__name__} import serve; serve(sys.argv[1])"
_CALL, _RESULT = "call", "result"
_STANDARD_ERROR = 2
_LONGEST_QUERY_SECONDS = 2_000_000


class Worker:
    """The call must be one that can be pickled. What it prints goes to `stdout`, by default our standard error."""

    def __init__(
        self,
        call: Callable[[], object],
        *,
        timeout: float | None,
        cwd: Path | None = None,
        stdout: int = _STANDARD_ERROR,
    ) -> None:
        """The caller kills it after `timeout` seconds. A database is told, so that its queries end as well."""
        self._scratch = TemporaryFolder()
        (self._scratch.path / _CALL).write_bytes(pickle.dumps((call, interface_spelling())))
        environment = {**os.environ, "TMPDIR": str(self._scratch.path)}  # a killed process cannot clear its own
        if timeout:
            environment.setdefault(TIMEOUT_VARIABLE, str(min(timeout + 1, _LONGEST_QUERY_SECONDS)))
        if os.environ.get("DQDL_HOME"):
            environment["DQDL_HOME"] = str(Workspace.find().path)  # it may be relative
        paths = [str(Path(__file__).parents[2]), *map(os.path.abspath, sys.path)]
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, self._scratch.path, *paths],
            stdin=subprocess.PIPE,
            stdout=stdout,
            cwd=cwd,
            env=environment,
            start_new_session=True,  # Ctrl-C is for the parent, which decides how long its workers may go on
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end()

    def kill(self) -> None:
        _kill_group(self.process.pid)

    def end(self) -> Any:
        """Kill what is left of it. Return what the call returned, or None if it did not get so far."""
        with self._scratch, self.process:
            self.kill()
            self.process.wait()
            with suppress(FileNotFoundError, EOFError, pickle.UnpicklingError):
                return pickle.loads((self._scratch.path / _RESULT).read_bytes())
            return None


def serve(scratch: str) -> None:
    threading.Thread(target=_die_with_parent, args=(scratch,), daemon=True).start()
    call, spelling = pickle.loads(Path(scratch, _CALL).read_bytes())
    with spelled(spelling, arguments=True):
        result = call()
    Path(scratch, _RESULT).write_bytes(pickle.dumps(result))
    sys.stdout.flush()
    os._exit(0)  # or Python would wait for any thread that a user's function has left running


def _die_with_parent(scratch: str) -> None:
    os.read(sys.stdin.fileno(), 1)
    discard(Path(scratch))
    _kill_group(os.getpid())


def _kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            os.kill(leader, signal.SIGTERM)
        else:
            os.killpg(leader, signal.SIGKILL)
