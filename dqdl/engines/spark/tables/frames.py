"""A Spark DataFrame that the caller holds."""

from __future__ import annotations

from functools import cached_property

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DataType as SparkType
from pyspark.sql.types import NullType

from dqdl.common.names import distinct
from dqdl.engines.spark.tables.base import ROW, Slots, SparkTable
from dqdl.engines.spark.tables.tasks import spark_failure
from dqdl.engines.spark.tables.types import from_spark, without_collations
from dqdl.errors import SourceError
from dqdl.vocabulary.expressions import View
from dqdl.vocabulary.types import DataType

_ROW_BITS = 33  # monotonically_increasing_id has the partition above these, and the row within it below


class FrameTable(SparkTable):
    def __init__(self, frame: DataFrame, name: str = "the DataFrame", *, is_settled: bool = False) -> None:
        if frame.isStreaming:
            raise SourceError(f"{name} is a stream, which has no end; check each batch in foreachBatch")
        self.spark, self.name, self.frame = frame.sparkSession, name, frame
        self._is_settled = is_settled
        fields = frame.schema.fields
        self.columns = distinct([field.name for field in fields])
        self._types = {name: field.dataType for name, field in zip(self.columns, fields, strict=True)}

    @property
    def is_settled(self) -> bool:
        """Whether every pass is sure to meet the same rows."""
        return self._is_settled or self.frame.is_cached

    @property
    def count(self) -> int:
        return sum(self._sizes.values())

    def spark_type(self, name: str) -> SparkType:
        return self._types[name]

    def data_type(self, name: str) -> DataType:
        return from_spark(self._types[name])

    def column(self, name: str, view: View = View.VALUE) -> Column:
        """Under a collation such as UTF8_LCASE, `A` would pass for `a`."""
        column, held = super().column(name, view), self._types[name]
        if isinstance(held, NullType):
            return column.cast("string")
        return column.cast(without_collations(held)) if name in self.collated else column

    @cached_property
    def collated(self) -> dict[str, SparkType]:
        return {
            name: held
            for name, held in self._types.items()
            if without_collations(held).simpleString() != held.simpleString()
        }

    def _scan(self, slots: Slots, numbered: bool) -> DataFrame:
        return self._numbered if numbered else self._renamed

    @cached_property
    def _renamed(self) -> DataFrame:
        return self.frame.toDF(*(self._slot(name, View.VALUE) for name in self.columns))

    @cached_property
    def _sizes(self) -> dict[int, int]:
        """The rows in each partition. It costs a pass."""
        try:
            return dict(self.frame.select(F.spark_partition_id().alias("part")).groupBy("part").count().collect())
        except Exception as error:
            raise spark_failure(self.name, error) from None

    @cached_property
    def _numbered(self) -> DataFrame:
        shifts, before = [], 0
        for number in range(max(self._sizes, default=0) + 1):
            shifts.append(f"{before + 1 - (number << _ROW_BITS)}L")
            before += self._sizes.get(number, 0)
        placed = self._renamed.withColumn(ROW, F.monotonically_increasing_id())
        shift = F.get(F.expr(f"array({','.join(shifts)})"), F.shiftright(ROW, _ROW_BITS).cast("int"))
        return placed.withColumn(ROW, F.col(ROW) + shift)
