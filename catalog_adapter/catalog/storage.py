"""The embedded catalog's file, and how records are written in it."""

from __future__ import annotations

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any, TypeVar

import msgspec
from msgspec.structs import asdict, astuple

from catalog_adapter.catalog.errors import CatalogError
from catalog_adapter.catalog.names import TableName
from catalog_adapter.catalog.records import Column, Partition, TableRecord, Values, given_options
from dqdl.history.database import decode_time
from dqdl.sources.options import ReadOptions
from dqdl.storage.sqlite_files import StoreFile
from dqdl.storage.workspace import CATALOG_FILE

# A released format opens for ever: a change here or in the JSON below needs a new version and a migration.
FILE = StoreFile(
    CATALOG_FILE,
    "catalog",
    b"DQDC",
    version=1,
    schema="""
    CREATE TABLE databases (name TEXT PRIMARY KEY, description TEXT NOT NULL);

    CREATE TABLE tables (
        id INTEGER PRIMARY KEY,
        database TEXT NOT NULL REFERENCES databases,
        name TEXT NOT NULL,
        version INTEGER NOT NULL,
        UNIQUE (database, name)
    );

    CREATE TABLE versions (
        owner INTEGER NOT NULL REFERENCES tables ON DELETE CASCADE,
        version INTEGER NOT NULL,
        time INTEGER NOT NULL,
        definition TEXT NOT NULL,
        PRIMARY KEY (owner, version)
    );

    CREATE TABLE partitions (
        owner INTEGER NOT NULL REFERENCES tables ON DELETE CASCADE,
        key TEXT NOT NULL,
        definition TEXT NOT NULL,
        PRIMARY KEY (owner, key)
    ) WITHOUT ROWID;

    CREATE TABLE rulesets (name TEXT PRIMARY KEY, target TEXT NOT NULL, text TEXT NOT NULL);

    CREATE TABLE connections (name TEXT PRIMARY KEY, uri TEXT NOT NULL, password_variable TEXT)
    """,
    error=CatalogError,
    foreign_keys=True,
)


class _StoredColumn(msgspec.Struct):
    """A column as an object. As a tuple, it would be an array."""

    name: str
    type: str
    comment: str = ""
    source: str | None = None
    declared: bool = True


class _StoredTable(msgspec.Struct):
    location: str
    format: str
    connection: str | None
    description: str
    crawled: bool
    refusal: str | None
    columns: tuple[_StoredColumn, ...]
    partition_keys: tuple[_StoredColumn, ...]
    options: dict[str, Any]  # ReadOptions checks them itself
    exclusions: tuple[str, ...]
    parameters: dict[str, Any]
    vanished: datetime | None


_StoredPartition = tuple[Values, str, dict[str, Any] | None, tuple[_StoredColumn, ...]]
_Stored = TypeVar("_Stored")


def encode_table(table: TableRecord) -> str:
    return json.dumps(
        {name: getattr(table, name) for name in _StoredTable.__struct_fields__}
        | {
            "columns": [column._asdict() for column in table.columns],
            "partition_keys": [column._asdict() for column in table.partition_keys],
            "options": given_options(table.options),
            "parameters": dict(table.parameters),
            "vanished": table.vanished and table.vanished.isoformat(),
        }
    )


def decode_table(database: str, name: str, version: int, time: int, definition: str) -> TableRecord:
    stored = _decode(definition, _StoredTable)
    fields: dict[str, Any] = asdict(stored) | {
        "columns": _columns(stored.columns),
        "partition_keys": _columns(stored.partition_keys),
        "options": ReadOptions(**stored.options),
    }
    return TableRecord(TableName(database, name), **fields, version=version, updated=decode_time(time))


def encode_partition(partition: Partition) -> str:
    options = partition.options and given_options(partition.options)
    columns = [column._asdict() for column in partition.columns]
    return json.dumps([partition.values, partition.location, options, columns])


def decode_partitions(definitions: Iterable[str]) -> list[Partition]:
    """Decode all in one call to the parser, since there may be very many."""
    stored = _decode(f"[{','.join(definitions)}]", list[_StoredPartition])
    return [
        Partition(values, location, None if options is None else ReadOptions(**options), _columns(columns))
        for values, location, options, columns in stored
    ]


def _decode(text: str, kind: type[_Stored]) -> _Stored:
    try:
        # msgspec's own parser refuses the lone surrogates that stand for a file name's undecodable bytes.
        return msgspec.convert(json.loads(text), kind)
    except ValueError:
        raise CatalogError(f"a record in {CATALOG_FILE} is damaged; restore the file from a backup") from None


def _columns(stored: tuple[_StoredColumn, ...]) -> tuple[Column, ...]:
    return tuple([Column(*astuple(column)) for column in stored]) if stored else ()
