"""A job's tables as Spark frames and back, with the types that Polars would give them and every value kept."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import polars as pl
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import types as st

from catalog_adapter.jobs.identifiers import require_distinct
from catalog_adapter.runtime.errors import RefusalError
from dqdl.common.names import listed
from dqdl.engines.spark.tables.file_shards import FileShards
from dqdl.engines.spark.tables.frame_shards import FrameShards
from dqdl.engines.spark.tables.frames import FrameTable
from dqdl.engines.spark.tables.read_table import ReadTable
from dqdl.engines.spark.tables.transfer import Selection, finer_than_microseconds
from dqdl.engines.spark.tables.types import carrier, to_polars, to_spark
from dqdl.sources.table import Table
from dqdl.vocabulary.expressions import Field, View


def stored_frame(spark: SparkSession, table: Table) -> DataFrame:
    """Return the stored rows as a Spark frame whose columns are c0, c1 and so on, which Spark cannot mistake."""
    rows = ReadTable(spark, table)
    fields = [Field(name, view=View.WRITTEN) for name in table.columns]
    return rows.scan(fields).select(
        *(rows.column(each.column, each.view).alias(f"c{at}") for at, each in enumerate(fields))
    )


def table_of(frame: DataFrame, types: Mapping[str, pl.DataType]) -> Table:
    """Return a Spark frame as a table. A column keeps its type in `types` if Spark holds that type as it is here."""
    require_distinct(frame.columns)
    schema = pl.Schema({field.name: _type_of(field, types.get(field.name)) for field in frame.schema})
    return Table("", pl.LazyFrame(schema=schema), shards=FrameShards(FrameTable(frame, "its input"), schema))


def with_zones_of(frame: DataFrame, schema: pl.Schema) -> DataFrame:
    """Return the frame with the schema's names and zones.

    SQL makes every time an instant, which in UTC loses nothing.
    """
    plain = frame.toDF(*(f"c{at}" for at in range(len(schema))))

    def zoneless(dtype: st.DataType) -> str:
        return dtype.simpleString().replace("timestamp_ntz", "timestamp")

    wanted = (to_spark(carrier(dtype)) for dtype in schema.dtypes())
    values = (
        plain[field.name].cast(dtype) if zoneless(dtype) == zoneless(field.dataType) else plain[field.name]
        for field, dtype in zip(plain.schema, wanted, strict=True)
    )
    return plain.select(*values).toDF(*schema)


def _type_of(field: st.StructField, known: pl.DataType | None) -> pl.DataType:
    held = field.dataType.simpleString()
    if isinstance(field.dataType, st.NullType):
        return pl.Null()
    for dtype in filter(None, (known, to_polars(field.dataType))):
        if to_spark(carrier(dtype)).simpleString() == held:
            return dtype
    raise RefusalError(f'on Spark a job cannot carry "{field.name}", which is {held}; cast it, or use engine: polars')


class _OrderedShards(FileShards):
    """Shards that are read in the order of their files.

    Spark's own reader takes the largest file first.
    """

    def scan(self, selection: Selection, numbered: bool) -> DataFrame:
        return self.scan_in_order(selection)


def in_order(table: Table) -> Table:
    if isinstance(shards := table.shards, FileShards):
        ordered: FileShards = _OrderedShards(shards.spark, shards.name, shards.pieces)
        return replace(table, shards=ordered)
    return table


def require_carried(table: Table) -> None:
    if finer := finer_than_microseconds(table):
        raise RefusalError(f"Spark would drop the nanoseconds of {listed(finer)}; use engine: polars")
