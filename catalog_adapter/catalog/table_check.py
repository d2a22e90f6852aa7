"""A check of a table by its name, and how tables did in their latest checks."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from catalog_adapter.catalog.base import Catalog
from catalog_adapter.catalog.mentions import named_tables
from catalog_adapter.catalog.names import TableName
from catalog_adapter.catalog.rulesets import load_saved
from catalog_adapter.catalog.table_reader import open_table
from dqdl.errors import UsageError
from dqdl.evaluation import evaluate
from dqdl.history.records import RunSummary
from dqdl.history.store import History
from dqdl.results.result import Result
from dqdl.storage.workspace import Workspace
from dqdl.syntax.tree import Ruleset
from dqdl.validation import load, parse


def latest_runs(catalog: Catalog, tables: Iterable[TableName]) -> dict[TableName, RunSummary]:
    """Of the whole table, for those that have been checked."""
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
    """Judge a table by `rules`, or else by its saved ruleset, and record the run in the workspace's history.

    The other options are those of `dqdl.evaluate`.
    """
    record = catalog.table(table)
    if rules is None:
        ruleset = load_saved(catalog, record.name, ruleset_name)
    else:
        ruleset = load(Path(rules)) if isinstance(rules, os.PathLike) else parse(str(rules))
    dataset = dataset_name(catalog, record.name, partitions, dataset)
    cluster = None
    if options.get("engine") == "spark":
        from dqdl.engines.spark.tables import Executors

        cluster = Executors()
    data = open_table(catalog, record, partitions=partitions, now=now, cluster=cluster)
    references = {**named_tables(ruleset, references or {}, lambda: catalog, cluster), **(references or {})}
    history = History(Workspace.find(catalog.start).create().history_path)
    return evaluate(data, ruleset, references=references, history=history, dataset=dataset, now=now, **options)


def dataset_name(catalog: Catalog, table: TableName, partitions: str | None, chosen: str | None = None) -> str:
    """Some partitions are not the table, so their runs are kept out of its history."""
    whole = catalog.dataset(table)
    if partitions is None:
        return whole if chosen is None else chosen
    if chosen == whole:
        raise UsageError(f"the dataset {whole} is the history of the whole table; give these partitions another name")
    return f"{whole}[{partitions.strip()}]" if chosen is None else chosen
