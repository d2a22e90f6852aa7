"""The folder that holds what is kept between runs."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from dqdl.common.immutables import frozen
from dqdl.errors import DqdlError

FOLDER_NAME = ".dqdl"
HISTORY_FILE = "history.db"
CATALOG_FILE = "catalog.db"


@frozen
class Workspace:
    path: Path

    @classmethod
    def find(cls, start: Path | None = None) -> Workspace:
        """Return the workspace where it is, or would be made. Nothing is created.

        It is `$DQDL_HOME`, else the nearest `.dqdl` at or above the folder `start` (by default the working folder),
        else a new one in `start`.
        """
        if home := os.environ.get("DQDL_HOME"):
            return cls(Path(home).expanduser().resolve())
        start = (start or Path.cwd()).resolve()
        candidates = (folder / FOLDER_NAME for folder in (start, *start.parents))
        return cls(next((candidate for candidate in candidates if candidate.is_dir()), start / FOLDER_NAME))

    def create(self) -> Workspace:
        """Make the folder if it is missing, private to its owner and ignored by git, and return the workspace."""
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            # $DQDL_HOME may name a folder that holds the user's own files, which is not ours to hide.
            if not any(self.path.iterdir()):
                with suppress(PermissionError):  # a mounted volume that belongs to another user
                    self.path.chmod(0o700)
                (self.path / ".gitignore").write_text("*\n")
        except OSError as error:
            raise DqdlError(f"cannot create the workspace {self.path}: {error.strerror}; set DQDL_HOME") from error
        return self

    @property
    def history_path(self) -> Path:
        return self.path / HISTORY_FILE

    @property
    def catalog_path(self) -> Path:
        return self.path / CATALOG_FILE
