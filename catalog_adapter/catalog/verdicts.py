"""How tables did in their latest checks."""

from collections.abc import Iterable

from catalog_adapter.catalog.base import Catalog
from catalog_adapter.catalog.names import TableName
from dqdl.history.records import RunSummary
from dqdl.history.store import History
from dqdl.workspace import history_path


def latest_runs(catalog: Catalog, tables: Iterable[TableName]) -> dict[TableName, RunSummary]:
    """Of the whole table, for those that have been checked."""
    if not (path := history_path(catalog.workspace)).exists():
        return {}
    history = History(path)
    return {table: run for table in tables for run in history.runs(catalog.dataset(table), limit=1)}
