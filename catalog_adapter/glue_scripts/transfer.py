"""Rows on their way from our readers to Spark."""

from __future__ import annotations

import polars as pl
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from dqdl.frames.columns import column, instance
from dqdl.storage.scratch import process_file


def to_spark(spark: SparkSession, rows: pl.LazyFrame) -> DataFrame:
    """Return a copy, so that the script may go on to overwrite what it has read."""
    if not (schema := rows.collect_schema()):
        return spark.createDataFrame([], StructType())
    path = process_file()
    rows.select(column(name).cast(_in_spark(dtype)).alias(name) for name, dtype in schema.items()).sink_parquet(path)
    return spark.read.parquet(str(path))


def _in_spark(dtype: pl.DataType) -> pl.DataType:
    match dtype:
        case pl.Struct():
            return pl.Struct({field.name: _in_spark(instance(field.dtype)) for field in dtype.fields})
        case pl.List() | pl.Array():
            return pl.List(_in_spark(instance(dtype.inner)))
        case pl.Datetime():
            return pl.Datetime("us", "UTC")
        case pl.Null() | pl.Time() | pl.Categorical() | pl.Enum():
            return pl.String()
    return dtype
