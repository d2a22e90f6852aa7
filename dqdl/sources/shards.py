"""What the readers need of a cluster, so that a table means the same whether its rows are here or spread over one."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Protocol, Self, TypeVar

import polars as pl

if TYPE_CHECKING:
    from dqdl.sources.contents import Content
    from dqdl.sources.options import ReadOptions
    from dqdl.storage.listing import Listing, StoredFile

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
        """What the work makes of these columns of each run, in order."""


class Cluster(Protocol):
    def for_files(self, files: Sequence[StoredFile]) -> Cluster | None:
        """None if they are only a sample's worth. Otherwise a cluster that takes any of them, however few."""

    def identify(self, name: str, listing: Listing, options: ReadOptions) -> Sequence[Content | None]:
        """Each file's content, which reads as a table with shards."""
