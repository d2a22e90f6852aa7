"""Long work, each piece in a process of its own. Most are the very commands that a user would type."""

from __future__ import annotations

import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from catalog_adapter.runtime import endings
from catalog_adapter.runtime.document import without_secrets
from dqdl.errors import UsageError
from dqdl.storage.scratch import process_file

COMMAND = ("-m", "dqdl_cli")
_KEPT, _MOST_RUNNING = 50, 8
_SHOWN_BYTES = 200_000
_GRACE_SECONDS = 10
_ENDING = "ending.json"
_ERASE = "\r\x1b[K"


@dataclass
class ConsoleTask:
    id: str
    title: str
    kind: str  # which says how its output is shown
    back: str  # the address that it was started from
    folder: Path
    process: subprocess.Popen[bytes]
    subject: str = ""
    started: float = field(default_factory=time.time)
    is_cancelled: bool = False

    @property
    def state(self) -> str:
        if (status := self.process.poll()) is None:
            return "running"
        if status == 0:
            return "succeeded"
        if self.is_cancelled:
            return "cancelled"
        return (self.ending.state if self.ending else "did not pass") if status == 1 else "failed"

    @cached_property
    def ending(self) -> endings.Ending | None:
        """How the job's or workflow's run that it made ended. Ask only once the task has ended."""
        return endings.read_ending(self.folder / _ENDING)

    @property
    def page(self) -> Path:
        return self.folder / "page.html"

    @property
    def output(self) -> Path:
        return self.folder / "out"

    @property
    def progress(self) -> str:
        *_, last = self._tail("err").split(_ERASE)
        return last if "\n" not in last else ""

    def log(self, *, with_output: bool) -> str:
        told = re.sub(rf"{re.escape(_ERASE)}(?:[^\r\n]*\(\d+ s\))?", "", self._tail("err"))
        output = self._tail("out") if with_output else ""
        # A workflow tells of each task as it goes, and the others only of what stopped them.
        return without_secrets(f"{told}\n{output}".lstrip("\n") if self.kind == "workflow" else output + told)

    def _tail(self, name: str) -> str:
        with (self.folder / name).open("rb") as stream:
            stream.seek(max(0, stream.seek(0, os.SEEK_END) - _SHOWN_BYTES))
            return stream.read().decode(errors="replace")

    def cancel(self) -> None:
        if self.process.poll() is None:
            self.is_cancelled = True
            self.process.terminate()


class Tasks:
    """Their output may hold data values, so it lies in a private folder that goes when the console does."""

    def __init__(self, root: Path, catalog: str | None) -> None:
        self._root, self._all = root, dict[str, ConsoleTask]()
        own = {"DQDL_PROGRESS": "1", "NO_COLOR": "1", "PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8"}
        self.environment = own | {"DQDL_IN_CONSOLE": "1"} | ({"DQDL_CATALOG": catalog} if catalog else {})

    def new_folder(self) -> Path:
        (folder := process_file()).mkdir(mode=0o700)
        return folder

    def start(
        self,
        title: str,
        words: Sequence[object],
        back: str,
        *,
        kind: str = "log",
        subject: str = "",
        folder: Path | None = None,
    ) -> ConsoleTask:
        if sum(each.state == "running" for each in self.newest_first()) >= _MOST_RUNNING:
            raise UsageError(f"{_MOST_RUNNING} tasks are running already; wait for one, or cancel it")
        if any("\0" in str(word) for word in words):
            raise UsageError("no text here can hold the character NUL")
        folder = folder or self.new_folder()
        # -P keeps the project's own modules from standing in for ours.
        command = [sys.executable, "-P", *map(str, words)]
        with (folder / "out").open("wb") as out, (folder / "err").open("wb") as err:
            process = subprocess.Popen(
                command,
                cwd=self._root,
                env=os.environ | self.environment | {endings.VARIABLE: str(folder / _ENDING)},
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
            )
        task = ConsoleTask(secrets.token_hex(8), title, kind, back, folder, process, subject)
        self._all[task.id] = task
        for old in [each for each in self.newest_first() if each.state != "running"][_KEPT:]:
            shutil.rmtree(self._all.pop(old.id).folder, ignore_errors=True)
        return task

    def find(self, task_id: str) -> ConsoleTask | None:
        return self._all.get(task_id)

    def newest_first(self) -> list[ConsoleTask]:
        return list(self._all.values())[::-1]

    def stop_all(self) -> None:
        """A job that is stopped loses nothing, and its next run finishes any commit."""
        for task in self.newest_first():
            task.cancel()
        for task in self.newest_first():
            try:
                task.process.wait(_GRACE_SECONDS)
            except subprocess.TimeoutExpired:
                task.process.send_signal(getattr(signal, "SIGKILL", signal.SIGTERM))
