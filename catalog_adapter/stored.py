"""JSON files that carry their format's version, and are replaced whole and durably."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from dqdl.errors import DqdlError

FORMAT = 1


class StateError(DqdlError):
    """A file of the workspace is damaged, or from a newer dqdl."""


def read_json(path: Path) -> dict[str, Any] | None:
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
        version = int(content.pop("format"))
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise StateError(f"{path} is damaged; restore it from a backup, or move it away") from None
    if version > FORMAT:
        raise StateError(
            f"{path} has format {version}, from a newer dqdl; this one reads up to format {FORMAT}. "
            "Upgrade dqdl to read it"
        )
    return content


def write_json(path: Path, content: dict[str, Any]) -> None:
    """Only the holder of the job's lock writes, so the draft needs no name of its own."""
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps({"format": FORMAT, **content}, indent=1))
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
