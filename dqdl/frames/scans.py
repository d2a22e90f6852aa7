"""The one way to take a frame's rows a batch at a time.

Polars' own `collect_batches` ends without a word when a reader panics, so a dead scan would pass for a short table.
"""

from __future__ import annotations

import atexit
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from queue import Empty, SimpleQueue

import polars as pl

from dqdl.errors import SourceError
from dqdl.storage.failures import without_plan

POLL_SECONDS = 0.1  # with Polars' signal handler, Ctrl-C does not end a wait
_BATCHES_AHEAD = 1


def scan_batches(frame: pl.LazyFrame, chunk_size: int | None = None) -> Generator[pl.DataFrame, None, None]:
    """Yield every row in order, or raise. A panic is raised as a ComputeError, which `except Exception` catches."""
    scan = _Scan(frame, chunk_size)
    scan.start()
    try:
        while (batch := scan.take()) is not None:
            yield batch
            del batch
    finally:
        scan.stop()


def require_all_rows(name: str, scanned: int, expected: int) -> None:
    """Raise unless a scan of the source with this name gave as many rows as it has."""
    if scanned != expected:
        raise SourceError(
            f"cannot read {name}: a scan gave {scanned:,} rows of {expected:,}, "
            "so it is damaged or changed while it was being read"
        )


def joined_batches(
    batches: Iterable[pl.DataFrame], enough: int, size: Callable[[pl.DataFrame], float] = len
) -> Iterator[pl.DataFrame]:
    """Yield the batches joined up, each time that those so far have `enough` in size."""
    held, total = list[pl.DataFrame](), 0.0
    for batch in batches:
        held.append(batch)
        if (total := total + size(batch)) >= enough:
            yield pl.concat(held)
            held, total = [], 0
    if held:
        yield pl.concat(held)


class _Scan(threading.Thread):
    """A sink, which does report a panic, run beside the caller."""

    def __init__(self, frame: pl.LazyFrame, chunk_size: int | None) -> None:
        super().__init__(daemon=True)
        self._frame, self._chunk_size = frame, chunk_size
        self._results: SimpleQueue[pl.DataFrame | BaseException | None] = SimpleQueue()
        self._room = threading.Semaphore(_BATCHES_AHEAD)
        self._is_unwanted = False

    def run(self) -> None:
        try:
            self._frame.sink_batches(self._give, chunk_size=self._chunk_size, engine="streaming")
        except pl.exceptions.PanicException:
            self._results.put(pl.exceptions.ComputeError("Polars broke down on this data, which may be damaged"))
        except BaseException as error:
            if isinstance(error, SourceError):  # raised by a check inside the plan
                error.args = (without_plan(error),)
            self._results.put(error)
        else:
            self._results.put(None)

    def take(self) -> pl.DataFrame | None:
        """Return the next batch, or None after the last."""
        while True:
            try:
                result = self._results.get(timeout=POLL_SECONDS)
            except Empty:
                continue
            if isinstance(result, BaseException):
                raise result
            self._room.release()
            return result

    def stop(self) -> None:
        """Have the scan end at its next batch."""
        self._is_unwanted = True
        self._room.release()

    def _give(self, batch: pl.DataFrame) -> bool:
        """Return True to end the scan."""
        if not self._is_unwanted:
            self._room.acquire()
            self._results.put(batch)
        return self._is_unwanted


@atexit.register
def _end_scans() -> None:
    """Stop the open scans, since a process aborts if Polars calls Python while it exits."""
    for scan in threading.enumerate():
        if isinstance(scan, _Scan):
            scan.stop()
            while scan.is_alive():
                scan.join(POLL_SECONDS)
