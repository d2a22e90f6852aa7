"""A batch of a table that stays in its database: the totals are taken there, and only a sample is fetched."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, date, datetime, time
from typing import Any

from dqdl.engines.database.engine import DatabaseEngine
from dqdl.errors import RuleError, SourceError
from dqdl.sources.databases.table import DatabaseTable
from dqdl.sources.table import Table
from dqdl.vocabulary import expressions as ex
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary.expressions import PRIMARY, Field
from dqdl.vocabulary.requests import Request
from dqdl.vocabulary.states import StateOf
from dqdl.vocabulary.types import DataType, Kind
from recommender.data.batch import Batch, BatchColumn, Totals


def scan_in_server(table: DatabaseTable, room: int, scan_copy: Callable[[Table], Batch]) -> Batch:
    """`room` is the number of rows that the sample may have."""
    table.confirm(table.columns)
    engine = DatabaseEngine({PRIMARY: table}, datetime.now(UTC), None)
    if any(map(table.has_odd_values, table.columns)) or (rows := table.count()) <= room:
        return scan_copy(table.copy())
    batch = scan_copy(engine.sample(room / rows).copy())
    requests = {name: _requests(name, table.data_type(name)) for name in table.columns}
    answers = engine.measure([each for own in requests.values() for each in own])
    if failure := next((each for each in answers.values() if isinstance(each, RuleError)), None):
        raise SourceError(f"cannot profile {table.name}: {failure}")
    columns = {name: _whole(each, rows, *map(answers.get, requests[name])) for name, each in batch.columns.items()}
    return replace(batch, rows=rows, columns=columns, notes=(*batch.notes, *engine.fallbacks))


def _requests(name: str, held: DataType) -> list[Request[Any]]:
    value, where = Field(name), ex.TRUE
    if held.kind is Kind.FLOAT:
        lowest, highest = ex.ConstantValue(-math.inf, held), ex.ConstantValue(math.inf, held)
        where = ex.Compare(value, ">", lowest) & ex.Compare(value, "<", highest)
    ends, spread = StateOf(rq.Extremes(value, where=where)), StateOf(rq.Moments(value, where=where))
    return [rq.Count(where=ex.IsNull(value)), *([ends, spread] if held.is_number else [ends] * held.is_time)]


def _whole(sampled: BatchColumn, rows: int, nulls: Any, ends: Any = None, moments: Any = None) -> BatchColumn:
    """A time's mean and spread, on which no rule rests, stay those of the sample."""
    totals = Totals.of(ends, moments) if moments else None
    if ends and not moments and ends.minimum is not None:
        lowest, highest = _seconds(ends.minimum), _seconds(ends.maximum)
        totals = sampled.totals or Totals(0, lowest, highest, lowest, 0.0)
        totals = totals._replace(size=rows - nulls, minimum=lowest, maximum=highest)
    return replace(sampled, nulls=nulls, totals=totals)


def _seconds(moment: date) -> float:
    return (
        (moment if isinstance(moment, datetime) else datetime.combine(moment, time.min)).replace(tzinfo=UTC).timestamp()
    )
