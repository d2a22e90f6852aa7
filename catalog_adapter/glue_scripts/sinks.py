"""Writes files under Glue's names for them, beside those that are there."""

from __future__ import annotations

import itertools
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from pyspark.sql import Column as Value
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, MapType, NullType, StructField, StructType

from catalog_adapter.catalog.errors import NotFoundError
from catalog_adapter.catalog.names import TableName
from catalog_adapter.catalog.records import Column, Database, Partition, TableRecord
from catalog_adapter.glue_scripts.columns import column
from catalog_adapter.glue_scripts.environment import Environment
from catalog_adapter.glue_scripts.refusals import NotSupportedError, Options
from dqdl.errors import UsageError
from dqdl.sources.options import ReadOptions
from dqdl.storage.listing import is_s3
from dqdl.storage.partitions import partition_of
from dqdl.storage.scratch import process_file
from dqdl.storage.temporary import draft_of

OF_SINKS = ("path", "partitionKeys", "compression", "enableUpdateCatalog", "updateBehavior")
_OF_FORMATS = {
    "csv": ("writeHeader", "withHeader", "separator", "quoteChar", "optimizePerformance"),
    "json": (),
    "orc": (),
    "parquet": ("useGlueParquetWriter", "blockSize", "pageSize"),
}
_SUFFIXES = {
    "none": "",
    "uncompressed": "",
    "snappy": ".snappy",
    "gzip": ".gz",
    "bzip2": ".bz2",
    "lz4": ".lz4",
    "zstd": ".zst",
}


class Written(NamedTuple):
    location: str
    format: str
    keys: Sequence[str]
    folders: Sequence[str]  # of partitions, below the location
    options: ReadOptions  # by which to read it back


def write_files(
    environment: Environment,
    frame: DataFrame,
    options: Options,
    format: str,
    format_options: Mapping[str, Any] | None,
    context: str,
) -> Written:
    if (format := format.lower().replace("glueparquet", "parquet")) not in _OF_FORMATS:
        raise NotSupportedError(f'writing the format "{format}"')
    spelling = Options(f"writing {format}", format_options, (*_OF_FORMATS[format], "compression"))
    location, keys = (
        environment.buckets.place(options.required("path")).rstrip("/"),
        list(options.get("partitionKeys") or ()),
    )
    chosen = spelling if spelling.get("compression") else options
    codec = chosen.choice("compression", "snappy" if format in ("parquet", "orc") else "none", *_SUFFIXES)
    settings, reading = _text_settings(spelling) if format == "csv" else ({"ignoreNullFields": "false"}, ReadOptions())
    if frame.isEmpty():
        return Written(location, format, keys, (), reading)
    writer = frame.select(*(_storable(each, format).alias(each.name) for each in frame.schema)).write
    staged = process_file()
    writer.format(format).options(compression=codec, **settings).partitionBy(*keys).save(str(staged))
    parts = sorted(staged.rglob("part-*"))
    folders = [part.parent.relative_to(staged).as_posix().removeprefix(".") for part in parts]
    for run in _runs(context, location):
        places = [
            "/".join(filter(None, [location, folder, _name(run, at, format, codec)]))
            for at, folder in enumerate(folders)
        ]
        if is_s3(location) or not any(Path(each).exists() for each in places):
            break
    for part, place in zip(parts, places, strict=True):
        put(part, place)
    shutil.rmtree(staged)
    return Written(location, format, keys, list(dict.fromkeys(folders)), reading)


def _storable(field: StructField, format: str) -> Value:
    if format == "csv" and isinstance(field.dataType, ArrayType | MapType | StructType):
        return F.to_json(column(field.name))
    return column(field.name).cast("string" if isinstance(field.dataType, NullType) else field.dataType)


def _text_settings(options: Options) -> tuple[dict[str, str], ReadOptions]:
    header, separator = options.flag("writeHeader", default=True), options.get("separator", ",")
    quote = "" if str(options.get("quoteChar")) == "-1" else options.get("quoteChar", '"')
    settings = {"header": str(header), "sep": separator, "quote": quote, "escape": quote or "\\", "emptyValue": ""}
    blanks = dict.fromkeys(("ignoreLeadingWhiteSpace", "ignoreTrailingWhiteSpace"), "false")
    times = {"timestampFormat": "yyyy-MM-dd HH:mm:ss.SSSSSS"}
    return settings | blanks | times, ReadOptions(separator=separator, header=header, quote=quote)


def _runs(context: str, location: str) -> Iterator[str]:
    """Yield names for the run, of which the first that is free is taken."""
    if not context or "/" in context or is_s3(location):
        return map(str, itertools.count(time.time_ns() // 10**6))
    return (f"{context}-{number}" for number in itertools.count(1))


def _name(run: str, part: int, format: str, codec: str) -> str:
    if format in ("parquet", "orc"):
        return f"run-{run}-part-block-0-r-{part:05}-{codec if _SUFFIXES[codec] else 'uncompressed'}.{format}"
    return f"run-{run}-part-r-{part:05}{_SUFFIXES[codec]}"


def put(file: Path, place: str) -> None:
    if is_s3(place):
        from dqdl.storage import s3

        s3.client().upload_file(str(file), *place.removeprefix("s3://").split("/", 1))
        return
    Path(place).parent.mkdir(parents=True, exist_ok=True)
    with draft_of(Path(place)) as draft:
        shutil.copyfile(file, draft)


def require_fit(environment: Environment, name: TableName, options: Options, format: str) -> None:
    """Refuse to write files that would spoil a table which the catalog has."""
    try:
        known = environment.catalog.table(name)
    except NotFoundError:
        return
    place, kind = environment.buckets.place, {"glueparquet": "parquet", "jsonl": "json"}
    for what, theirs, ours in (
        ("location", place(known.location).rstrip("/"), place(options.required("path")).rstrip("/")),
        ("format", kind.get(known.format, known.format), kind.get(format.lower(), format.lower())),
        (
            "partition keys",
            list(map(str.lower, known.key_names)),
            list(map(str.lower, options.get("partitionKeys") or ())),
        ),
    ):
        if theirs != ours:
            raise UsageError(f"the catalog gives {name} the {what} {theirs}, and the script writes {ours}")


def register(environment: Environment, name: TableName, frame: DataFrame, written: Written, *, alters: bool) -> None:
    """Put the table and its new partitions in the catalog. Only if it `alters` does a known table get our columns."""
    if not frame.columns:  # its source had nothing new
        return
    catalog = environment.catalog
    if name.database not in [each.name for each in catalog.databases()]:
        catalog.put_database(Database(name.database))
    held = {each.name: Column(each.name, _hive_type(each.dataType.simpleString())) for each in frame.schema}
    keys = tuple(held.pop(key) for key in written.keys)

    def change(known: TableRecord | None) -> TableRecord:
        if known is None:
            return TableRecord(name, written.location, written.format, tuple(held.values()), keys, written.options)
        merged = {each.name: each for each in known.columns} | held
        return replace(known, columns=tuple(merged.values())) if alters else known

    partitions = [
        Partition(tuple(partition_of(f"{folder}/").values()), f"{written.location}/{folder}")
        for folder in written.folders
        if folder
    ]
    catalog.update_table(name, change, partitions)


def _hive_type(spark_type: str) -> str:
    return spark_type.replace("timestamp_ntz", "timestamp").replace("void", "string")
