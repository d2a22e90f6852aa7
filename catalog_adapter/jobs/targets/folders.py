"""A target's folder, on disk or in S3. Paths are below it."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from catalog_adapter.runtime.errors import RefusalError
from dqdl.storage.json_files import flush
from dqdl.storage.listing import is_s3


class Folder(Protocol):
    def names(self, prefix: str) -> list[str]:
        """Of what lies directly in it."""

    def sizes(self) -> dict[str, int]:
        """Of the files that lie directly in it, by name."""

    def holds(self, path: str) -> bool: ...

    def touch(self, name: str) -> None: ...

    def put(self, source: str, name: str) -> None:
        """Copy a file on disk, or one in the same kind of store. It appears whole, in the place of any other."""

    def fetch(self, path: str, to: Path) -> bool:
        """Copy a file to this machine. False if there is none."""

    def receive(self, staging: Path, names: Iterable[str]) -> None:
        """Put staged files in its hidden folder, from any machine."""

    def waiting(self) -> set[str]:
        """The names in its hidden folder."""

    def bring(self, staging: Path, names: Iterable[str]) -> None:
        """Put staged files where `place` can no longer run out of room."""

    def has(self, staging: Path, name: str, path: str) -> bool:
        """Whether a staged file that is not `waiting` is still to be had, or in its place already."""

    def place(self, staging: Path, files: Mapping[str, str]) -> None:
        """Each file appears whole. Those that are there already are left alone."""

    def remove(self, paths: Iterable[str]) -> None: ...

    def discard(self) -> None: ...


def incoming_folder(job_name: str) -> str:
    return f"_incoming.{job_name}"


def folder_at(location: str, job_name: str) -> Folder:
    hidden = incoming_folder(job_name)
    return _Prefix(location, hidden) if is_s3(location) else _Directory(Path(location), hidden)


class _Directory:
    def __init__(self, root: Path, hidden: str) -> None:
        self._root = root
        self._incoming = root / hidden  # on the target's own disk, where a rename is atomic

    def names(self, prefix: str) -> list[str]:
        if self._root.is_file():
            raise RefusalError(f"{self._root} is a file, and a target is a folder of files")
        return (
            [path.name for path in self._root.iterdir() if path.name.startswith(prefix)] if self._root.exists() else []
        )

    def touch(self, name: str) -> None:
        self._root.mkdir(parents=True, exist_ok=True)
        (self._root / name).touch()
        flush(self._root)

    def sizes(self) -> dict[str, int]:
        return {name: (self._root / name).stat().st_size for name in self.names("")}

    def holds(self, path: str) -> bool:
        return (self._root / path).is_file()

    def put(self, source: str, name: str) -> None:
        self._root.mkdir(parents=True, exist_ok=True)
        (draft := self._root / ".draft").unlink(missing_ok=True)
        _link_or_copy(Path(source), draft)
        flush(draft)
        draft.replace(self._root / name)
        draft.unlink(missing_ok=True)  # a rename does nothing where both are links to one file
        flush(self._root)

    def fetch(self, path: str, to: Path) -> bool:
        if is_there := self.holds(path):
            _link_or_copy(self._root / path, to)
        return is_there

    def receive(self, staging: Path, names: Iterable[str]) -> None:
        self._incoming.mkdir(parents=True, exist_ok=True)
        for name in names:
            shutil.move(staging / name, self._incoming / name, copy_function=shutil.copyfile)
            flush(self._incoming / name)
        for folder in (self._incoming, self._root, self._root.parent):
            flush(folder)

    bring = receive

    def waiting(self) -> set[str]:
        return {path.name for path in self._incoming.glob("*")}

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

    def remove(self, paths: Iterable[str]) -> None:
        folders: set[Path] = set()
        for path in paths:
            (self._root / path).unlink(missing_ok=True)
            folders.update(Path(path).parents)
        for folder in sorted(folders, reverse=True):
            with suppress(OSError):  # it is gone already, or it is not empty
                flush(self._root / folder)
                (self._root / folder).rmdir()

    def discard(self) -> None:
        if os.path.lexists(self._incoming):
            shutil.rmtree(self._incoming)


def _link_or_copy(source: Path, to: Path) -> None:
    try:
        to.hardlink_to(source.resolve())
    except OSError:
        shutil.copyfile(source, to)


class _Prefix:
    """An upload appears whole or not at all, and so does a copy. Files in the workspace go straight to their places."""

    def __init__(self, location: str, hidden: str) -> None:
        from dqdl.storage.s3 import client

        self._client = client()
        self._bucket, _, prefix = location.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix}/" if prefix else ""
        self._incoming = f"{hidden}/"

    def names(self, prefix: str) -> list[str]:
        return list(self.sizes(prefix))

    def sizes(self, prefix: str = "") -> dict[str, int]:
        listing = self._client.get_paginator("list_objects_v2")
        pages = listing.paginate(Bucket=self._bucket, Prefix=self._prefix + prefix, Delimiter="/")
        entries = (entry for page in pages for entry in page.get("Contents", ()))
        return {entry["Key"].removeprefix(self._prefix): entry["Size"] for entry in entries}

    def touch(self, name: str) -> None:
        self._client.put_object(Bucket=self._bucket, Key=self._prefix + name, Body=b"")

    def holds(self, path: str) -> bool:
        return path in self.names(path)

    def put(self, source: str, name: str) -> None:
        if is_s3(source):
            bucket, _, key = source.removeprefix("s3://").partition("/")
            self._client.copy({"Bucket": bucket, "Key": key}, self._bucket, self._prefix + name)
        else:
            self._client.upload_file(source, self._bucket, self._prefix + name)

    def fetch(self, path: str, to: Path) -> bool:
        if is_there := self.holds(path):
            self._client.download_file(self._bucket, self._prefix + path, str(to))
        return is_there

    def receive(self, staging: Path, names: Iterable[str]) -> None:
        for name in names:
            self._client.upload_file(str(staging / name), self._bucket, self._prefix + self._incoming + name)

    def waiting(self) -> set[str]:
        return {path.removeprefix(self._incoming) for path in self.names(self._incoming)}

    def bring(self, staging: Path, names: Iterable[str]) -> None:
        """They wait in the workspace."""

    def has(self, staging: Path, name: str, path: str) -> bool:
        return (staging / name).exists() or self.holds(path)

    def place(self, staging: Path, files: Mapping[str, str]) -> None:
        for name, path in files.items():
            if self.holds(path):
                continue
            waiting = f"s3://{self._bucket}/{self._prefix}{self._incoming}{name}"
            self.put(str(staging / name) if (staging / name).exists() else waiting, path)
        self.discard()

    def remove(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._client.delete_object(Bucket=self._bucket, Key=self._prefix + path)

    def discard(self) -> None:
        self.remove(self.names(self._incoming))
