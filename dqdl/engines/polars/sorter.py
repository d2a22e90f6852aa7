"""Finds the 64-bit codes that repeat among very many, by sorting them in bounded memory."""

from __future__ import annotations

import itertools
import tempfile
import weakref
from collections.abc import Iterator
from typing import IO

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.uint64]

_HELD_CODES = 2**24
_RANGES = 256
# Multiplying by an odd number is one-to-one, and spreads consecutive ids evenly over the ranges.
_SPREAD = np.uint64(0x9E3779B97F4A7C15)
_GATHER = np.uint64(pow(int(_SPREAD), -1, 2**64))


class Sorter:
    """Beyond what it may hold, sorted runs go to a nameless temporary file and are merged one range at a time."""

    def __init__(self) -> None:
        self._held: Codes = np.empty(_HELD_CODES, np.uint64)  # pages cost memory only once they are written
        self._filled = 0
        self._file: IO[bytes] | None = None
        self._runs: list[NDArray[np.intp]] = []  # for each run, where in the file each range starts

    def add(self, codes: NDArray[np.integer]) -> None:
        while len(codes):
            taken, codes = np.split(codes, [len(self._held) - self._filled])
            place = self._held[self._filled : self._filled + len(taken)]
            np.multiply(taken, _SPREAD, out=place, dtype=np.uint64, casting="unsafe")
            self._filled += len(taken)
            if self._filled == len(self._held):
                self._spill()

    def later_copies(self) -> Codes:
        """Each code once for every time that it occurs after the first."""
        found = [codes[1:][codes[1:] == codes[:-1]] for codes in self._sorted_ranges()]
        copies: Codes = np.concatenate(found) * _GATHER
        return copies

    def _sorted_run(self) -> Codes:
        run, self._filled = self._held[: self._filled], 0
        run.sort()
        return run

    def _spill(self) -> None:
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        run = self._sorted_run()
        starts = np.arange(_RANGES, dtype=np.uint64) * np.uint64(2**64 // _RANGES)
        self._runs.append(self._file.tell() + run.itemsize * np.append(np.searchsorted(run, starts), len(run)))
        self._file.write(run.data)

    def _sorted_ranges(self) -> Iterator[Codes]:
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
