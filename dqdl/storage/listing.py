"""Which files a location names, on disk or in S3. File rules use this, so it imports no engine."""

from __future__ import annotations

import os
import re
import stat
import time
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import copy_context
from dataclasses import field, replace
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from io import BufferedReader
from pathlib import Path
from typing import Any, BinaryIO, Literal, TypeVar, cast
from urllib.parse import unquote, urlsplit

from dqdl.common.immutables import frozen
from dqdl.errors import MissingDataError, SourceError
from dqdl.storage import spark_sinks
from dqdl.storage.failures import reading, unreadable
from dqdl.storage.file_systems import DISK, FileSystem, disk_stamp

_S3_SCHEMES = ("s3://", "s3a://", "s3n://")
_URI = re.compile(r"(?P<scheme>[\w+.:-]{2,})://(?P<login>[^/]*[:@])?")
_MARKERS = frozenset({"Thumbs.db", "desktop.ini"})
_LOG_FOLDERS = frozenset({"_delta_log", ".hoodie", "metadata"})

_In = TypeVar("_In")
_Out = TypeVar("_Out")

Pick = Callable[[Any], Any]
"""Is given a frame of each data file's partition keys. Returns a mask of the files to read, or None for all."""

OnFailure = Callable[[str, SourceError], None]
"""Is given the path of a broken link, or of a subfolder that cannot be listed. If it returns, the search goes on."""


@frozen
class StoredFile:
    uri: str  # an absolute path, or s3://bucket/key
    size: int
    modified: datetime
    stamp: str | None = None  # as it was listed; see `FileSystem`. A pipe has none
    listed: float = field(default_factory=time.time, compare=False, repr=False)

    @property
    def version(self) -> str:
        """The stamp, or for want of one the size and time. Only a stamp proves that a file is unchanged."""
        return self.stamp or f"{self.size} {self.modified.isoformat()}"

    @property
    def name(self) -> str:
        return self.uri.rpartition("/")[2]

    def open(self) -> BinaryIO:
        """Return the bytes as they are stored, from the start."""
        return file_system(self.uri).open(self.uri)

    def digest(self, algorithm: str = "sha256") -> str:
        import hashlib

        with self.open() as stream:
            return hashlib.file_digest(
                cast("BufferedReader", stream), lambda: hashlib.new(algorithm, usedforsecurity=False)
            ).hexdigest()

    def on_disk(self) -> Path:
        """Return a path that can be read more than once: the file's own, or a copy's if it is an object or a pipe."""
        import shutil

        from dqdl.storage.scratch import scratch_file

        with self.open() as stream:
            if stream.seekable():
                return Path(self.uri)
            copy = scratch_file()
            with copy.open("wb") as target:
                shutil.copyfileobj(stream, target)
        return copy

    def read_range(self, start: int, end: int) -> bytes:
        return file_system(self.uri).read_range(self.uri, start, end)


@frozen
class Listing:
    kind: Literal["file", "folder", "glob"]
    root: str  # the folder that was searched, ending in a slash; every file's URI starts with it
    files: tuple[StoredFile, ...]
    hidden: int = 0  # how many hidden files, hidden folders and markers were passed over
    logs: frozenset[str] = frozenset()  # what was met on the way that may be the log of a Delta, Iceberg or Hudi table
    sinks: frozenset[str] = frozenset()  # the folders that a Spark stream writes to, each ending in a slash
    uncommitted: int = 0  # how many files in those were passed over
    pick: Pick | None = None  # of a Delta or Iceberg table's partitions, before any of their files is opened


def is_s3(location: str) -> bool:
    return location.lower().startswith(_S3_SCHEMES)


def file_system(location: str) -> FileSystem:
    if not is_s3(location):
        return DISK
    from dqdl.storage.s3 import S3

    return S3


def each_file(work: Callable[[_In], _Out], items: Sequence[_In], files: Sequence[StoredFile]) -> list[_Out]:
    """Return what the work makes of each item. In S3 most of the time goes on waiting, so several are taken at once."""
    if len(items) < 2 or (connections := file_system(files[0].uri).connections) == 1:
        return list(map(work, items))
    from concurrent.futures import ThreadPoolExecutor

    context = copy_context()  # which says, among other things, how messages spell options
    with ThreadPoolExecutor(connections) as pool:
        return list(pool.map(lambda item: context.copy().run(work, item), items))


def list_files(location: str) -> list[StoredFile]:
    """Return the files of a file, a folder with its subfolders, or a glob, sorted, less hidden and marker files."""
    return list(listing(location).files)


def listing(location: str, on_failure: OnFailure | None = None) -> Listing:
    """Return what a location names. Without `on_failure`, anything that cannot be looked at is an error."""
    uri = _URI.match(location)
    if uri and uri["scheme"] != "file" and (uri["login"] or not is_s3(location)):
        # The rest of such a URI may be a password.
        raise SourceError(f"cannot read files from this {uri['scheme']}:// URI: give a path, or s3://bucket/key")
    found = _list_s3(location) if is_s3(location) else _list_disk(location, on_failure)
    if found is None:
        shown = re.sub(r"(/[^/:]+):.+@", r"\1@", location)  # it may be a mistyped URI, with a password
        raise MissingDataError(f"no file matches {shown}" if _is_glob(location) else f"{shown} does not exist")
    return found if found.kind == "file" else _only_committed(found)


def _only_committed(found: Listing) -> Listing:
    """A Spark stream leaves the files of failed attempts in its folder. Only those in its log count."""
    sinks, above = set(found.sinks), found.root
    while "=" in above.split("/")[-2]:  # the root is a partition
        above = above[:-1].rpartition("/")[0] + "/"
        if is_folder(above + spark_sinks.LOG):
            sinks.add(above)
    files = {file.uri: file for file in found.files}
    uncommitted = 0
    for sink in sorted(sinks):
        if not (inside := [uri for uri in files if uri.startswith(sink)]) and found.kind == "glob":
            continue
        log = list_files(sink + spark_sinks.LOG + "/")
        with reading(sink):
            committed = {sink + path for path in spark_sinks.committed({file.name: file.open for file in log}, sink)}
        for uri in set(inside) - committed:
            del files[uri]
            uncommitted += 1
        for uri in sorted(committed - files.keys()) if found.kind == "folder" else ():
            if uri.startswith(found.root):
                files[uri] = _committed_file(uri)
    if not sinks:
        return found
    kept = tuple(files[uri] for uri in sorted(files))
    return replace(found, files=kept, sinks=frozenset(sinks), uncommitted=uncommitted)


def _committed_file(uri: str) -> StoredFile:
    """Return a file that the log has and the listing lacks. It may have come since."""
    try:
        return list_files(uri)[0]
    except MissingDataError:
        raise SourceError(
            f"{uri} is missing, though Spark's log has it as committed; to read the files that are left, give a glob"
        ) from None


def would_list(location: str, path: Path) -> bool:
    """Return whether a folder or glob on disk would take in a file at `path`, once there is one."""
    if not location or (_URI.match(location) and not location.startswith("file:")):
        return False
    root, glob = _split(local_path(location))
    for folder, file in ((root.absolute(), Path(os.path.normpath(path.absolute()))), (root.resolve(), path.resolve())):
        if folder in file.parents and _accepts_key(
            _Search(_as_folder(folder), glob), _as_folder(folder), file.as_posix()
        ):
            return True
    return False


def is_folder(uri: str) -> bool:
    """Return False too where there is no permission to look."""
    return file_system(uri).is_folder(uri)


def local_path(location: str) -> Path:
    """Return the absolute path that a path or a file:// URI names."""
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

    def __init__(self, root: str, glob: Sequence[str]) -> None:
        self._root = root
        self._glob = [*glob, "**"]  # a folder that matches brings all that it holds
        self.start = self._with_skips({0})
        self._hidden: set[str] = set()
        self._logs: set[str] = set()
        self._sinks: set[str] = set()

    def listing(self, files: Iterable[StoredFile]) -> Listing | None:
        """Return None if a glob matched nothing."""
        found = tuple(sorted(files, key=lambda file: file.uri))
        is_glob = len(self._glob) > 1
        if is_glob and not found:
            return None
        kind: Literal["glob", "folder"] = "glob" if is_glob else "folder"
        return Listing(kind, self._root, found, len(self._hidden), frozenset(self._logs), frozenset(self._sinks))

    def step(self, state: set[int], name: str, path: str) -> set[int]:
        if name in _LOG_FOLDERS:
            self._logs.add(path)
        if name == spark_sinks.LOG and state and not any(map(_is_hidden, self._glob)):
            self._sinks.add(path.removesuffix(name))
        if len(self._glob) == 1 and not _is_hidden(name):  # a plain folder takes every name
            return state
        reached = {place + (self._glob[place] != "**") for place in state if self._matches(place, name)}
        if reached and _is_hidden(name):
            reached = {place + 1 for place in state if _is_hidden(self._glob[place]) and self._matches(place, name)}
            if not reached:
                self._hidden.add(path)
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


def _list_disk(location: str, on_failure: OnFailure | None) -> Listing | None:
    if not location:
        raise SourceError("the path of the data is empty")
    try:
        path = local_path(location)
        root, glob = _split(path)
        if root == path and not path.is_dir():
            return Listing("file", _as_folder(path.parent), (_disk_file(path.as_posix(), path.stat()),))
        if not root.is_dir() or (glob and not _is_glob("".join(glob))):
            return None
        search = _Search(_as_folder(root), glob)
        return search.listing(_walk(root, search, on_failure))
    except (OSError, ValueError) as error:
        raise unreadable(getattr(error, "filename", None) or location, error) from None


def _split(path: Path) -> tuple[Path, tuple[str, ...]]:
    """Return the longest part that exists, and the rest. It is taken literally, so real names may hold [ and *."""
    root = next(part for part in (path, *path.parents) if part.exists())
    return root, path.relative_to(root).parts


def _walk(root: Path, search: _Search, on_failure: OnFailure | None) -> Iterator[StoredFile]:
    """Each folder waits with the real paths of those that lead to it, which show a link that goes in a circle."""
    waiting: list[tuple[str, list[os.DirEntry[str]], set[int], tuple[str, ...]]]
    waiting = [(_as_folder(root), list(os.scandir(_as_folder(root))), search.start, (_as_folder(root.resolve()),))]
    while waiting:
        folder, entries, state, above = waiting.pop()
        for entry in entries:
            path = folder + entry.name
            reached = search.step(state, entry.name, path)
            try:
                if reached and entry.is_dir():
                    real = _as_folder(Path(entry).resolve()) if entry.is_symlink() else f"{above[-1]}{entry.name}/"
                    if real not in above:
                        waiting.append((path + "/", list(os.scandir(path + "/")), reached, (*above, real)))
                elif search.accepts(reached) and (entry.is_file() or entry.is_symlink()):  # a broken link is an error
                    yield _disk_file(path, entry.stat())
            except OSError as error:
                if on_failure is None:
                    raise
                on_failure(path, unreadable(path, error))


def _disk_file(path: str, status: os.stat_result) -> StoredFile:
    stamp = disk_stamp(status) if stat.S_ISREG(status.st_mode) else None
    return StoredFile(path, status.st_size, datetime.fromtimestamp(status.st_mtime, UTC), stamp)


def _as_folder(path: Path) -> str:
    return path.as_posix().rstrip("/") + "/"


def _list_s3(location: str) -> Listing | None:
    from dqdl.storage import s3

    uri = s3.canonical(location)
    # An object and a folder may have one name. Tools leave an empty object to stand for the folder.
    if (entry := s3.find_object(uri)) and (entry.size or not is_folder(uri)):
        return Listing("file", uri.rpartition("/")[0] + "/", (StoredFile(*entry),))
    parts = uri.rstrip("/").split("/")
    # As on disk, the longest part that exists is taken literally. The first three parts name the bucket.
    first_pattern = next((index for index in range(3, len(parts)) if _is_glob(parts[index])), len(parts))
    for end in range(len(parts), first_pattern - 1, -1):
        root, glob = "/".join(parts[:end]) + "/", parts[end:]
        if objects := [StoredFile(*entry) for entry in s3.list_objects(root)]:
            search = _Search(root, glob)
            files = (file for file in _without_folder_markers(objects) if _accepts_key(search, root, file.uri))
            return search.listing(files)
    return None


def _without_folder_markers(objects: Sequence[StoredFile]) -> Iterator[StoredFile]:
    uris = sorted(file.uri for file in objects)
    for file in objects:
        after = len(uris) if file.size else bisect_left(uris, file.uri + "/")
        if after == len(uris) or not uris[after].startswith(file.uri + "/"):
            yield file


def _accepts_key(search: _Search, root: str, uri: str) -> bool:
    if uri.endswith("/"):  # the empty object that stands for a folder
        return False
    state, path = search.start, root.removesuffix("/")
    for name in uri.removeprefix(root).split("/"):
        path += "/" + name
        state = search.step(state, name, path)
    return search.accepts(state)
