"""What a target's latest loads gave and what they overwrote, kept beside it so that one of them can be replaced.

Its files are named LOAD.given, LOAD.before and, for a data file that was overwritten whole, LOAD.DIGEST.
LOAD.erased has digests of the keys that were taken out of the first two.
"""

from __future__ import annotations

import hashlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from itertools import accumulate
from pathlib import Path

import polars as pl

from catalog_adapter.jobs.targets.base import Load, Write
from catalog_adapter.jobs.targets.folders import Folder, folder_at
from catalog_adapter.jobs.targets.receipts import REBUILD
from catalog_adapter.runtime.errors import JobError, RefusalError, doing
from dqdl.storage.json_files import flush
from dqdl.storage.temporary import TemporaryFolder

FEWEST_LOADS, MOST_LOADS, MOST_BYTES = 10, 100, 2**30

_STAGED = "journal"
_PROBE = ".writable"


class Journal(ABC):
    """A target's journal, as it stands when it is first looked at."""

    @cached_property
    def sizes(self) -> Mapping[str, int]:
        return self._list()

    @abstractmethod
    def _list(self) -> Mapping[str, int]: ...

    @abstractmethod
    def fetch(self, name: str, to: Path) -> None: ...

    @abstractmethod
    def put(self, file: Path) -> None:
        """Add the file under its name, in the place of any other."""

    @abstractmethod
    def remove(self, names: Collection[str]) -> None: ...

    def rewrite(self, name: str, rows: pl.DataFrame) -> None:
        with TemporaryFolder() as folder:
            stage_entry(folder, name, rows)
            self.put(staged_entry(folder, name))

    def keep_only(self, loads: Collection[str], files: Iterable[tuple[str, int]] = ()) -> None:
        """Keep these loads, and these data files under whichever load they were archived."""
        archives = set(self.archives_of(files))
        if others := [name for name in self.sizes if name.partition(".")[0] not in loads and name not in archives]:
            self.remove(others)

    def archives_of(self, files: Iterable[tuple[str, int]]) -> list[str]:
        """Return every name under which it has the data files that had these paths and sizes."""
        wanted = {_digest(path, size) for path, size in files}
        return [name for name in self.sizes if name.partition(".")[2] in wanted]

    def rows(self, name: str) -> pl.DataFrame | None:
        if name not in self.sizes:
            return None
        with TemporaryFolder() as folder:
            self.fetch(name, folder / "rows")
            return pl.read_parquet((folder / "rows").read_bytes())

    def archive_of(self, path: str, size: int) -> str | None:
        """The name under which it has the data file that lay at this path."""
        return self._archives.get(_digest(path, size))

    @cached_property
    def _archives(self) -> dict[str, str]:
        return {name.partition(".")[2]: name for name in sorted(self.sizes)}

    def expired(self, load: Load) -> list[str]:
        """The names that this load pushes out."""
        withdrawn = {f"{each['load']}.{part}" for each in load.replaces for part in ("given", "before")}
        sizes: Counter[str] = Counter()
        for name in self.sizes.keys() - withdrawn:
            sizes[name.partition(".")[0]] += self.sizes[name]
        latest = sorted(sizes, reverse=True)[: MOST_LOADS - 1]
        fitting = sum(total <= MOST_BYTES for total in accumulate(sizes[each] for each in latest))
        kept = latest[: max(fitting, FEWEST_LOADS - 1)]
        return [name for name in self.sizes if name in withdrawn or name.partition(".")[0] not in kept]


class FolderJournal(Journal):
    def __init__(self, location: str, job_name: str, *, is_inside: bool) -> None:
        """Polars refuses a folder of Parquet with any other file in it, so the journal lies next to one if it can."""
        parent, _, name = location.rpartition("/")
        self._root = location + "/"
        self._target = folder_at(location, job_name)
        self._inside = folder_at(f"{location}/_journal.{job_name}", job_name)
        is_bucket = parent.endswith(":/")
        self._beside = None if is_inside or is_bucket else folder_at(f"{parent}/_{name}.journal/{job_name}", job_name)

    @cached_property
    def _folder(self) -> Folder:
        if self._beside is None or self._inside.names(""):
            return self._inside
        try:
            with doing("opening the journal"):
                if not self._beside.holds(_PROBE):
                    self._beside.touch(_PROBE)
        except JobError:
            return self._inside
        return self._beside

    def _list(self) -> Mapping[str, int]:
        return {name: size for name, size in self._folder.sizes().items() if not name.startswith(".")}

    def fetch(self, name: str, to: Path) -> None:
        if not self._folder.fetch(name, to):
            raise too_old()

    def put(self, file: Path) -> None:
        self._folder.put(str(file), file.name)

    def remove(self, names: Collection[str]) -> None:
        self._folder.remove(names)

    def publish(self, write: Write, folder: Path) -> None:
        """Call it before the archived files are deleted. One that someone else has deleted cannot come back."""
        for name, path in write.archived.items():
            if name not in self.sizes and self._target.holds(path):
                self._folder.put(self._root + path, name)
        for file in staged_entries(folder):
            self.put(file)
        if write.expired:
            self.remove(write.expired)


def archive_name(load: Load, path: str, size: int) -> str:
    return f"{load.id}.{_digest(path, size)}"


def staged_entry(folder: Path, name: str) -> Path:
    """Return where a file waits in the workspace until it enters the journal."""
    (folder / _STAGED).mkdir(exist_ok=True)
    return folder / _STAGED / name


def stage_entry(folder: Path, name: str, rows: pl.DataFrame) -> None:
    rows.lazy().sink_parquet(staged_entry(folder, name), statistics=False, compression="lz4", sync_on_close="all")
    flush(folder / _STAGED)


def staged_entries(folder: Path) -> list[Path]:
    return sorted((folder / _STAGED).glob("*"))


def too_old() -> RefusalError:
    return RefusalError.advising(
        "its journal no longer has what this delivery, or a later one, gave and overwrote. It keeps the last "
        f"{MOST_LOADS} loads, or as few as {FEWEST_LOADS} large ones. Nothing has been changed; "
        "send the rows as a new delivery or, ",
        *REBUILD,
    )


def _digest(path: str, size: int) -> str:
    return hashlib.sha256(ascii((path, size)).encode()).hexdigest()[:32]
