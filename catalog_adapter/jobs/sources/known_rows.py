"""Salted hashes of the rows that a bookmark has passed, by which a late row is told from them.

A load only adds to them, so a row that leaves the source and returns is still known. Files are never changed, and the
ledger names those that count.
"""

from __future__ import annotations

import secrets
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from catalog_adapter.catalog.hive_types import hive_type, parse_type
from catalog_adapter.jobs.backends.rowwise import selected
from catalog_adapter.jobs.sources.key_ranges import LOW, ROWS_AT_ONCE
from catalog_adapter.jobs.state.ledger import Known
from catalog_adapter.jobs.steps.casts import exact
from dqdl.frames.scans import scan_batches
from dqdl.incremental.key_files import DamagedKeysError, HashCounts, KeyFile, among
from dqdl.incremental.key_hashes import Hashes, hash_keys
from dqdl.sources.row_files import flat
from dqdl.sources.table import Table
from dqdl.storage.json_files import damaged, flush

HASH = "hash"


def types_of(table: Table, names: list[str]) -> dict[str, str]:
    return {name: hive_type(table.dtype(name)) for name in names}


def no_rows_known(types: Mapping[str, str]) -> Known:
    return Known(dict(types), secrets.token_hex(16))


def hashed(table: Table, first_key: pl.Expr, known: Known) -> pl.DataFrame:
    """Return the first key and the hash of each row for which `first_key` is not null."""
    values = (_as_hashed(table, *each).alias(str(at)) for at, each in enumerate(known.columns.items()))
    table = selected(table, [first_key.alias(LOW), *values])
    work = partial(_hashes_of, bytes.fromhex(known.salt))
    return pl.concat(table.map_rows(table.columns, work) or [work(pl.LazyFrame(schema=table.stored_schema), 1)])


def _as_hashed(table: Table, name: str, hive: str) -> pl.Expr:
    """A later row can change a column's type, and the earlier rows must still hash as they did."""
    if (dtype := table.dtype(name)).is_nested():
        return flat(name, dtype)
    if hive_type(dtype) != hive:
        return exact(table, name, parse_type(hive))
    return table.value(name).dt.cast_time_unit("us") if dtype == pl.Datetime else table.value(name)


def _hashes_of(salt: bytes, rows: pl.LazyFrame, first_row: int) -> pl.DataFrame:
    none = pl.DataFrame(schema={LOW: rows.collect_schema()[LOW], HASH: pl.UInt64})
    batches = scan_batches(rows.drop_nulls(LOW))
    return pl.concat([none, *(each.select(LOW, pl.Series(HASH, hash_keys(each.drop(LOW), salt))) for each in batches)])


def is_whole(folder: Path, known: Known) -> bool:
    return all((folder / name).exists() for name in known.files)


def compared(folder: Path, known: Known, rows: pl.DataFrame) -> tuple[Hashes, Hashes]:
    """Return the hashes that only these rows have, and those that several of them have. Both are in order."""
    hashes, repeated, _ = HashCounts.of(rows[HASH].to_numpy().copy())
    for name in known.files if len(hashes) else ():
        shared = among(*sorted((hashes, _read(folder / name)), key=len))
        hashes = np.delete(hashes, np.searchsorted(hashes, shared))
    return hashes, repeated


def with_hashes(folder: Path, known: Known, hashes: Hashes) -> Known:
    """Write new hashes, in order. Small files are joined as they come, so they stay few and each load stays cheap."""
    if not len(hashes):
        return known
    files = dict(known.files)
    for name, size in reversed(known.files.items()):
        if size > min(2 * len(hashes), ROWS_AT_ONCE - len(hashes)):
            break
        hashes = np.sort(np.concatenate([_read(folder / name), hashes]))
        del files[name]
    folder.mkdir(mode=0o700, exist_ok=True)
    draft = folder / secrets.token_hex(8)
    path = draft.rename(draft.with_suffix(f".{HashCounts(hashes, hashes[:0], hashes[:0]).write(draft)}"))
    flush(path)
    flush(folder)
    return replace(known, files={**files, path.name: len(hashes)})


def _read(path: Path) -> Hashes:
    try:
        return KeyFile(path, int(path.suffix[1:])).read().distinct
    except DamagedKeysError:
        raise damaged(path) from None
