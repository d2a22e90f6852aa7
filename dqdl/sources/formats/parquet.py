"""Parquet. Every way to a Parquet file comes through here: alone, in a folder, or in a Delta or Iceberg table.

Polars scans a file where it lies, so that only the columns in use are read. Where the footer shows something that
Polars would refuse or misread, pyarrow copies the file to a spool instead.

The footer's counts are checked, and so are the checksums of the columns in use.
"""

from __future__ import annotations

import threading
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import field, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from dqdl.common.immutables import frozen
from dqdl.frames.arrow_batches import spool_arrow
from dqdl.frames.columns import column
from dqdl.frames.nested import Change, change_leaves, children, leaves, with_leaves
from dqdl.sources.formats import calendars
from dqdl.sources.formats.parquet_footer import Footer, Leaf, read_footer
from dqdl.sources.options import ReadOptions
from dqdl.sources.table import Table
from dqdl.storage.failures import reading
from dqdl.storage.listing import StoredFile, each_file, is_s3
from dqdl.storage.partitions import Partition
from dqdl.vocabulary.types import MAX_DECIMAL_DIGITS

_SOURCE_COLUMN = "\0source"
_MAX_PARTITIONED_RUN = 1000  # each file of a scan pays for the partition values of all
_MAX_KNOWN_LAYOUTS = 1024

_known_layouts: dict[bytes, dict[str, pl.DataType] | None] = {}


class StoredColumn(NamedTuple):
    """A column's type as it is scanned, and the repair of each of its leaves, if any needs one."""

    dtype: pl.DataType
    repairs: tuple[Change | None, ...] = ()


@frozen(eq=False)
class ParquetFile:
    name: str  # stands for the file in messages
    footer: Footer
    columns: dict[str, StoredColumn]
    copy: pl.LazyFrame | None = None  # the rows, if pyarrow has read them

    @cached_property
    def frame(self) -> pl.LazyFrame:
        return scan([self])


@frozen(eq=False)
class ParquetTable(Table):
    source: ParquetFile | None = field(default=None, repr=False)


def read(source: StoredFile | Path, name: str, options: ReadOptions) -> Table:
    if isinstance(source, Path):
        source = StoredFile(str(source), source.stat().st_size, datetime.now(UTC))
    file = open_file(source, name)
    return ParquetTable(name, file.frame, options=options, source=file)


def file_of(table: Table) -> ParquetFile | None:
    """Return the Parquet file that the table is a bare scan of, if it is one."""
    file = table.source if isinstance(table, ParquetTable) else None
    return file if file and file.frame is table.frame else None


def open_file(file: StoredFile, name: str) -> ParquetFile:
    footer, outline = read_footer(file)
    if (schema := scanned_schema(footer, outline)) is not None:
        return ParquetFile(name, footer, _with_repairs(schema, footer))
    copy = _copy(footer)
    return ParquetFile(name, replace(footer, checksummed={}), _with_repairs(copy.collect_schema(), footer), copy)


def scan_tables(tables: Sequence[Table], partitions: Sequence[Partition]) -> list[pl.LazyFrame]:
    """Return the tables' rows in order, with their partition columns, in as few scans as their types allow."""
    files = list(filter(None, map(file_of, tables)))
    if len(files) < len(tables):
        return [
            table.frame.with_columns(pl.lit(value, pl.String).alias(key) for key, value in partition.items())
            for table, partition in zip(tables, partitions, strict=True)
        ]
    frames = []
    for run in runs(files, [tuple(partition) for partition in partitions]):
        values = [pl.Series(key, [each[key] for each in partitions[run]], pl.String) for key in partitions[run.start]]
        frames.append(scan(files[run], values))
    return frames


def runs(files: Sequence[ParquetFile], kinds: Sequence[Hashable]) -> Iterator[slice]:
    """Yield the neighbours that one `scan` can take: those of one kind that agree on every column that they share."""
    start = 0
    columns: dict[str, StoredColumn] = {}
    for place, file in enumerate(files):
        first = files[start]
        if place and not (
            kinds[place] == kinds[start]
            and not (kinds[start] and place - start == _MAX_PARTITIONED_RUN)
            and file.copy is first.copy is None
            and is_s3(file.footer.file.uri) == is_s3(first.footer.file.uri)
            and all(columns.get(name, stored) == stored for name, stored in file.columns.items())
        ):
            yield slice(start, place)
            start, columns = place, {}
        columns.update(file.columns)
    yield slice(start, len(files))


def scan(files: Sequence[ParquetFile], constants: Sequence[pl.Series] = ()) -> pl.LazyFrame:
    """Return the rows of a run. Each of the `constants` is a further column, and has one value for each file."""
    columns = {name: stored for file in files for name, stored in file.columns.items()}
    sources = [file.footer.file.uri for file in files]
    is_told_apart = bool(constants) and len(files) > 1
    if (frame := files[0].copy) is None:
        schema = {name: stored.dtype for name, stored in columns.items()}
        frame = _scan(sources, schema=schema, include_file_paths=_SOURCE_COLUMN if is_told_apart else None)
    checksummed = {name for file in files for name in file.footer.checksummed}
    values = []
    for name, (dtype, repairs) in columns.items():
        if repairs or name in checksummed:
            value = column(name)
            if name in checksummed:  # Polars drops this from the plan with the column, if nothing uses it
                value = value.map_batches(_Verifier(files, name), dtype, is_elementwise=True)
            values.append(change_leaves(value, dtype, repairs).alias(name))
    if is_told_apart:
        # Polars' own partitioning would read folders above the table too, and take `01` for 1.
        position = pl.col(_SOURCE_COLUMN).cast(pl.Enum(sources)).to_physical()
        values += [pl.lit(each.implode()).list.get(position).alias(each.name) for each in constants]
        return frame.with_columns(values).drop(_SOURCE_COLUMN)
    values += [pl.lit(each).first().alias(each.name) for each in constants]
    return frame.with_columns(values) if values else frame


class _Verifier:
    """Passes on a column's batches, once all of its pages have matched their checksums."""

    def __init__(self, files: Sequence[ParquetFile], name: str) -> None:
        self._files, self._name = files, name
        self._lock = threading.Lock()

    def __call__(self, values: pl.Series) -> pl.Series:
        with self._lock:
            each_file(self._verify, self._files, [file.footer.file for file in self._files])
            self._files = ()
        return values

    def _verify(self, file: ParquetFile) -> None:
        with reading(file.name):
            file.footer.verify(self._name)


def _scan(sources: list[str], **settings: Any) -> pl.LazyFrame:
    if is_s3(sources[0]):
        from dqdl.storage import s3

        storage = {**s3.place(sources[0]), **s3.polars_waits()}
        settings |= {"storage_options": storage, "credential_provider": s3.expiring_credentials}
    # Statistics that are wrong, as old writers' are of text and most writers' of NaN, would have a filter skip rows.
    return pl.scan_parquet(
        sources, glob=False, hive_partitioning=False, use_statistics=False, missing_columns="insert", **settings
    )


def scanned_schema(footer: Footer, outline: bytes) -> dict[str, pl.DataType] | None:
    """Return the types in which to have Polars scan the file, or None if it cannot."""
    if footer.rows != footer.stated_rows or footer.has_rare_encoding:
        return None
    if len(_known_layouts) > _MAX_KNOWN_LAYOUTS:
        _known_layouts.clear()
    try:
        return _known_layouts[footer.layout]
    except KeyError:
        return _known_layouts.setdefault(footer.layout, _scanned_types(footer.leaves, outline))


def _scanned_types(stored: Sequence[Leaf], outline: bytes) -> dict[str, pl.DataType] | None:
    try:
        schema = pl.read_parquet_schema(outline)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        return None
    found = [leaf for dtype in schema.values() for leaf in leaves(dtype)]
    if "" in schema or len(found) != len(stored) or any(leaf.precision > MAX_DECIMAL_DIGITS for leaf in stored):
        return None
    if any(isinstance(dtype, pl.BaseExtension) for dtype in found) or any(map(_repeats_a_name, schema.values())):
        return None
    # Polars would take Spark's INT96 timestamps for nanoseconds, and turn any year past 2262, such as 9999, into 2262.
    wanted = (
        pl.Datetime("us") if leaf.is_int96 and dtype == pl.Datetime("ns") else dtype
        for leaf, dtype in zip(stored, found, strict=True)
    )
    scanned = {name: with_leaves(dtype, wanted) for name, dtype in schema.items()}
    # It cannot be asked for another unit inside a map.
    return None if any(scanned[name] != dtype and _has_map(dtype) for name, dtype in schema.items()) else scanned


def _repeats_a_name(dtype: pl.DataType) -> bool:
    is_repeated = isinstance(dtype, pl.Struct) and len(dtype.to_schema()) < len(dtype.fields)
    return is_repeated or any(map(_repeats_a_name, children(dtype)))


def _has_map(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.Map) or any(map(_has_map, children(dtype)))


def _copy(footer: Footer) -> pl.LazyFrame:
    import pyarrow
    import pyarrow.parquet

    settings = {"coerce_int96_timestamp_unit": "us", "page_checksum_verification": True, "pre_buffer": False}
    with pyarrow.OSFile(str(footer.file.on_disk())) as stored, pyarrow.parquet.ParquetFile(stored, **settings) as file:
        if footer.rows == footer.stated_rows:
            batches = file.iter_batches()
        else:  # pyarrow sizes its batches by the stated total
            batches = (
                batch for number in range(file.num_row_groups) for batch in file.read_row_group(number).to_batches()
            )
        return spool_arrow(batches, file.schema_arrow, footer.rows)


def _with_repairs(schema: Mapping[str, pl.DataType], footer: Footer) -> dict[str, StoredColumn]:
    stored = iter(footer.leaves)
    columns = {}
    for name, dtype in schema.items():
        repairs = tuple(_repair(next(stored), leaf, footer) for leaf in leaves(dtype))
        columns[name] = StoredColumn(dtype, repairs if any(repairs) else ())
    return columns


def _repair(stored: Leaf, dtype: pl.DataType, footer: Footer) -> Change | None:
    if stored.is_text and isinstance(dtype, pl.Binary):  # JSON and enums
        return _as_text
    if stored.is_date and isinstance(dtype, pl.Datetime):  # Arrow's date64
        return _as_date
    return calendars.rebase(footer.metadata, dtype, is_int96=stored.is_int96)


def _as_text(values: pl.Expr) -> pl.Expr:
    return values.cast(pl.String)


def _as_date(values: pl.Expr) -> pl.Expr:
    return values.cast(pl.Date)
