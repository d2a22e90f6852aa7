"""Parquet, scanned where it lies, so that only the columns in use are read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import polars as pl

from dqdl.sources.columns import column
from dqdl.sources.files import is_s3
from dqdl.sources.options import ReadOptions
from dqdl.sources.partitions import Partition
from dqdl.sources.table import Table

_SOURCE_COLUMN = "\0source"
_MAX_PARTITIONED_RUN = 1000  # each file of a scan pays for the partition values of all


class Part(NamedTuple):
    source: str
    schema: pl.Schema
    partition: Partition


def read(source: str, name: str, options: ReadOptions) -> Table:
    frame = _scan([source])
    schema = frame.collect_schema()
    if int96 := {field: dtype for field, dtype in _in_microseconds(schema) if _can_read(source, field, dtype)}:
        frame = _scan([source], schema={**schema, **int96})
    return Table(name, frame, options=options)


def scan_together(parts: Sequence[Part]) -> list[pl.LazyFrame]:
    """The files in order, with their partition columns, in as few scans as their types allow."""
    return [_scan_run(run, schema) for run, schema in _runs(parts)]


def _runs(parts: Sequence[Part]) -> Iterator[tuple[list[Part], dict[str, pl.DataType]]]:
    """Neighbours that agree on the type of every column that they share."""
    run: list[Part] = []
    schema: dict[str, pl.DataType] = {}
    for part in parts:
        agrees = all(schema.get(name, dtype) == dtype for name, dtype in part.schema.items())
        is_full = part.partition and len(run) == _MAX_PARTITIONED_RUN
        if run and (is_full or not agrees or not _same_kind(part, run[0])):
            yield run, schema
            run, schema = [], {}
        run.append(part)
        schema.update(part.schema)
    yield run, schema


def _same_kind(part: Part, other: Part) -> bool:
    return part.partition.keys() == other.partition.keys() and is_s3(part.source) == is_s3(other.source)


def _scan_run(run: Sequence[Part], schema: dict[str, pl.DataType]) -> pl.LazyFrame:
    sources = [part.source for part in run]
    if not run[0].partition:
        return _scan(sources, schema=schema, missing_columns="insert")
    # Polars' own partitioning would read folders above the table too, and take `01` for 1.
    frame = _scan(sources, schema=schema, missing_columns="insert", include_file_paths=_SOURCE_COLUMN)
    position = pl.col(_SOURCE_COLUMN).cast(pl.Enum(sources)).to_physical()
    values = {key: pl.Series([part.partition[key] for part in run], dtype=pl.String) for key in run[0].partition}
    partitioned = frame.with_columns(
        pl.lit(each.implode()).list.get(position).alias(key) for key, each in values.items()
    )
    return partitioned.drop(_SOURCE_COLUMN)


def _scan(sources: list[str], **settings: Any) -> pl.LazyFrame:
    if is_s3(sources[0]):
        from dqdl.sources import s3

        storage = {**s3.place(sources[0]), **s3.polars_waits()}
        settings |= {"storage_options": storage, "credential_provider": s3.expiring_credentials}
    return pl.scan_parquet(sources, glob=False, hive_partitioning=False, **settings)


def _in_microseconds(schema: pl.Schema) -> Iterator[tuple[str, Any]]:
    """The columns that may hold Spark's INT96 timestamps, with the type that Spark gives them.

    Polars reads those as nanoseconds, and turns any year outside 1677 to 2262, such as 9999, into 2262.
    """
    for name, dtype in schema.items():
        if (coarser := _coarsened(dtype)) != dtype:
            yield name, coarser


def _coarsened(dtype: Any) -> Any:
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _coarsened(field.dtype) for field in dtype.fields})
    if isinstance(dtype, pl.List):
        return pl.List(_coarsened(dtype.inner))
    return pl.Datetime("us") if dtype == pl.Datetime("ns") else dtype


def _can_read(source: str, name: str, dtype: pl.DataType) -> bool:
    """Only an INT96 column can be read in another unit than Polars first gives it."""
    try:
        _scan([source], schema={name: dtype}, extra_columns="ignore").select(column(name)).head(1).collect()
    except pl.exceptions.SchemaError:
        return False
    return True
