"""Temporary files. They last until the process ends, because a LazyFrame can outlive its Table."""

import atexit
import os
import shutil
import tempfile
import uuid
from functools import cache
from pathlib import Path


def scratch_file() -> Path:
    """A fresh path in a folder that only this user can read."""
    return _folder(os.getpid()) / uuid.uuid4().hex


@cache
def _folder(owner: int) -> Path:
    folder = Path(tempfile.mkdtemp(prefix="dqdl-"))

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:  # a forked child inherits this hook, but not the folder
            shutil.rmtree(folder, ignore_errors=True)

    return folder
