"""Temporary files. They last until the process ends, because a LazyFrame can outlive its Table."""

import os
import uuid
from functools import cache
from pathlib import Path

from dqdl.temporary import TemporaryFolder


def scratch_file() -> Path:
    """A fresh path in a folder that only this user can read."""
    return _folder(os.getpid()).path / uuid.uuid4().hex


@cache
def _folder(process: int) -> TemporaryFolder:
    """A forked child gets its own."""
    return TemporaryFolder()
