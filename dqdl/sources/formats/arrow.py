"""Arrow IPC, as a file (Feather) or as a stream."""

import os
from pathlib import Path

import polars as pl

from dqdl.sources.failures import UnreadableError
from dqdl.sources.options import ReadOptions
from dqdl.sources.table import Table

_FILE_MAGIC = b"ARROW1"
_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


def read(path: Path, name: str, options: ReadOptions) -> Table:
    with path.open("rb") as file:
        is_stream = file.read(len(_FILE_MAGIC)) != _FILE_MAGIC
        ending = _END_OF_STREAM if is_stream else _FILE_MAGIC
        file.seek(max(0, file.seek(0, os.SEEK_END) - len(ending)))
        if file.read() != ending:
            raise UnreadableError("the Arrow data is cut short")
    if not is_stream:
        return Table(name, pl.scan_ipc(path, glob=False, hive_partitioning=False), options=options)
    import pyarrow.ipc

    from dqdl.sources.frames import spool_arrow

    with pyarrow.OSFile(str(path)) as file, pyarrow.ipc.open_stream(file) as batches:
        return Table(name, spool_arrow(batches, batches.schema), options=options)
