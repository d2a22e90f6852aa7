"""Exact counts of distinct keys, and tests of rows against them, in bounded memory."""

from __future__ import annotations

import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import IO

import polars as pl

from dqdl.frames.columns import column, detached
from dqdl.frames.dtypes import to_python
from dqdl.frames.scans import joined_batches
from dqdl.vocabulary.requests import ValueCounts

COUNT = "count"
_HELD_BYTES = 2**26
_BYTES_FOR_GROUPING_A_KEY = 24
_PARTS = 128
_ROWS_WORTH_STREAMING = 30_000  # that engine groups twice as fast, and takes longer to start
_PART_SEED = 1  # unlike that of the fingerprints that may have picked these keys


def key_frame(keys: Sequence[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame({f"key{position}": key for position, key in enumerate(keys)})


def counted(keys: pl.DataFrame) -> pl.DataFrame:
    return detached(_grouped(keys, keys.columns, pl.len().cast(pl.Int64).alias(COUNT)))


def _grouped(rows: pl.DataFrame, keys: Sequence[str], count: pl.Expr) -> pl.DataFrame:
    groups = rows.lazy().group_by(map(column, keys)).agg(count)
    return groups.collect(engine="streaming" if rows.height > _ROWS_WORTH_STREAMING else "in-memory")


def _size(rows: pl.DataFrame) -> int:
    return int(rows.estimated_size()) + _BYTES_FOR_GROUPING_A_KEY * rows.height


def summed(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    return parts[0] if len(parts) == 1 else _grouped(pl.concat(parts), parts[0].columns[:-1], pl.col(COUNT).sum())


def ordered_counts(counts: pl.DataFrame) -> pl.LazyFrame:
    """Put the commonest first. Ties go to the lower key, so that the same data always shows the same values."""
    ordered = [name for name, dtype in counts.schema.items() if name != COUNT and not dtype.is_nested()]
    return counts.lazy().sort(COUNT, *ordered, descending=[True, *(False for _ in ordered)])


def top_counts(counts: pl.DataFrame, limit: int) -> pl.DataFrame:
    return ordered_counts(counts).head(limit).collect()


def key_values(counts: pl.DataFrame) -> ValueCounts:
    keys = [to_python(key) for key in counts.drop(COUNT)]
    values = keys[0] if len(keys) == 1 else zip(*keys, strict=True)
    return tuple(zip(values, counts[COUNT], strict=True))


def commonest(counts: pl.DataFrame, limit: int) -> ValueCounts:
    return () if counts.is_empty() else key_values(top_counts(counts, limit))


class _Parts:
    """Rows in a nameless temporary file, cut by the hash of their keys, so that equal keys are read back together."""

    def __init__(self) -> None:
        self._spans: list[list[tuple[int, int]]] = [[] for _ in range(_PARTS)]
        self.is_empty = True

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def add(self, rows: pl.DataFrame) -> None:
        """All columns but the last are the key."""
        self.is_empty = False
        places = rows.with_columns(part=rows[:, :-1].hash_rows(_PART_SEED) % _PARTS)
        for (part,), piece in places.partition_by("part", as_dict=True, include_key=False).items():
            stored = piece.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest()).getbuffer()
            self._spans[part].append((self._file.seek(0, 2), self._file.write(stored)))

    def read(self, part: int) -> Iterator[pl.DataFrame]:
        for start, length in self._spans[part]:
            self._file.seek(start)
            yield pl.read_ipc_stream(self._file.read(length))


class KeyCounts:
    """Distinct keys, each with its COUNT in the last column. They go to disk once they outgrow their memory."""

    def __init__(self) -> None:
        self._held: list[pl.DataFrame] = []
        self._held_bytes = 0
        self._spilled = _Parts()
        self._loose: list[pl.DataFrame] = []
        self._groups_batches = True

    def add(self, keys: pl.DataFrame) -> None:
        """Grouping a batch whose keys hardly repeat within it would only do the work twice."""
        if self._groups_batches or pl.String in keys.dtypes:
            counts = counted(keys)
            self._groups_batches = 2 * counts.height < keys.height
            self.add_counted(counts)
        else:
            self._loose.append(keys)
            if sum(map(_size, self._loose)) > 2 * _HELD_BYTES:
                self._group_loose()

    def add_counted(self, counts: pl.DataFrame) -> None:
        self._held.append(counts)
        self._held_bytes += _size(counts)
        if not self._spilled.is_empty:  # they are too many to merge well, and each part is merged as it is read
            if self._held_bytes > _HELD_BYTES:
                self._spill()
        elif self._held_bytes > 2 * _HELD_BYTES and _size(self._merge()) > _HELD_BYTES:
            self._spill()

    def whole(self) -> pl.DataFrame | None:
        """Return all the counts, unless they are too many for that."""
        self._group_loose()
        return self._merge() if self._spilled.is_empty else None

    def parts(self) -> Iterator[pl.DataFrame]:
        """Yield all the counts, each key in one part only."""
        if (whole := self.whole()) is not None:
            yield whole
            return
        self._spill()
        yield from (summed(pieces) for part in range(_PARTS) if (pieces := list(self._spilled.read(part))))

    def marks(self, batches: Iterable[pl.DataFrame]) -> pl.Series:
        """Return for each row of the batches whether its key is among those spilled. It costs a byte a row."""
        import numpy as np

        asked, rows = _Parts(), 0
        for keys in batches:
            asked.add(keys.with_columns(row=pl.int_range(rows, rows + keys.height, dtype=pl.Int64)))
            rows += keys.height
        self._group_loose()
        self._spill()
        found = np.zeros(rows, bool)
        for part in range(_PARTS):
            if pieces := list(self._spilled.read(part)):
                members = pl.concat(pieces).drop(COUNT)
                for group in joined_batches(asked.read(part), _HELD_BYTES, _size):  # one key may be in most rows
                    hits = group.join(members, on=members.columns, how="semi", nulls_equal=True)
                    found[hits["row"].to_numpy()] = True
        return pl.Series(found)

    def _group_loose(self) -> None:
        if self._loose:
            loose, self._loose = self._loose, []
            self.add_counted(counted(pl.concat(loose)))

    def _merge(self) -> pl.DataFrame:
        if not self._held:
            return pl.DataFrame(schema={COUNT: pl.Int64})
        self._held = [summed(self._held)]
        self._held_bytes = _size(self._held[0])
        return self._held[0]

    def _spill(self) -> None:
        if self._held:
            self._spilled.add(pl.concat(self._held))
        self._held, self._held_bytes = [], 0
