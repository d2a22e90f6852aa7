"""What a job reads in a file's stamp, and the name under which its ledger knows the file."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from catalog_adapter.runtime.errors import SourceChangedError
from dqdl.storage.listing import is_s3
from dqdl.storage.stamps import changed


def portable(location: str, folder: Path) -> str:
    """Return the path from the job's folder if it is below it, so that a project can be moved with its data."""
    return os.path.relpath(location, folder) if location.startswith(f"{folder}{os.sep}") else location


def located(path: str, folder: Path) -> str:
    """Return the location that a `portable` path stands for."""
    return path if is_s3(path) else str(folder / path)


def inode_in(stamp: str) -> str | None:
    """Return None for an object in S3."""
    return parts[3] if len(parts := stamp.split()) > 3 else None


def size_in(stamp: str) -> int:
    return int(stamp.split()[0])


def kept_by_rename(stamp: str) -> tuple[str, ...]:
    """Return the size and the time of modification or, in S3, the ETag."""
    return tuple(stamp.split()[:2])


def require_unchanged(seen: Mapping[str, str]) -> None:
    if uris := changed(seen):
        raise SourceChangedError(f"{uris[0]} changed while the job was reading it")
