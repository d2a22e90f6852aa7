"""What every transform is given."""

from __future__ import annotations

import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import polars as pl

from catalog_adapter.jobs.definition.model import Value
from catalog_adapter.jobs.errors import RefusalError
from dqdl.names import find_column
from dqdl.sources.table import Table
from dqdl.suggest import unknown


@dataclass(frozen=True)
class Context:
    now: datetime
    parameters: Mapping[str, Value]
    folder: Path  # the job's
    scratch: Path  # emptied after the run

    def settled(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        """Computes rows once and keeps them on disk, so that a gate and a target cannot see different ones."""
        return kept_rows([self.keep(frame)])

    def keep(self, rows: pl.DataFrame | pl.LazyFrame) -> Path:
        path = self.scratch / uuid.uuid4().hex
        rows.lazy().sink_ipc(path, compression="lz4")
        return path


def kept_rows(paths: list[Path]) -> pl.LazyFrame:
    return pl.scan_ipc(paths, glob=False, hive_partitioning=False)


def column_named(table: Table, name: str) -> str:
    """Names ignore case where that leaves no doubt."""
    if (found := find_column(name, table.columns)) is None:
        raise RefusalError(f"its input has {unknown('column', name, table.columns)}")
    return found


def require_distinct(names: Iterable[str]) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise RefusalError(f'two columns would be named "{name}"')
        seen.add(name)


def count_rows(frame: pl.LazyFrame) -> int:
    return int(frame.select(pl.len()).collect().item())
