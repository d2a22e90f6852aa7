"""A lazy query on a table, which grows a join for each expression that looks beyond its own row."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import polars as pl

from dqdl.engines.polars.expressions import Translator
from dqdl.engines.polars.keys import key_names
from dqdl.engines.polars.types import is_text_in_disguise
from dqdl.errors import RuleError
from dqdl.names import find_column
from dqdl.sources.table import Table
from dqdl.suggest import unknown
from dqdl.vocabulary.expressions import TRUE, Expr, Field, InQuery, QueryKey, RowNumber


class KeySet(NamedTuple):
    """True for the rows of `among` whose keys are in `members`, whose columns go by `key_names` and hold no twins."""

    keys: Sequence[Expr]
    members: pl.DataFrame
    among: Expr = TRUE


Lookup = pl.Expr | pl.Series | KeySet  # a Series has one entry for each row


def returned_rows(returned: pl.DataFrame, table: Table) -> KeySet:
    """What a query returned, as keys of the table. A value that its column cannot hold matches no row."""
    keys, values, fitting = [], [], []
    for series in returned:
        if (name := find_column(series.name, table.columns)) is None:
            missing = unknown("column", series.name, table.columns)
            raise RuleError(f"without a condition, the query must return columns of primary: {missing}")
        table.confirm([name])
        ours = pl.String() if is_text_in_disguise(table.dtype(name)) else table.dtype(name)
        value = series.cast(ours, strict=False)
        keys.append(Field(name))
        values.append(value)
        if ours != series.dtype:
            fitting.append(value.cast(series.dtype, strict=False).eq_missing(series))
    members = pl.DataFrame(dict(zip(key_names(len(keys)), values, strict=True)))
    return KeySet(keys, members.filter(True, *fitting).unique())


class Plan:
    def __init__(self, table: Table, look_up: Callable[[Expr], Lookup]) -> None:
        self.frame, self._look_up = table.frame, look_up
        self.translate = Translator(table, self._beyond_the_row)
        taken = set(table.columns)
        self._names = (name for number in itertools.count() if (name := f"_dqdl_{number}") not in taken)

    def select(self, expressions: Sequence[Expr]) -> pl.LazyFrame:
        values = {next(self._names): self.translate(expression) for expression in expressions}
        # A plain select would leave a constant as a single row.
        return self.frame.with_columns(**values).select(list(values))

    def _beyond_the_row(self, expression: Expr) -> pl.Expr:
        if isinstance(expression, RowNumber):
            name = next(self._names)
            self.frame = self.frame.with_row_index(name, offset=1)
            return pl.col(name)
        if isinstance(expression, QueryKey):
            returned = self._look_up(InQuery(expression.text))
            assert isinstance(returned, KeySet)
            fields = {key.column: self.translate(key) for key in returned.keys if isinstance(key, Field)}
            values = [value.alias(name) for name, value in fields.items()]
            return values[0] if len(values) == 1 else pl.struct(values)
        found = self._look_up(expression)
        if isinstance(found, pl.Series):
            return (self.translate(RowNumber()) - 1).map_batches(found.gather, found.dtype, is_elementwise=True)
        return found if isinstance(found, pl.Expr) else self._join(found)

    def _join(self, found: KeySet) -> pl.Expr:
        name = next(self._names)
        if found.members.is_empty():
            return pl.lit(value=False)
        keys = {next(self._names): self.translate(key) for key in found.keys}
        among = self.translate(found.among)
        renamed = {ours: pl.col(theirs) for ours, theirs in zip(keys, key_names(len(keys)), strict=True)}
        members = found.members.lazy().select(**renamed).with_columns(pl.lit(value=True).alias(name))
        keyed = self.frame.with_columns(**keys)
        joined = keyed.join(members, on=list(keys), how="left", nulls_equal=True, maintain_order="left")
        joined.collect_schema()  # keys that cannot be joined must fail here, not in the scan that others share
        self.frame = joined
        return pl.col(name).is_not_null() & among
