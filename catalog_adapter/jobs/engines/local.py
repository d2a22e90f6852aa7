"""Rows on this machine: Polars streams them, and DuckDB runs the SQL."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl

from catalog_adapter.catalog.base import Catalog
from catalog_adapter.catalog.declared import with_types
from catalog_adapter.catalog.opening import open_table
from catalog_adapter.catalog.records import Column, TableRecord
from catalog_adapter.jobs.definition.model import Value
from catalog_adapter.jobs.engines.base import RowEngine, Summary, T
from dqdl.sources.files import Listing
from dqdl.sources.options import ReadOptions
from dqdl.sources.reading import read, read_listing
from dqdl.sources.table import Table
from dqdl.sources.widening import stack


class PolarsRowEngine(RowEngine):
    name = "polars"

    def __init__(self, scratch: Path) -> None:
        """`scratch` is made when it is needed, and is the caller's to remove."""
        self._scratch = scratch

    def read_listing(self, name: str, found: Listing, options: ReadOptions) -> Table:
        return read_listing(name, found, options)

    def open_table(self, catalog: Catalog, table: str | TableRecord, **settings: Any) -> Table:
        return open_table(catalog, table, **settings)

    def with_types(self, table: Table, columns: Sequence[Column]) -> Table:
        return with_types(table, columns)

    def as_written(self, table: Table, text_columns: frozenset[str], options: ReadOptions) -> Table:
        return Table(table.name, table.frame, text_columns, options, table.files)

    def select(self, table: Table, values: Iterable[pl.Expr], where: pl.Expr | None = None) -> Table:
        rows = table.frame if where is None else table.frame.filter(where)
        return Table(table.name, rows.select(values))

    def query(self, text: str, tables: Mapping[str, Table], now: datetime, parameters: Mapping[str, Value]) -> Table:
        from dqdl.sql.session import SqlSession

        return _kept(SqlSession(tables, now).query_in_parts(text, parameters, self._keep))

    def stack(self, tables: Sequence[Table]) -> Table:
        return self.table(stack([table.frame for table in tables]))

    def first_of_each(self, table: Table, keys: Sequence[str]) -> Table:
        return self.settled(table.frame.unique(pl.selectors.by_name(keys), keep="first", maintain_order=True))

    def count(self, table: Table) -> int:
        return count_rows(table.frame)

    def head(self, table: Table, limit: int) -> pl.DataFrame:
        return table.frame.head(limit).collect()

    def summarise(self, table: Table, values: Iterable[pl.Expr], summary: Summary) -> pl.DataFrame:
        return summary(table.frame.select(values)).collect()

    def each_part(self, table: Table, work: Callable[[pl.LazyFrame], T]) -> list[T]:
        return [work(table.frame)]

    def for_rules(self, table: Table) -> Table:
        return table

    def frame(self, table: Table) -> pl.LazyFrame:
        return table.typed()

    def table(self, frame: pl.LazyFrame) -> Table:
        return Table("", frame)

    def settled(self, frame: Any) -> Table:
        return _kept([self._keep(frame if isinstance(frame, pl.LazyFrame) else read(frame).frame)])

    def _keep(self, rows: pl.DataFrame | pl.LazyFrame) -> Path:
        path = self._scratch / uuid.uuid4().hex
        rows.lazy().sink_ipc(path, compression="lz4", mkdir=True)
        return path


def count_rows(frame: pl.LazyFrame) -> int:
    return int(frame.select(pl.len()).collect().item())


def _kept(paths: list[Path]) -> Table:
    return Table("", pl.scan_ipc(paths, glob=False, hive_partitioning=False))
