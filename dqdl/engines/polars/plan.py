"""A lazy query on a table, which grows a join for each expression that looks beyond its own row."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from dqdl.common.immutables import frozen
from dqdl.engines.polars.expressions import Translator
from dqdl.engines.polars.key_counts import KeyCounts
from dqdl.sources.table import Table
from dqdl.vocabulary.expressions import TRUE, Expr, RowDraw, RowNumber


class KeySet(NamedTuple):
    """True for the rows of `among` whose keys are in `members`."""

    keys: Sequence[Expr]
    members: KeyCounts
    among: Expr = TRUE


@frozen
class Given(Expr):
    """A column that the scan puts beside the table's own."""

    name: str


@frozen(eq=False)
class Native(Expr):
    """An elementwise Polars expression over the table's frame."""

    value: pl.Expr


Lookup = pl.Expr | pl.Series | KeySet  # a Series has one entry for each row


class PolarsPlan:
    def __init__(self, table: Table, look_up: Callable[[Expr], Lookup]) -> None:
        self.table, self.frame, self._look_up = table, table.frame, look_up
        self.translate = Translator(table, self._beyond_the_row)
        taken = set(table.columns)
        self._names = (name for number in itertools.count() if (name := f"_dqdl_{number}") not in taken)

    def new_given(self) -> Given:
        return Given(next(self._names))

    def named(self, expressions: Sequence[Expr]) -> dict[str, pl.Expr]:
        """Return their translations under names that no column has."""
        return {next(self._names): self.translate(expression) for expression in expressions}

    def select(self, expressions: Sequence[Expr], where: Expr = TRUE) -> pl.LazyFrame:
        values, kept = self.named(expressions), self.translate(where)
        rows = self.frame if where == TRUE else self.frame.filter(kept)
        # A plain select would leave a constant as a single row.
        return rows.with_columns(**values).select(list(values))

    def recall(self, conditions: Mapping[Expr, pl.Series]) -> None:
        """Take these conditions, and their negations, from an earlier pass."""
        bits = {}
        for condition, values in conditions.items():
            bits[name := next(self._names)] = values
            self.translate.known |= {condition: pl.col(name), ~condition: ~pl.col(name)}
        if bits:
            self.frame = pl.concat([self.frame, pl.LazyFrame(bits)], how="horizontal")

    def _beyond_the_row(self, expression: Expr) -> pl.Expr:
        if isinstance(expression, Given):
            return pl.col(expression.name)
        if isinstance(expression, Native):
            return expression.value
        if isinstance(expression, RowNumber):
            name = next(self._names)
            self.frame = self.frame.with_row_index(name, offset=1)
            return pl.col(name)
        if isinstance(expression, RowDraw):
            return (self.translate(RowNumber()).cast(pl.UInt64).hash(0) // 2**11) / 2.0**53
        found = self._look_up(expression)
        if isinstance(found, pl.Series):
            return (self.translate(RowNumber()) - 1).map_batches(found.gather, found.dtype, is_elementwise=True)
        return found if isinstance(found, pl.Expr) else self._join(found)

    def _join(self, found: KeySet) -> pl.Expr:
        name = next(self._names)
        members = found.members.whole()
        assert members is not None
        if members.is_empty():
            return pl.lit(value=False)
        keys = {next(self._names): self.translate(key) for key in found.keys}
        among = self.translate(found.among)
        keyed, known = self.frame.with_columns(**keys), members.to_series()
        is_plain = len(keys) == 1 and (known.dtype.is_integer() or known.dtype == pl.String)
        if is_plain and keyed.collect_schema()[key := next(iter(keys))] == known.dtype:  # several times as fast
            self.frame = keyed.with_columns(pl.col(key).is_in(known.implode(), nulls_equal=True).alias(name))
            return pl.col(name) & among
        renamed = members.lazy().rename(dict(zip(members.columns, [*keys, name], strict=True)))
        joined = keyed.join(renamed, on=list(keys), how="left", nulls_equal=True, maintain_order="left")
        joined.collect_schema()  # keys that cannot be joined must fail here, not in the scan that others share
        self.frame = joined
        return pl.col(name).is_not_null() & among
