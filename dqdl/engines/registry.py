"""The engines that there are, and which one suits a run. To add an engine, add its entry to `ENGINES`.

Its package has `open_engine(sources, now, progress)`, which returns a subclass of `BaseEngine` that meets `Engine`,
over tables that meet `TableInfo`. `tests/conformance/run.py` then tries it on every case.

That serves checks and back-tests. The recommender needs a scan of its own for the engine, in `recommender/data/`. Jobs
move rows, so they need a `RowEngine` in `catalog_adapter/jobs/backends/`, a case in its `selection.py`, and the
engine's name in `EngineName` (`definition/model.py`) and in their schema.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from datetime import datetime
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from dqdl.common.imports import needs_extra
from dqdl.common.options import Option
from dqdl.errors import UsageError
from dqdl.sources.databases import is_on_a_server
from dqdl.vocabulary.expressions import PRIMARY

if TYPE_CHECKING:
    from dqdl.sources.contents import EngineCluster
    from dqdl.vocabulary.engine import Engine, Progress
    from dqdl.vocabulary.table import TableInfo

DEFAULT_ENGINE = "polars"


class EngineEntry(NamedTuple):
    """What is known of an engine before it is imported."""

    title: str
    module: str  # has `open_engine(sources, now, progress) -> Engine`
    extra: str | None = None  # that installs its libraries
    holds: Callable[[object], bool] = lambda source: False  # whether the source's rows are with this engine already
    exclusive: str = ""  # if no other engine can read what it holds: the words that follow the source's name
    cluster: Callable[[str | None], EngineCluster] | None = None  # given a master, what reads files on other machines


def _is_on_spark(source: object) -> bool:
    if sys.modules.get("pyspark") is None:
        return False
    from dqdl.engines.spark.tables import SparkTable
    from dqdl.sources.memory.frames import is_spark_frame

    return is_spark_frame(source) or isinstance(source, SparkTable)


def _spark_cluster(master: str | None) -> EngineCluster:
    from dqdl.engines.spark.tables import Executors

    return Executors(master=master)


ENGINES = {
    "polars": EngineEntry("Polars", "dqdl.engines.polars.engine"),
    "spark": EngineEntry(
        "Spark",
        "dqdl.engines.spark.engine",
        extra="spark",
        holds=_is_on_spark,
        exclusive="is on Spark; leave engine out, or collect it first with toArrow()",
        cluster=_spark_cluster,
    ),
    "sql": EngineEntry("SQL", "dqdl.engines.database.engine"),
}


def open_engine(
    name: str | None, sources: Mapping[str, object], now: datetime, progress: Progress | None
) -> tuple[Engine, Mapping[str, TableInfo]]:
    """Read the sources for the named engine, or else for the one that holds one of them, or else for the default."""
    entry = _chosen(name, sources)
    with needs_extra(entry.extra, f"the {entry.title} engine") if entry.extra else nullcontext():
        module = import_module(entry.module)
    engine: Engine = module.open_engine(sources, now, progress)
    return engine, engine.tables


def cluster_for(name: str | None, master: str | None = None) -> EngineCluster | None:
    """Return what `read` needs to leave large files on the engine's machines, or None if it has only this one."""
    if cluster := _entry(name).cluster:
        return cluster(master)
    if master is not None:
        takers = (Option("engine", other).flag for other, entry in ENGINES.items() if entry.cluster)
        raise UsageError(f"{Option('master').flag} needs {' or '.join(takers)}")
    return None


def _entry(name: str | None) -> EngineEntry:
    if name and name not in list(ENGINES):
        raise UsageError(f"engine must be {' or '.join(map(repr, ENGINES))}, not {name!r}")
    return ENGINES[name or DEFAULT_ENGINE]


def _chosen(name: str | None, sources: Mapping[str, object]) -> EngineEntry:
    named = _entry(name)
    held = [(entry, alias) for entry in ENGINES.values() for alias, source in sources.items() if entry.holds(source)]
    for entry, alias in held:
        if entry.exclusive and name and entry is not named:
            raise UsageError(f'"{alias}" {entry.exclusive}')
    if name or not held:
        return ENGINES["sql"] if not name and is_on_a_server(sources[PRIMARY]) else named
    return max(held, key=lambda each: bool(each[0].exclusive))[0]
