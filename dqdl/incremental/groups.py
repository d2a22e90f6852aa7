"""Groups of files that are measured together, and the measuring of them side by side."""

from __future__ import annotations

import hashlib
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextvars import copy_context
from dataclasses import field
from datetime import datetime
from typing import Any, TypeVar

import polars as pl

from dqdl.common.immutables import frozen
from dqdl.engines.polars.engine import PolarsEngine
from dqdl.errors import DqdlError
from dqdl.frames.scans import POLL_SECONDS
from dqdl.incremental.recipes import CACHE_FAULTS, name_of
from dqdl.sources.parts import Part
from dqdl.sources.table import Table
from dqdl.vocabulary.engine import Progress
from dqdl.vocabulary.expressions import PRIMARY
from dqdl.vocabulary.requests import Request

_In = TypeVar("_In")
_Out = TypeVar("_Out")

_MOST_SMALL_GROUPS = 48  # a scan costs some milliseconds however few rows it has
_MOST_FILES_A_GROUP = 64  # Polars gives each scan of a union a thread
_BYTES_WORTH_A_SCAN = 2**22


@frozen
class FileGroup:
    """The files that one state covers. It is one file, unless many small ones were new at once."""

    name: str
    parts: Mapping[str, Part] = field(compare=False)  # by name

    def masked(self, text: bytes, salt: str) -> bytes:
        """Mask or unmask a state that may hold data values. It takes the files' stamps, which the cache lacks."""
        secret = name_of(salt, [(part.file.uri, part.file.version) for part in self.parts.values()])
        mask = hashlib.shake_256(secret.encode()).digest(len(text))
        return (int.from_bytes(text) ^ int.from_bytes(mask)).to_bytes(len(text))


def grouped(parts: Mapping[str, Part], least_bytes: int = 0) -> Iterator[FileGroup]:
    """Yield neighbouring files in groups, of at least so many bytes if that is not too many files."""
    small = sum(part.file.size < _BYTES_WORTH_A_SCAN for part in parts.values())
    files_a_group = -(-small // _MOST_SMALL_GROUPS)
    members: dict[str, Part] = {}
    size = 0
    for place, (name, part) in enumerate(parts.items(), start=1):
        members[name], size = part, size + part.file.size
        is_enough = size >= least_bytes and (size >= _BYTES_WORTH_A_SCAN or len(members) >= files_a_group)
        if is_enough or len(members) == _MOST_FILES_A_GROUP or place == len(parts):
            yield FileGroup(name_of(list(members)), members)
            members, size = {}, 0


class GroupReader:
    """Measures groups of the primary table's files, and remembers which files it has read."""

    def __init__(self, tables: Mapping[str, Table], now: datetime, progress: Progress) -> None:
        self._tables, self._now, self._progress = tables, now, progress
        self._rows: dict[str, int] = {}
        self._stopped = threading.Event()
        self.read: set[str] = set()

    def measure(
        self, group: FileGroup, requests: Collection[Request[Any]], others: Mapping[str, Table] | None = None
    ) -> dict[Request[Any], object]:
        def progress(stage: str, rows: int) -> None:
            if self._stopped.is_set():
                raise DqdlError("the check has ended")
            self._rows[group.name] = max(rows, self._rows.get(group.name, 0))

        self.read.update(group.parts)
        rows = self._tables[PRIMARY].of_parts(list(group.parts.values()))
        return PolarsEngine({**self._tables, **(others or {}), PRIMARY: rows}, self._now, progress).measure(requests)

    def each(self, work: Callable[[_In], _Out], items: Sequence[_In]) -> list[_Out]:
        """Return what the work makes of each item. A scan has threads of its own, so a few at a time fill the cores."""
        pool = ThreadPoolExecutor(min(4, max(2, pl.thread_pool_size() // 2)))
        try:
            futures = [pool.submit(copy_context().run, work, item) for item in items]
            pending = set(futures)
            while pending:
                done, pending = wait(pending, POLL_SECONDS, FIRST_EXCEPTION)
                for future in done:
                    future.result()
                self._progress("checking", sum(self._rows.copy().values()))
            return [future.result() for future in futures]
        except CACHE_FAULTS:  # the check goes on, so no thread may be left at work on its states
            pool.shutdown(cancel_futures=True)
            raise
        except BaseException:
            self._stopped.set()
            raise
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
