"""Puts a page on disk whole, and never in the place of a user's own file."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from dqdl.drafts import draft_of
from dqdl.errors import DqdlError, UsageError

_SIGNATURE = b'<meta name="generator" content="dqdl">'
_HEAD_BYTES = 200


def require_destination(path: Path, others: Iterable[str | Path] = ()) -> None:
    """Refuse now what `write_page` could not or should not do. `others` are the command's own paths."""
    if path.exists() and not path.is_file():
        raise UsageError(f"cannot write {path}: it is {'a folder' if path.is_dir() else 'not a regular file'}")
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise UsageError(f"cannot write {path}: its folder does not exist")
    taken = {Path(os.path.realpath(other)) for other in others}
    if target in taken:
        raise UsageError(f"{path} is another file of this command; write the page somewhere else")
    if taken.intersection(target.parents):
        raise UsageError(f"{path} is in the data's folder, where it would be read as data; write it somewhere else")
    if path.exists() and path.stat().st_size and path.suffix.lower() not in (".html", ".htm") and not is_page(path):
        raise UsageError(f"{path} exists and is not a web page; give a name that ends in .html")
    try:
        tempfile.TemporaryFile(dir=target.parent).close()
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from error


def is_page(path: Path) -> bool:
    """Whether the file is a page that dqdl wrote."""
    with path.open("rb") as stream:
        return _SIGNATURE in stream.read(_HEAD_BYTES)


def write_page(path: Path, page: str) -> None:
    try:
        with draft_of(path) as draft:
            draft.write_bytes(page.encode())
    except OSError as error:
        raise DqdlError(f"cannot write {path}: {error.strerror}") from error
