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
from dqdl.history.records import RunSummary, branch, trunk
from dqdl.history.store import History
from dqdl.results.result import Result
from dqdl.syntax.tree import Ruleset


def latest_runs(catalog: Catalog, tables: Iterable[TableName]) -> dict[TableName, RunSummary]:
    """Return the latest check of each whole table that has had one. Of several rulesets' checks, it is the worst."""
    if not (path := catalog.workspace.history_path).exists():
        return {}
    latest = {each.name: each.latest for each in History(path).datasets()}
    branched, found = set(map(trunk, latest)), {}
    for table in tables:
        own = latest.get(dataset := catalog.dataset(table))
        saved = catalog.rulesets(table) if dataset in branched else []
        runs = [run for each in saved if (run := latest.get(branch(dataset, each.name)))]
        if own and not 0 < len(saved) == sum(run.time >= own.time for run in runs):  # unless each has run since
            runs.append(own)
        if runs:
            found[table] = min(runs, key=lambda run: (run.passed, run.score))
    return found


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
