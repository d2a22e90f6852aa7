"""Polars types in the vocabulary, and back."""

from __future__ import annotations

import polars as pl

from dqdl.frames.columns import instance
from dqdl.vocabulary import types
from dqdl.vocabulary.types import DataType, Kind

_SIMPLE: dict[DataType, pl.DataType] = {
    types.BOOLEAN: pl.Boolean(),
    types.integer("tinyint", 8): pl.Int8(),
    types.integer("smallint", 16): pl.Int16(),
    types.INT: pl.Int32(),
    types.BIGINT: pl.Int64(),
    types.integer("int128", 128): pl.Int128(),
    types.integer("uint8", 8, signed=False): pl.UInt8(),
    types.integer("uint16", 16, signed=False): pl.UInt16(),
    types.integer("uint32", 32, signed=False): pl.UInt32(),
    types.integer("uint64", 64, signed=False): pl.UInt64(),
    types.integer("uint128", 128, signed=False): pl.UInt128(),
    DataType(Kind.FLOAT, "float16"): pl.Float16(),
    types.FLOAT: pl.Float32(),
    types.DOUBLE: pl.Float64(),
    types.STRING: pl.String(),
    types.DATE: pl.Date(),
    types.TIMESTAMP: pl.Datetime("us"),
}
_MILLISECONDS_A_YEAR = 31_556_952_000
_MILLISECONDS_PYTHON_HOLDS = (-62_135_510_400_000, 253_402_300_799_999)
_BY_CLASS = {type(dtype): held for held, dtype in _SIMPLE.items()}


def is_text_in_disguise(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.Categorical | pl.Enum | pl.Null)


def from_polars(dtype: pl.DataType) -> DataType:
    if type(dtype) in _BY_CLASS:
        return _BY_CLASS[type(dtype)]
    if is_text_in_disguise(dtype):
        return types.STRING
    if isinstance(dtype, pl.Decimal):
        return types.decimal(dtype.precision or types.MAX_DECIMAL_DIGITS, dtype.scale)
    if isinstance(dtype, pl.Struct):
        fields = tuple((field.name, from_polars(instance(field.dtype))) for field in dtype.fields)
        inside = ",".join(f"{name}:{held.name}" for name, held in fields)
        return DataType(Kind.OTHER, f"struct<{inside}>", fields=fields)
    if isinstance(dtype, pl.List | pl.Array):
        return DataType(Kind.OTHER, f"array<{from_polars(instance(dtype.inner)).name}>")
    if isinstance(dtype, pl.Map):
        key, value = (from_polars(instance(part)).name for part in (dtype.key, dtype.value))
        return DataType(Kind.OTHER, f"map<{key},{value}>")
    return DataType(Kind.OTHER, type(dtype).__name__.lower())


def to_polars(held: DataType) -> pl.DataType:
    return pl.Decimal(held.precision, held.scale) if held.kind is Kind.DECIMAL else _SIMPLE[held]


def to_python(values: pl.Series) -> list[object]:
    """Return Python values. Dates past the year 9999, where Python's end, come as text."""
    if values.dtype not in (pl.Date, pl.Datetime):
        return values.to_list()
    milliseconds = values.dt.epoch("ms")
    usual = milliseconds.is_between(*_MILLISECONDS_PYTHON_HOLDS)
    if usual.all():
        return values.to_list()
    times = values.zip_with(usual, values.clear(len(values))).to_list()
    return [
        time if time or since is None else f"in about the year {1970 + since // _MILLISECONDS_A_YEAR:,}"
        for time, since in zip(times, milliseconds, strict=True)
    ]
