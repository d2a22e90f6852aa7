"""A job's rows on Spark. Only counts, a few values, hashes of keys and the names of files reach the driver."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from functools import reduce
from typing import Any, cast

import polars as pl
from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

from catalog_adapter.jobs.backends.base import Item, Reader, RowEngine
from catalog_adapter.jobs.backends.rowwise import read_by, read_like, selected, typed
from catalog_adapter.jobs.backends.spark.transfer import (
    in_order,
    require_carried,
    stored_frame,
    table_of,
    with_zones_of,
)
from catalog_adapter.jobs.identifiers import enclosed
from catalog_adapter.runtime.errors import JobError, RefusalError
from catalog_adapter.runtime.parameters import Value
from dqdl.common.immutables import frozen
from dqdl.engines.spark.faults import as_rule_error, is_ours
from dqdl.engines.spark.sql.session import SparkSqlSession
from dqdl.engines.spark.tables import Executors
from dqdl.engines.spark.tables.read_table import ReadTable
from dqdl.engines.spark.tables.tasks import call_all, missing_package, sound
from dqdl.errors import DqdlError
from dqdl.frames.columns import column
from dqdl.results.result import Result
from dqdl.sources.memory.frames import is_spark_frame
from dqdl.sources.reader import read
from dqdl.sources.shards import Outcome, Shards, Work
from dqdl.sources.table import Table
from dqdl.sources.union import stack_tables
from dqdl.sql.session import SqlSession
from dqdl.storage.listing import StoredFile
from dqdl.vocabulary.engine import PASS_COLUMN, SKIP_COLUMN
from dqdl.vocabulary.expressions import PRIMARY


@contextmanager
def on_executors() -> Iterator[None]:
    """Turn Spark's failures into ours. One that may be a lost machine becomes a JobError, which can be retried."""
    try:
        yield
    except DqdlError:
        raise
    except Exception as error:
        if advice := missing_package(error):
            raise RefusalError(advice) from error
        failure = as_rule_error(error)
        if is_ours(error):  # the data is at fault
            raise failure from error
        raise JobError(str(failure), "; ".join(str(line) for line, _ in failure.values)) from error


class SparkRowEngine(RowEngine):
    name = "spark"

    def __init__(self, session: Callable[[], SparkSession], *, keeps_order: bool) -> None:
        """`session` is called when rows are first needed. Sources are read more slowly if their order must be kept."""
        self._session, self._keeps_order = session, keeps_order

    def open(self, read: Reader) -> Table:
        table = read(Executors(self._session(), takes_all=True))
        require_carried(table)
        return in_order(table) if self._keeps_order else table

    def each_file(
        self, work: Callable[[Item], Outcome], items: Sequence[Item], files: Sequence[StoredFile]
    ) -> list[Outcome]:
        sized = [(item, file.size) for item, file in zip(items, files, strict=True)]
        return [sound(each) for each in call_all(self._session(), "its files", work, sized)]

    def filter(self, table: Table, condition: pl.Expr) -> Table:
        flagged = self._stored(selected(table, [*map(column, table.columns), condition.alias("\0kept")]))
        *names, flag = flagged.columns
        return _like(table, flagged.where(flag).select(*names))

    def query(self, text: str, tables: Mapping[str, Table], now: datetime, parameters: Mapping[str, Value]) -> Table:
        """Run Spark SQL. The result has the column names and types that it would have on Polars."""
        given = tables or {PRIMARY: Table(PRIMARY, pl.LazyFrame())}  # the session comes from a table
        session = SparkSqlSession({name: self.for_rules(each) for name, each in given.items()}, now)
        frame, copies = session.step(text, parameters)
        outlines = SqlSession({name: _outline(each) for name, each in tables.items()}, now)
        (schema, *_) = outlines.query_in_parts(
            f"select * from {enclosed(text)} limit 0", parameters, lambda rows: rows.schema
        )
        schema = pl.Schema({**schema, **dict.fromkeys(copies, pl.String())})
        return read_by(table_of(_kept(with_zones_of(frame, schema)), schema), copies)

    def stack(self, tables: Sequence[Table]) -> Table:
        sharded = [each if each.shards else _like(each, self._stored(each)) for each in tables]
        stacked = stack_tables([replace(each, shards=cast("Shards", _Parts([each.shards]))) for each in sharded])
        parts = (Table("", stacked.frame, shards=each) for each in cast("_Parts", stacked.shards).parts)
        return _like(stacked, reduce(DataFrame.union, map(self._stored, parts)))

    def first_of_each(self, table: Table, keys: Sequence[str]) -> Table:
        placed = self._stored(table).withColumn("place", F.monotonically_increasing_id())
        duplicates = Window.partitionBy(*(f"c{table.columns.index(key)}" for key in keys)).orderBy("place")
        first = placed.withColumn("copy", F.row_number().over(duplicates)).where(F.col("copy") == 1)
        return _like(table, _kept((first.orderBy("place") if self._keeps_order else first).drop("place", "copy")))

    def for_rules(self, table: Table) -> ReadTable:
        return ReadTable(self._session(), table)

    def split(self, table: Table, result: Result) -> tuple[Table, Table]:
        kept, rejected = result.split_stored()
        types = {name: table.dtype(name) for name in table.columns}
        loaded = read_like(table_of(_kept(kept), table.stored_schema), table)
        return loaded, table_of(_kept(rejected.drop(PASS_COLUMN, SKIP_COLUMN)), types)

    def frame(self, table: Table) -> DataFrame:
        return self._stored(typed(table)).toDF(*table.columns)

    def settled(self, frame: Any) -> Table:
        return table_of(_kept(frame if is_spark_frame(frame) else self.frame(self.open(lambda _: read(frame)))), {})

    def _stored(self, table: Table) -> DataFrame:
        return stored_frame(self._session(), table)


@frozen
class _Parts:
    """A stand-in for `Shards` that can only be widened, for parts that only Spark's union can join."""

    parts: Sequence[Any]

    def with_columns(self, values: Mapping[str, pl.Expr]) -> _Parts:
        return _Parts([each.with_columns(values) for each in self.parts])

    def followed_by(self, others: Sequence[_Parts]) -> _Parts:
        return _Parts([part for each in (self, *others) for part in each.parts])

    def map(self, names: Sequence[str], work: Work[Outcome]) -> list[Outcome]:
        return [outcome for each in self.parts for outcome in each.map(names, work)]


def _outline(table: Table) -> Table:
    """Return a table with no rows, whose columns are read as this one's are."""
    return read_like(Table(table.name, pl.LazyFrame(schema=table.stored_schema)), table)


def _like(table: Table, stored: DataFrame) -> Table:
    return replace(table_of(stored.toDF(*table.columns), table.stored_schema), name=table.name)


@on_executors()
def _kept(frame: DataFrame) -> DataFrame:
    """Keep the rows on the executors, cut off from their source, so that lost rows fail the run."""
    return frame.localCheckpoint(eager=True)
