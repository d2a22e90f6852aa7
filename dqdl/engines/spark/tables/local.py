"""A table that the driver reads and sends to Spark: a local frame, a small file, a database."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl
import pyspark
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from dqdl.engines.polars.types import from_polars
from dqdl.engines.spark.tables.base import NANOSECONDS, ROW, Slots, SparkTable
from dqdl.engines.spark.tables.carrying import carried, has_nanoseconds, nanoseconds, spark_schema, to_arrow
from dqdl.sources.failures import reading
from dqdl.sources.table import Table, column
from dqdl.vocabulary.expressions import View
from dqdl.vocabulary.types import DataType

_PARTITION_ROWS = 100_000


class LocalTable(SparkTable):
    """Polars computes each view, so that a spelling means the same on both engines."""

    def __init__(self, spark: SparkSession, table: Table) -> None:
        self.spark, self.table = spark, table
        self.name, self.columns, self.text_columns = table.name, table.columns, table.text_columns
        self.options, self.files, self.notes = table.options, table.files, table.notes

    def dtype(self, name: str) -> DataType:
        return from_polars(self.table.dtype(name))

    def ambiguity(self, name: str) -> str | None:
        return self.table.ambiguity(name)

    def confirm(self, names: Iterable[str]) -> bool:
        with reading(self.name):
            return self.table.confirm(names)

    def nanoseconds(self, name: str) -> Column | None:
        return F.col(self._slot(name, View.VALUE) + NANOSECONDS) if has_nanoseconds(self.table.dtype(name)) else None

    def _held_as(self, name: str, view: View) -> tuple[str, View]:
        has_own = name in self.text_columns or (view is View.PLAIN and self.table.stored_schema[name] == pl.String)
        return name, view if has_own else View.VALUE

    def _scan(self, slots: Slots, numbered: bool) -> DataFrame:
        with reading(self.name):
            rows = viewed(self.table, slots).collect()
        return send(self.spark, rows)


def viewed(table: Table, slots: Slots, first_row: int = 1) -> pl.LazyFrame:
    """The table's rows as a scan has them."""
    values = {ROW: pl.col(ROW).cast(pl.Int64) + first_row}
    for slot, (name, view) in slots.items():
        if view is not View.VALUE:
            values[slot] = column(name) if view is View.WRITTEN else table.plain(name)
            continue
        values[slot] = carried(table.value(name), table.dtype(name))
        if has_nanoseconds(table.dtype(name)):
            values[slot + NANOSECONDS] = nanoseconds(column(name))
    return table.frame.with_row_index(ROW).select(**values)


def send(spark: SparkSession, rows: pl.DataFrame) -> DataFrame:
    """Few rows make one partition, which Spark groups and sorts without a shuffle."""
    if rows.is_empty():  # pyspark fails on an Arrow table with no batch
        return send(spark, rows.clear(1)).limit(0).coalesce(1)
    schema = spark_schema(rows.schema)
    if pyspark.__version__.startswith("3."):  # it takes no Arrow table, and pandas would change values
        parts = [(part.write_ipc(None).getvalue(),) for part in rows.iter_slices(_PARTITION_ROWS)]
        frame = spark.createDataFrame(parts, "part binary").mapInArrow(_unpacked, schema)
    else:
        frame = spark.createDataFrame(to_arrow(rows), schema)
    return frame.coalesce(1) if rows.height <= _PARTITION_ROWS else frame


def _unpacked(batches: Iterable[Any]) -> Iterator[Any]:
    for batch in batches:
        for part in batch.column(0):
            yield from to_arrow(pl.read_ipc(io.BytesIO(part.as_py()))).to_batches()
