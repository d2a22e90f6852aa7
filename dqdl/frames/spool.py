"""Rows that can be had only once, or only slowly, kept in scratch files that can be scanned many times."""

from collections.abc import Iterable

import polars as pl

from dqdl.frames.columns import size_in_memory
from dqdl.storage.failures import UnreadableError
from dqdl.storage.scratch import scratch_in_use


def spool(parts: Iterable[pl.DataFrame | pl.LazyFrame]) -> pl.LazyFrame:
    """Write parts with one schema to scratch files, and return a scan of their rows in order."""
    scratch, paths = scratch_in_use(), []
    for part in parts:
        paths.append(scratch.file())
        if isinstance(part, pl.DataFrame):
            is_plain = scratch.takes_plain(size_in_memory(part))
            part.write_ipc(paths[-1], compression="uncompressed" if is_plain else "lz4")
        else:
            part.sink_ipc(paths[-1], compression="lz4")
    return pl.scan_ipc(paths, glob=False)


def require_rows(spooled: pl.LazyFrame, stated: int) -> None:
    """Raise unless the copy has as many rows as its source says that there are."""
    if (found := spooled.select(pl.len()).collect().item()) != stated:
        raise UnreadableError(f"it should have {stated:,} rows, and {found:,} could be read")
