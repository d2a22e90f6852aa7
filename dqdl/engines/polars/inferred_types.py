"""The rows that might change a column's inferred type. Looking for them in the shared scan saves a pass."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

import polars as pl

from dqdl.engines.polars.accumulator import Accumulate, Accumulator
from dqdl.engines.polars.plan import Native
from dqdl.sources.table import Table


def type_checks(alias: str, table: Table, columns: Iterable[str]) -> list[Accumulate]:
    """Return requests that tell the table what their scan finds of the columns whose types are not yet certain."""
    suspects = {name: table.suspects(name) for name in columns}
    return [
        Accumulate((Native(values),), partial(TypeChecker, table, name), table=alias)
        for name, values in suspects.items()
        if values is not None
    ]


class TypeChecker(Accumulator):
    """Takes the `suspects` of a column, and tells its table what they show."""

    def __init__(self, table: Table, name: str) -> None:
        self._check = table.type_check(name)

    def add(self, rows: int, *values: pl.Series) -> None:
        self._check.add(values[0])

    def answer(self) -> None:
        self._check.finish()
