"""Puts a page on disk whole, and never in the place of a user's own file."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from dqdl.common.options import Argument
from dqdl.errors import DqdlError, UsageError
from dqdl.storage import destinations
from dqdl.storage.temporary import draft_of

_SIGNATURE = b'<meta name="generator" content="dqdl">'
_HEAD_BYTES = 200


def require_destination(path: Path, others: Iterable[str | Path] = ()) -> None:
    """Refuse now what `write_page` could not or should not do. `others` are the command's own paths."""
    destinations.require_destination(path, others)
    if path.exists() and path.stat().st_size and path.suffix.lower() not in (".html", ".htm") and not is_page(path):
        raise UsageError(f"{path} exists and is not a web page; give a name that ends in .html")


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


def write_text(path: Path, text: str, *, force: bool) -> None:
    """Write a file that people edit. One that holds something else is replaced only by `force`."""
    held = path.read_bytes() if path.is_file() else b""
    if held and held != text.encode() and not force:
        raise UsageError(f"{path} exists and holds something else; give {Argument('force', True)} to replace it")
    if held != text.encode():
        write_page(path, text)
