"""A table's rows, file by file, each with an account of how they are got from the file."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import polars as pl

from dqdl.common.immutables import frozen
from dqdl.storage.listing import StoredFile

Values = Mapping[str, pl.Expr]
Recipe = tuple[object, ...]  # plain values that `repr` tells apart, Polars expressions, and lists or dicts of those


@frozen(eq=False)
class Part:
    """The rows that one file gives a table, in the table's columns and stored types.

    Parts with the same file stamp and the same `recipe` have the same rows.
    """

    file: StoredFile
    recipe: Recipe
    scan: Callable[[], pl.LazyFrame]
    source: object = None  # what the format's reader opened, while the rows are those of a bare scan of it
    changed: frozenset[str] = frozenset()  # the columns that are not as that scan gives them

    def with_columns(self, values: Values) -> Part:
        named = [value.alias(name) for name, value in values.items()]
        return self._then("with_columns", named, lambda rows: rows.with_columns(named)) if named else self

    def select(self, values: Sequence[pl.Expr]) -> Part:
        return self._then("select", values, lambda rows: rows.select(values))

    def filter(self, test: pl.Expr, recipe: Recipe) -> Part:
        """Return the rows that meet a test of their own values. The `recipe` says all that decides which."""
        return Part(self.file, (*self.recipe, "filter", recipe), lambda: self.scan().filter(test))

    def _then(self, step: str, values: Sequence[pl.Expr], change: Callable[[pl.LazyFrame], pl.LazyFrame]) -> Part:
        named = ((value.meta.output_name(raise_if_undetermined=False), value.meta.undo_aliases()) for value in values)
        # A column whose name looks like a pattern is selected, as it is, in a way that does not tell its name.
        changed = self.changed.union(name for name, value in named if name and not value.meta.eq(pl.col(name)))
        return replace(self, recipe=(*self.recipe, step, values), scan=lambda: change(self.scan()), changed=changed)


@frozen(eq=False)
class Partitioning:
    """The parts of one frame. They are worked out only if they are asked for, since a plain check has no use for them.

    A table that is given another frame thereby loses its parts.
    """

    frame: pl.LazyFrame
    find: Callable[[], Iterable[Part] | None]

    def __reduce__(self) -> tuple[object, ...]:
        """A table that is sent to another process goes without its parts."""
        return type(None), ()

    @cached_property
    def parts(self) -> tuple[Part, ...] | None:
        found = self.find()
        return None if found is None else tuple(found)
