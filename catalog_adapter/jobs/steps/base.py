"""What every transform is given."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from catalog_adapter.jobs.backends.base import RowEngine
from catalog_adapter.jobs.backends.rowwise import with_odd_columns_as_text
from catalog_adapter.runtime.parameters import Value
from dqdl.common.immutables import frozen
from dqdl.sources.table import Table


@frozen
class StepContext:
    now: datetime
    parameters: Mapping[str, Value]
    folder: Path  # the job's
    engine: RowEngine

    def query(self, text: str, tables: Mapping[str, Table]) -> Table:
        tables = {name: with_odd_columns_as_text(each) for name, each in tables.items()}
        return self.engine.query(text, tables, self.now, self.parameters)
