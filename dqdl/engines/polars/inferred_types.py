"""The rows that might change a column's inferred type. Counting them in the shared scan saves a pass."""

from __future__ import annotations

from collections.abc import Iterable

import polars as pl

from dqdl.common.immutables import frozen
from dqdl.sources.table import Table
from dqdl.vocabulary.expressions import Expr


@frozen(eq=False)
class TypeViolation(Expr):
    """True in a row that might change the column's inferred type."""

    column: str
    test: pl.Expr


def type_violations(table: Table, columns: Iterable[str]) -> list[TypeViolation]:
    """Return a test for each of the columns whose type is not yet certain."""
    tests = {column: table.violation(column) for column in columns}
    return [TypeViolation(column, test) for column, test in tests.items() if test is not None]
