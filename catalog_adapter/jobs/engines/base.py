"""The few things that a job does with rows.

Whatever works row by row, such as a cast or the spelling of a CSV field, is a Polars expression on every engine, and
so is written once.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, TypeVar

import polars as pl

from catalog_adapter.catalog.base import Catalog
from catalog_adapter.catalog.records import Column, TableRecord
from catalog_adapter.jobs.definition.model import EngineName, Value
from dqdl.sources.files import Listing
from dqdl.sources.options import ReadOptions
from dqdl.sources.table import Table

T = TypeVar("T")
Summary = Callable[[pl.LazyFrame], pl.LazyFrame]


class RowEngine(ABC):
    """A table's columns and types can be asked of the table itself, but its rows only of the engine that gave it.

    Every table that it gives has the same rows, in the same order, each time that it is read.
    """

    name: EngineName

    @abstractmethod
    def read_listing(self, name: str, found: Listing, options: ReadOptions) -> Table: ...

    @abstractmethod
    def open_table(self, catalog: Catalog, table: str | TableRecord, **settings: Any) -> Table: ...

    @abstractmethod
    def with_types(self, table: Table, columns: Sequence[Column]) -> Table:
        """A column takes its type only if every value fits."""

    @abstractmethod
    def as_written(self, table: Table, text_columns: frozenset[str], options: ReadOptions) -> Table:
        """The stored rows, with these columns read afresh as those of a text file."""

    @abstractmethod
    def select(self, table: Table, values: Iterable[pl.Expr], where: pl.Expr | None = None) -> Table:
        """The expressions must need nothing but their own row."""

    def typed(self, table: Table, names: Iterable[str] | None = None) -> Table:
        """These columns, or all, with confirmed types."""
        wanted = table.columns if names is None else list(names)
        table.confirm(table.text_columns.intersection(wanted))
        return self.select(table, (table.value(name).alias(name) for name in wanted))

    @abstractmethod
    def query(self, text: str, tables: Mapping[str, Table], now: datetime, parameters: Mapping[str, Value]) -> Table:
        """Spark SQL, with ANSI mode off and in UTC."""

    @abstractmethod
    def stack(self, tables: Sequence[Table]) -> Table:
        """Stored columns pair by name, and types widen as they do among the files of a folder."""

    @abstractmethod
    def first_of_each(self, table: Table, keys: Sequence[str]) -> Table:
        """Of the stored rows that agree on the keys."""

    @abstractmethod
    def count(self, table: Table) -> int: ...

    @abstractmethod
    def head(self, table: Table, limit: int) -> pl.DataFrame: ...

    @abstractmethod
    def summarise(self, table: Table, values: Iterable[pl.Expr], summary: Summary) -> pl.DataFrame:
        """`summary` must give a few rows in the same columns, and the same for the summaries of parts as for all."""

    @abstractmethod
    def each_part(self, table: Table, work: Callable[[pl.LazyFrame], T]) -> list[T]:
        """What `work` gives for each part, in order. It can read its rows once, and may be run again after a fault."""

    @abstractmethod
    def for_rules(self, table: Table) -> object:
        """As `dqdl.evaluate` takes it."""

    @abstractmethod
    def frame(self, table: Table) -> Any:
        """The typed rows as the engine's own kind of frame."""

    @abstractmethod
    def table(self, frame: Any) -> Table:
        """Of a frame that has the same rows each time."""

    @abstractmethod
    def settled(self, frame: Any) -> Table:
        """Computes a frame's rows once and keeps them, so that a gate and a target cannot see different ones."""


def without_rows(table: Table) -> Table:
    """In its confirmed types."""
    table.confirm(table.text_columns)
    return Table(table.name, pl.LazyFrame(schema={name: table.dtype(name) for name in table.columns}))
