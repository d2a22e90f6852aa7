"""Parts of a table whose rows are on the executors."""

from __future__ import annotations

import polars as pl

from dqdl.engines.spark.tables.file_shards import FileShards
from dqdl.engines.spark.tables.frame_shards import FrameShards
from dqdl.engines.spark.tables.frames import FrameTable
from dqdl.engines.spark.tables.tasks import spark_failure
from dqdl.engines.spark.tables.transfer import Selection, TransferredColumn
from dqdl.frames.columns import column
from dqdl.sources.table import Table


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
