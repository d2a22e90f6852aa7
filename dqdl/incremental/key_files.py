"""A group of files' key hashes on disk, sorted, so that any number of groups merge a range of hashes at a time."""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dqdl.incremental.key_hashes import Hashes

_BUCKET_BITS = 6
_BUCKETS = 2**_BUCKET_BITS
_EDGES = np.arange(_BUCKETS, dtype=np.uint64) << np.uint64(64 - _BUCKET_BITS)
_HASHES_AT_ONCE = 2**20
_WORD = np.dtype("<u8")
_HEADER_SHAPE = (3, 2, _BUCKETS + 1)  # for each array, where each bucket starts and the sum of the words before it
_HEADER_WORDS = int(np.prod(_HEADER_SHAPE))


class DamagedKeysError(OSError):
    """A key file is not as it was written."""


class HashCounts(NamedTuple):
    """Every hash once, and again those that repeat, each with its number of further rows. All are in order."""

    distinct: Hashes
    repeated: Hashes
    further: Hashes

    @staticmethod
    def of(hashes: Hashes, counted: Sequence[Hashes] = (), further: Sequence[Hashes] = ()) -> HashCounts:
        """Count hashes, which are sorted in place. Those that are `counted` stand for so many `further` rows too."""
        hashes.sort()
        again = np.flatnonzero(hashes[1:] == hashes[:-1]) + 1
        repeated, counts = np.unique(hashes[again], return_counts=True)
        distinct = np.delete(hashes, again) if len(again) else hashes
        return HashCounts(distinct, *_summed([repeated, *counted], [counts.astype(np.uint64), *further]))

    @property
    def size(self) -> int:
        """The bytes of its file."""
        return _WORD.itemsize * (_HEADER_WORDS + sum(map(len, self)))

    def write(self, path: Path) -> int:
        """Write the file, and return the checksum that opens it."""
        header = np.zeros(_HEADER_SHAPE, _WORD)
        for place, (words, hashes) in enumerate(zip(self, (self.distinct, self.repeated, self.repeated), strict=True)):
            starts = [*np.searchsorted(hashes, _EDGES), len(words)]
            header[place, 0] = starts
            header[place, 1, 1:] = np.array([words[start:end].sum() for start, end in pairwise(starts)]).cumsum()
        with path.open("xb") as file:
            for words in (header, *self):
                file.write(np.ascontiguousarray(words, _WORD).data)
        return zlib.crc32(header.data)


def _summed(hashes: Sequence[Hashes], counts: Sequence[Hashes]) -> tuple[Hashes, Hashes]:
    distinct, places = np.unique(np.concatenate(hashes), return_inverse=True)
    sums = np.zeros(len(distinct), np.uint64)
    np.add.at(sums, places, np.concatenate(counts))
    return distinct, sums


class KeyFile:
    def __init__(self, path: Path, checksum: int) -> None:
        self.path = path
        with path.open("rb") as file:
            header = file.read(_HEADER_WORDS * _WORD.itemsize)
        if zlib.crc32(header) != checksum:
            raise DamagedKeysError(path)
        self._header = np.frombuffer(header, _WORD).reshape(_HEADER_SHAPE).tolist()
        self.distinct: int = self._header[0][0][-1]

    def read(self, first: int = 0, end: int = _BUCKETS) -> HashCounts:
        """Return the hashes of a range of buckets."""
        arrays, before = [], _HEADER_WORDS
        with self.path.open("rb") as file:
            for starts, sums in self._header:
                words = np.empty(starts[end] - starts[first], _WORD)
                file.seek((before + starts[first]) * _WORD.itemsize)
                if file.readinto(words.data) != words.nbytes or int(words.sum()) != (sums[end] - sums[first]) % 2**64:
                    raise DamagedKeysError(self.path)
                arrays.append(words)
                before += starts[-1]
        return HashCounts(*arrays)


class MergedCounts(NamedTuple):
    repeats: Counter[int]  # for each number of rows above one, how many hashes have it
    shared: Hashes  # the hashes that are in more than one file, in order
    shared_rows: Hashes


def merge(files: Sequence[KeyFile], most_shared: int) -> MergedCounts | None:
    """Return how often the hashes of all the files occur, or None if more than about so many are in several files."""
    total = sum(file.distinct for file in files)
    step = max(1, _BUCKETS * _HASHES_AT_ONCE // max(1, total))
    repeats: Counter[int] = Counter()
    shared, shared_rows = [], []
    for first in range(0, _BUCKETS, step):
        end = min(first + step, _BUCKETS)
        distinct, repeated, further = zip(*(file.read(first, end) for file in files), strict=True)
        across = HashCounts.of(np.concatenate(distinct))
        shared.append(across.repeated)
        if sum(map(len, shared)) > most_shared * end / _BUCKETS:  # hashes lie evenly, so the first buckets tell
            return None
        hashes, more = _summed([across.repeated, *repeated], [across.further, *further])
        rows = more + np.uint64(1)
        repeats.update(dict(zip(*(each.tolist() for each in np.unique(rows, return_counts=True)), strict=True)))
        shared_rows.append(rows[np.searchsorted(hashes, across.repeated)])
    return MergedCounts(repeats, np.concatenate(shared), np.concatenate(shared_rows))


def among(hashes: Hashes, ordered: Hashes) -> Hashes:
    """Return those of some hashes that are among others, which are in order."""
    if not len(ordered):
        return ordered
    nearest = ordered[np.minimum(np.searchsorted(ordered, hashes), len(ordered) - 1)]
    return hashes[np.equal(nearest, hashes)]
