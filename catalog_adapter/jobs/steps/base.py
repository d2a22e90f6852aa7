"""What every transform is given."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from catalog_adapter.jobs.definition.model import Value
from catalog_adapter.jobs.engines.base import RowEngine
from catalog_adapter.jobs.errors import RefusalError
from dqdl.names import find_column
from dqdl.sources.table import Table
from dqdl.suggest import unknown


@dataclass(frozen=True)
class Context:
    now: datetime
    parameters: Mapping[str, Value]
    folder: Path  # the job's
    engine: RowEngine

    def query(self, text: str, tables: Mapping[str, Table]) -> Table:
        return self.engine.query(text, tables, self.now, self.parameters)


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
