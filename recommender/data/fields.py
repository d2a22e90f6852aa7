"""A table's columns and struct fields, and their values in the form that the survey reads."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import polars as pl

from dqdl.frames.columns import instance
from dqdl.frames.dtypes import from_polars
from dqdl.sources.table import Table
from dqdl.vocabulary.types import DataType, Kind
from recommender.data.batch import DAY

_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}


class ProfiledField(NamedTuple):
    path: tuple[str, ...]
    dtype: pl.DataType
    type: DataType

    @property
    def is_ordered(self) -> bool:
        return self.type.is_number or self.type.is_time

    def typed(self, table: Table) -> pl.Expr:
        return reduce(lambda value, name: value.struct.field(name), self.path[1:], table.value(self.path[0]))

    def comparable(self, value: pl.Expr) -> pl.Expr:
        """Return text as a plain string, a time as seconds, and what has no order as something that can be hashed."""
        if isinstance(self.dtype, pl.Datetime):
            return value.to_physical() / _PER_SECOND[self.dtype.time_unit]
        match self.type.kind:
            case Kind.DATE:
                return value.to_physical().cast(pl.Float64) * DAY
            case Kind.TEXT:
                return value.cast(pl.String)
            case Kind.FLOAT:
                return value.cast(pl.Float64)
            case Kind.OTHER:
                return pl.when(value.is_not_null()).then(True)
        return value


def fields_of(table: Table) -> dict[str, ProfiledField]:
    """Return each column, followed by its struct fields under their dotted names."""

    def within(path: tuple[str, ...], dtype: pl.DataType) -> Iterator[ProfiledField]:
        yield ProfiledField(path, dtype, from_polars(dtype))
        for inner in dtype.fields if isinstance(dtype, pl.Struct) else ():
            if inner.name.isidentifier():
                yield from within((*path, inner.name), instance(inner.dtype))

    fields = (each for name in table.columns for each in within((name,), table.dtype(name)))
    return {".".join(f.path): f for f in fields if len(f.path) == 1 or ".".join(f.path) not in table.stored_schema}
