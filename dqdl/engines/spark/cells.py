"""Brings a few values to the driver, as the Polars engine shows them."""

from __future__ import annotations

from datetime import date, datetime
from typing import Any

from pyspark.sql import DataFrame, Row
from pyspark.sql import types as st

from dqdl.engines.spark.expressions import clock_in_utc
from dqdl.engines.spark.nested_values import fields_of, holds

_TIMES = (st.DateType, st.TimestampType, st.TimestampNTZType, st.YearMonthIntervalType)


def collect(frame: DataFrame) -> list[tuple[Any, ...]]:
    """pyspark would give times in the driver's own zone, and fail on those that Python cannot hold."""
    types = [field.dataType for field in frame.schema.fields]
    if any(map(_has_times, types)):
        names = [f"c{at}" for at in range(len(types))]
        frame = frame.toDF(*names).selectExpr(*map(_portable, names, types))
    return [tuple(map(_restored, row, types)) for row in frame.collect()]


def _has_times(held: st.DataType) -> bool:
    return holds(held, lambda each: isinstance(each, _TIMES))


def _portable(value: str, held: st.DataType) -> str:
    """Return the value with its times as text."""
    if not _has_times(held):
        return value
    match held:
        case st.StructType():
            inside = map(_portable, fields_of(value, held), (each.dataType for each in held.fields))
            return f"IF({value} IS NULL, NULL, struct({', '.join(inside)}))"
        case st.ArrayType():
            return f"transform({value}, item -> {_portable('item', held.elementType)})"
        case st.MapType():
            return f"to_json({value}, map('timeZone', 'UTC'))"
    return f"CAST({clock_in_utc(value) if isinstance(held, st.TimestampType) else value} AS STRING)"


def _restored(value: Any, held: st.DataType) -> object:
    match value, held:
        case str(), st.DateType() | st.TimestampType() | st.TimestampNTZType():
            try:
                return (date if isinstance(held, st.DateType) else datetime).fromisoformat(value)
            except ValueError:
                return value
        case Row(), st.StructType(fields=fields):
            return {field.name: _restored(item, field.dataType) for field, item in zip(fields, value, strict=True)}
        case list(), st.ArrayType(elementType=inner):
            return [_restored(item, inner) for item in value]
        case bytearray(), _:
            return bytes(value)
    return value
