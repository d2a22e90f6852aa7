"""A query for DuckDB, with the tables that it scans and the kernels that it borrows.

No name that a user wrote reaches DuckDB: tables, columns and functions all get names made here.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count

import polars as pl

from dqdl.common.immutables import frozen
from dqdl.errors import RuleError
from dqdl.sql.values.terms import ConstantTerm, Term, to_polars
from dqdl.sql.values.types import BINARY, DATE, STRING, TIMESTAMP, Type, slot

_MAX_SCANS = 200


@dataclass(eq=False)
class TableRead:
    name: str
    frame: pl.LazyFrame
    source: str  # for people
    columns: dict[str, pl.Expr] = field(default_factory=dict)
    is_padded: bool = False  # an outer join may add rows of nulls


@frozen
class LentKernel:
    name: str
    parameters: list[Type]  # `body` reads them as the columns "0", "1"...
    result: Type
    body: pl.Expr


class QueryPlan:
    """The scans and functions that one DuckDB query is given.

    A scan works out what kernels it can, which is much faster than a call from DuckDB for each 2,048 rows.

    It does so on all rows, even those that the query drops. A `cautious` plan therefore keeps from the scans the
    kernels that can refuse a value.
    """

    def __init__(self, *, cautious: bool) -> None:
        self.is_cautious = cautious
        self.took_risks = False
        self.scans: list[TableRead] = []
        self.kernels: list[LentKernel] = []
        self._numbers = count()
        self._scanned: dict[Term, tuple[TableRead, pl.Expr]] = {}
        self._written: dict[Term, str] = {}  # DuckDB knows a grouping key only by the very same text

    def fresh_name(self) -> str:
        return f"n{next(self._numbers)}"

    def scan(self, frame: pl.LazyFrame, source: str) -> TableRead:
        if len(self.scans) == _MAX_SCANS:
            raise RuleError(f"the SQL reads tables more than {_MAX_SCANS} times")
        self.scans.append(TableRead(self.fresh_name(), frame, source))
        return self.scans[-1]

    def column(
        self, scan: TableRead, name: str, value: pl.Expr, kind: Type, written: Callable[[], Term] | None = None
    ) -> Term:
        """Return a column that the scan gives if the query's text comes to use it."""
        term = Term(kind, sql=lambda: self._add_column(scan, value), written=written)
        self._scanned[term] = (scan, value)
        return term

    def _add_column(self, scan: TableRead, value: pl.Expr) -> str:
        name = self.fresh_name()
        scan.columns[name] = value
        return name

    def sql(self, term: Term) -> str:
        if term not in self._written:
            if isinstance(term, ConstantTerm):
                self._written[term] = _literal(term)
            elif term.sql and not term.is_repetitive:
                self._written[term] = f"({term.sql(*map(self.sql, term.args))})"
            else:
                self._written[term] = self._lend(term)
        return self._written[term]

    def filter(self, condition: Term) -> str:
        """Return the SQL of a condition that only has to be true for the same rows."""
        return self.sql(condition)

    def order(self, key: Term, direction: str) -> str:
        return f"{self.sql(key)} {direction}"

    def in_scan(self, term: Term) -> pl.Expr | None:
        """Return the term over its table's frame, if kernels alone work it out from the columns."""
        inputs = term.inputs()
        if not all(part in self._scanned for part in inputs):
            return None
        return to_polars(term, {part: self._scanned[part][1] for part in inputs})

    def _lend(self, term: Term) -> str:
        """Lend DuckDB one function for the term and all below it that Polars can work out."""
        inputs = term.inputs()
        scan, *others = {self._scanned[part][0] if part in self._scanned else None for part in inputs}
        if scan and not (others or scan.is_padded or (self.is_cautious and term.can_fail)):
            self.took_risks |= term.can_fail
            return self._add_column(scan, to_polars(term, {part: self._scanned[part][1] for part in inputs}))
        body = to_polars(term, {part: pl.col(str(index)) for index, part in enumerate(inputs)})
        kernel = LentKernel(self.fresh_name(), [part.type for part in inputs], term.type, body)
        self.kernels.append(kernel)
        return f"{kernel.name}({', '.join(map(self.sql, inputs))})"


def _literal(term: ConstantTerm) -> str:
    return f"CAST({_untyped_literal(term)} AS {term.type.duckdb})"


def _untyped_literal(term: ConstantTerm) -> str:
    kind, series = term.type.held_as or term.type, term.series
    if series.has_nulls():
        return "NULL"
    if kind.element:
        items = series[0]
        return f"[{', '.join(_literal(ConstantTerm(kind.element, items[at : at + 1])) for at in range(len(items)))}]"
    if kind.fields:
        parts = (ConstantTerm(part, series.struct[index]) for index, (_, part) in enumerate(kind.fields))
        return f"struct_pack({', '.join(f'{slot(index)} := {_literal(part)}' for index, part in enumerate(parts))})"
    if kind == STRING:  # as bytes, so that no character can end the literal
        return f"decode(unhex('{term.value.encode().hex()}'))"
    if kind == BINARY:
        return f"unhex('{term.value.hex()}')"
    if kind == DATE:
        return f"DATE '1970-01-01' + {term.value}"
    if kind == TIMESTAMP:
        return f"make_timestamp({term.value})"
    return f"'{term.value:f}'" if kind.is_decimal else f"'{term.value}'"
