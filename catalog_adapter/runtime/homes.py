"""The folder that a job or workflow has in the workspace, with its lock and a folder for each run.

The system frees a lock when its process dies.
"""

from __future__ import annotations

import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

from filelock import FileLock, Timeout

from catalog_adapter.runtime.errors import RefusalError
from dqdl.errors import UsageError
from dqdl.storage.json_files import read_record, write_record
from dqdl.storage.workspace import Workspace

PAGE = "index.html"
_RECORD = "run.json"
_GRACE_SECONDS = 0.5  # for a process that has just been killed to be gone

_Record = TypeVar("_Record")
_Folder = TypeVar("_Folder", bound="RecordFolder[Any]")


class RecordFolder(Generic[_Record]):
    """The folder of one run, which holds its record."""

    record_type: type[_Record]
    format: ClassVar[int] = 1

    def __init__(self, home: PipelineHome[Any], run_id: str) -> None:
        self.id = run_id
        self.path = home.runs / run_id

    @classmethod
    def create(cls, home: PipelineHome[Any], run_id: str | None = None) -> Self:
        folder = cls(home, run_id or new_run_id())
        folder.path.mkdir()
        return folder

    def read(self) -> _Record | None:
        return read_record(self.path / _RECORD, self.record_type, self.format)

    def write(self, record: _Record) -> None:
        self.path.mkdir(exist_ok=True)
        write_record(self.path / _RECORD, record, self.format)


class PipelineHome(Generic[_Folder]):
    """The folder of one job or workflow, in the workspace that is found from `start`."""

    parent: ClassVar[str]  # the workspace's folder for all of this kind
    folder_type: type[_Folder]

    def __init__(self, name: str, start: Path) -> None:
        self.name, self._start = name, start
        self.workspace = Workspace.find(start)
        self.folder = self.workspace.path / self.parent / name.lower()
        self.runs = self.folder / "runs"

    @classmethod
    def named(cls, word: Path) -> Self | None:
        """Return the home of what has run here under that name, unless a file has the name."""
        if word.is_file() or str(word) != word.name:
            return None
        home = cls(word.name, Path.cwd())
        return home if home.runs.is_dir() else None

    @classmethod
    def with_runs(cls, start: Path) -> list[Self]:
        """Return the homes of all of this kind that have run in the workspace, by name."""
        return [
            cls(path.parent.name, start) for path in sorted(Workspace.find(start).path.glob(f"{cls.parent}/*/runs"))
        ]

    @contextmanager
    def locked(self) -> Iterator[None]:
        if sys.platform == "win32":  # where paths, renames and flushes do not keep a commit's promises
            raise RefusalError("jobs and workflows do not run on Windows, where rows could be lost or doubled; use WSL")
        Workspace.find(self._start).create()
        self.runs.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.folder / "lock").acquire(timeout=_GRACE_SECONDS)
        except Timeout:
            raise RefusalError(f"{self.name} is already running, and two runs of it cannot overlap") from None
        with lock:
            yield

    def is_running(self) -> bool:
        try:
            with FileLock(self.folder / "lock").acquire(blocking=False):
                return False
        except Timeout:
            return True


def new_run_id() -> str:
    """Return a new id. Ids sort by time."""
    now = datetime.now(UTC)
    return f"{now:%Y%m%dT%H%M%S}{now.microsecond // 1000:03}-{secrets.token_hex(3)}"


def run_folders(home: PipelineHome[_Folder]) -> list[_Folder]:
    """Return the folders of the runs that have a record, newest first."""
    return [home.folder_type(home, path.parent.name) for path in sorted(home.runs.glob(f"*/{_RECORD}"), reverse=True)]


def find_run(home: PipelineHome[_Folder], run_id: str | None = None) -> _Folder:
    """Return the run whose id holds `run_id`, or else the latest."""
    matches = [folder for folder in run_folders(home) if run_id is None or run_id in folder.id]
    if not matches:
        raise UsageError(f"{home.name} has no run" + (f" {run_id}" if run_id else " yet"))
    if run_id and len(matches) > 1:
        raise UsageError(f"the ids of {len(matches):,} runs hold {run_id}; give more of it")
    return matches[0]


def prune_runs(home: PipelineHome[Any], keep: int) -> list[Path]:
    """Delete all but the newest runs' folders. Bookmarks and the history are kept elsewhere."""
    old = [folder.path for folder in run_folders(home)[keep:]]
    for path in old:
        shutil.rmtree(path)
    return old


def seconds_between(start: str | None, end: str | None) -> float | None:
    return (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds() if start and end else None
