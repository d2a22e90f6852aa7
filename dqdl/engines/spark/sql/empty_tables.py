"""Empty tables, on which the analysis that Polars uses vets SQL. So both engines refuse the same."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import field, replace

import polars as pl
from pyspark.sql import types as st

from dqdl.common.immutables import frozen
from dqdl.engines.spark.tables import SparkTable
from dqdl.engines.spark.tables.read_table import ReadTable
from dqdl.engines.spark.tables.types import BY_SPARK_CLASS
from dqdl.sources.table import Table

_ALIKE = BY_SPARK_CLASS | {st.TimestampType: pl.Datetime("us"), st.NullType: pl.Null()}


@frozen(eq=False)
class Shell(Table):
    misreadings: dict[str, str | None] = field(default_factory=dict)

    @classmethod
    def of(cls, table: SparkTable, types: dict[str, st.DataType]) -> Shell:
        """`types` are those of the columns that the SQL may read. The others are there to be suggested."""
        schema = {name: _in_polars(types.get(name, st.NullType())) for name in table.columns}
        misreadings = {name: table.misreading(name) for name in types}
        source = table.table if isinstance(table, ReadTable) else Table("", pl.LazyFrame())
        read = {name: source.reading(name) for name in source.inferred_columns.intersection(types)}
        frame = pl.LazyFrame(schema=schema | dict.fromkeys(read, pl.String()))
        texts, mixed = source.text_columns.intersection(read), source.mixed_columns.intersection(read)
        shell = cls(table.name, frame, texts, mixed_columns=mixed, settled=read, misreadings=misreadings)
        return replace(shell, spells_values=source.spells_values)

    def confirm(self, names: Iterable[str]) -> bool:
        return False

    def misreading(self, name: str) -> str | None:
        return self.misreadings.get(name)


def _in_polars(held: st.DataType) -> pl.DataType:
    """Unlike `to_polars`, it gives Object, which SQL refuses to read, for what Polars has nothing like."""
    match held:
        case st.DecimalType():
            return pl.Decimal(held.precision, held.scale)
        case st.ArrayType():
            return pl.List(_in_polars(held.elementType))
        case st.MapType():
            return pl.Map(_in_polars(held.keyType), _in_polars(held.valueType))
        case st.StructType():
            return pl.Struct({each.name: _in_polars(each.dataType) for each in held.fields})
    return _ALIKE.get(type(held), pl.Object())
