"""Column types, as far as rules care about them."""

from __future__ import annotations

from decimal import Decimal
from enum import Enum, auto
from typing import NamedTuple

MAX_DECIMAL_DIGITS = 38


class Kind(Enum):
    BOOLEAN = auto()
    INTEGER = auto()
    DECIMAL = auto()
    FLOAT = auto()
    TEXT = auto()
    DATE = auto()
    TIMESTAMP = auto()
    OTHER = auto()


class DataType(NamedTuple):
    """`name` is the Hive spelling. An exact number runs from `lowest` to `highest` in steps of 10**-scale."""

    kind: Kind
    name: str
    lowest: int = 0
    highest: int = 0
    scale: int = 0
    fields: tuple[tuple[str, DataType], ...] = ()

    @property
    def is_exact(self) -> bool:
        return self.kind in (Kind.INTEGER, Kind.DECIMAL)

    @property
    def is_number(self) -> bool:
        return self.is_exact or self.kind is Kind.FLOAT

    @property
    def is_time(self) -> bool:
        return self.kind in (Kind.DATE, Kind.TIMESTAMP)

    @property
    def precision(self) -> int:
        return len(str(self.highest))

    def value_of(self, steps: int) -> int | Decimal:
        """The exact number that lies so many steps from zero."""
        return steps if self.kind is Kind.INTEGER else Decimal(f"{steps}E-{self.scale}")


def integer(name: str, bits: int, *, signed: bool = True) -> DataType:
    lowest = -(2 ** (bits - 1)) if signed else 0
    return DataType(Kind.INTEGER, name, lowest, lowest + 2**bits - 1)


def decimal(precision: int, scale: int) -> DataType:
    return DataType(Kind.DECIMAL, f"decimal({precision},{scale})", 1 - 10**precision, 10**precision - 1, scale)


BOOLEAN = DataType(Kind.BOOLEAN, "boolean")
INT = integer("int", 32)
BIGINT = integer("bigint", 64)
FLOAT = DataType(Kind.FLOAT, "float")
DOUBLE = DataType(Kind.FLOAT, "double")
STRING = DataType(Kind.TEXT, "string")
DATE = DataType(Kind.DATE, "date")
TIMESTAMP = DataType(Kind.TIMESTAMP, "timestamp")
