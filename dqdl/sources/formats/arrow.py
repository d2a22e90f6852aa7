"""Arrow IPC, as a file (Feather) or as a stream."""

import mmap
import struct
from pathlib import Path

import polars as pl

from dqdl.sources.arrow_batches import spool_arrow
from dqdl.sources.compression import check_expansion
from dqdl.sources.failures import UnreadableError
from dqdl.sources.formats.arrow_sizes import batch_sizes
from dqdl.sources.options import ReadOptions
from dqdl.sources.table import Table

_FILE_MAGIC = b"ARROW1"
_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


def read(path: Path, name: str, options: ReadOptions) -> Table:
    with path.open("rb") as stored, mmap.mmap(stored.fileno(), 0, access=mmap.ACCESS_READ) as data:
        is_stream = data[: len(_FILE_MAGIC)] != _FILE_MAGIC
        ending = _END_OF_STREAM if is_stream else _FILE_MAGIC
        if data[-len(ending) :] != ending:
            raise UnreadableError("the Arrow data is cut short")
        try:
            for packed, expanded in batch_sizes(data, is_stream):
                check_expansion(packed, expanded, "write it in smaller batches")
        except (struct.error, OverflowError):
            raise UnreadableError("the Arrow data is damaged") from None
    if not is_stream:
        return Table(name, pl.scan_ipc(path, glob=False, hive_partitioning=False), options=options)
    import pyarrow.ipc

    with pyarrow.OSFile(str(path)) as file, pyarrow.ipc.open_stream(file) as batches:
        return Table(name, spool_arrow(batches, batches.schema), options=options)
