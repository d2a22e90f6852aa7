"""Salted hashes of the keys in each of a target's files, so that a load opens only the files that may have its keys.

It is a cache. A file with no sound entry is read, and a match is always confirmed on the file itself.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from pathlib import Path

import numpy as np
import polars as pl

from dqdl.common.names import find_column
from dqdl.frames.columns import column
from dqdl.frames.scans import scan_batches
from dqdl.incremental.key_files import HashCounts, KeyFile, among
from dqdl.incremental.key_hashes import Hashes, hash_keys
from dqdl.incremental.recipes import NotReusableError, name_of, versions

_SALT = "salt"
_FILES_AT_ONCE = 2  # each scan has threads of its own


def without_keys(
    folder: Path, keys: pl.LazyFrame, files: Mapping[str, Callable[[], pl.LazyFrame]], live: Collection[str]
) -> set[str]:
    """Return those of the files that surely have none of the keys. The caller holds the job's lock.

    A file goes by a name that changes whenever it does, and comes with what scans it. The entries of files that are
    not `live` are dropped.
    """
    try:
        index = _Index(folder, keys.collect_schema())
        index.keep_only(live)
        sought = index.hashes(keys).distinct
    except (OSError, NotReusableError):
        return set()
    context = copy_context()
    with ThreadPoolExecutor(_FILES_AT_ONCE) as threads:
        lacks = threads.map(lambda file: context.copy().run(index.lacks, file, files[file], sought), files)
        return {file for file, is_lacking in zip(files, lacks, strict=True) if is_lacking}


class _Index:
    """Each entry is a key file, called NAME.CHECKSUM."""

    def __init__(self, folder: Path, schema: pl.Schema) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (salt := folder / _SALT).exists() or not salt.stat().st_size:
            salt.write_bytes(os.urandom(16))
        self._folder, self._schema, self._salt = folder, schema, salt.read_bytes()[:16]
        self._entries: dict[str, Path] = {}

    def keep_only(self, files: Iterable[str]) -> None:
        names = set(map(self._name, files))
        for path in self._folder.iterdir():
            if path.stem in names and path.suffix[1:].isdecimal():
                self._entries[path.stem] = path
            elif path.name != _SALT:
                path.unlink()

    def hashes(self, keys: pl.LazyFrame) -> HashCounts:
        batches = [hash_keys(batch, self._salt) for batch in scan_batches(keys)]
        return HashCounts.of(np.concatenate([np.empty(0, np.uint64), *batches]))

    def lacks(self, file: str, scan: Callable[[], pl.LazyFrame], sought: Hashes) -> bool:
        held = self._stored(name := self._name(file))
        held = self._made(name, scan()) if held is None else held
        return held is not None and not len(among(*sorted((held, sought), key=len)))

    def _name(self, file: str) -> str:
        return name_of(file, ascii(self._schema), self._salt.hex(), versions())

    def _stored(self, name: str) -> Hashes | None:
        if path := self._entries.get(name):
            with suppress(OSError):
                return KeyFile(path, int(path.suffix[1:])).read().distinct
            with suppress(OSError):
                path.unlink()
        return None

    def _made(self, name: str, rows: pl.LazyFrame) -> Hashes | None:
        """Return None unless the file has the keys in their own types, since only then do equal keys hash alike."""
        stored = rows.collect_schema()
        theirs = [find_column(ours, stored) or ours for ours in self._schema]
        if list(map(stored.get, theirs)) != self._schema.dtypes():
            return None
        counts = self.hashes(rows.select(map(column, theirs)))
        with suppress(OSError):
            draft = self._folder / f"{name}.draft"
            draft.rename(draft.with_suffix(f".{counts.write(draft)}"))
        return counts.distinct
