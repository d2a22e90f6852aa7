"""Reads files and tables as Glue does."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any, cast

import polars as pl

from catalog_adapter.catalog.base import Catalog
from catalog_adapter.catalog.connections import Connections
from catalog_adapter.catalog.layout import table_layout
from catalog_adapter.catalog.names import TableName
from catalog_adapter.catalog.records import Partition
from catalog_adapter.catalog.table_reader import empty_table, has_plain_files, open_table
from catalog_adapter.glue_scripts.environment import Environment
from catalog_adapter.glue_scripts.refusals import NotSupportedError, Options
from dqdl.common.options import Option, as_flag_and_keyword, spelled
from dqdl.errors import MissingDataError
from dqdl.sources.folders import in_one_case
from dqdl.sources.options import RaggedRows, ReadOptions
from dqdl.sources.reader import read, read_file
from dqdl.sources.table import Table
from dqdl.sources.union import stack_tables
from dqdl.storage.listing import StoredFile, listing

SERVERS = ("redshift", "postgresql", "mysql", "jdbc")
_TUNING = ("groupFiles", "groupSize", "useS3ListImplementation")
_OF_S3 = ("paths", "path", "recurse", "exclusions", "compression", "compressionType", *_TUNING)
_OF_FORMATS = {
    "csv": (
        "withHeader",
        "separator",
        "quoteChar",
        "escaper",
        "multiLine",
        "skipFirst",
        "optimizePerformance",
        "encoding",
    ),
    "json": ("multiLine", "jsonPath", "optimizePerformance"),
    "xml": ("rowTag",),
    **dict.fromkeys(("parquet", "orc", "avro"), ("useGlueParquetWriter",)),
}
_FORMAT_OPTIONS = {
    "separator": "separator",
    "encoding": "encoding",
    "header": "withHeader",
    "quote": "quoteChar",
    "escape": "escaper",
    "json_path": "jsonPath",
    "row_tag": "rowTag",
}
OF_SERVERS = ("connectionName", "dbtable", "database", "useConnectionProperties", "redshiftTmpDir", "aws_iam_role")


class _EveryRow(ReadOptions):
    keeps_blank_rows = True


def from_files(
    environment: Environment,
    given: Mapping[str, Any],
    format: str,
    format_options: Mapping[str, Any] | None,
    context: str,
) -> pl.LazyFrame:
    options, format = Options("an S3 source", given, _OF_S3), format.lower().replace("glueparquet", "parquet")
    if format not in _OF_FORMATS:
        raise NotSupportedError(f'reading the format "{format}"')
    spelling = Options(f"reading {format}", format_options, _OF_FORMATS[format])
    paths = options.get("path") or options.required("paths")
    files = [
        file for path in ([paths] if isinstance(paths, str) else paths) for file in _listed(environment, path, options)
    ]
    with spelled(_as_format_option):
        unread = environment.bookmarks.unread(context, files)
        parts = [_rows(file, format, spelling, environment.ragged_rows) for file in unread if file.size]
    return stack_tables(in_one_case([Table("", each) for each in parts])).frame if parts else pl.LazyFrame()


def _as_format_option(option: Option) -> str:
    if option.name in _FORMAT_OPTIONS:
        value = "" if option.value is ... else f": {option.value!r}"
        return f'the format option "{_FORMAT_OPTIONS[option.name]}"{value}'
    return _as_table_option(option)


def _as_table_option(option: Option) -> str:
    """The command has one flag for reading. Any other option is a setting of a table in the catalog."""
    return as_flag_and_keyword(option) if option.name == "ragged_rows" else f"a catalog table's {option.flag}"


def _listed(environment: Environment, path: str, options: Options) -> list[StoredFile]:
    try:
        found = listing(place := environment.buckets.place(path))
    except MissingDataError:
        if path.endswith("/"):
            raise
        found = listing(f"{place}*")  # in S3 a path may end within a name
    patterns = options.get("exclusions") or []
    patterns = [
        environment.buckets.place(each) for each in (json.loads(patterns) if isinstance(patterns, str) else patterns)
    ]
    is_deep = options.flag("recurse") or found.kind != "folder"
    reached = (file for file in found.files if is_deep or "/" not in file.uri.removeprefix(found.root))
    return [file for file in reached if not any(fnmatchcase(file.uri, each) for each in patterns)]


def _rows(file: StoredFile, format: str, options: Options, ragged_rows: RaggedRows | None) -> pl.LazyFrame:
    if format != "csv":
        path = options.get("jsonPath") or ("$" if format == "json" else None)  # Glue opens no envelope unasked
        return read_file(file, ReadOptions(format, json_path=path, row_tag=options.get("rowTag"))).typed()
    quote = str(options.get("quoteChar", '"'))
    layout = _EveryRow(
        "csv",
        separator=options.get("separator", ","),
        encoding=options.get("encoding"),
        header=options.flag("withHeader"),
        quote="" if quote == "-1" else quote,
        escape=options.get("escaper", ""),
        skip_lines=0,
        skip_footer=0,
        skip_spaces=False,
        ragged_rows=ragged_rows,
    )
    return read_file(file, layout).frame.slice(options.flag("skipFirst")).cast(pl.String).fill_null("")


def from_server(environment: Environment, given: Mapping[str, Any], context: str) -> pl.LazyFrame:
    options = Options("a JDBC source", given, OF_SERVERS)
    environment.bookmarks.refuse(context, "a database's table")
    connection = Connections(environment.catalog.start).get(options.required("connectionName"))
    return read(connection.secret_uri(options.required("dbtable"))).typed()


class _MappedCatalog:
    """A catalog whose partitions lie where the buckets are mapped to."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment

    def partitions(self, name: TableName) -> list[Partition]:
        place = self._environment.buckets.place
        return [each._replace(location=place(each.location)) for each in self._environment.catalog.partitions(name)]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._environment.catalog, name)


@spelled(_as_table_option)
def from_catalog(
    environment: Environment, database: str, table: str, predicates: Sequence[str], context: str
) -> pl.LazyFrame:
    record, catalog = (
        environment.catalog.table(TableName(database.lower(), table.lower())),
        cast("Catalog", _MappedCatalog(environment)),
    )
    record = replace(record, location=environment.buckets.place(record.location))
    partitions = " and ".join(f"({each})" for each in predicates if each) or None
    if not has_plain_files(record):
        environment.bookmarks.refuse(context, str(record.name))
        return open_table(catalog, record, partitions=partitions).typed()
    layout = table_layout(catalog, record)
    ragged: dict[str, Any] = (
        {"ragged_rows": environment.ragged_rows} if environment.ragged_rows and record.format == "csv" else {}
    )
    if partitions:  # a file that the predicate leaves out has not been read
        chosen = {file.uri for file in open_table(catalog, record, partitions=partitions, **ragged).files}
        files = [each for each in layout.files if each.file.uri in chosen]
    else:
        files = list(layout.files)
    unread = {file.uri for file in environment.bookmarks.unread(context, [each.file for each in files])}
    if not unread:
        return empty_table(record).frame
    some = None if len(unread) == len(layout.files) else [each for each in files if each.file.uri in unread]
    return _with_blanks(open_table(catalog, record, files=some, **ragged), is_text=record.format == "csv")


def _with_blanks(table: Table, *, is_text: bool) -> pl.LazyFrame:
    return table.typed().with_columns(pl.col(pl.String).fill_null("")) if is_text else table.typed()
