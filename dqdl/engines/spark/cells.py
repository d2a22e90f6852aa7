"""Brings a few values to the driver, as the Polars engine shows them."""

from __future__ import annotations

from datetime import date, datetime
from typing import Any

from pyspark.sql import DataFrame, Row
from pyspark.sql import types as st

from dqdl.engines.spark.conversions import clock_in_utc

_TIMES = (st.DateType, st.TimestampType, st.TimestampNTZType)


def collect(frame: DataFrame) -> list[tuple[Any, ...]]:
    """pyspark would give times in the driver's own zone, and fail on those that Python cannot hold."""
    types = [field.dataType for field in frame.schema.fields]
    if any(map(_has_times, types)):
        names = [f"c{at}" for at in range(len(types))]
        frame = frame.toDF(*names).selectExpr(*map(_portable, names, types))
    return [tuple(map(_restored, row, types)) for row in frame.collect()]


def _has_times(held: st.DataType) -> bool:
    match held:
        case st.StructType():
            return any(_has_times(field.dataType) for field in held.fields)
        case st.ArrayType():
            return _has_times(held.elementType)
        case st.MapType():
            return _has_times(held.keyType) or _has_times(held.valueType)
    return isinstance(held, _TIMES)


def _portable(name: str, held: st.DataType) -> str:
    if isinstance(held, _TIMES):
        return f"CAST({clock_in_utc(name) if isinstance(held, st.TimestampType) else name} AS STRING)"
    return f"to_json({name}, map('timeZone', 'UTC'))" if _has_times(held) else name


def _restored(value: Any, held: st.DataType | None = None) -> object:
    match value:
        case str() if isinstance(held, _TIMES):
            try:
                return (date if isinstance(held, st.DateType) else datetime).fromisoformat(value)
            except ValueError:
                return value
        case Row():
            return {name: _restored(item) for name, item in value.asDict().items()}
        case list():
            return [_restored(item) for item in value]
        case bytearray():
            return bytes(value)
    return value
