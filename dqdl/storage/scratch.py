"""Temporary files. They last until the process ends, because a LazyFrame can outlive its Table."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from dqdl.storage.temporary import TemporaryFolder

_scopes: list[Path] = []


def scratch_file() -> Path:
    """A fresh path in a folder that only this user can read."""
    return (_scopes[-1] if _scopes else _folder(os.getpid()).path) / uuid.uuid4().hex


@contextmanager
def scratch_scope() -> Iterator[None]:
    """Files made inside it go at its end. For a process that does one thing at a time and never exits normally."""
    with TemporaryFolder() as folder:
        _scopes.append(folder)
        try:
            yield
        finally:
            _scopes.remove(folder)


@cache
def _folder(process: int) -> TemporaryFolder:
    """A forked child gets its own."""
    return TemporaryFolder()
