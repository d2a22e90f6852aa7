"""Parts of a table whose rows are on the executors."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import polars as pl

from dqdl.engines.spark.tables.file_shards import FileShards
from dqdl.engines.spark.tables.frame_shards import FrameShards
from dqdl.engines.spark.tables.frames import FrameTable
from dqdl.engines.spark.tables.tasks import spark_failure
from dqdl.engines.spark.tables.transfer import Selection, TransferredColumn
from dqdl.frames.columns import column
from dqdl.sources.table import Table
from dqdl.storage.listing import StoredFile


def split(table: Table, place: pl.Expr, count: int) -> list[Table]:
    """In one pass, the rows whose `place` is 0, 1 and so on. The executors keep them for as long as a part lives."""
    assert isinstance(table.shards, FileShards | FrameShards)
    schema = table.stored_schema
    values = {f"c{at}": TransferredColumn(name, column(name), dtype) for at, (name, dtype) in enumerate(schema.items())}
    placed = Selection(values | {"place": TransferredColumn(table.columns[0], place.cast(pl.Int32), pl.Int32())})
    try:
        kept = table.shards.scan_in_order(placed).where("place IS NOT NULL").localCheckpoint()
    except Exception as error:
        raise spark_failure(table.name, error) from None
    frames = (kept.where(f"place = {number}").select(*values).toDF(*schema) for number in range(count))
    return [table.part(table.frame, FrameShards(FrameTable(frame, table.name), schema)) for frame in frames]


def by_file(table: Table) -> Callable[[Sequence[StoredFile]], Table] | None:
    """Return what gives the rows that come from some of the table's files, or None if they cannot be told apart."""
    if not isinstance(shards := table.shards, FileShards):
        return None
    pieces = defaultdict(list)
    for piece in shards.pieces:
        pieces[piece.source.name].append(piece)

    def rows_of(files: Sequence[StoredFile]) -> Table:
        kept = tuple(piece for file in files for piece in pieces[file.uri])
        return replace(table.part(table.frame, replace(shards, pieces=kept) if kept else None), files=tuple(files))

    return rows_of if pieces.keys() <= {file.uri for file in table.files} else None
