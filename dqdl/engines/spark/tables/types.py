"""Spark's types in the vocabulary, and Polars' types as Spark holds them."""

from __future__ import annotations

import polars as pl
from pyspark.sql import types as st

from dqdl.frames.columns import instance
from dqdl.frames.dtypes import from_polars
from dqdl.vocabulary import types
from dqdl.vocabulary.types import MAX_DECIMAL_DIGITS, DataType, Kind

_ALIKE: dict[pl.DataType, st.DataType] = {
    pl.Boolean(): st.BooleanType(),
    pl.Int8(): st.ByteType(),
    pl.Int16(): st.ShortType(),
    pl.Int32(): st.IntegerType(),
    pl.Int64(): st.LongType(),
    pl.Float32(): st.FloatType(),
    pl.Float64(): st.DoubleType(),
    pl.String(): st.StringType(),
    pl.Binary(): st.BinaryType(),
    pl.Date(): st.DateType(),
    pl.Datetime("us"): st.TimestampNTZType(),
    pl.Datetime("us", "UTC"): st.TimestampType(),
    pl.Duration("us"): st.DayTimeIntervalType(),
}
BY_SPARK_CLASS = {type(spark): dtype for dtype, spark in _ALIKE.items()}
_WIDER: dict[type, pl.DataType] = {
    pl.UInt8: pl.Int16(),
    pl.UInt16: pl.Int32(),
    pl.UInt32: pl.Int64(),
    pl.UInt64: pl.Decimal(20, 0),
    pl.Int128: pl.Decimal(MAX_DECIMAL_DIGITS, 0),
    pl.UInt128: pl.Decimal(MAX_DECIMAL_DIGITS, 0),
    pl.Float16: pl.Float32(),
    pl.Duration: pl.Duration("us"),
}


def from_spark(dtype: st.DataType) -> DataType:
    if type(dtype) in BY_SPARK_CLASS:
        return from_polars(BY_SPARK_CLASS[type(dtype)])
    if isinstance(dtype, st.NullType | st.CharType | st.VarcharType):
        return types.STRING
    if isinstance(dtype, st.DecimalType):
        return types.decimal(dtype.precision, dtype.scale)
    if isinstance(dtype, st.StructType):
        fields = tuple((field.name, from_spark(field.dataType)) for field in dtype.fields)
        inside = ",".join(f"{name}:{held.name}" for name, held in fields)
        return DataType(Kind.OTHER, f"struct<{inside}>", fields=fields)
    if isinstance(dtype, st.ArrayType):
        return DataType(Kind.OTHER, f"array<{from_spark(dtype.elementType).name}>")
    if isinstance(dtype, st.MapType) and isinstance(converted := to_polars(dtype), pl.Map):
        return from_polars(converted)
    return DataType(Kind.OTHER, dtype.simpleString())


def without_collations(dtype: st.DataType) -> st.DataType:
    match dtype:
        case st.StructType(fields=fields):
            return st.StructType(
                [st.StructField(each.name, without_collations(each.dataType), each.nullable) for each in fields]
            )
        case st.ArrayType():
            return st.ArrayType(without_collations(dtype.elementType), dtype.containsNull)
        case st.MapType():
            return st.MapType(
                without_collations(dtype.keyType), without_collations(dtype.valueType), dtype.valueContainsNull
            )
    return st.StringType() if isinstance(dtype, st.StringType) else dtype


def to_polars(dtype: st.DataType) -> pl.DataType:
    """Binary for what Polars has nothing like."""
    if isinstance(dtype, st.NullType | st.CharType | st.VarcharType):
        return pl.String()
    if isinstance(dtype, st.DecimalType):
        return pl.Decimal(dtype.precision, dtype.scale)
    if isinstance(dtype, st.StructType) and dtype.fields:
        return pl.Struct({field.name: to_polars(field.dataType) for field in dtype.fields})
    if isinstance(dtype, st.ArrayType) and has_twin(dtype.elementType):
        return pl.List(to_polars(dtype.elementType))
    if isinstance(dtype, st.MapType) and has_twin(dtype.keyType) and has_twin(dtype.valueType):
        return pl.Map(to_polars(dtype.keyType), to_polars(dtype.valueType))
    return BY_SPARK_CLASS.get(type(dtype), pl.Binary())


def has_twin(dtype: st.DataType) -> bool:
    return to_spark(to_polars(dtype)).simpleString() == dtype.simpleString()


def carrier(dtype: pl.DataType) -> pl.DataType:
    """The nearest type that Spark has too. What it has nothing like, such as a time of day, is text."""
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: carrier(instance(field.dtype)) for field in dtype.fields})
    if isinstance(dtype, pl.List | pl.Array):
        return pl.List(carrier(instance(dtype.inner)))
    if isinstance(dtype, pl.Map):
        return pl.Map(carrier(instance(dtype.key)), carrier(instance(dtype.value)))
    if isinstance(dtype, pl.Datetime):
        return pl.Datetime("us", dtype.time_zone and "UTC")
    if isinstance(dtype, pl.Decimal) or dtype in _ALIKE:
        return dtype
    return _WIDER.get(type(dtype), pl.String())


def to_spark(dtype: pl.DataType) -> st.DataType:
    """The type of a column in its `carrier`."""
    if isinstance(dtype, pl.Struct):
        return st.StructType([st.StructField(field.name, to_spark(instance(field.dtype))) for field in dtype.fields])
    if isinstance(dtype, pl.List):
        return st.ArrayType(to_spark(instance(dtype.inner)))
    if isinstance(dtype, pl.Map):
        return st.MapType(to_spark(instance(dtype.key)), to_spark(instance(dtype.value)))
    if isinstance(dtype, pl.Decimal):
        return st.DecimalType(dtype.precision or MAX_DECIMAL_DIGITS, dtype.scale)
    return _ALIKE[dtype]
