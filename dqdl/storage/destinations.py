"""Refuses a place for an output file before the work that would fill it."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from dqdl.errors import UsageError
from dqdl.storage.listing import would_list


def require_destination(path: Path, taken: Iterable[str | Path] = ()) -> None:
    """`taken` are the files, folders and globs that the command reads, and the other files that it writes."""
    if path.exists() and not path.is_file():
        raise UsageError(f"cannot write {path}: it is {'a folder' if path.is_dir() else 'not a regular file'}")
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise UsageError(f"cannot write {path}: its folder does not exist")
    for location in dict.fromkeys(map(str, taken)):
        if _is_same(location, target):
            raise UsageError(f"{path} is part of the data, or another file of this command; write somewhere else")
        if would_list(location, path):
            raise UsageError(f"{path} is in the data's folder, where it would be read as data; write somewhere else")
    try:
        tempfile.TemporaryFile(dir=target.parent).close()
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from error


def _is_same(location: str, target: Path) -> bool:
    """Names that differ may still be one file, as where the disk ignores letter case."""
    try:
        return target.samefile(location)
    except OSError:
        return os.path.realpath(location) == str(target)
