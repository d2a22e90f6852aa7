"""Polars columns on their way to Spark, with every value kept."""

from __future__ import annotations

from typing import Any

import polars as pl
import pyarrow as pa
from pyspark.sql.types import StructField, StructType

from dqdl.engines.polars.conversions import convert
from dqdl.engines.polars.types import instance
from dqdl.engines.spark.tables.types import carrier, to_spark
from dqdl.vocabulary.types import TIMESTAMP


def has_nanoseconds(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.Datetime | pl.Duration) and dtype.time_unit == "ns"


def nanoseconds(values: pl.Expr) -> pl.Expr:
    return (values.to_physical() % 1000).cast(pl.Int16)


def carried(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """The values in the `carrier` of their type."""
    target = carrier(dtype)
    if dtype == target:
        return values
    if isinstance(dtype, pl.Struct):
        fields = (
            carried(values.struct[at], instance(each.dtype)).alias(each.name) for at, each in enumerate(dtype.fields)
        )
        return pl.when(values.is_not_null()).then(pl.struct(fields))
    if isinstance(dtype, pl.List | pl.Array):
        return values.cast(pl.List(dtype.inner)).list.eval(carried(pl.element(), instance(dtype.inner)))
    if has_nanoseconds(dtype):
        return (values.to_physical() // 1000).cast(target)
    if isinstance(dtype, pl.Datetime) and dtype.time_unit == "ms":
        return convert(values, TIMESTAMP, TIMESTAMP).to_physical().cast(target)
    if dtype == pl.Time:
        return values.dt.to_string("%H:%M:%S%.f")
    if dtype == pl.Object:
        return values.map_elements(repr, pl.String)
    return values.cast(target)


def spark_schema(schema: pl.Schema) -> StructType:
    return StructType([StructField(name, to_spark(dtype)) for name, dtype in schema.items()])


def to_arrow(rows: pl.DataFrame) -> Any:
    """An Arrow table of just the types that Spark expects."""
    table = rows.to_arrow(compat_level=pl.CompatLevel.oldest())
    return table.cast(pa.schema([(field.name, _with_short_offsets(field.type)) for field in table.schema]))


def _with_short_offsets(dtype: Any) -> Any:
    if pa.types.is_struct(dtype):
        return pa.struct([(field.name, _with_short_offsets(field.type)) for field in dtype])
    if pa.types.is_large_list(dtype):
        return pa.list_(_with_short_offsets(dtype.value_type))
    return {pa.large_string(): pa.string(), pa.large_binary(): pa.binary()}.get(dtype, dtype)
