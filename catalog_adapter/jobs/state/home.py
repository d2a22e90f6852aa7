"""A job's folder in the workspace, and the locks on its targets."""

from __future__ import annotations

import hashlib
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from catalog_adapter.jobs.state.runs import RunFolder
from catalog_adapter.runtime.homes import PipelineHome
from dqdl.storage.json_files import read_json, write_json


class Home(PipelineHome[RunFolder]):
    parent, folder_type = "jobs", RunFolder

    def __init__(self, job_name: str, start: Path) -> None:
        super().__init__(job_name, start)
        self.job_name = job_name
        self.ledger = self.folder / "ledger.json"
        self.intent = self.folder / "intent.json"
        self.journals = self.folder / "journals.json"
        self.known_rows = self.folder / "known"
        self.staging = self.folder / "staging"
        self.scratch = self.staging / "scratch"
        self._writer = self.folder / "writer.json"

    def key_index(self, location: str) -> Path:
        """Return the folder that caches the hashes of a target's keys."""
        return self.folder / "keys" / hashlib.sha256(ascii(location).encode()).hexdigest()[:16]

    def token(self) -> int | None:
        """Return what tells its claims on a target from those of its namesake in another workspace, or in a copy."""
        stored = read_json(self._writer)
        return stored["token"] if stored and stored.get("inode") == self.folder.stat().st_ino else None

    def own_token(self) -> int:
        """Return the token, and make one if there is none. This needs the job's lock."""
        if (token := self.token()) is None:
            write_json(self._writer, {"token": (token := 1 + secrets.randbits(52)), "inode": self.folder.stat().st_ino})
        return token

    @contextmanager
    def holding(self, locations: Iterable[str], on_wait: Callable[[str], None]) -> Iterator[None]:
        """Wait until no other job of the workspace writes to these targets. Taken in order, they cannot deadlock."""
        with ExitStack() as held:
            for location in sorted(set(locations)):
                lock = FileLock(
                    self.workspace.path / "locks" / hashlib.sha256(ascii(location).encode()).hexdigest()[:32]
                )
                try:
                    held.enter_context(lock.acquire(blocking=False))
                except Timeout:
                    on_wait(location)
                    held.enter_context(lock.acquire())
            yield

    def others(self) -> list[Home]:
        """Return the homes of the workspace's other jobs."""
        return [Home(path.name, self._start) for path in self.folder.parent.glob("*/") if path != self.folder]

    def clear_staging(self) -> None:
        """Delete the staged rows, unless a commit still needs them."""
        if not self.intent.exists():
            shutil.rmtree(self.staging, ignore_errors=True)
