"""Reads whatever the user has into a `Batch`, in bounded memory. On Spark the executors do the reading."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
import polars as pl

from dqdl.engines.polars.engine import PolarsEngine
from dqdl.engines.polars.states import FirstRowsState, empty_state
from dqdl.errors import RuleError, SourceError
from dqdl.frames.columns import column, instance
from dqdl.frames.dtypes import from_polars
from dqdl.sources import databases, reader
from dqdl.sources.reader import failure
from dqdl.sources.table import Table
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary.expressions import PRIMARY, Field
from dqdl.vocabulary.requests import Request
from dqdl.vocabulary.states import State, StateOf
from dqdl.vocabulary.types import DataType, Kind
from recommender.data.batch import DAY, Batch, BatchColumn, Floats, Totals

if TYPE_CHECKING:
    from dqdl.sources.databases.table import DatabaseTable


def read(data: object) -> Table | DatabaseTable:
    if isinstance(data, Table):
        return data
    if databases.is_on_a_server(data):
        return databases.opened(data)
    if "pyspark" in sys.modules:
        from dqdl.engines.spark.tables.reader import as_readers_table

        if table := as_readers_table(data):
            return table
    return reader.read(data)


SAMPLE_ROWS, SAMPLE_CELLS, SAMPLE_SEED = 100_000, 2_000_000, 0
_FEWEST_SAMPLE_ROWS = 1_000
_LONGEST_CELL = 2**31 - 1  # the sample's cells are kept whole
_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}

_States = dict[Request[Any], Any]


class _Field(NamedTuple):
    path: tuple[str, ...]
    dtype: pl.DataType
    stored: pl.Expr

    @property
    def type(self) -> DataType:
        return from_polars(self.dtype)

    @property
    def is_ordered(self) -> bool:
        return self.type.is_number or self.type.is_time


def scan(tables: Sequence[Table | DatabaseTable]) -> list[Batch]:
    """Return a batch for each table. They share one sample's worth of rows."""
    return [_scan(table, len(tables)) for table in tables]


@contextmanager
def readable(table: Table) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, OSError) as error:
        raise failure(table, error) from None


def _room(fields: int, sharers: int) -> int:
    return max(_FEWEST_SAMPLE_ROWS, min(SAMPLE_ROWS, SAMPLE_CELLS // max(1, fields)) // sharers)


def _scan(table: Table | DatabaseTable, sharers: int) -> Batch:
    if not isinstance(table, Table):
        from recommender.data.server_scan import scan_in_server

        return scan_in_server(table, _room(len(table.columns), sharers), partial(_scan, sharers=sharers))
    with readable(table):
        table.confirm(table.columns)
        fields = _fields(table)
        rows = table.count()
        room = _room(len(fields), sharers)
        picked = np.sort(np.random.default_rng(SAMPLE_SEED).choice(rows, min(rows, room), replace=False))
        sample, states = _measure(table, list(fields.values()), picked)
        columns = {
            name: _column(table, field, sample, _requests(place, field), states)
            for place, (name, field) in enumerate(fields.items())
        }
    return Batch(table.name, rows, sample.height if fields else len(picked), len(table.columns), columns, table.notes)


def _fields(table: Table) -> dict[str, _Field]:
    """Return each column, followed by its struct fields under their dotted names."""

    def within(field: _Field) -> Iterator[_Field]:
        yield field
        for inner in field.dtype.fields if isinstance(field.dtype, pl.Struct) else ():
            if inner.name.isidentifier():
                stored = field.stored.struct.field(inner.name)
                yield from within(_Field((*field.path, inner.name), instance(inner.dtype), stored))

    fields = (each for name in table.columns for each in within(_Field((name,), table.dtype(name), column(name))))
    return {".".join(f.path): f for f in fields if len(f.path) == 1 or ".".join(f.path) not in table.stored_schema}


def _requests(place: int, field: _Field) -> list[Request[Any]]:
    """Return the requests for a field's nulls and, if it has an order, for the ends and spread of its finite values."""
    nulls, finite = rq.Count(where=Field(f"is null {place}")), Field(f"finite {place}")
    return [nulls, rq.Extremes(finite), rq.Moments(finite)] if field.is_ordered else [nulls]


def _measure(table: Table, fields: Sequence[_Field], picked: Any) -> tuple[pl.DataFrame, _States]:
    """Return the picked rows, and the state of each field's requests."""
    stored = {f"stored {place}": column(name) for place, name in enumerate(table.columns)}
    values, requests = dict(stored), []
    for place, field in enumerate(fields):
        values[f"is null {place}"] = _typed(table, field).is_null()
        if field.is_ordered:
            value = _value(table, field)
            values[f"finite {place}"] = (
                pl.when(value.is_finite()).then(value) if field.type.kind is Kind.FLOAT else value
            )
        requests += _requests(place, field)
    sample = rq.FirstRows(tuple(map(Field, stored)), len(picked), _LONGEST_CELL, where=Field("is picked"))
    work = partial(_measure_run, table.name, values, picked, [*requests, sample])
    runs = table.map_rows(table.columns, work) if fields else []
    states = {each: reduce(_merged, (run[each] for run in runs), empty_state(each)) for each in (*requests, sample)}
    if (rows := cast("FirstRowsState", states.pop(sample)).rows).is_empty():
        return pl.DataFrame(schema=table.stored_schema), states
    return rows.rename(dict(zip(rows.columns, table.columns, strict=True))).rechunk(), states


def _merged(earlier: State, later: State) -> State:
    return earlier.merge(later)


def _measure_run(
    name: str,
    values: Mapping[str, pl.Expr],
    picked: Any,
    requests: Sequence[Request[Any]],
    rows: pl.LazyFrame,
    first_row: int,
) -> _States:
    is_picked = pl.col("row").is_in(
        pl.Series(picked[picked >= first_row - 1] - first_row + 1, dtype=pl.Int64).implode()
    )
    frame = (
        rows.select(**values).with_row_index("row").cast({"row": pl.Int64}).with_columns(is_picked.alias("is picked"))
    )
    engine = PolarsEngine({PRIMARY: Table(name, frame)}, datetime.now(UTC))
    answers = engine.measure(list(map(StateOf, requests)))
    if failure := next((each for each in answers.values() if isinstance(each, RuleError)), None):
        raise SourceError(f"cannot profile {name}: {failure}")
    return {request: cast("State", answers[StateOf(request)]) for request in requests}


def _typed(table: Table, field: _Field) -> pl.Expr:
    return table.value(field.path[0]) if len(field.path) == 1 else field.stored


def _value(table: Table, field: _Field) -> pl.Expr:
    """Return text as a plain string, a time as seconds, and what has no order as something that can be hashed."""
    value = _typed(table, field)
    if isinstance(field.dtype, pl.Datetime):
        return value.to_physical() / _PER_SECOND[field.dtype.time_unit]
    match field.type.kind:
        case Kind.DATE:
            return value.to_physical().cast(pl.Float64) * DAY
        case Kind.TEXT:
            return value.cast(pl.String)
        case Kind.FLOAT:
            return value.cast(pl.Float64)
        case Kind.OTHER:
            return pl.when(value.is_not_null()).then(True)
    return value


def _column(
    table: Table, field: _Field, sample: pl.DataFrame, requests: Sequence[Request[Any]], states: _States
) -> BatchColumn:
    name, held = field.path[0], field.type
    values = sample.select(value=_value(table, field)).to_series()
    numbers = instants = np.full(sample.height, np.nan)
    texts = None
    if held.is_number:
        numbers = _floats(values)
    elif held.is_time:
        instants = _floats(values)
    elif held.kind is Kind.TEXT:
        plain = sample.select(plain=table.plain(name)).to_series() if name in table.text_columns else values
        numbers, instants = _floats(plain.str.strip_chars()), _iso_instants(plain.str.strip_chars())
    listed = values.to_list()
    if held.kind is Kind.TEXT:
        texts = listed
    elif name in table.text_columns:
        texts = sample[name].to_list()
    if held.kind is Kind.FLOAT and values.is_nan().any():
        listed = [np.nan if value != value else value for value in listed]  # one object, so that they count as one
    nulls, *ordered = (states[request] for request in requests)
    totals = Totals.of(*ordered) if ordered else None
    return BatchColumn(
        field.path, held, nulls.rows, totals, listed, texts, numbers, instants, bool(table.ambiguity(name))
    )


def _floats(values: pl.Series) -> Floats:
    numbers = values.cast(pl.Float64, strict=False).to_numpy()
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _iso_instants(texts: pl.Series) -> Floats:
    """Return seconds since 1970, whole and with no regard to a zone."""
    clock = texts.str.extract(r"^(\d{4}-\d\d-\d\d)(?:$|[ T])") + texts.str.extract(r"^.{11}(\d\d:\d\d:\d\d)").fill_null(
        "00:00:00"
    )
    return _floats(clock.str.to_datetime("%Y-%m-%d%H:%M:%S", strict=False).dt.epoch("s"))
