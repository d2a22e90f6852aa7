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

    def settled(self, parts: Iterable[pl.DataFrame | pl.LazyFrame]) -> pl.LazyFrame:
        """Computes rows once and keeps them on disk, so that a gate and a target cannot see different ones."""
        paths = []
        for part in parts:
            paths.append(self.scratch / uuid.uuid4().hex)
            part.lazy().sink_ipc(paths[-1], compression="lz4")
        return pl.scan_ipc(paths, glob=False)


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
