"""Temporary folders that do not outlive their process for long, and drafts that put a file on disk whole.

Each is locked by its owner. The system frees the lock of a process that is killed, and a later one clears the folder.
"""

from __future__ import annotations

import atexit
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

_LOCK = "lock"
_CONTENTS = "dqdl-temporary"  # made once the lock is held and removed first, so it marks a folder that may be swept

_open: set[TemporaryFolder] = set()


class TemporaryFolder:
    """In TMPDIR, or hidden inside the folder `within`. It lasts until `remove`, or the end of the process."""

    def __init__(self, within: Path | None = None) -> None:
        from filelock import FileLock

        parent, prefix = (within, ".dqdl-") if within else (Path(tempfile.gettempdir()), "dqdl-")
        _sweep(parent, prefix)
        self._owner = os.getpid()
        self.path = Path(tempfile.mkdtemp(prefix=prefix, dir=parent), _CONTENTS)
        self._lock = FileLock(self.path.with_name(_LOCK), thread_local=False)
        _open.add(self)
        self._lock.acquire()
        self.path.mkdir(mode=0o700)

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *_: object) -> None:
        self.remove()

    def remove(self) -> None:
        if os.getpid() == self._owner:  # a forked child inherits the object, but not the folder
            self._lock.release()
            discard(self.path)
        _open.discard(self)


@atexit.register
def remove_all() -> None:
    for folder in _open.copy():
        folder.remove()


def discard(path: Path) -> None:
    """Remove the `path` of a folder whose owner has no more use for it."""
    shutil.rmtree(path, ignore_errors=True)
    shutil.rmtree(path.parent, ignore_errors=True)


@cache
def _sweep(parent: Path, prefix: str) -> None:
    from filelock import FileLock

    for folder in parent.glob(f"{prefix}*"):
        with suppress(OSError):  # it is in use, or another user's
            if not folder.is_symlink() and (folder / _CONTENTS).is_dir():
                FileLock(folder / _LOCK).acquire(blocking=False).lock.release()
                discard(folder / _CONTENTS)


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """Yield a path to write beside the target. It is swapped in at the end, so that a failure leaves what was there."""
    target = path.resolve()
    with TemporaryFolder(target.parent) as folder:
        draft = folder / "draft"
        yield draft
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
