"""The one way in, for Spark."""

from __future__ import annotations

from typing import Any, cast

from pyspark.sql import SparkSession

from dqdl.engines.spark.session import session
from dqdl.engines.spark.tables.base import SparkTable
from dqdl.engines.spark.tables.executors import Executors
from dqdl.engines.spark.tables.file_shards import FileShards
from dqdl.engines.spark.tables.frame_shards import FrameShards, as_table
from dqdl.engines.spark.tables.frames import FrameTable
from dqdl.engines.spark.tables.read_table import ReadTable
from dqdl.errors import UsageError
from dqdl.sources import reader
from dqdl.sources.memory.frames import is_spark_frame
from dqdl.sources.table import Table


def read(data: Any, spark: SparkSession | None = None, **options: Any) -> SparkTable:
    """Read a Spark DataFrame, or whatever `dqdl.read` does, with the same options."""
    if options and (isinstance(data, SparkTable) or is_spark_frame(data)):
        raise UsageError(f"reading options ({', '.join(options)}) are for files, and this table is on Spark already")
    if isinstance(data, SparkTable):
        return data
    if is_spark_frame(data):
        return FrameTable(data)
    executors = Executors(spark or session_of(data))
    return ReadTable(executors.spark, reader.read(data, cluster=executors, **options))


def session_of(*data: Any) -> SparkSession:
    """The session of the first of `data` that has one, else the active one, else a new one."""
    for each in data:
        if isinstance(each, SparkTable):
            return each.spark
        if isinstance(each, Table) and isinstance(each.shards, FileShards | FrameShards):
            return each.shards.spark
        if is_spark_frame(each):
            return cast("SparkSession", each.sparkSession)
    return session()


def as_readers_table(data: Any) -> Table | None:
    """A Spark DataFrame or a SparkTable as a Table with shards, for work that is written in Polars."""
    table = FrameTable(data) if is_spark_frame(data) else data
    if isinstance(table, FrameTable):
        return as_table(table)
    return table.table if isinstance(table, ReadTable) else None
