"""The `Shards` of a Spark DataFrame, for work that is written in Polars: profiling, and reading text as values."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NoReturn

import polars as pl
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as st

from dqdl.common.immutables import frozen
from dqdl.engines.spark.tables import tasks
from dqdl.engines.spark.tables.base import ROW
from dqdl.engines.spark.tables.frames import FrameTable
from dqdl.engines.spark.tables.pieces import Step, after, origin
from dqdl.engines.spark.tables.transfer import Selection, restored, to_arrow
from dqdl.engines.spark.tables.types import has_twin, to_polars
from dqdl.frames.arrow_batches import joined
from dqdl.frames.columns import column
from dqdl.sources.shards import Outcome, Work
from dqdl.sources.table import Table
from dqdl.vocabulary.expressions import Field

_RUN_BYTES = 2**26


def as_table(frame: FrameTable) -> Table:
    """A Table whose rows stay in the frame."""
    schema = pl.Schema({name: to_polars(frame.spark_type(name)) for name in frame.columns})
    return Table(frame.name, pl.LazyFrame(schema=schema), shards=FrameShards(frame, schema))


@frozen(eq=False)
class FrameShards:
    table: FrameTable
    schema: pl.Schema
    steps: tuple[Step, ...] = ()

    @property
    def spark(self) -> SparkSession:
        return self.table.spark

    def with_columns(self, values: Step) -> FrameShards:
        return replace(self, steps=(*self.steps, values))

    def followed_by(self, others: Sequence[FrameShards]) -> NoReturn:
        raise NotImplementedError("Spark's own union joins DataFrames")

    def count(self) -> int:
        return self.table.count

    def head(self, names: Sequence[str], rows: int) -> pl.DataFrame:
        stored = self._stored(names)
        head = self._rows(stored, numbered=False).limit(rows).withColumn(ROW, F.monotonically_increasing_id())
        parts = self._map(head, stored, names, lambda rows, first_row: rows.collect())
        return pl.concat(parts) if parts else after(self.steps, pl.LazyFrame(schema=stored), names).collect()

    def map(self, names: Sequence[str], work: Work[Outcome]) -> list[Outcome]:
        stored = self._stored(names)
        return self._map(self._rows(stored, numbered=True), stored, names, work)

    def scan(self, selection: Selection, numbered: bool) -> DataFrame:
        copied = {
            slot: stored
            for slot, (name, value, _) in selection.values.items()
            if value.meta.is_column() and isinstance(stored := origin(self.steps, name), str)
        }
        if len(copied) < len(selection.values):
            return self.scan_in_order(selection, numbered)
        columns = [self.table.column(name).alias(slot) for slot, name in copied.items()]
        return self.table.scan(map(Field, copied.values()), numbered=numbered).select(*columns, *[ROW] * numbered)

    def scan_in_order(self, selection: Selection, numbered: bool = False) -> DataFrame:
        stored, steps = self._stored(selection.names), self.steps

        def run(batches: Iterable[Any]) -> Iterator[Any]:
            for rows, first_row in _runs(batches, stored):
                yield from to_arrow(selection.of(after(steps, rows, ()), first_row).collect()).to_batches()

        rows = self._rows(stored, numbered=numbered)
        return (rows if numbered else rows.withColumn(ROW, F.lit(0))).mapInArrow(run, selection.spark_schema)

    def _map(self, rows: DataFrame, stored: pl.Schema, names: Sequence[str], work: Work[Outcome]) -> list[Outcome]:
        name, steps = self.table.name, self.steps

        def run(batches: Iterable[Any]) -> Iterator[Any]:
            for part, first_row in _runs(batches, stored):
                yield from tasks.outcome_of(name, work, after(steps, part, names), first_row)

        return list(map(tasks.sound, tasks.gather(name, rows.mapInArrow(run, tasks.OUTCOMES))))

    def _stored(self, names: Iterable[str]) -> pl.Schema:
        """The frame's columns that these may be made of."""
        used = {*names, *(root for step in self.steps for value in step.values() for root in value.meta.root_names())}
        return pl.Schema({name: dtype for name, dtype in self.schema.items() if name in used})

    def _rows(self, stored: pl.Schema, *, numbered: bool) -> DataFrame:
        table = self.table
        columns = (
            _for_arrow(table.column(name), table.spark_type(name)).alias(f"_{at}") for at, name in enumerate(stored)
        )
        return table.scan(map(Field, stored), numbered=numbered).select(*columns, *[ROW] * numbered)


def _for_arrow(values: Column, dtype: st.DataType) -> Column:
    """Of a type that Polars has nothing like, such as a variant, all that is kept is whether it is null."""
    if has_twin(dtype):
        return values
    if isinstance(dtype, st.StructType) and dtype.fields:
        fields = (_for_arrow(values[field.name], field.dataType).alias(field.name) for field in dtype.fields)
        return F.when(values.isNotNull(), F.struct(*fields))
    if to_polars(dtype) == pl.String:
        return values.cast("string")
    if to_polars(dtype) == pl.Binary:
        return F.when(values.isNotNull(), F.lit("").cast("binary"))
    return values


def _runs(batches: Iterable[Any], schema: pl.Schema) -> Iterator[tuple[pl.LazyFrame, int]]:
    """A partition's small batches, whose last column is `ROW`, joined. Each run has the number of its first row."""
    for table in joined(batches, _RUN_BYTES):
        if table.num_rows:
            table.validate(full=True)  # Spark passes on text that is not UTF-8, and Polars would take it on trust
            rows = pl.DataFrame(table.rename_columns([*schema, ROW + "_in_spark"]))
            yield (
                rows.lazy().with_columns(restored(column(name), dtype).alias(name) for name, dtype in schema.items()),
                rows[0, -1],
            )
