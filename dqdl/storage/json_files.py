"""JSON files that carry their format's version, and are replaced whole and durably."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any, TypeVar

from dqdl.errors import DqdlError

_Record = TypeVar("_Record")


class StateError(DqdlError):
    """A file of the workspace is damaged, or from a newer dqdl."""


def read_record(path: Path, kind: type[_Record], format: int = 1) -> _Record | None:
    """Return the file as a dataclass. A field that an earlier format lacks takes its default."""
    import msgspec

    content = read_json(path, format)
    try:
        return None if content is None else msgspec.convert(content, kind)
    except msgspec.ValidationError:
        raise damaged(path) from None


def write_record(path: Path, record: object, format: int = 1) -> None:
    import msgspec

    write_json(path, msgspec.to_builtins(record), format)


def read_json(path: Path, format: int = 1) -> dict[str, Any] | None:
    """Return the file's content, or None if it is missing. `format` is the newest that the caller knows."""
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
        version = int(content.pop("format"))
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise damaged(path) from None
    if version > format:
        raise StateError(
            f"{path} has format {version}, from a newer dqdl; this one reads up to format {format}. "
            "Upgrade dqdl to read it"
        )
    return content


def damaged(path: Path) -> StateError:
    return StateError(f"{path} is damaged; restore it from a backup, or move it away")


def write_json(path: Path, content: dict[str, Any], format: int = 1) -> None:
    """Replace the file. Only the holder of the job's lock writes, so the draft needs no name of its own."""
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps({"format": format, **content}, indent=1))
    flush(draft)
    draft.replace(path)
    flush(path.parent)


def flush(path: Path) -> None:
    """Make a file's content, or a folder's names, outlast a power cut. Windows cannot open a folder."""
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
