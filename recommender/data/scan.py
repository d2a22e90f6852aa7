"""Reads whatever the user has into a `Batch`, in bounded memory. On Spark the executors do the reading."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from dqdl.engines.polars.inferred_types import TypeChecker
from dqdl.frames.columns import column
from dqdl.frames.scans import require_all_rows
from dqdl.sources import databases, reader
from dqdl.sources.reader import failure
from dqdl.sources.table import Table
from dqdl.vocabulary.types import Kind
from recommender.data.batch import Batch, BatchColumn, Floats, Totals
from recommender.data.fields import ProfiledField, fields_of
from recommender.data.summaries import FieldSummary, RowsSummary, RunSummarizer, take
from recommender.data.typed_copies import MOST_BYTES_HELD, TypedCopy, typed_part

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
_SMALL_SAMPLE = 0.2  # of the rows; trying rules on a larger one first would save nothing
ISO_DAY = r"^\s*(\d{4}-\d\d-\d\d)(?:\s*$|[ T])"


def scan(tables: Sequence[Table | DatabaseTable], *, copying: bool = False) -> list[Batch]:
    """Return a batch for each table. They share one sample's worth of rows. With `copying`, each may get a copy."""
    return [_scan(table, len(tables), copying=copying) for table in tables]


@contextmanager
def readable(table: Table) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise failure(table, error) from None


def _room(fields: int, sharers: int) -> int:
    return max(_FEWEST_SAMPLE_ROWS, min(SAMPLE_ROWS, SAMPLE_CELLS // max(1, fields)) // sharers)


def _scan(table: Table | DatabaseTable, sharers: int, *, copying: bool = False) -> Batch:
    if not isinstance(table, Table):
        from recommender.data.server_scan import scan_in_server

        return scan_in_server(table, _room(len(table.columns), sharers), partial(_scan, sharers=sharers))
    with readable(table):
        if table.shards or table.whole:
            table.confirm(table.columns)
        # The scan tests the inferred types as it goes, and is made again if one was wrong.
        while True:
            batch = _scan_as_inferred(table, sharers, copying=copying)
            if not table.confirm(table.columns):
                return batch
            del batch  # or its copy would stay in memory beside the next


def _scan_as_inferred(table: Table, sharers: int, *, copying: bool) -> Batch:
    fields, rows = fields_of(table), table.count()
    size = min(rows, _room(len(fields), sharers))
    if not fields:
        return Batch(table.name, rows, size, 0, {}, table.notes)
    suspects = {name: each for name in table.columns if (each := table.suspects(name)) is not None}
    converted = [name for name in table.columns if name in table.text_columns and table.dtype(name) != pl.String]
    named = {f"value {name}": field for name, field in fields.items()}
    values = {name: field.typed(table) for name, field in named.items()}
    values |= {f"stored {name}": column(name) for name in table.columns if name in table.text_columns}
    values |= {f"suspects {name}": each for name, each in suspects.items()}
    picked = np.sort(np.random.default_rng(SAMPLE_SEED).choice(rows, size, replace=False))
    work = RunSummarizer(table.name, named, values, picked)

    as_stored = table.text_columns.difference(converted)
    kept = {name: f"stored {name}" if name in as_stored else f"value {name}" for name in table.columns}
    checks = [take([f"suspects {name}"], partial(TypeChecker, table, name)) for name in suspects]
    copier = take(list(kept.values()), partial(TypedCopy, table, converted, rows, MOST_BYTES_HELD // sharers))
    riders = [*checks, copier] if copying else checks

    runs = table.map_rows(table.columns, work.run if table.shards else partial(work.run, riders=riders))
    found = reduce(RowsSummary.merge, runs, work.nothing())
    require_all_rows(table.name, found.rows, rows)
    sample = pl.concat(found.sample or [table.frame.clear().select(**values).collect()], rechunk=True)
    comparable = sample.select(field.comparable(pl.col(name)).alias(name) for name, field in named.items())
    columns = {
        name: _column(
            table, field, comparable[f"value {name}"], sample.get_column(f"stored {name}", default=None), summary
        )
        for (name, field), summary in zip(fields.items(), found.fields, strict=True)
    }
    sampled = (
        typed_part(table, converted, sample.select(pl.col(held).alias(name) for name, held in kept.items()).lazy())
        if copying and size < _SMALL_SAMPLE * rows
        else None
    )
    return Batch(table.name, rows, size, len(table.columns), columns, table.notes, found.riders.get(copier), sampled)


def _column(
    table: Table, field: ProfiledField, values: pl.Series, stored: pl.Series | None, summary: FieldSummary
) -> BatchColumn:
    """`values` are the comparable ones of the sample, and `stored` its characters if it is a text file's."""
    name, held = field.path[0], field.type
    numbers = instants = np.broadcast_to(np.nan, len(values))
    texts, is_standard = None if table.is_converted(name) else stored, False  # no rule can see the files' characters
    if texts is not None:
        is_standard = not table.reading(name).is_declared and table.plain(name).meta.eq(column(name))
    if held.is_number:
        numbers = _floats(values)
    elif held.is_time:
        instants = _floats(values)
    elif held.kind is Kind.TEXT:
        plain = values if stored is None else stored.to_frame(name).select(plain=table.plain(name)).to_series()
        plain = plain.str.strip_chars()
        texts, numbers = values, _floats(plain)
        instants = _iso_instants(plain) if plain.str.contains(ISO_DAY).any() else instants
    return BatchColumn(
        field.path,
        held,
        summary.nulls,
        Totals.of(summary.ends, summary.moments),
        values,
        texts,
        numbers,
        instants,
        ambiguous=bool(table.ambiguity(name)),
        is_standard=is_standard,
    )


def _floats(values: pl.Series) -> Floats:
    numbers = values.cast(pl.Float64, strict=False).to_numpy()
    return np.where(is_infinite, np.nan, numbers) if (is_infinite := np.isinf(numbers)).any() else numbers


def _iso_instants(texts: pl.Series) -> Floats:
    """Return seconds since 1970, whole and with no regard to a zone."""
    clock = texts.str.extract(r"^.{11}(\d\d:\d\d:\d\d)").fill_null("00:00:00")
    moments = (texts.str.extract(ISO_DAY) + clock).str.to_datetime("%Y-%m-%d%H:%M:%S", strict=False)
    return _floats(moments.dt.epoch("s"))
