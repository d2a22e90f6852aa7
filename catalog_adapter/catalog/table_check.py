"""A check of a table by its name, and how tables did in their latest checks."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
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
    """Return the check that says how each table stands. Of several rulesets' checks, it is the worst.

    A check of a day, or another period, counts only if it failed, and the whole table has not passed since.
    """
    if not (path := catalog.workspace.history_path).exists():
        return {}
    history, found = History(path), {}
    latest = {each.name: each.latest for each in history.datasets()}
    branched, parts = set(map(trunk, latest)), defaultdict(set)
    for name in latest:
        if "[" not in (part := trunk(name) or name) or "*" in part:  # any other part was a single look at some rows
            parts[name.partition("[")[0]].add(part)
    for table in tables:
        whole, runs = catalog.dataset(table), []
        saved = [each.name for each in catalog.rulesets(table)] if parts[whole] & branched else []
        for part in sorted(parts[whole]):
            for name in _in_force(part, saved, latest):
                run = history.deciding_run(name, whole + name.removeprefix(part))
                runs += [run] if run and (part == whole or (run.dataset == name and not run.passed)) else []
        if runs:
            found[table] = min(runs, key=lambda run: (run.passed, run.score))
    return found


def _in_force(dataset: str, saved: Sequence[str], latest: Mapping[str, RunSummary]) -> list[str]:
    """Return the dataset's branches for the saved rulesets, and itself unless each of them has run since."""
    names = [name for each in saved if (name := branch(dataset, each)) in latest]
    own = latest.get(dataset)
    if own and not 0 < len(saved) == sum(latest[name].time >= own.time for name in names):
        names.append(dataset)
    return names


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
