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
_HASHES_IN_CACHE = 2**15


class Sieve:
    """Picks out a few hashes from many. A table of their first bits spares most of the searching."""

    def __init__(self, hashes: Hashes) -> None:
        self._ordered = np.sort(hashes)
        bits = min(_MOST_SIEVE_BITS, len(hashes).bit_length() + 6)
        self._shift = np.uint64(64 - bits)
        self._flags = np.zeros(2**bits, bool)
        self._flags[hashes >> self._shift] = True

    def places_in(self, hashes: Hashes) -> NDArray[np.intp]:
        pieces = np.array_split(hashes, 1 + len(hashes) // _HASHES_IN_CACHE)
        places = np.flatnonzero(
            np.concatenate([self._flags.take((each >> self._shift).view(np.int64)) for each in pieces])
        )
        nearest = self._ordered.take(np.searchsorted(self._ordered, hashes[places]), mode="clip")
        return np.asarray(places[nearest == hashes[places]])


class Sorter:
    """Each batch is a sorted run. Past what it may hold, runs go to a nameless file and are merged range by range.

    It gives up once it has found `most` repeats, since picking out that many would save nothing.
    """

    def __init__(self, most: int) -> None:
        self._room = most
        self._repeats: list[Hashes] = []
        self._held: Hashes = np.empty(_HELD_HASHES, np.uint64)  # pages cost memory only once they are written
        self._ends = [0]  # of the runs that are held
        self._file: IO[bytes] | None = None
        self._runs: list[NDArray[np.intp]] = []  # for each run in the file, where each range starts

    def add(self, hashes: Hashes) -> Sieve | None:
        """Gives the hashes that repeat within the batch, if there are any."""
        if self._room < 0:
            return None
        run = self._place_for(len(hashes))
        run[:] = hashes
        run.sort()
        copies = np.flatnonzero(run[1:] == run[:-1])
        repeats = np.unique(run[copies], return_counts=True)[0]  # a plain `unique` imports masked arrays
        self._ends.append(self._ends[-1] + _drop(run, copies))
        return Sieve(repeats) if self._note(repeats) and len(repeats) else None

    def repeats_across_batches(self) -> bool:
        """Whether `add` may have left some untold."""
        noted = self._room
        return noted < 0 or not all(map(self._note, self._further_copies())) or self._room < noted

    def repeated(self) -> Sieve | None:
        """After `repeats_across_batches`: all that occur more than once, or None if it gave up."""
        return Sieve(np.concatenate(self._repeats)) if self._room >= 0 else None

    def _note(self, repeats: Hashes) -> bool:
        self._repeats.append(repeats)
        self._room -= len(repeats)
        return self._room >= 0

    def _place_for(self, length: int) -> Hashes:
        if self._ends[-1] + length > len(self._held):
            self._spill()
        if length > len(self._held):
            self._held = np.empty(length, np.uint64)
        return self._held[self._ends[-1] :][:length]

    def _spill(self) -> None:
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        starts = np.arange(_RANGES, dtype=np.uint64) * np.uint64(2**64 // _RANGES)
        for run in self._held_runs():
            self._runs.append(self._file.tell() + run.itemsize * np.append(np.searchsorted(run, starts), len(run)))
            self._file.write(run.data)
        self._ends = [0]

    def _held_runs(self) -> list[Hashes]:
        return [self._held[start:end] for start, end in itertools.pairwise(self._ends)]

    def _further_copies(self) -> Iterator[Hashes]:
        if self._file is None:
            if len(runs := self._held_runs()) > 1:
                yield _copies_in(runs)
            return
        self._spill()
        ranges = zip(*map(itertools.pairwise, self._runs), strict=True)
        with ThreadPoolExecutor(_THREADS) as threads:
            while some := [list(_read(self._file, spans)) for spans in itertools.islice(ranges, 2 * _THREADS)]:
                yield from threads.map(_copies_in, some)


def _drop(run: Hashes, places: NDArray[np.intp]) -> int:
    """Closes the run up over these places, a piece at a time so that it is not copied whole. Gives its new length."""
    is_kept, length = np.ones(len(run), bool), 0
    is_kept[places] = False
    for start in range(0, len(run), _HASHES_IN_CACHE):
        kept = run[start : start + _HASHES_IN_CACHE][is_kept[start : start + _HASHES_IN_CACHE]]
        run[length : length + len(kept)] = kept
        length += len(kept)
    return length


def _read(file: IO[bytes], spans: Iterable[tuple[int, int]]) -> Iterator[Hashes]:
    for start, end in spans:
        file.seek(start)
        yield np.frombuffer(file.read(end - start), np.uint64)


def _copies_in(pieces: list[Hashes]) -> Hashes:
    merged = np.concatenate(pieces)
    merged.sort()
    return np.asarray(merged[1:][merged[1:] == merged[:-1]])
