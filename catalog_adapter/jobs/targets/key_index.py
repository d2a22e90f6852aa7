"""Salted hashes of the keys in each of a target's files, so that a load opens only the files that may have its keys.

It is a cache. A file with no sound entry is read, and a match is always confirmed on the file itself.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from catalog_adapter.jobs.backends.base import RowEngine
from catalog_adapter.runtime.errors import RefusalError
from dqdl.errors import SourceError
from dqdl.frames.columns import column
from dqdl.frames.scans import scan_batches
from dqdl.incremental.key_files import HashCounts, KeyFile, among
from dqdl.incremental.key_hashes import Hashes, hash_keys
from dqdl.incremental.recipes import CACHE_FAULTS, name_of, versions
from dqdl.sources.table import Table
from dqdl.storage.file_systems import settled_at
from dqdl.storage.listing import StoredFile, each_file, is_s3
from dqdl.storage.scratch import scratch_scope
from dqdl.storage.stamps import changed

_SALT = "salt"
_MOST_READINGS = 3  # a lookback reads the keys in the source's types, and a text target's vary with the delivery
_BYTES_AT_ONCE = 2**28  # of the files whose hashes are in memory together
_MOST_SHARDED_KEYS = 2**25  # whose hashes a cluster sends to the driver


class KeyedFile(NamedTuple):
    file: StoredFile
    keys: Callable[[], pl.LazyFrame]  # as they are compared with the sought ones. It may travel to an executor


def without_keys(
    folder: Path,
    keys: Table,
    files: Sequence[KeyedFile],
    live: Collection[StoredFile],
    reading: str,
    engine: RowEngine | None,
) -> set[StoredFile]:
    """Return those of the files that surely have none of the keys. A key with a null in it matches nothing.

    `reading` names all that decides how a file's keys are read, other than their types. The entries of files that are
    not `live` are dropped. Files that have no entry are read by the engine, or else here.
    """
    if keys.shards and keys.count() > _MOST_SHARDED_KEYS:
        return set()
    try:
        index = _Index(folder, keys.stored_schema, reading)
        index.keep_only(live)
    except CACHE_FAULTS:
        return set()
    sought = index.hashes(keys)
    spared, has_keys = set(), False
    for file, held in index.of_files(files, engine):
        if held is None:  # it may take the other files to read this one, as it does to settle the order of a date
            return set()
        has_keys = has_keys or bool(len(held))
        if not len(among(*sorted((held, sought), key=len))):
            spared.add(file)
    return spared if has_keys else set()  # the target may lack the key's columns, which is for its reader to say


class _Index:
    """Each entry is a key file, called FILE-READING.CHECKSUM."""

    def __init__(self, folder: Path, schema: pl.Schema, reading: str) -> None:
        hash_keys(pl.DataFrame(schema=schema), b"")  # which refuses types that have no hash
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (salt := folder / _SALT).exists() or not salt.stat().st_size:
            salt.write_bytes(os.urandom(16))
        self._folder, self._schema, self._salt = folder, schema, salt.read_bytes()[:16]
        self._reading = name_of(reading, ascii(schema))
        self._entries: dict[str, Path] = {}

    def keep_only(self, files: Iterable[StoredFile]) -> None:
        """Keep the entries of these files, in this reading and in the others that were last added to."""
        names, paths = set(map(self._file_name, files)), [path for path in self._folder.iterdir() if path.name != _SALT]
        sound = [path for path in paths if path.stem.partition("-")[0] in names and path.suffix[1:].isdecimal()]
        others = sorted((path for path in sound if _reading_of(path) != self._reading), key=lambda path: -_time(path))
        readings = [self._reading, *dict.fromkeys(map(_reading_of, others))][:_MOST_READINGS]
        self._entries = {path.stem: path for path in sound if _reading_of(path) in readings}
        for path in set(paths).difference(self._entries.values()):
            with suppress(OSError):
                path.unlink()

    def hashes(self, keys: Table) -> Hashes:
        names, salt = keys.columns, self._salt
        runs = keys.map_rows(names, lambda rows, first_row: _hashed(rows.select(map(column, names)), salt))
        return _distinct(runs)

    def of_files(
        self, files: Iterable[KeyedFile], engine: RowEngine | None
    ) -> Iterator[tuple[StoredFile, Hashes | None]]:
        """Yield each file with its hashes, or with None if it cannot be read by itself."""
        waiting: list[KeyedFile] = []
        size = 0
        for each in files:
            if (held := self._stored(each.file)) is not None:
                yield each.file, held
                continue
            waiting.append(each)
            if (size := size + each.file.size) >= _BYTES_AT_ONCE:
                yield from self._made(waiting, engine)
                waiting, size = [], 0
        if waiting:
            yield from self._made(waiting, engine)

    def _file_name(self, file: StoredFile) -> str:
        return name_of(file.uri, file.stamp, self._salt.hex(), versions())

    def _name(self, file: StoredFile) -> str:
        return f"{self._file_name(file)}-{self._reading}"

    def _stored(self, file: StoredFile) -> Hashes | None:
        if path := self._entries.get(self._name(file)):
            with suppress(OSError):
                return KeyFile(path, int(path.suffix[1:])).read().distinct
            with suppress(OSError):
                path.unlink()
        return None

    def _made(
        self, waiting: Sequence[KeyedFile], engine: RowEngine | None
    ) -> Iterable[tuple[StoredFile, Hashes | None]]:
        files, started = [each.file for each in waiting], time.time()
        work = partial(_hashes_of, self._schema, self._salt)
        try:
            made = (engine.each_file if engine else each_file)(work, [each.keys for each in waiting], files)
        except SourceError:  # such as more hashes than Spark's driver accepts
            return [(files[0], None)]
        rewritten = set(changed({file.uri: file.version for file in files}))
        found = {file: None if file.uri in rewritten else held for file, held in zip(files, made, strict=True)}
        for file, held in found.items():
            # A write within one tick of the disk's clock after the last would leave the stamp as it is.
            if held is not None and (is_s3(file.uri) or settled_at(file.version)[0] <= started):
                with suppress(OSError):
                    draft = self._folder / f"{self._name(file)}.draft"
                    draft.rename(draft.with_suffix(f".{HashCounts(held, held[:0], held[:0]).write(draft)}"))
        return found.items()


def _hashes_of(schema: pl.Schema, salt: bytes, read: Callable[[], pl.LazyFrame]) -> Hashes | None:
    """Return None unless the keys can be had in the sought types, since only then do equal keys hash alike.

    What is wrong with a file is left for the reader of the whole target to say.
    """
    with suppress(SourceError, RefusalError, pl.exceptions.PolarsError), scratch_scope():
        if (keys := read()).collect_schema() == schema:
            return _hashed(keys, salt)
    return None


def _hashed(keys: pl.LazyFrame, salt: bytes) -> Hashes:
    return _distinct(hash_keys(batch, salt) for batch in scan_batches(keys.drop_nulls()))


def _distinct(runs: Iterable[Hashes]) -> Hashes:
    return HashCounts.of(np.concatenate([np.empty(0, np.uint64), *runs])).distinct


def _reading_of(entry: Path) -> str:
    return entry.stem.partition("-")[2]


def _time(entry: Path) -> int:
    return entry.stat().st_mtime_ns
