"""Finds the hashes that repeat among very many, by sorting them in bounded memory."""

from __future__ import annotations

import itertools
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import IO

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]

_HELD_HASHES = 2**22
_RANGES = 256
_THREADS = 4
_MOST_SIEVE_BITS = 25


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

    def repeated(self, most: int) -> Sieve | None:
        """Those that occur more than once, or None if there are over `most` further copies."""
        found = []
        for copies in self._further_copies():
            found.append(copies)
            if (most := most - len(copies)) < 0:
                return None
        return Sieve(np.concatenate(found))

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

    def _further_copies(self) -> Iterator[Hashes]:
        if self._file is None:
            yield _copies_in(self._sorted_run())
            return
        self._spill()
        ranges = zip(*map(itertools.pairwise, self._runs), strict=True)
        with ThreadPoolExecutor(_THREADS) as threads:
            while some := [self._read(self._file, spans) for spans in itertools.islice(ranges, 2 * _THREADS)]:
                yield from threads.map(lambda hashes: _copies_in(np.sort(hashes)), some)

    @staticmethod
    def _read(file: IO[bytes], spans: Iterable[tuple[int, int]]) -> Hashes:
        pieces = []
        for start, end in spans:
            file.seek(start)
            pieces.append(np.frombuffer(file.read(end - start), np.uint64))
        return np.concatenate(pieces)


def _copies_in(ordered: Hashes) -> Hashes:
    return np.asarray(ordered[1:][ordered[1:] == ordered[:-1]])


class Sieve:
    """Picks out a few hashes from many. A table of their first bits spares most of the searching."""

    def __init__(self, ordered: Hashes) -> None:
        self._ordered = ordered
        bits = min(_MOST_SIEVE_BITS, len(ordered).bit_length() + 6)
        self._shift = np.uint64(64 - bits)
        self._flags = np.zeros(2**bits, bool)
        self._flags[ordered >> self._shift] = True

    def __len__(self) -> int:
        return len(self._ordered)

    def places_in(self, hashes: Hashes) -> NDArray[np.intp]:
        places = np.flatnonzero(self._flags.take((hashes >> self._shift).view(np.int64)))
        nearest = self._ordered.take(np.searchsorted(self._ordered, hashes[places]), mode="clip")
        return np.asarray(places[nearest == hashes[places]])
