"""Tables and columns as a user writes them."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from catalog_adapter.catalog import exclusions
from catalog_adapter.catalog.base import Catalog, retrying
from catalog_adapter.catalog.connections import refuse_secrets
from catalog_adapter.catalog.errors import CatalogError, TableDefinitionError
from catalog_adapter.catalog.hive_types import hive_type, parse_type
from catalog_adapter.catalog.layout import canonical_location, is_file_location
from catalog_adapter.catalog.names import TableName
from catalog_adapter.catalog.records import POSITIONAL_FORMATS, Column, Partition, TableRecord
from catalog_adapter.catalog.table_reader import open_table
from dqdl.common.names import find_column, unknown
from dqdl.sources.databases import is_database
from dqdl.sources.detection import chosen_format
from dqdl.sources.options import ReadOptions
from dqdl.storage.partitions import partition_of

_COLUMN = re.compile(r"\s*(?:`([^`]+)`|([^\s:]+))\s*[\s:](.+)", re.DOTALL)


def parse_column(text: str) -> Column:
    """Parse `name type` or `name:type`. A name with spaces goes between backticks."""
    if not (parts := _COLUMN.fullmatch(text)):
        raise TableDefinitionError(f'a column is written NAME:TYPE, such as total:double, not "{text}"')
    return Column(parts[1] or parts[2], checked_type(parts[3]))


def checked_type(text: str) -> str:
    return hive_type(parse_type(text))


def define_table(
    catalog: Catalog,
    name: str | TableName,
    location: str,
    columns: Sequence[Column] = (),
    partition_keys: Sequence[Column] = (),
    *,
    options: ReadOptions | None = None,
    exclude: Sequence[str] = (),
    connection: str | None = None,
    description: str = "",
) -> TableRecord:
    """Add a table that no crawl will alter. Its data is opened, to find the format and whatever is not given.

    With a format among the options and with columns, the data need not be there yet.
    """
    name, options = TableName.parse(name), options or ReadOptions()
    location = _checked_location(location, connection)
    if catalog.find_table(name):
        raise CatalogError(f"{name} exists already; edit it, or drop it first")
    table = TableRecord(
        name,
        location,
        chosen_format(options) or "",
        tuple(columns),
        tuple(partition_keys),
        options,
        tuple(exclusions.below(location, pattern) for pattern in exclude),
        connection and catalog.connections.get(connection).name,
        description,
    )
    return catalog.put_table(table if table.format and columns else _completed(catalog, table))


def _checked_location(location: str, connection: str | None) -> str:
    refuse_secrets(location)
    if not (connection or is_file_location(location) or is_database(location)):
        raise TableDefinitionError("the location of a table is a path, s3://bucket/key, or the URI of a database")
    return location if connection else canonical_location(location)


def _completed(catalog: Catalog, table: TableRecord) -> TableRecord:
    data = open_table(catalog, table)
    in_paths = dict.fromkeys(key for file in data.files for key in partition_of(file.uri.removeprefix(table.location)))
    listed = [column.name for column in table.columns]
    keys = table.partition_keys or tuple(
        Column(key, "string", source=key, declared=False)
        for key in in_paths
        if key in data.columns and key not in listed
    )
    names = [] if table.columns else [name for name in data.columns if name not in [key.name for key in keys]]
    data.confirm(names)
    found = tuple(Column(name, hive_type(data.dtype(name)), source=name, declared=False) for name in names)
    table = replace(table, format=data.options.format or "database", partition_keys=keys)
    return replace(table, columns=found or _tied_to_header(catalog, table))


def _tied_to_header(catalog: Catalog, table: TableRecord) -> tuple[Column, ...]:
    """Return the columns tied to the names that the header has now, so that they are not found by position later."""
    if table.format not in POSITIONAL_FORMATS:
        return table.columns
    header = open_table(catalog, replace(table, columns=())).columns
    return tuple(each._replace(source=each.source or find_column(each.name, header)) for each in table.columns)


def edit_table(
    catalog: Catalog,
    name: str | TableName,
    *,
    names: Mapping[str, str] | None = None,
    types: Mapping[str, str] | None = None,
    comments: Mapping[str, str] | None = None,
    description: str | None = None,
    location: str | None = None,
    exclude: Sequence[str] = (),
    reset: bool = False,
    **options: Any,
) -> TableRecord:
    """Change a table's definition. Columns are renamed first, so `types` and `comments` go by the new `names`.

    Exclude patterns and reading options are added to the table's own, which `reset` forgets first.
    """

    def attempt() -> TableRecord:
        table = catalog.table(name)
        table = _edited(table, names or {}, lambda old, new: old._replace(name=new, source=_source(table, old)))
        table = _edited(table, types or {}, lambda old, text: old._replace(type=checked_type(text), declared=True))
        table = _edited(table, comments or {}, lambda old, comment: old._replace(comment=comment))
        if reset:
            table = replace(table, exclusions=(), options=ReadOptions())
        table, partitions = (table, []) if location is None else _moved(catalog, table, location)
        patterns = [*table.exclusions, *(exclusions.below(table.location, pattern) for pattern in exclude)]
        table = replace(table, exclusions=tuple(dict.fromkeys(patterns)), options=replace(table.options, **options))
        return catalog.put_table(table if description is None else replace(table, description=description), partitions)

    return retrying(attempt)


def _moved(catalog: Catalog, table: TableRecord, location: str) -> tuple[TableRecord, list[Partition]]:
    """Return the table and its partitions at a new location. Exclude patterns inside the old one move too."""
    location = _checked_location(location, table.connection)
    old, new = (place.rstrip("/") + "/" for place in (table.location, location))
    inside = [each for each in catalog.partitions(table.name) if each.location.startswith(old)]
    partitions = [each._replace(location=new + each.location.removeprefix(old)) for each in inside]
    patterns = tuple(
        pattern.replace(exclusions.below(old, ""), exclusions.below(new, "")) for pattern in table.exclusions
    )
    return replace(table, location=location, exclusions=patterns, vanished=None), partitions


def _source(table: TableRecord, column: Column) -> str | None:
    """Return the name by which a renamed column is found in the files, or None if its position finds it."""
    is_placed = table.format in POSITIONAL_FORMATS and column in table.columns
    return column.source or (None if is_placed else column.name)


def _edited(table: TableRecord, edits: Mapping[str, str], edit: Callable[[Column, str], Column]) -> TableRecord:
    known, by_name = [column.name for column in table.all_columns], {}
    for name, text in edits.items():
        if (found := find_column(name, known)) is None:
            raise TableDefinitionError(f"{table.name} has {unknown('column', name, known)}")
        by_name[found] = text
    columns, keys = (
        tuple(edit(column, by_name[column.name]) if column.name in by_name else column for column in each)
        for each in (table.columns, table.partition_keys)
    )
    return replace(table, columns=columns, partition_keys=keys)
