"""What a catalog holds. It is all metadata: no record holds rows or a secret."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, field
from datetime import datetime
from typing import Any, NamedTuple

from catalog_adapter.catalog.names import TableName
from dqdl.common.immutables import frozen
from dqdl.sources.options import ReadOptions

Values = tuple[str | None, ...]
"""A partition's values as text, in the order of the table's partition keys."""

LAKE_FORMATS = ("delta", "iceberg")
WRITTEN_BY = "written_by"  # the parameter that names the job which made a table
POSITIONAL_FORMATS = ("csv", "excel")  # whose columns need not have names of their own


class Database(NamedTuple):
    name: str
    description: str = ""


class Column(NamedTuple):
    name: str
    type: str  # as Hive spells it
    comment: str = ""
    source: str | None = None  # its name in the data; without one it is found by its own name, or by its position
    declared: bool = True  # a declared type is applied on reading, while a crawled one only describes


class Partition(NamedTuple):
    values: Values
    location: str
    options: ReadOptions | None = None  # None and () stand for the table's own
    columns: tuple[Column, ...] = ()


class Binding(NamedTuple):
    """How a SerDe finds a table's columns in its files, where that is not by name in any letter case."""

    by_position: bool = False
    exact_case: bool = False
    dots_as_underscores: bool = False


class Storage(NamedTuple):
    """What a file must be like for all who read the table to read it rightly."""

    options: ReadOptions
    serde: str | None = None  # of a table that other engines read
    refusal: str | None = None  # why no file may be added


@frozen
class TableRecord:
    name: TableName
    location: str  # an absolute path or a URI; with a connection, the table's name in that database
    format: str
    columns: tuple[Column, ...] = ()  # without the partition keys
    partition_keys: tuple[Column, ...] = ()
    options: ReadOptions = field(default_factory=ReadOptions)  # only what is not left to the reader
    exclusions: tuple[str, ...] = ()  # globs over whole locations
    connection: str | None = None
    description: str = ""
    parameters: Mapping[str, str] = field(default_factory=dict)
    crawled: bool = False
    vanished: datetime | None = None  # when a crawl first found it gone
    refusal: str | None = None  # why it cannot be read, as with a view in Glue
    binding: Binding = field(default=Binding(), compare=False)  # told by Glue's SerDe, and never stored
    version: int | None = field(default=None, compare=False)  # None until it is stored
    updated: datetime | None = field(default=None, compare=False)

    @property
    def all_columns(self) -> tuple[Column, ...]:
        return self.columns + self.partition_keys

    @property
    def key_names(self) -> tuple[str, ...]:
        """The partition keys, as the folders name them."""
        return tuple(key.source or key.name for key in self.partition_keys)


class SavedRuleset(NamedTuple):
    name: str  # unique in the catalog, as in Glue
    table: TableName
    text: str


def given_options(options: ReadOptions) -> dict[str, Any]:
    """Return the options that are not left to the reader."""
    return {name: value for name, value in asdict(options).items() if value not in (None, ())}
