"""Reads a run's tables for the engine that suits them."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING

from dqdl.errors import UsageError
from dqdl.vocabulary.engine import Engine, Progress

if TYPE_CHECKING:
    from dqdl.engines.spark.tables import SparkTable
    from dqdl.sources.table import Table


def open_engine(
    name: str | None, sources: Mapping[str, object], now: datetime, progress: Progress | None
) -> tuple[Engine, Mapping[str, Table | SparkTable]]:
    on_spark = [alias for alias, source in sources.items() if _is_on_spark(source)]
    if on_spark and name == "polars":
        raise UsageError(f'"{on_spark[0]}" is on Spark; leave engine out, or collect it first with toArrow()')
    if on_spark or name == "spark":
        return _open_spark(sources, now, progress)
    from dqdl.engines.polars.engine import PolarsEngine
    from dqdl.sources.reader import read

    tables = {alias: read(source) for alias, source in sources.items()}
    return PolarsEngine(tables, now, progress), tables


def _is_on_spark(source: object) -> bool:
    if sys.modules.get("pyspark") is None:
        return False
    from dqdl.engines.spark.tables import SparkTable
    from dqdl.sources.memory.frames import is_spark_frame

    return is_spark_frame(source) or isinstance(source, SparkTable)


def _open_spark(
    sources: Mapping[str, object], now: datetime, progress: Progress | None
) -> tuple[Engine, Mapping[str, SparkTable]]:
    from dqdl.engines.spark.tables.reader import read, session_of  # first, since it says what to install

    spark = session_of(*sources.values())
    from dqdl.engines.spark.engine import SparkEngine

    tables = {alias: read(source, spark) for alias, source in sources.items()}
    return SparkEngine(tables, now, progress), tables
