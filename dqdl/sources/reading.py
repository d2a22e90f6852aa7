"""The one way in: whatever the user has, as a Table."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

import polars as pl

from dqdl.errors import SourceError
from dqdl.sources import frames
from dqdl.sources.failures import reading, unreadable
from dqdl.sources.files import list_files
from dqdl.sources.options import ReadOptions
from dqdl.sources.table import Table


def read(data: object, **options: object) -> Table:
    """Read a path, a URI or a frame. The options are the fields of ReadOptions."""
    if isinstance(data, Table):
        return data
    if not isinstance(data, str | os.PathLike):
        return frames.read(data)
    name = os.fspath(data)
    files = tuple(list_files(name))
    with reading(name):
        with files[0].open() as stream:
            is_parquet = stream.read(4) == b"PAR1"
        if is_parquet:
            return Table(name, pl.scan_parquet([file.uri for file in files], glob=False), files=files)
        from dqdl.sources import delimited

        return replace(delimited.read(Path(files[0].uri), name, ReadOptions(**options)), files=files)


def failure(table: Table, error: BaseException) -> SourceError:
    """What to raise when a bare scan of the table fails, as on a corrupt page or a lost connection."""
    return error if isinstance(error, SourceError) else unreadable(table.name, error)
