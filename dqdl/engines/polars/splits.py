"""A table in this process cut into tables of their own, for work that a scan by segments cannot do."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

import polars as pl

from dqdl.engines.polars.expressions import Translator
from dqdl.frames.columns import column, size_in_memory
from dqdl.frames.dtypes import to_polars
from dqdl.frames.scans import joined_batches, scan_batches
from dqdl.sources.table import Table
from dqdl.storage.failures import reading
from dqdl.storage.listing import StoredFile
from dqdl.storage.scratch import scratch_file
from dqdl.vocabulary.expressions import Expr
from dqdl.vocabulary.types import DataType

_RUN_BYTES = 2**27  # that are held before they are written, so that shuffled rows do not make a great many files


def places(table: Table, key: Expr, held: DataType, values: Sequence[object]) -> pl.Expr:
    """Return, for each row, the place of its key among the values."""
    known, numbers = pl.Series(values, dtype=to_polars(held)), pl.Series(range(len(values)), dtype=pl.Int32)
    return Translator(table, _beyond_the_row)(key).cast(known.dtype).replace_strict(known, numbers, default=None)


def split_files(table: Table, groups: Sequence[Sequence[StoredFile]]) -> list[Table] | None:
    """Return the rows of each group of the table's files, or None if they cannot be told apart."""
    if len(table.files_behind) == 1:
        return [table]
    parts = defaultdict(list)
    for part in table.parts or ():
        parts[part.file.uri].append(part)
    if table.parts is None or not parts.keys() <= {file.uri for file in table.files_behind}:
        return None
    return [
        as_read_alone(table.of_parts([each for file in files for each in parts[file.uri]]), files) for files in groups
    ]


def as_read_alone(rows: Table, files: Sequence[StoredFile]) -> Table:
    """Return the rows of some of a folder's files, without the columns that only its other files have."""
    if absent := frozenset.intersection(*(rows.lacking.get(file.uri, frozenset()) for file in files)):
        kept = [column(name) for name in rows.columns if name not in absent]
        rows = replace(rows, frame=rows.frame.select(kept), text_columns=rows.text_columns - absent)
        rows = replace(rows, mixed_columns=rows.mixed_columns - absent)
    return replace(rows, files=tuple(files))


def split_rows(table: Table, place: pl.Expr, count: int, columns: Collection[str] | None = None) -> list[Table]:
    """Return, from one pass, the rows whose `place` is 0, 1 and so on. Each part is read as the whole table is.

    If `columns` are given, the others are left out.
    """
    kept = [name for name in table.columns if columns is None or name in columns] or table.columns[:1]
    name = "_" * (1 + max(map(len, kept)))
    files: list[list[Path]] = [[] for _ in range(count)]
    with reading(table.name):
        placed = table.frame.with_columns(place.alias(name)).select(*map(column, kept), name).drop_nulls(name)
        for run in joined_batches(scan_batches(placed), _RUN_BYTES, size_in_memory):
            for (number,), rows in run.partition_by(name, as_dict=True, include_key=False).items():
                files[number].append(scratch_file())
                rows.write_ipc(files[number][-1], compression="lz4")
    empty = pl.LazyFrame(schema={each: table.stored_schema[each] for each in kept})
    parts = (table.part(pl.scan_ipc(paths, glob=False) if paths else empty) for paths in files)
    return [replace(part, text_columns=table.text_columns.intersection(kept)) for part in parts]


def _beyond_the_row(expression: Expr) -> NoReturn:
    raise TypeError(f"a key depends on its own row alone, and {type(expression).__name__} does not")
