"""Reads whatever the user has into a `Batch`, in bounded memory. On Spark the executors do the reading."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from dqdl.frames.columns import column, detached, instance
from dqdl.frames.dtypes import from_polars
from dqdl.frames.scans import scan_batches
from dqdl.sources import reader
from dqdl.sources.reader import failure
from dqdl.sources.table import Table
from dqdl.vocabulary.types import DataType, Kind
from recommender.data.batch import DAY, Batch, BatchColumn, Floats, Totals


def read(data: object) -> Table:
    if isinstance(data, Table):
        return data
    if "pyspark" in sys.modules:
        from dqdl.engines.spark.tables.reader import as_readers_table

        if table := as_readers_table(data):
            return table
    return reader.read(data)


SAMPLE_ROWS, SAMPLE_CELLS, SAMPLE_SEED = 100_000, 2_000_000, 0
_FEWEST_SAMPLE_ROWS = 1_000
_CHUNK_CELLS = 5_000_000
_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}


class _Field(NamedTuple):
    path: tuple[str, ...]
    dtype: pl.DataType
    stored: pl.Expr

    @property
    def type(self) -> DataType:
        return from_polars(self.dtype)


def scan(tables: Sequence[Table]) -> list[Batch]:
    """The tables share one sample's worth of rows."""
    return [_scan(table, len(tables)) for table in tables]


@contextmanager
def readable(table: Table) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, OSError) as error:
        raise failure(table, error) from None


def _scan(table: Table, sharers: int) -> Batch:
    with readable(table):
        table.confirm(table.columns)
        fields = _fields(table)
        rows = table.count()
        room = max(_FEWEST_SAMPLE_ROWS, min(SAMPLE_ROWS, SAMPLE_CELLS // max(1, len(fields))) // sharers)
        picked = np.sort(np.random.default_rng(SAMPLE_SEED).choice(rows, min(rows, room), replace=False))
        sample, summaries = _pass(table, list(fields.values()), picked)
        columns = {
            name: _column(table, field, sample, [summary[place] for summary in summaries])
            for place, (name, field) in enumerate(fields.items())
        }
    return Batch(table.name, rows, sample.height if fields else len(picked), len(table.columns), columns, table.notes)


def _fields(table: Table) -> dict[str, _Field]:
    """Each column, followed by its struct fields under their dotted names."""

    def within(field: _Field) -> Iterator[_Field]:
        yield field
        for inner in field.dtype.fields if isinstance(field.dtype, pl.Struct) else ():
            if inner.name.isidentifier():
                stored = field.stored.struct.field(inner.name)
                yield from within(_Field((*field.path, inner.name), instance(inner.dtype), stored))

    fields = (each for name in table.columns for each in within(_Field((name,), table.dtype(name), column(name))))
    return {".".join(f.path): f for f in fields if len(f.path) == 1 or ".".join(f.path) not in table.stored_schema}


def _pass(table: Table, fields: Sequence[_Field], picked: Any) -> tuple[pl.DataFrame, list[tuple[Any, ...]]]:
    """The picked rows, and for each chunk of the table a summary of each field."""
    summary = [_summary(table, field).alias(str(place)) for place, field in enumerate(fields)]
    runs = table.map_rows(table.columns, partial(_pass_over_run, summary, picked)) if fields else []
    parts = [pl.DataFrame(schema=table.stored_schema), *(part for parts, _ in runs for part in parts)]
    return pl.concat(parts, rechunk=True), [each for _, summaries in runs for each in summaries]


def _pass_over_run(
    summary: Sequence[pl.Expr], picked: Any, rows: pl.LazyFrame, first_row: int
) -> tuple[list[pl.DataFrame], list[tuple[Any, ...]]]:
    parts, summaries, done = [], [], first_row - 1
    for chunk in scan_batches(rows, _CHUNK_CELLS // len(summary) + 1):
        first, last = np.searchsorted(picked, [done, done + chunk.height])
        parts.append(detached(chunk[picked[first:last] - done]))
        summaries.append(chunk.select(summary).row(0))
        done += chunk.height
    return parts, summaries


def _value(table: Table, field: _Field) -> pl.Expr:
    """Text as a plain string, a time as seconds, and what has no order as something that can be hashed."""
    value = table.value(field.path[0]) if len(field.path) == 1 else field.stored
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


def _summary(table: Table, field: _Field) -> pl.Expr:
    nulls = (table.value(field.path[0]) if len(field.path) == 1 else field.stored).null_count().alias("nulls")
    if not (field.type.is_number or field.type.is_time):
        return pl.struct(nulls)
    value = _value(table, field)
    finite = value.filter(value.is_finite()) if field.type.kind is Kind.FLOAT else value
    number = finite.cast(pl.Float64)
    return pl.struct(
        nulls,
        size=finite.count(),
        minimum=finite.min(),
        maximum=finite.max(),
        mean=number.mean(),
        variance=number.var(ddof=0),
    )


def _column(table: Table, field: _Field, sample: pl.DataFrame, summaries: Sequence[dict[str, Any]]) -> BatchColumn:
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
    nulls = sum(summary.pop("nulls") for summary in summaries)
    totals = Totals.merged([Totals(**summary) for summary in summaries if summary.get("size")])
    return BatchColumn(field.path, held, nulls, totals, listed, texts, numbers, instants, bool(table.ambiguity(name)))


def _floats(values: pl.Series) -> Floats:
    numbers = values.cast(pl.Float64, strict=False).to_numpy()
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _iso_instants(texts: pl.Series) -> Floats:
    """To the second, and with no regard to a zone."""
    clock = texts.str.extract(r"^(\d{4}-\d\d-\d\d)(?:$|[ T])") + texts.str.extract(r"^.{11}(\d\d:\d\d:\d\d)").fill_null(
        "00:00:00"
    )
    return _floats(clock.str.to_datetime("%Y-%m-%d%H:%M:%S", strict=False).dt.epoch("s"))
