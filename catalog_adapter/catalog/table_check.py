"""A check of a table by its name, and how tables did in their latest checks."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from catalog_adapter.catalog.base import Catalog
from catalog_adapter.catalog.check import CheckSpec, run_check
from catalog_adapter.catalog.locator import Location
from catalog_adapter.catalog.names import TableName
from dqdl.history.records import RunSummary
from dqdl.history.store import History
from dqdl.results.result import Result
from dqdl.syntax.tree import Ruleset


def latest_runs(catalog: Catalog, tables: Iterable[TableName]) -> dict[TableName, RunSummary]:
    """Return the latest check of each whole table that has had one."""
    if not (path := catalog.workspace.history_path).exists():
        return {}
    history = History(path)
    return {table: run for table in tables for run in history.runs(catalog.dataset(table), limit=1)}


def check_table(
    catalog: Catalog,
    table: str | TableName,
    rules: str | os.PathLike[str] | Ruleset | None = None,
    *,
    ruleset_name: str | None = None,
    partitions: str | None = None,
    references: Mapping[str, object] | None = None,
    dataset: str | None = None,
    now: datetime | None = None,
    **options: Any,
) -> Result:
    """Judge a table of the catalog, and record the run in the workspace's history.

    Args:
        catalog: What `open_catalog` returns.
        table: Its name, as DATABASE.TABLE.
        rules: DQDL text, the Path of a file of it, or a Ruleset. By default, the table's saved ruleset.
        ruleset_name: Which saved ruleset, if the table has several.
        partitions: Read only these, as `year=2024/month=01` or a Spark SQL condition.
        references: Other tables by alias. Those of the catalog that the rules name need not be given.
        dataset: The name of the runs in the history. By default it is the table's.
        now: The time that the rules and `partitions` see.
        **options: The other options of `dqdl.evaluate`.
    """
    spec = CheckSpec(
        Location(TableName.parse(table), partitions=partitions, where=options.pop("where", None)),
        rules,
        ruleset_name,
        references or {},
        dataset,
        catalog,
        engine=options.pop("engine", None),
        now=now,
        options=options,
    )
    return run_check(spec, options.pop("progress", None))
