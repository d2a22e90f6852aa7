"""Finds the hashes that repeat among very many, by sorting them in bounded memory."""

from __future__ import annotations

import itertools
import tempfile
import weakref
from collections.abc import Iterator
from typing import IO

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]

_HELD_HASHES = 2**22
_RANGES = 256


class Sorter:
    """Beyond what it may hold, sorted runs go to a nameless temporary file and are merged one range at a time."""

    def __init__(self) -> None:
        self._held: Hashes = np.empty(_HELD_HASHES, np.uint64)  # pages cost memory only once they are written
        self._filled = 0
        self._file: IO[bytes] | None = None
        self._runs: list[NDArray[np.intp]] = []  # for each run, where in the file each range starts

    def add(self, hashes: Hashes) -> None:
        while len(hashes):
            taken, hashes = np.split(hashes, [len(self._held) - self._filled])
            self._held[self._filled : self._filled + len(taken)] = taken
            self._filled += len(taken)
            if self._filled == len(self._held):
                self._spill()

    def repeated(self, most: int) -> Hashes | None:
        """Those that occur more than once, or None if there are over `most` further copies."""
        found = []
        for hashes in self._sorted_ranges():
            found.append(hashes[1:][hashes[1:] == hashes[:-1]])
            if (most := most - len(found[-1])) < 0:
                return None
        return np.concatenate(found)

    def _sorted_run(self) -> Hashes:
        run, self._filled = self._held[: self._filled], 0
        run.sort()
        return run

    def _spill(self) -> None:
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        run = self._sorted_run()
        # Two copies prove a repeat, and a key in half the rows would swell its range.
        if len(surplus := np.flatnonzero(run[2:] == run[:-2])):
            run = np.delete(run, surplus)
        starts = np.arange(_RANGES, dtype=np.uint64) * np.uint64(2**64 // _RANGES)
        self._runs.append(self._file.tell() + run.itemsize * np.append(np.searchsorted(run, starts), len(run)))
        self._file.write(run.data)

    def _sorted_ranges(self) -> Iterator[Hashes]:
        if self._file is None:
            yield self._sorted_run()
            return
        self._spill()
        for spans in zip(*map(itertools.pairwise, self._runs), strict=True):
            pieces = []
            for start, end in spans:
                self._file.seek(start)
                pieces.append(np.frombuffer(self._file.read(end - start), np.uint64))
            yield np.sort(np.concatenate(pieces))
