"""Spark's data types, and how Polars and DuckDB hold each.

`Type.has_numbers` marks whatever is made from an inferred column, so that a comparison keeps its fraction.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import field

import polars as pl

from dqdl.common.immutables import frozen

MAX_PRECISION = 38
MICROS = {"second": 10**6, "minute": 60 * 10**6, "hour": 3600 * 10**6, "day": 86400 * 10**6}
MONTHS = {"month": 1, "year": 12}

# Timestamps are UTC without a zone, and intervals are counts, so no setting of either engine can change them.
_STORAGE: dict[str, tuple[pl.DataType, str]] = {
    "void": (pl.Int32(), "INTEGER"),
    "boolean": (pl.Boolean(), "BOOLEAN"),
    "tinyint": (pl.Int8(), "TINYINT"),
    "smallint": (pl.Int16(), "SMALLINT"),
    "int": (pl.Int32(), "INTEGER"),
    "bigint": (pl.Int64(), "BIGINT"),
    "float": (pl.Float32(), "FLOAT"),
    "double": (pl.Float64(), "DOUBLE"),
    "string": (pl.String(), "VARCHAR"),
    "binary": (pl.Binary(), "BLOB"),
    "date": (pl.Date(), "DATE"),
    "timestamp": (pl.Datetime("us"), "TIMESTAMP"),
    "interval": (pl.Int64(), "BIGINT"),
    "time": (pl.Int64(), "BIGINT"),
}
_BITS = {"tinyint": 8, "smallint": 16, "int": 32, "bigint": 64}


@frozen
class Type:
    name: str
    precision: int = 0
    scale: int = 0
    unit: str = ""  # an interval's smallest unit; it counts months if that is in MONTHS, else microseconds
    element: Type | None = None
    fields: tuple[tuple[str, Type], ...] = ()  # stored under names made by `slot`
    held_as: Type | None = None  # for a type that only its own functions can look into
    misreading: str | None = field(default=None, compare=False)  # why this text must not be cast or put in order
    # Of a column that was read from text: a date in its order as a standard one, and odd values that a cast would read.
    standard_date: Callable[[str], str | None] | None = field(default=None, compare=False)
    odd_pattern: str | None = field(default=None, compare=False)
    date_shapes: frozenset[str] = field(default=frozenset(), compare=False)  # of dates whose order is not known
    has_numbers: bool = field(default=False, compare=False)  # inferred, or made from an inferred column
    mixed_field: str | None = field(
        default=None, compare=False
    )  # its name, if it is text since its values differ in type

    def __str__(self) -> str:
        if self.is_decimal:
            return f"decimal({self.precision},{self.scale})"
        if self.element:
            return f"array<{self.element}>"
        if self.fields:
            return f"struct<{','.join(f'{name}:{kind}' for name, kind in self.fields)}>"
        return f"{self.name} {self.unit}".strip()

    @property
    def polars(self) -> pl.DataType:
        if self.held_as:
            return self.held_as.polars
        if self.is_decimal:
            return pl.Decimal(self.precision, self.scale)
        if self.element:
            return pl.List(self.element.polars)
        if self.fields:
            return pl.Struct({slot(index): kind.polars for index, (_, kind) in enumerate(self.fields)})
        return _STORAGE[self.name][0]

    @property
    def duckdb(self) -> str:
        if self.held_as:
            return self.held_as.duckdb
        if self.is_decimal:
            return str(self).upper()
        if self.element:
            return f"{self.element.duckdb}[]"
        if self.fields:
            return f"STRUCT({', '.join(f'{slot(index)} {kind.duckdb}' for index, (_, kind) in enumerate(self.fields))})"
        return _STORAGE[self.name][1]

    @property
    def bits(self) -> int:
        return _BITS[self.name]

    @property
    def is_integral(self) -> bool:
        return self.name in _BITS

    @property
    def is_floating(self) -> bool:
        return self.name in ("float", "double")

    @property
    def is_decimal(self) -> bool:
        return self.name == "decimal"

    @property
    def is_numeric(self) -> bool:
        return self.is_integral or self.is_floating or self.is_decimal

    @property
    def is_datetime(self) -> bool:
        return self.name in ("date", "timestamp")

    @property
    def is_interval(self) -> bool:
        return self.name == "interval"

    @property
    def is_nested(self) -> bool:
        return self.name in ("array", "struct") or self.held_as is not None


NULL = Type("void")
BOOLEAN = Type("boolean")
TINYINT = Type("tinyint")
SMALLINT = Type("smallint")
INT = Type("int")
BIGINT = Type("bigint")
FLOAT = Type("float")
DOUBLE = Type("double")
STRING = Type("string")
BINARY = Type("binary")
DATE = Type("date")
TIMESTAMP = Type("timestamp")
NAMED = (BOOLEAN, TINYINT, SMALLINT, INT, BIGINT, FLOAT, DOUBLE, STRING, BINARY, DATE, TIMESTAMP)
TIME = Type("time")  # Spark has none, so it can only be compared with its like
PERIOD = Type("calendar interval", held_as=Type("struct", fields=(("months", INT), ("micros", BIGINT))))


def slot(index: int) -> str:
    return f"f{index}"


def array_of(element: Type) -> Type:
    return Type("array", element=element)


def map_of(key: Type, value: Type) -> Type:
    return Type("map", held_as=array_of(Type("struct", fields=(("key", key), ("value", value)))))


def interval(unit: str) -> Type:
    return Type("interval", unit=unit)


def decimal(precision: int, scale: int) -> Type:
    return Type("decimal", min(precision, MAX_PRECISION), min(scale, MAX_PRECISION))


def adjusted_decimal(precision: int, scale: int) -> Type:
    """Return the type of an arithmetic result. Past 38 digits Spark gives up decimal places, but keeps six."""
    if precision > MAX_PRECISION:
        scale = max(MAX_PRECISION - (precision - scale), min(scale, 6))
    return decimal(precision, scale)


def as_decimal(kind: Type) -> Type:
    """Return the decimal that holds every value of a decimal or integral type."""
    return kind if kind.is_decimal else decimal({8: 3, 16: 5, 32: 10, 64: 20}[kind.bits], 0)
