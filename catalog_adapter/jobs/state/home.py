"""A job's folder in the workspace, and its locks. The system frees a lock when its process dies."""

from __future__ import annotations

import hashlib
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from catalog_adapter.runtime.errors import RefusalError
from dqdl.storage.workspace import create_workspace, find_workspace

_GRACE_SECONDS = 0.5  # for a process that has just been killed to be gone


class Home:
    def __init__(self, job_name: str, start: Path) -> None:
        self.job_name, self._start = job_name, start
        self.workspace = find_workspace(start)
        self.folder = self.workspace / "jobs" / job_name.lower()
        self.ledger = self.folder / "ledger.json"
        self.intent = self.folder / "intent.json"
        self.staging = self.folder / "staging"
        self.scratch = self.staging / "scratch"
        self.runs = self.folder / "runs"

    @classmethod
    def named(cls, word: Path) -> Self | None:
        """Of what has run in this workspace under that name, unless there is such a file."""
        if word.is_file() or str(word) != word.name:
            return None
        home = cls(word.name, Path.cwd())
        return home if home.runs.is_dir() else None

    @contextmanager
    def locked(self) -> Iterator[None]:
        if sys.platform == "win32":  # where paths, renames and flushes do not keep a commit's promises
            raise RefusalError("jobs and workflows do not run on Windows, where rows could be lost or doubled; use WSL")
        create_workspace(self._start)
        self.runs.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.folder / "lock").acquire(timeout=_GRACE_SECONDS)
        except Timeout:
            raise RefusalError(f"{self.job_name} is already running, and two runs of it cannot overlap") from None
        with lock:
            yield

    def is_running(self) -> bool:
        try:
            with FileLock(self.folder / "lock").acquire(blocking=False):
                return False
        except Timeout:
            return True

    @contextmanager
    def holding(self, locations: Iterable[str], on_wait: Callable[[str], None]) -> Iterator[None]:
        """Waits until no other job of the workspace writes to these targets. Taken in order, they cannot deadlock."""
        with ExitStack() as held:
            for location in sorted(set(locations)):
                lock = FileLock(self.workspace / "locks" / hashlib.sha256(ascii(location).encode()).hexdigest()[:32])
                try:
                    held.enter_context(lock.acquire(blocking=False))
                except Timeout:
                    on_wait(location)
                    held.enter_context(lock.acquire())
            yield

    def others(self) -> list[Home]:
        """The homes of the workspace's other jobs."""
        return [Home(path.name, self._start) for path in self.folder.parent.glob("*/") if path != self.folder]

    def clear_staging(self) -> None:
        """Unless a commit still needs it."""
        if not self.intent.exists():
            shutil.rmtree(self.staging, ignore_errors=True)
