"""Writes rows as files that no reader sees yet."""

from __future__ import annotations

import itertools
import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote

import polars as pl

from catalog_adapter.catalog.hive_types import hive_type
from catalog_adapter.jobs.targets.base import ROWS_FILE, Address, Write
from catalog_adapter.jobs.targets.keys import partition_label
from catalog_adapter.jobs.targets.schema_fit import RUN_COLUMN
from catalog_adapter.runtime.errors import RefusalError
from dqdl.common.names import find_column, unknown
from dqdl.frames.columns import column
from dqdl.sources.row_files import flat, for_spreadsheets, has_floats, json_object
from dqdl.sources.table import Table
from dqdl.storage.partitions import NULL_PARTITION

if TYPE_CHECKING:
    from polars.io.partition import FileProviderArgs

_LONGEST_NAME = 255
_COMPRESSED = {"gzip": ".gz", "zstd": ".zst"}

_AsLine = Callable[[Mapping[str, pl.DataType]], pl.Expr]


class StagedFile(NamedTuple):
    name: str  # with no suffix, so that no reader's glob can match it before it is published
    partition: list[str]  # the folders that it goes in
    rows: int
    size: int


def partition_keys(address: Address, schema: pl.Schema) -> list[str]:
    keys = []
    for written in address.partition_by:
        if (name := find_column(written, schema)) is None:
            raise RefusalError(f"partition_by: its input has {unknown('column', written, schema)}")
        if schema[name].is_nested() or schema[name] == pl.Binary:
            raise RefusalError(f'partition_by: "{name}" is {hive_type(schema[name])}, which cannot name a partition')
        keys.append(name)
    if len(keys) == len(schema):
        raise RefusalError("partition_by: it takes every column, and so leaves none to store")
    return keys


def described(frame: pl.LazyFrame) -> dict[str, str]:
    return {name: hive_type(dtype) for name, dtype in frame.collect_schema().items()}


def stage_whole(address: Address, frame: pl.LazyFrame, folder: Path) -> Write:
    """Stage the rows as one Parquet file, for a target that writes its own files."""
    partition_keys(address, frame.collect_schema())
    frame.sink_parquet(folder / ROWS_FILE, compression="lz4", statistics=False, sync_on_close="all")
    return Write(address, folder.name, _rows_in(staged_rows(folder)), described(frame))


def staged_rows(folder: Path, name: str = ROWS_FILE) -> pl.LazyFrame:
    return pl.scan_parquet(folder / name, glob=False, hive_partitioning=False)


def number_texts(table: Table) -> list[str]:
    """Return the columns of a fitted table that hold numbers in their source's characters."""
    return [name for name in table.text_columns if table.dtype(name).is_numeric()]


def stage_files(address: Address, frame: pl.LazyFrame, folder: Path, numbers: Collection[str] = ()) -> list[StagedFile]:
    """Write the rows under new names, so that many writers can work for one target. `numbers` are `number_texts`."""
    keys = partition_keys(address, schema := frame.collect_schema())
    if address.format == "jsonl" and numbers:
        return _stage(address, frame, folder, partial(json_object, numbers=numbers))
    floats = {name: dtype for name, dtype in schema.items() if has_floats(dtype) and name not in keys}
    if address.format != "jsonl" or not floats:
        return _stage(address, frame, folder)
    if not any(dtype.is_nested() for dtype in floats.values()):
        # Polars' writer is twice as fast, but makes null of NaN. So it is tried, with a cast that fails on one.
        finite = (pl.when((value * 0).cast(pl.Int8) == 0).then(value) for value in map(column, floats))
        with suppress(pl.exceptions.InvalidOperationError):
            return _stage(address, frame.with_columns(finite), folder)
    return _stage(address, frame, folder, json_object)


def _stage(address: Address, frame: pl.LazyFrame, folder: Path, as_line: _AsLine | None = None) -> list[StagedFile]:
    keys, partitions = partition_keys(address, schema := frame.collect_schema()), {}

    def name_file(values: Sequence[str | None] = ()) -> str:
        partitions[name := uuid.uuid4().hex] = list(map(_folder_name, keys, values))
        return name

    def provide(file: FileProviderArgs) -> str:
        return name_file(file.partition_keys.row(0))

    labels = {f"\0{key}": partition_label(key, schema[key]) for key in keys}
    stored = frame.with_columns(**labels).drop(pl.selectors.by_name(keys))
    to = (
        pl.PartitionBy(folder, key=list(labels), include_key=False, file_path_provider=provide)
        if keys
        else folder / name_file()
    )
    _sink(stored, to, address, as_line)
    return [
        StagedFile(name, each, _count(folder / name, address.format), (folder / name).stat().st_size)
        for name, each in partitions.items()
    ]


def final_paths(address: Address, files: Sequence[StagedFile], run_id: str) -> dict[str, str]:
    """Map each staged name to its path in the target. The paths sort in the order given."""
    if any(len(name) > _LONGEST_NAME for file in files for name in file.partition):
        raise RefusalError(f"a partition's value is too long for a folder's name, which has {_LONGEST_NAME} characters")
    codec = "" if address.format == "parquet" else _COMPRESSED.get(address.compression or "", "")
    digits = max(5, len(str(len(files))))
    return {
        file.name: "/".join([*file.partition, f"part-{run_id}-{number:0{digits}}.{address.format}{codec}"])
        for number, file in enumerate(files)
    }


def _folder_name(key: str, value: str | None) -> str:
    if value == NULL_PARTITION:
        return f"{quote(key, safe='')}=%5F{value[1:]}"
    return f"{quote(key, safe='')}={NULL_PARTITION if value is None else quote(value, safe='')}"


def _sink(frame: pl.LazyFrame, to: Path | pl.PartitionBy, address: Address, as_line: _AsLine | None) -> None:
    default = "snappy" if address.format == "parquet" else "none"
    codec = address.compression or default
    settings: dict[str, Any] = {"compression": "uncompressed" if codec == "none" else codec, "sync_on_close": "all"}
    schema = frame.collect_schema()
    if address.format == "parquet":
        frame.sink_parquet(to, **settings)
    elif as_line:
        labels = [name for name in schema if name.startswith("\0")]
        line = as_line({name: dtype for name, dtype in schema.items() if name not in labels}).alias("line")
        lines = frame.select(line, *map(column, labels))
        lines.sink_csv(to, check_extension=False, include_header=False, quote_style="never", **settings)
    elif address.format == "jsonl":
        binary = (flat(name, dtype) for name, dtype in schema.items() if dtype == pl.Binary)
        frame.with_columns(binary).sink_ndjson(to, check_extension=False, **settings)
    else:
        # People open a quarantine in a spreadsheet. Loaded rows are for programs, and stay as they were checked.
        rows = (
            for_spreadsheets(frame) if RUN_COLUMN in schema else frame.select(itertools.starmap(flat, schema.items()))
        )
        is_one_column = sum(not name.startswith("\0") for name in schema) == 1  # whose null would be a blank line
        rows.sink_csv(to, check_extension=False, null_value='""' if is_one_column else None, **settings)


def _rows_in(frame: pl.LazyFrame) -> int:
    return Table("", frame).count()


def _count(path: Path, format: str) -> int:
    if format == "parquet":
        return _rows_in(pl.scan_parquet(path, glob=False, hive_partitioning=False))
    if format == "csv":
        return _rows_in(pl.scan_csv(path, glob=False, infer_schema=False))
    return _rows_in(pl.scan_lines(path, glob=False))
