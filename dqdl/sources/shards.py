"""What the readers need of a cluster, so that a table means the same whether its rows are here or spread over one."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol, Self, TypeVar

import polars as pl

Outcome = TypeVar("Outcome")
Work = Callable[[pl.LazyFrame, int], Outcome]
"""Is given a run of rows and the number of the first, from 1. It travels, so it must not hold on to a Table."""


class Shards(Protocol):
    """A table's rows, in runs that other machines hold."""

    def with_columns(self, values: Mapping[str, pl.Expr]) -> Self: ...

    def followed_by(self, others: Sequence[Self]) -> Self: ...

    def count(self) -> int: ...

    def head(self, names: Sequence[str], rows: int) -> pl.DataFrame: ...

    def map(self, names: Sequence[str], work: Work[Outcome]) -> list[Outcome]:
        """Return what the work makes of these columns of each run, in order."""
