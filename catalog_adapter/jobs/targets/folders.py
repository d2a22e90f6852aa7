"""A target's folder, on disk or in S3. Paths are below it."""

from __future__ import annotations

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from catalog_adapter.runtime.errors import RefusalError
from dqdl.storage.json_files import flush
from dqdl.storage.listing import file_system, is_s3


class Folder(ABC):
    """How staged files get to their places differs, since a disk can rename a file and S3 cannot."""

    def __init__(self, location: str, hidden: str) -> None:
        self._location, self._hidden = location, hidden
        self._files = file_system(location)

    def names(self, prefix: str) -> list[str]:
        """Return the names of what lies directly in the folder and starts with the prefix."""
        return list(self.sizes(prefix))

    def sizes(self, prefix: str = "") -> dict[str, int]:
        """Return the sizes of those, by name."""
        return self._files.sizes(self._location, prefix)

    def holds(self, path: str) -> bool:
        return self._files.is_file(self._uri(path))

    def touch(self, name: str) -> None:
        self._files.touch(self._uri(name))

    def put(self, source: str, name: str) -> None:
        """Copy a file on disk, or one in the same kind of store. It appears whole, in the place of any other."""
        self._files.put(source, self._uri(name))

    def fetch(self, path: str, to: Path) -> bool:
        """Copy a file to this machine. Return False if there is none."""
        if is_there := self.holds(path):
            self._files.fetch(self._uri(path), to)
        return is_there

    def remove(self, paths: Iterable[str]) -> None:
        self._files.remove(self._location, paths)

    def unlink(self, name: str) -> None:
        """Remove one file, and leave the folder even if it is then empty."""
        self.remove([name])

    def waiting(self) -> set[str]:
        """Return the names in the hidden folder."""
        return set(self._files.sizes(self._uri(self._hidden)))

    @abstractmethod
    def receive(self, staging: Path, names: Iterable[str]) -> None:
        """Put staged files in its hidden folder, from any machine."""

    @abstractmethod
    def bring(self, staging: Path, names: Iterable[str]) -> None:
        """Put staged files where `place` can no longer run out of room."""

    @abstractmethod
    def has(self, staging: Path, name: str, path: str) -> bool:
        """Return whether a staged file that is not `waiting` is still to be had, or in its place already."""

    @abstractmethod
    def place(self, staging: Path, files: Mapping[str, str]) -> None:
        """Move staged files to their paths. Each appears whole, and those that are there already are left alone."""

    @abstractmethod
    def discard(self) -> None:
        """Remove the hidden folder."""

    def _uri(self, path: str) -> str:
        return f"{self._location}/{path}"


def incoming_folder(job_name: str) -> str:
    return f"_incoming.{job_name}"


def folder_at(location: str, job_name: str) -> Folder:
    hidden = incoming_folder(job_name)
    return _Prefix(location.removesuffix("/"), hidden) if is_s3(location) else _Directory(location, hidden)


class _Directory(Folder):
    def __init__(self, location: str, hidden: str) -> None:
        super().__init__(location, hidden)
        self._root = Path(location)
        self._incoming = self._root / hidden  # on the target's own disk, where a rename is atomic

    def sizes(self, prefix: str = "") -> dict[str, int]:
        if self._root.is_file():
            raise RefusalError(f"{self._root} is a file, and a target is a folder of files")
        return super().sizes(prefix)

    def receive(self, staging: Path, names: Iterable[str]) -> None:
        self._incoming.mkdir(parents=True, exist_ok=True)
        for name in names:
            shutil.move(staging / name, self._incoming / name, copy_function=shutil.copyfile)
            flush(self._incoming / name)
        for folder in (self._incoming, self._root, self._root.parent):
            flush(folder)

    bring = receive

    def unlink(self, name: str) -> None:
        with suppress(FileNotFoundError):
            (self._root / name).unlink()

    def has(self, staging: Path, name: str, path: str) -> bool:
        return (self._root / path).exists()

    def place(self, staging: Path, files: Mapping[str, str]) -> None:
        for name, path in files.items():
            if not (final := self._root / path).exists():
                final.parent.mkdir(parents=True, exist_ok=True)
                (self._incoming / name).rename(final)
        for folder in {folder for path in files.values() for folder in Path(path).parents}:
            flush(self._root / folder)
        self.discard()

    def discard(self) -> None:
        if os.path.lexists(self._incoming):
            shutil.rmtree(self._incoming)


class _Prefix(Folder):
    """Files in the workspace go straight to their places."""

    def receive(self, staging: Path, names: Iterable[str]) -> None:
        for name in names:
            self._files.put(str(staging / name), self._uri(f"{self._hidden}/{name}"))

    def bring(self, staging: Path, names: Iterable[str]) -> None:
        """Do nothing, since they wait in the workspace."""

    def has(self, staging: Path, name: str, path: str) -> bool:
        return (staging / name).exists() or self.holds(path)

    def place(self, staging: Path, files: Mapping[str, str]) -> None:
        for name, path in files.items():
            if not self.holds(path):
                waiting = self._uri(f"{self._hidden}/{name}")
                self.put(str(staging / name) if (staging / name).exists() else waiting, path)
        self.discard()

    def discard(self) -> None:
        self.remove(f"{self._hidden}/{name}" for name in self.waiting())
