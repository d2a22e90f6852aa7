"""Sources and destinations, from sections that fit the schema."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import PurePosixPath

from catalog_adapter.catalog.hive_types import parse_type
from catalog_adapter.catalog.names import TableName
from catalog_adapter.jobs.definition.deliveries import with_deliveries
from catalog_adapter.jobs.definition.model import Destination, Source
from catalog_adapter.runtime.document import Mistakes, Place
from catalog_adapter.runtime.parameters import Filler, names
from catalog_adapter.runtime.schemas import read_options
from catalog_adapter.runtime.validator import Section
from dqdl.errors import DqdlError
from dqdl.sources.databases import is_database

_FORMAT_OF_SUFFIX = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}


def read_source(name: str, sources: Section, filler: Filler) -> Source:
    section, mistakes = sources[name], filler.mistakes
    if isinstance(section, str):
        return Source(name, filler.location(section, sources.at(name)))
    path = filler.location(section["path"], section.at("path")) if "path" in section else None
    if ("path" in section) == ("table" in section):
        mistakes.add(section.place, 'a source takes either "path" or "table"')
    table, connection = _table_and_connection(section, filler)
    if "partitions" in section and (path or connection):
        mistakes.add(section.key_at("partitions"), "only a catalog table has partitions to choose from")
    options = read_options(section, mistakes)
    for column, type_name in section.get("types", {}).items():
        check_type(type_name, section["types"].at(column), mistakes)
    keys = names(section.get("bookmark_keys"))
    is_bookmarked = section.get("bookmark", bool(keys))
    if is_bookmarked and not keys and (connection or is_database(path or "")):
        mistakes.add(section.at("bookmark"), "a database has no files to track", "add bookmark_keys: [COLUMN]")
    partitions, on_change = filler.text(section, "partitions"), section.get("on_change", "stop")
    types, optional = dict(section.get("types", {})), names(section.get("optional_columns"))
    source = Source(name, path, table, connection, partitions, options, types, is_bookmarked, keys, on_change, optional)
    return with_deliveries(source, section, mistakes)


def read_destination(section: Section, filler: Filler) -> Destination:
    mistakes = filler.mistakes
    path = filler.location(section["path"], section.at("path")) if "path" in section else None
    table, connection = _table_and_connection(section, filler)
    if not (path or table):
        mistakes.add(section.place, 'this needs a "path", or the "table" to write to')
    if path and connection:
        mistakes.add(section.place, 'give either "path" or "connection"')
    if connection or is_database(path or ""):
        for key in section.keys() & {"format", "compression"}:
            mistakes.add(section.key_at(key), f"a database has no {key}")
    chosen = "jsonl" if section.get("format") == "json" else section.get("format") or _format_of(path)
    if chosen in ("csv", "jsonl") and section.get("compression") == "snappy":
        mistakes.add(section.at("compression"), "text files take gzip, zstd or none")
    partition_by, mode = names(section.get("partition_by")), section.get("mode", "append")
    if len(set(partition_by)) < len(partition_by):
        mistakes.add(section.at("partition_by"), "a column is named twice")
    if mode == "overwrite_partitions" and path and not partition_by:
        mistakes.add(section.at("mode"), 'there are no partitions to overwrite without "partition_by"')
    if "catalog_table" in section and not connection:
        mistakes.add(section.key_at("catalog_table"), 'without a connection, the catalog table is named by "table"')
    listed_as = _catalog_table(section, "catalog_table", filler)
    if mode == "merge" and "key" not in section:
        mistakes.add(section.at("mode"), "a merge finds the rows to update by their key", "add key: [COLUMN]")
    if mode != "merge" and "newer_by" in section:
        mistakes.add(section.key_at("newer_by"), '"newer_by" goes with mode: merge')
    merge_key = names(section.get("key")) if mode == "merge" else ()
    compression, newer_by = section.get("compression"), section.get("newer_by")
    return Destination(path, table, connection, chosen, compression, partition_by, mode, listed_as, merge_key, newer_by)


def read_quarantine(owner: Mapping[str, object], filler: Filler) -> Destination | None:
    if not isinstance(owner, Section) or "quarantine" not in owner:
        return None
    if isinstance(written := owner["quarantine"], Section):
        return read_destination(written, filler)
    path = filler.location(written, owner.at("quarantine"))
    return Destination(path, format=_format_of(path))


def check_type(type_name: str, place: Place, mistakes: Mistakes) -> None:
    try:
        parse_type(type_name)
    except DqdlError as error:
        mistakes.add(place, str(error))


def _format_of(path: str | None) -> str | None:
    return None if path is None or is_database(path) else _FORMAT_OF_SUFFIX.get(PurePosixPath(path).suffix.lower())


def _table_and_connection(section: Section, filler: Filler) -> tuple[str | None, str | None]:
    if not (connection := filler.text(section, "connection")):
        return _catalog_table(section, "table", filler), None
    if not (table := filler.text(section, "table")):
        filler.mistakes.add(section.key_at("connection"), 'a connection needs a "table" of its database')
    return table, connection


def _catalog_table(section: Section, key: str, filler: Filler) -> str | None:
    written = filler.text(section, key)
    try:
        return written and str(TableName.parse(written))
    except DqdlError as error:
        filler.mistakes.add(section.at(key), str(error))
        return written
