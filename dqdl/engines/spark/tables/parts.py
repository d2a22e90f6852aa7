"""Parts of a table whose rows are on the executors."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

import polars as pl

from dqdl.engines.polars import splits
from dqdl.engines.spark.tables.base import SparkTable
from dqdl.engines.spark.tables.file_shards import FileShards
from dqdl.engines.spark.tables.frame_shards import FrameShards
from dqdl.engines.spark.tables.frames import FrameTable
from dqdl.engines.spark.tables.read_table import ReadTable
from dqdl.engines.spark.tables.tasks import spark_failure
from dqdl.engines.spark.tables.transfer import Selection, TransferredColumn
from dqdl.frames.columns import column
from dqdl.sources.table import Table
from dqdl.storage.listing import StoredFile
from dqdl.vocabulary.expressions import Expr
from dqdl.vocabulary.types import DataType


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


def by_key(
    table: SparkTable, key: Expr, held: DataType, values: Sequence[object], columns: Collection[str]
) -> list[Table] | None:
    """Return the rows with each value of the key, or None for a DataFrame, which Spark itself can filter."""
    if not isinstance(table, ReadTable):
        return None
    stored, place = table.table, splits.places(table.table, key, held, values)
    return (
        split(stored, place, len(values)) if stored.shards else splits.split_rows(stored, place, len(values), columns)
    )


def by_files(table: SparkTable, groups: Sequence[Sequence[StoredFile]]) -> list[Table] | None:
    """Return the rows of each group of the table's files, or None if they cannot be told apart."""
    if not isinstance(table, ReadTable):
        return None
    stored = table.table
    if len(stored.files) == 1 or not isinstance(shards := stored.shards, FileShards):
        return splits.split_files(stored, groups)
    pieces = defaultdict(list)
    for piece in shards.pieces:
        pieces[piece.source.name].append(piece)

    def rows_of(files: Sequence[StoredFile]) -> Table:
        kept = tuple(piece for file in files for piece in pieces[file.uri])
        return splits.as_read_alone(stored.part(stored.frame, replace(shards, pieces=kept) if kept else None), files)

    return list(map(rows_of, groups)) if pieces.keys() <= {file.uri for file in stored.files} else None
