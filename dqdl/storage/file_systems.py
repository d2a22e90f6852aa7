"""What is asked of a place that holds files, and the local disk's way of doing it. S3's is in `s3`."""

from __future__ import annotations

import math
import os
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import BinaryIO, NamedTuple, Protocol

from dqdl.storage.failures import unreadable
from dqdl.storage.json_files import flush


class FileStatus(NamedTuple):
    uri: str
    size: int
    modified: datetime
    stamp: str | None


class FileSystem(Protocol):
    """Files go by an absolute path or a URI. `listing.file_system` gives the one that holds a location.

    A file is the same as long as its stamp is: a cheap mark that starts with the size, and that any write changes.
    Jobs' ledgers store stamps, so changing their text needs a migration.
    """

    @property
    def connections(self) -> int:
        """How many files are worth working on at once."""

    def open(self, uri: str) -> BinaryIO: ...

    def read_range(self, uri: str, start: int, end: int) -> bytes: ...

    def is_file(self, uri: str) -> bool: ...

    def is_folder(self, uri: str) -> bool:
        """Return False too where there is no permission to look."""

    def stamps(self, uris: Collection[str]) -> dict[str, str]:
        """Return the stamp of each file that is still there."""

    def sizes(self, folder: str, prefix: str = "") -> dict[str, int]:
        """Return, by name, the size of what lies directly in a folder and starts with the prefix."""

    def touch(self, uri: str) -> None:
        """Make an empty file that outlasts a power cut."""

    def put(self, source: str, uri: str) -> None:
        """Copy a file from disk, or from this file system. It appears whole, in the place of any other."""

    def fetch(self, uri: str, to: Path) -> None:
        """Copy a file to this machine."""

    def remove(self, folder: str, paths: Iterable[str]) -> None:
        """Remove files below a folder, and the folders that this leaves empty."""


def disk_stamp(status: os.stat_result) -> str:
    """It holds the inode's time of change, which a program cannot set back as it can the time of modification."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def settled_at(stamp: str) -> tuple[float, float]:
    """Return the time from which any write to a file on disk changes its stamp, and the tick of the disk's clock."""
    if sys.platform == "win32":  # which gives the time of creation in place of that of change
        return math.inf, math.inf
    changed = int(stamp.split()[2])
    tick = 0.02 if changed % 10**9 else 2.0  # some file systems count whole seconds, and FAT counts by twos
    return changed / 1e9 + tick, tick


class Disk:
    connections = 1

    def open(self, uri: str) -> BinaryIO:
        try:
            return Path(uri).open("rb")
        except OSError as error:
            raise unreadable(uri, error) from None

    def read_range(self, uri: str, start: int, end: int) -> bytes:
        with self.open(uri) as stream:
            stream.seek(start)
            return stream.read(end - start)

    def is_file(self, uri: str) -> bool:
        return Path(uri).is_file()

    def is_folder(self, uri: str) -> bool:
        return os.path.isdir(uri)  # noqa: PTH112  (Path's own raises where there is no permission)

    def stamps(self, uris: Collection[str]) -> dict[str, str]:
        found = {}
        for uri in uris:
            with suppress(FileNotFoundError, NotADirectoryError):
                found[uri] = disk_stamp(Path(uri).stat())
        return found

    def sizes(self, folder: str, prefix: str = "") -> dict[str, int]:
        found = {}
        for path in Path(folder).iterdir() if Path(folder).exists() else ():
            if path.name.startswith(prefix):
                with suppress(FileNotFoundError):  # another program has just taken it away
                    found[path.name] = (path.stat() if path.exists() else path.lstat()).st_size
        return found

    def touch(self, uri: str) -> None:
        (path := Path(uri)).parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        flush(path.parent)

    def put(self, source: str, uri: str) -> None:
        (path := Path(uri)).parent.mkdir(parents=True, exist_ok=True)
        (draft := path.with_name(".draft")).unlink(missing_ok=True)
        self.fetch(source, draft)
        flush(draft)
        draft.replace(path)
        draft.unlink(missing_ok=True)  # a rename does nothing where both are links to one file
        flush(path.parent)

    def fetch(self, uri: str, to: Path) -> None:
        import shutil

        try:
            to.hardlink_to(Path(uri).resolve())
        except OSError:
            shutil.copyfile(uri, to)

    def remove(self, folder: str, paths: Iterable[str]) -> None:
        above: set[Path] = set()
        for path in paths:
            Path(folder, path).unlink(missing_ok=True)
            above.update(Path(path).parents)
        for each in sorted(above, reverse=True):
            with suppress(OSError):  # it is gone already, or it is not empty
                flush(folder / each)
                (folder / each).rmdir()


DISK = Disk()
