"""Which files a location names, on disk or in S3. File rules use this, so it imports no engine."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote, urlsplit

from dqdl.errors import SourceError

_S3_SCHEMES = ("s3://", "s3a://", "s3n://")
_MARKERS = frozenset({"Thumbs.db", "desktop.ini"})


@dataclass(frozen=True)
class StoredFile:
    uri: str  # an absolute path, or s3://bucket/key
    size: int
    modified: datetime

    @property
    def name(self) -> str:
        return self.uri.rpartition("/")[2]

    def open(self) -> BinaryIO:
        """The bytes as they are stored, from the start."""
        if is_s3(self.uri):
            from dqdl.sources import s3

            return s3.open_object(self.uri)
        try:
            return Path(self.uri).open("rb")
        except OSError as error:
            raise _unreadable(self.uri, error) from None


@dataclass(frozen=True)
class Listing:
    root: str  # the folder that was searched, ending in a slash; every file's URI starts with it
    files: tuple[StoredFile, ...]
    hidden: int = 0  # how many hidden files, hidden folders and markers were passed over


def is_s3(location: str) -> bool:
    return location.lower().startswith(_S3_SCHEMES)


def list_files(location: str) -> list[StoredFile]:
    """The files of a file, a folder with its subfolders, or a glob, sorted. Hidden and marker files are left out."""
    return list(listing(location).files)


def listing(location: str) -> Listing:
    found = _list_s3(location) if is_s3(location) else _list_disk(location)
    if found is None:
        raise SourceError(f"no file matches {location}" if _is_glob(location) else f"{location} does not exist")
    return found


def local_path(location: str) -> Path:
    """The absolute path that a path or a file:// URI names."""
    if location.startswith("file:/"):
        location = unquote(urlsplit(location).path)
    return Path(os.path.expanduser(location)).absolute()  # noqa: PTH111  (Path's own raises on "~name.csv")


def _is_glob(text: str) -> bool:
    return any(character in text for character in "*?[")


def _is_hidden(name: str) -> bool:
    """Spark's rule, under which `_key=value` is a partition, and the litter of S3 tools, Office and Windows."""
    if name.startswith("_") and "=" not in name:
        return True
    return name.startswith((".", "~$")) or name.endswith("_$folder$") or name in _MARKERS


class _Search:
    """Follows a glob down a tree of names. A state is the set of places in the glob that a path has reached."""

    def __init__(self, glob: Sequence[str]) -> None:
        self._glob = [*glob, "**"]  # a folder that matches brings all that it holds
        self.start = self._with_skips({0})
        self.hidden: set[str] = set()

    def step(self, state: set[int], name: str, path: str) -> set[int]:
        reached = {place + (self._glob[place] != "**") for place in state if self._matches(place, name)}
        if reached and _is_hidden(name):
            reached = {place + 1 for place in state if _is_hidden(self._glob[place]) and self._matches(place, name)}
            if not reached:
                self.hidden.add(path)
        return self._with_skips(reached)

    def accepts(self, state: set[int]) -> bool:
        return len(self._glob) - 1 in state

    def _matches(self, place: int, name: str) -> bool:
        part = self._glob[place]
        return part in ("**", name) or fnmatchcase(name, part)

    def _with_skips(self, state: set[int]) -> set[int]:
        for place, part in enumerate(self._glob[:-1]):
            if part == "**" and place in state:
                state.add(place + 1)
        return state


def _list_disk(location: str) -> Listing | None:
    if not location:
        raise SourceError("the path of the data is empty")
    try:
        path = local_path(location)
        # The longest part that exists is taken literally, so real names may hold [ and *.
        root = next(part for part in (path, *path.parents) if part.exists())
        if root == path and not path.is_dir():
            return Listing(_as_folder(path.parent), (_disk_file(path.as_posix(), path.stat()),))
        glob = path.relative_to(root).parts
        if not root.is_dir() or (glob and not _is_glob("".join(glob))):
            return None
        search = _Search(glob)
        files = sorted(_walk(_as_folder(root), search, search.start, frozenset()), key=lambda file: file.uri)
    except OSError as error:
        raise _unreadable(error.filename or location, error) from None
    return Listing(_as_folder(root), tuple(files), len(search.hidden)) if files or not glob else None


def _walk(folder: str, search: _Search, state: set[int], above: frozenset[tuple[int, int]]) -> Iterator[StoredFile]:
    status = Path(folder).stat()
    identity = (status.st_dev, status.st_ino)
    if identity in above:  # a link back to a folder that is being read
        return
    with os.scandir(folder) as scan:
        entries = list(scan)
    for entry in entries:
        path = folder + entry.name
        reached = search.step(state, entry.name, path)
        if reached and entry.is_dir():
            yield from _walk(path + "/", search, reached, above | {identity})
        elif search.accepts(reached) and (entry.is_file() or entry.is_symlink()):  # a broken link is an error
            yield _disk_file(path, entry.stat())


def _disk_file(path: str, status: os.stat_result) -> StoredFile:
    return StoredFile(path, status.st_size, datetime.fromtimestamp(status.st_mtime, UTC))


def _as_folder(path: Path) -> str:
    return path.as_posix().rstrip("/") + "/"


def _list_s3(location: str) -> Listing | None:
    from dqdl.sources import s3

    uri = s3.canonical(location)
    if file := s3.find_object(uri):
        return Listing(uri.rpartition("/")[0] + "/", (file,))
    parts = uri.rstrip("/").split("/")
    # As on disk, the longest part that exists is taken literally. The first three parts name the bucket.
    first_pattern = next((index for index in range(3, len(parts)) if _is_glob(parts[index])), len(parts))
    for end in range(len(parts), first_pattern - 1, -1):
        root, glob = "/".join(parts[:end]) + "/", parts[end:]
        if objects := s3.list_objects(root):
            search = _Search(glob)
            files = tuple(file for file in objects if _accepts_key(search, root, file.uri))
            return Listing(root, files, len(search.hidden)) if files or not glob else None
    return None


def _accepts_key(search: _Search, root: str, uri: str) -> bool:
    if uri.endswith("/"):  # the empty object that stands for a folder
        return False
    state, path = search.start, ""
    for name in uri.removeprefix(root).split("/"):
        path += "/" + name
        state = search.step(state, name, path)
    return search.accepts(state)


def _unreadable(path: str, error: OSError) -> SourceError:
    return SourceError(f"cannot read {path}: {(error.strerror or str(error)).lower()}")
