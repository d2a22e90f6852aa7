"""What every transform is given."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from catalog_adapter.jobs.definition.model import Value
from catalog_adapter.jobs.engines.base import RowEngine
from dqdl.sources.table import Table


@dataclass(frozen=True)
class Context:
    now: datetime
    parameters: Mapping[str, Value]
    folder: Path  # the job's
    engine: RowEngine

    def query(self, text: str, tables: Mapping[str, Table]) -> Table:
        return self.engine.query(text, tables, self.now, self.parameters)
