"""Polars columns on their way to Spark, with every value kept."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import polars as pl
import pyarrow as pa
import pyspark
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructField, StructType

from dqdl.engines.polars.expressions import convert
from dqdl.engines.spark.settings import settings_changed
from dqdl.engines.spark.tables.base import ROW
from dqdl.engines.spark.tables.types import carrier, to_spark
from dqdl.errors import RuleError
from dqdl.frames.columns import column, instance
from dqdl.frames.nested import leaves
from dqdl.sources.table import Table
from dqdl.vocabulary.types import MAX_DECIMAL_DIGITS, TIMESTAMP

_PARTITION_ROWS = 100_000
_MOST_ROWS_IN_A_PLAN = 5000  # the driver works through those anew for every job
_OUTSIDE_THE_PLAN = {
    "spark.sql.execution.arrow.localRelationThreshold": "0",
    "spark.sql.execution.arrow.maxRecordsPerBatch": str(_PARTITION_ROWS),
}
_TIME_OF_DAY = "%H:%M:%S%.f"


class TransferredColumn(NamedTuple):
    name: str  # of the one column that it is made of
    expression: pl.Expr
    dtype: pl.DataType


class Selection(NamedTuple):
    """The columns of a scan, after `ROW`."""

    values: Mapping[str, TransferredColumn]

    @property
    def names(self) -> list[str]:
        return [value.name for value in self.values.values()]

    @property
    def spark_schema(self) -> StructType:
        return spark_schema({ROW: pl.Int64()} | {slot: carrier(value.dtype) for slot, value in self.values.items()})

    def of(self, rows: pl.LazyFrame, first_row: int) -> pl.LazyFrame:
        values = (carried(value.expression, value.dtype).alias(slot) for slot, value in self.values.items())
        numbered = rows.with_row_index(ROW + "_within")
        return numbered.select((pl.first().cast(pl.Int64) + first_row).alias(ROW), *values)


def send(spark: SparkSession, rows: pl.DataFrame) -> DataFrame:
    """From the driver. Few rows make one partition, which Spark groups and sorts without a shuffle."""
    if rows.is_empty():  # pyspark fails on an Arrow table with no batch
        return send(spark, rows.clear(1)).limit(0).coalesce(1)
    parts = [to_arrow(part) for part in rows.iter_slices(_PARTITION_ROWS)]
    if pyspark.__version__.startswith("3."):
        frame = _send_as_bytes(spark, parts, spark_schema(rows.schema))
    else:
        with settings_changed(spark, _OUTSIDE_THE_PLAN if rows.height > _MOST_ROWS_IN_A_PLAN else {}):
            frame = spark.createDataFrame(pa.concat_tables(parts), spark_schema(rows.schema))
    return frame.coalesce(1) if len(parts) == 1 else frame


def _send_as_bytes(spark: SparkSession, parts: list[Any], schema: StructType) -> DataFrame:
    """Spark 3 takes no Arrow table, and pandas would change values."""
    arrow_schema = parts[0].schema
    packed = [(batch.serialize().to_pybytes(),) for part in parts for batch in part.combine_chunks().to_batches()]

    def unpack(batches: Iterable[Any]) -> Iterator[Any]:
        for batch in batches:
            yield from (pa.ipc.read_record_batch(each, arrow_schema) for each in batch.column(0).to_pylist())

    return spark.createDataFrame(packed, "batch binary").mapInArrow(unpack, schema)


def has_nanoseconds(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.Datetime | pl.Duration) and dtype.time_unit == "ns"


def nanoseconds(values: pl.Expr) -> pl.Expr:
    return (values.to_physical() % 1000).cast(pl.Int16)


def finer_than_microseconds(table: Table) -> list[str]:
    """Return the columns whose times Spark would cut. A column's values decide; for a nested field, its unit does."""
    schema = table.stored_schema
    nested = [name for name, dtype in schema.items() if dtype.is_nested() and any(map(has_nanoseconds, leaves(dtype)))]
    if nested or not (names := [name for name, dtype in schema.items() if has_nanoseconds(dtype)]):
        return nested
    rests = [nanoseconds(column(name)).max() for name in names]
    found = table.map_rows(names, lambda rows, first_row: rows.select(rests).collect(engine="streaming").row(0))
    return [name for at, name in enumerate(names) if any(row[at] for row in found)]


def carried(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """The values in the `carrier` of their type."""
    target = carrier(dtype)
    if dtype == target:
        return values
    if dtype.is_nested():
        return _within(carried, values, dtype)
    if has_nanoseconds(dtype):
        return (values.to_physical() // 1000).cast(target)
    if isinstance(dtype, pl.Datetime) and dtype.time_unit == "ms":
        return convert(values, TIMESTAMP, TIMESTAMP).to_physical().cast(target)
    if dtype in (pl.Int128, pl.UInt128):
        return values.map_batches(_as_decimals, target, is_elementwise=True)
    if dtype == pl.Time:
        return values.dt.to_string(_TIME_OF_DAY)
    if dtype == pl.Object:
        return values.map_elements(repr, pl.String)
    return values.cast(target)


def restored(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Values that were `carried`, in their own type again."""
    if dtype == pl.Time:
        return values.str.to_time(_TIME_OF_DAY)
    if dtype.is_nested() and dtype != carrier(dtype):
        values = _within(restored, values, pl.List(dtype.inner) if isinstance(dtype, pl.Array) else dtype)
    return values.cast(dtype)


def _within(change: Callable[[pl.Expr, pl.DataType], pl.Expr], values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if isinstance(dtype, pl.Struct):
        fields = (
            change(values.struct[at], instance(each.dtype)).alias(each.name) for at, each in enumerate(dtype.fields)
        )
        return pl.when(values.is_not_null()).then(pl.struct(fields))
    if isinstance(dtype, pl.Map):
        entries = pl.List(pl.Struct({"key": dtype.key, "value": dtype.value}))
        return change(values.map.entries(), entries).list.to_map()
    assert isinstance(dtype, pl.List | pl.Array)
    items = values.arr.to_list() if isinstance(dtype, pl.Array) else values
    return items.list.eval(change(pl.element(), instance(dtype.inner)))


def _as_decimals(integers: pl.Series) -> pl.Series:
    decimals = integers.cast(carrier(integers.dtype), strict=False)
    if decimals.null_count() > integers.null_count():
        raise RuleError(f"Spark has no type for an integer of more than {MAX_DECIMAL_DIGITS} digits")
    return decimals


def spark_schema(schema: Mapping[str, pl.DataType]) -> StructType:
    return StructType([StructField(name, to_spark(dtype)) for name, dtype in schema.items()])


def to_arrow(rows: pl.DataFrame) -> Any:
    """An Arrow table of just the types that Spark expects."""
    table = rows.to_arrow(compat_level=pl.CompatLevel.oldest())
    return table.cast(pa.schema([(field.name, _with_short_offsets(field.type)) for field in table.schema]))


def _with_short_offsets(dtype: Any) -> Any:
    if pa.types.is_struct(dtype):
        return pa.struct([(field.name, _with_short_offsets(field.type)) for field in dtype])
    if pa.types.is_map(dtype):
        return pa.map_(_with_short_offsets(dtype.key_type), _with_short_offsets(dtype.item_type))
    if pa.types.is_large_list(dtype):
        return pa.list_(_with_short_offsets(dtype.value_type))
    return {pa.large_string(): pa.string(), pa.large_binary(): pa.binary()}.get(dtype, dtype)
