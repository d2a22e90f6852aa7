"""The folder that holds what is kept between runs."""

import os
from contextlib import suppress
from pathlib import Path

from dqdl.errors import DqdlError

FOLDER_NAME = ".dqdl"
HISTORY_FILE = "history.db"
CATALOG_FILE = "catalog.db"


def find_workspace(start: Path | None = None) -> Path:
    """Where the workspace is, or would be made. Nothing is created.

    It is `$DQDL_HOME`, else the nearest `.dqdl` at or above the folder `start` (by default the working folder),
    else a new one in `start`.
    """
    if home := os.environ.get("DQDL_HOME"):
        return Path(home).expanduser().resolve()
    start = (start or Path.cwd()).resolve()
    candidates = (folder / FOLDER_NAME for folder in (start, *start.parents))
    return next((candidate for candidate in candidates if candidate.is_dir()), start / FOLDER_NAME)


def create_workspace(start: Path | None = None) -> Path:
    """Find the workspace, and make it if it is missing: private to its owner and ignored by git."""
    workspace = find_workspace(start)
    try:
        workspace.mkdir(mode=0o700, parents=True, exist_ok=True)
        # $DQDL_HOME may name a folder that holds the user's own files, which is not ours to hide.
        if not any(workspace.iterdir()):
            with suppress(PermissionError):  # a mounted volume that belongs to another user
                workspace.chmod(0o700)
            (workspace / ".gitignore").write_text("*\n")
    except OSError as error:
        raise DqdlError(f"cannot create the workspace {workspace}: {error.strerror}; set DQDL_HOME") from error
    return workspace


def history_path(workspace: Path) -> Path:
    return workspace / HISTORY_FILE
