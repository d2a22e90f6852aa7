"""Arrow IPC, as a file (Feather) or as a stream."""

import mmap
import struct
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow
import pyarrow.ipc

from dqdl.frames.arrow_batches import is_plain, spool_arrow
from dqdl.sources.compression.streams import check_expansion
from dqdl.sources.formats.arrow_sizes import batch_sizes
from dqdl.sources.options import ReadOptions
from dqdl.sources.table import Table
from dqdl.storage.failures import UnreadableError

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
    with pyarrow.OSFile(str(path)) as file:
        if is_stream:
            batches = reader = pyarrow.ipc.open_stream(file)
        else:
            reader = pyarrow.ipc.open_file(file)
            if is_plain(reader.schema) and _has_no_deltas(reader):
                return Table(name, pl.scan_ipc(path, glob=False, hive_partitioning=False), options=options)
            batches = map(reader.get_batch, range(reader.num_record_batches))
        return Table(name, spool_arrow(batches, reader.schema), options=options)


def _has_no_deltas(reader: Any) -> bool:
    """Whether no dictionary grows from batch to batch, which Polars cannot read."""
    if reader.num_record_batches > 1 and "dictionary<" in reader.schema.to_string(truncate_metadata=True):
        reader.get_batch(0)  # which reads every dictionary
    return not reader.stats.num_dictionary_deltas
