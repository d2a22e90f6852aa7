"""Rows on this machine: Polars streams them, and DuckDB runs the SQL."""

from __future__ import annotations

import uuid
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl

from catalog_adapter.jobs.backends.base import Reader, RowEngine
from catalog_adapter.jobs.backends.rowwise import read_by, read_like
from catalog_adapter.runtime.parameters import Value
from dqdl.results.result import Result
from dqdl.sources.reader import read
from dqdl.sources.table import Table
from dqdl.sources.union import stack
from dqdl.vocabulary.engine import PASS_COLUMN, SKIP_COLUMN


class PolarsRowEngine(RowEngine):
    name = "polars"

    def __init__(self, scratch: Path) -> None:
        """`scratch` is made when it is needed, and is the caller's to remove."""
        self._scratch = scratch

    def open(self, read: Reader) -> Table:
        return read(None)

    def filter(self, table: Table, condition: pl.Expr) -> Table:
        return Table(table.name, table.frame.filter(condition))

    def query(self, text: str, tables: Mapping[str, Table], now: datetime, parameters: Mapping[str, Value]) -> Table:
        from dqdl.sql.session import SqlSession

        paths, copies = SqlSession(tables, now).step(text, parameters, self._keep)
        return read_by(_kept(paths), copies)

    def stack(self, tables: Sequence[Table]) -> Table:
        return Table("", stack([table.frame for table in tables]))

    def first_of_each(self, table: Table, keys: Sequence[str]) -> Table:
        return self.settled(table.frame.unique(pl.selectors.by_name(keys), keep="first", maintain_order=True))

    def for_rules(self, table: Table) -> Table:
        return table

    def split(self, table: Table, result: Result) -> tuple[Table, Table]:
        kept, rejected = result.split_stored()
        return read_like(Table("", kept), table), self.settled(rejected.drop(PASS_COLUMN, SKIP_COLUMN))

    def frame(self, table: Table) -> pl.LazyFrame:
        return table.typed()

    def settled(self, frame: Any) -> Table:
        return _kept([self._keep(frame if isinstance(frame, pl.LazyFrame) else read(frame).frame)])

    def _keep(self, rows: pl.DataFrame | pl.LazyFrame) -> Path:
        path = self._scratch / uuid.uuid4().hex
        rows.lazy().sink_ipc(path, compression="lz4", mkdir=True)
        return path


def _kept(paths: list[Path]) -> Table:
    return Table("", pl.scan_ipc(paths, glob=False, hive_partitioning=False))
