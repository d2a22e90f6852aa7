"""Scratch files: unpacked, downloaded or copied data that a table is scanned from.

They belong to the `Scratch` that is in use, which is a run's. Those made outside any last until the process ends.
"""

from __future__ import annotations

import os
import threading
import uuid
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

from dqdl.storage.temporary import TemporaryFolder

_MOST_PLAIN_BYTES = 2**29


class Scratch:
    """A private folder. It is made for the first file, and goes on `remove` or once nothing refers to this object."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._folder: TemporaryFolder | None = None
        self._plain_bytes = 0

    @property
    def has_files(self) -> bool:
        return self._folder is not None

    def file(self) -> Path:
        with self._lock:
            if self._folder is None:
                self._folder = TemporaryFolder()
                self._removal = weakref.finalize(self, self._folder.remove)
                self._removal.atexit = False  # `temporary` sees to that, after Spark has stopped
            return self._folder.path / uuid.uuid4().hex

    def takes_plain(self, size: int) -> bool:
        """Return whether so many more bytes may be stored uncompressed, which is twice as fast, and count them."""
        with self._lock:
            self._plain_bytes += size
            return self._plain_bytes <= _MOST_PLAIN_BYTES

    @contextmanager
    def in_use(self) -> Iterator[Scratch]:
        """Take the files that this thread or task makes inside."""
        token = _in_use.set(self)
        try:
            yield self
        finally:
            _in_use.reset(token)

    def keep(self) -> None:
        """Leave the files until `remove` or the end of the process, for a reader whose own end cannot be seen."""
        if self._folder:
            self._removal.detach()

    def remove(self) -> None:
        if self._folder:
            self._folder.remove()


_in_use: ContextVar[Scratch | None] = ContextVar("scratch", default=None)


def scratch_in_use() -> Scratch:
    return _in_use.get() or _of_process(os.getpid())


def scratch_file() -> Path:
    """Return a fresh path in a folder that only this user can read."""
    return scratch_in_use().file()


def process_file() -> Path:
    """Return a fresh path for what outlasts any run, such as the files of a Spark session."""
    return _of_process(os.getpid()).file()


def run_scratch() -> Scratch:
    """Return the scratch of the scope that a run starts in, or else a new one for the run alone."""
    return _in_use.get() or Scratch()


@contextmanager
def scratch_scope() -> Iterator[None]:
    """Remove, at its end, the scratch files of whatever this thread reads or checks inside it."""
    scratch = Scratch()
    try:
        with scratch.in_use():
            yield
    finally:
        scratch.remove()


@cache
def _of_process(process: int) -> Scratch:
    """A forked child gets its own."""
    return Scratch()
