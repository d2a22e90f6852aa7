"""The store that a destination names."""

from __future__ import annotations

import re
from dataclasses import replace

from catalog_adapter.catalog.base import Catalog
from catalog_adapter.catalog.layout import canonical_location, is_file_location
from catalog_adapter.catalog.names import TableName
from catalog_adapter.jobs.definition.model import Destination
from catalog_adapter.jobs.targets.base import Address, Store, identity
from catalog_adapter.runtime.errors import RefusalError
from dqdl.sources.databases import is_database
from dqdl.storage.listing import is_folder, is_s3

__all__ = ["identity", "open_store", "place_of", "store_at"]

_FORMATS = ("parquet", "csv", "jsonl", "delta")


def open_store(destination: Destination, job_name: str, catalog: Catalog) -> Store:
    path, table, chosen = destination.path, destination.table, destination.format
    partition_by, connection, connected_table = destination.partition_by, None, None
    if destination.connection and table:
        way_in = catalog.connections.get(destination.connection)
        connection, connected_table = way_in.name, table
        path, table = way_in.secret_uri(table), destination.catalog_table
    elif table and (record := catalog.table(table) if path is None else catalog.find_table(TableName.parse(table))):
        if path is None and record.connection:
            path, table = catalog.connections.get(record.connection).secret_uri(record.location), None
        path, partition_by = path or record.location, partition_by or tuple(record.key_names)
        chosen = chosen or ("jsonl" if record.format == "json" else record.format)
    assert path
    if destination.mode == "overwrite_partitions" and not partition_by:
        raise RefusalError("it has no partitions to overwrite")
    address = Address(
        path, chosen or "", destination.compression, partition_by, destination.mode, table, connection, connected_table
    )
    address = replace(address, key=destination.key, newer_by=destination.newer_by)
    if is_database(path):
        return _database(address, job_name)
    if not is_file_location(path) or (is_s3(path) and "@" in path.split("/")[2]):
        raise RefusalError("a target's path is a folder, s3://bucket/prefix or a postgresql:// URI")
    location = canonical_location(path).rstrip("/")
    chosen = chosen or ("delta" if is_folder(f"{location}/_delta_log") else "parquet")
    if chosen not in _FORMATS:
        raise RefusalError(f"jobs cannot write {chosen}")
    return store_at(replace(address, location=location, format=chosen), job_name)


def store_at(address: Address, job_name: str) -> Store:
    if address.format == "postgresql":
        return _database(address, job_name)
    if address.format == "delta":
        from catalog_adapter.jobs.targets.delta import DeltaStore

        return DeltaStore(address, job_name)
    from catalog_adapter.jobs.targets.files import FileStore

    return FileStore(address, job_name)


def place_of(location: str) -> str:
    """What `Store.place` would be for a target there. A database's URI needs its password."""
    is_table = is_database(location) and _is_postgres(location) and re.search(r"[?&]table=.", location)
    return _database(Address(location, "postgresql"), "").place if is_table else identity(location)


def _is_postgres(location: str) -> bool:
    return bool(re.match(r"(jdbc:)?postgres", location, re.IGNORECASE))


def _database(address: Address, job_name: str) -> Store:
    if not _is_postgres(address.location):
        raise RefusalError("PostgreSQL is the only database that jobs write to")
    from catalog_adapter.jobs.targets.postgres import PostgresStore

    return PostgresStore(address, job_name)
