"""A term is a typed expression that carries its own meaning.

The meaning is written once, as a Polars kernel. A term also has SQL where DuckDB gives exactly the same answer;
otherwise DuckDB borrows the kernel. Aggregates, windows and subqueries have SQL alone.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import replace
from datetime import datetime
from functools import cached_property, partial
from typing import Any

import polars as pl

from dqdl.common.immutables import frozen
from dqdl.errors import RuleError
from dqdl.sql.values.types import Type

Kernel = Callable[..., pl.Expr]
Template = Callable[..., str]
Operation = tuple[Any, ...]  # what a term does to its arguments, as a name and settings, for a database to do it too

NOW: ContextVar[datetime] = ContextVar("now")  # the run's time, in UTC, while a statement is analysed
_MAX_SIZE = 200_000
_SMALL_SIZE, _FEW_COPIES = 200, 10


@frozen(eq=False)
class Term:
    type: Type
    args: tuple[Term, ...] = ()
    kernel: Kernel | None = None
    sql: Template | None = None
    size: int = 1  # the number of terms in it, counting each use of a shared one
    refuses: bool = False  # the kernel raises RuleError on some values of its first argument, but never on null
    written: Callable[[], Term] | None = None  # for a number or date of a text file, its characters there
    key: Term | None = None  # for a column with odd values, text that is equal for equal values and keeps the odd ones
    operation: Operation = ()

    @cached_property
    def can_fail(self) -> bool:
        return self.kernel is not None and (self.refuses or any(arg.can_fail for arg in self.args))

    def inputs(self) -> list[Term]:
        """Return the parts that no kernel works out: columns, aggregates and the like."""
        return [part for part in self.parts() if not (part.is_computed or isinstance(part, ConstantTerm))]

    @property
    def is_computed(self) -> bool:
        return self.kernel is not None and bool(self.args)

    def parts(self) -> list[Term]:
        """Return the term and all below it, down to the inputs: each once, and after its arguments."""
        found: dict[Term, None] = {}

        def visit(term: Term) -> None:
            for arg in term.args if term.is_computed else ():
                if arg not in found:
                    visit(arg)
            found[term] = None

        visit(self)
        return list(found)

    @cached_property
    def is_repetitive(self) -> bool:
        """Whether it is mostly copies once written out, as when each level of `nullif` uses the one below twice."""
        if self.size <= _SMALL_SIZE:
            return False
        return self.size > _FEW_COPIES * sum(1 if part.is_computed else part.size for part in self.parts())


class ConstantTerm(Term):
    def __init__(self, kind: Type, series: pl.Series, *, is_literal: bool = False) -> None:
        super().__init__(kind, kernel=self._literal)
        self.series = series
        self.is_literal = is_literal  # as written, not worked out: next to a decimal, 7 has one digit but 3 + 4 has ten

    @property
    def value(self) -> Any:
        """The value as Python holds it, but dates and timestamps are counts of days and microseconds."""
        return (self.series.to_physical() if self.type.is_datetime else self.series).to_list()[0]

    def _literal(self) -> pl.Expr:
        if self.type.is_nested:
            return pl.lit(self.series).first()
        return pl.lit(self.value, self.type.polars)


def constant(value: object, kind: Type) -> ConstantTerm:
    return ConstantTerm(kind, pl.Series([value], dtype=kind.polars), is_literal=value is not None)


def constant_value(term: Term, what: str) -> Any:
    if not isinstance(term, ConstantTerm):
        raise RuleError(f"{what} must be a constant")
    return term.value


def apply(
    kind: Type,
    args: Sequence[Term],
    kernel: Kernel | None = None,
    sql: Template | str | None = None,
    *,
    refuses: bool = False,
    operation: Operation = (),
) -> Term:
    """Build a term, and work it out at once if its arguments are constants."""
    size = 1 + sum(arg.size for arg in args)
    if size > _MAX_SIZE:
        raise RuleError(
            f"the SQL expression is too large: the limit is {_MAX_SIZE:,} terms, "
            "and nullif, BETWEEN and the like count an operand each time they use it"
        )
    if (kind.name == "string" or kind.element) and any(arg.type.has_numbers for arg in args):
        kind = replace(kind, has_numbers=True)  # `trim(amount)` holds numbers as `amount` does
    term = Term(
        kind, tuple(args), kernel, sql.format if isinstance(sql, str) else sql, size, refuses, operation=operation
    )
    constants = [arg.series for arg in args if isinstance(arg, ConstantTerm)]
    if kernel and len(constants) == len(args):
        return ConstantTerm(kind, _run(kernel, constants, kind.polars))
    return term


def only_where(term: Term, reached: Callable[[], Term]) -> Term:
    """Spare a kernel the rows that Spark's short circuit would keep from it: ours work on whole columns."""
    if not term.can_fail:
        return term
    spared: dict[Term, Term] = {}
    rows = reached()
    for part in (part for part in term.parts() if part.can_fail):
        args = [spared.get(arg, arg) for arg in part.args]
        if part.refuses:
            args[0] = apply(args[0].type, [rows, args[0]], lambda wanted, value: pl.when(wanted).then(value))
        spared[part] = apply(part.type, args, part.kernel, part.sql, refuses=part.refuses, operation=part.operation)
    return spared[term]


def to_polars(term: Term, given: Mapping[Term, pl.Expr] | None = None) -> pl.Expr:
    """Return the term as an elementwise expression, with `given` standing in for some of its parts."""
    if given and term in given:
        return given[term]
    assert term.kernel is not None
    if term.is_repetitive:
        inputs = term.inputs()
        return on_batches(
            partial(_stepwise, term, inputs), [to_polars(each, given) for each in inputs], term.type.polars
        )
    args = [to_polars(arg, given) for arg in term.args]
    if _needs_columns(term):
        return batchwise(term.kernel, args, term.type.polars)
    return term.kernel(*args).cast(term.type.polars) if args else term.kernel()


def _stepwise(term: Term, inputs: Sequence[Term], *columns: pl.Series) -> pl.Series:
    """Work out each part once."""
    values = dict(zip(inputs, columns, strict=True))
    for part in term.parts():
        if isinstance(part, ConstantTerm):
            values[part] = part.series
        elif part.kernel and part.args:
            values[part] = _run(part.kernel, [values[arg] for arg in part.args], part.type.polars)
    return values[term]


def _needs_columns(term: Term) -> bool:
    """Whether to work out the arguments before the kernel runs.

    A kernel that uses an argument twice would otherwise copy it, doubling at each level of nesting.
    And Polars' methods, unlike its operators, do not stretch a constant to the length of their arguments.
    """
    if not term.args or term.kernel is None:
        return False
    if term.sql is None and isinstance(term.args[0], ConstantTerm):
        return True
    compound = [str(index) for index, arg in enumerate(term.args) if arg.args]
    if not compound:
        return False
    uses = [name for name in term.kernel(*_placeholders(len(term.args))).meta.root_names() if name in compound]
    return len(uses) > len(set(uses))


def _placeholders(count: int) -> list[pl.Expr]:
    return [pl.col(str(index)) for index in range(count)]


def _run(kernel: Kernel, columns: Sequence[pl.Series], dtype: pl.DataType) -> pl.Series:
    frame = aligned(columns)
    return frame.with_columns(result=kernel(*_placeholders(len(columns))).cast(dtype))["result"]


def aligned(columns: Sequence[pl.Series]) -> pl.DataFrame:
    """Return the columns under the names "0", "1"..., with constants stretched to the length of the others."""
    height = next((len(column) for column in columns if len(column) != 1), 1)
    stretched = (column if len(column) == height else column.new_from_index(0, height) for column in columns)
    return pl.DataFrame({str(index): column for index, column in enumerate(stretched)})


def batchwise(kernel: Kernel, args: Sequence[pl.Expr], dtype: pl.DataType) -> pl.Expr:
    """Run a kernel on arguments that are each worked out once."""
    return on_batches(lambda *columns: _run(kernel, columns, dtype), args, dtype)


def on_batches(function: Callable[..., pl.Series], args: Sequence[pl.Expr], dtype: pl.DataType) -> pl.Expr:
    return pl.map_batches(args, lambda columns: function(*aligned(columns)), dtype, is_elementwise=True)


def rowwise(function: Callable[..., object], kind: Type) -> Kernel:
    """Return a kernel from a Python function, for what Polars cannot say. A null argument gives null."""

    def run(*columns: pl.Series) -> pl.Series:
        rows = aligned(columns).with_row_index().drop_nulls()
        results = pl.Series(
            list(map(function, *(column.to_list() for column in rows.drop("index")))), dtype=kind.polars
        )
        if len(rows) == len(columns[0]):
            return results
        places = pl.repeat(None, len(columns[0]), dtype=pl.get_index_type(), eager=True)
        return results.gather(places.scatter(rows["index"], pl.int_range(len(rows), eager=True)))

    return lambda *args: on_batches(run, args, kind.polars)


def refusing(value: pl.Expr, bad: pl.Expr, kind: Type, message: str) -> pl.Expr:
    """Return `value`, but raise if some row is `bad`: there Spark stops, or its answer cannot be reproduced."""

    def check(values: pl.Series, faults: pl.Series) -> pl.Series:
        if faults.any():
            raise RuleError(message)
        return values

    return on_batches(check, [value.cast(kind.polars), bad], kind.polars)
