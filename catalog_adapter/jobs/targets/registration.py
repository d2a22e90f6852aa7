"""A target's table in the catalog."""

from __future__ import annotations

from dataclasses import replace

from catalog_adapter.catalog.base import Catalog
from catalog_adapter.catalog.hive_types import parse_type
from catalog_adapter.catalog.layout import canonical_location
from catalog_adapter.catalog.names import TableName
from catalog_adapter.catalog.records import WRITTEN_BY, Column, TableRecord, Values, given_options
from catalog_adapter.jobs.targets.base import ANY_TIMESTAMP, Address, Held, Write
from catalog_adapter.jobs.targets.compatibility import FILE_FORMATS, require_writable_format, written_partitions
from catalog_adapter.jobs.targets.files import reading_options
from catalog_adapter.jobs.targets.selection import identity
from catalog_adapter.runtime.errors import RefusalError
from dqdl.common.names import find_column, listed

_UNTYPED = ("csv", "jsonl")


def with_catalog_types(catalog: Catalog, address: Address, held: Held | None) -> Held | None:
    """The catalog knows the types of text files and of partition keys. It must describe this very target."""
    if not address.table or not (record := catalog.find_table(TableName.parse(address.table))):
        return held
    if not _describes(record, address):
        raise RefusalError(f"the catalog has {record.name} at {record.location}; drop it there, or name another table")
    if ("jsonl" if record.format == "json" else record.format) != address.format:
        raise RefusalError(f"the catalog has {record.name} as {record.format}, and the job writes {address.format}")
    require_writable_format(catalog, record, address)
    if address.format == "postgresql":
        return held  # the server knows its own types
    if address.mode == "overwrite" or (held is None and WRITTEN_BY in record.parameters):
        return held  # nothing that the record describes will be left
    if [key.lower() for key in record.key_names] != [key.lower() for key in _keys(address)]:
        raise RefusalError(f"the catalog has {record.name} partitioned by {listed(record.key_names) or 'nothing'}")
    known = {
        each.source or each.name: ANY_TIMESTAMP if each.type == "timestamp" else parse_type(each.type)
        for each in record.all_columns
    }
    if held is None:
        return known
    return {name: known.get(find_column(name, known) or "") if dtype is None else dtype for name, dtype in held.items()}


def register(catalog: Catalog, write: Write, job_name: str) -> None:
    """Doing it again changes nothing."""
    address = write.address
    if not address.table:
        return
    name = TableName.parse(address.table)
    keys = tuple(find_column(key, write.columns) or key for key in _keys(address))

    def change(known: TableRecord | None) -> TableRecord:
        location = address.connected_table or address.location
        new = TableRecord(
            name, location, address.format, connection=address.connection, parameters={WRITTEN_BY: job_name}
        )
        return _with_options(_with_columns(known or new, write, keys))

    written = written_partitions(write, keys) if address.format in FILE_FORMATS else []
    stale = _stale_partitions(catalog, name, write, keys) - {each.values for each in written}
    catalog.update_table(name, change, written, list(stale))


def _stale_partitions(catalog: Catalog, name: TableName, write: Write, keys: tuple[str, ...]) -> set[Values]:
    """Return those that the write leaves with none of their files. A change of keys drops them all by itself."""
    is_overwrite = write.address.mode == "overwrite"
    known = catalog.find_table(name) if is_overwrite or write.vacated else None
    if known is None or len(known.key_names) != len(keys):
        return set()
    vacated = {f"{known.location.rstrip('/')}/{folder}" for folder in write.vacated}
    vacated |= {f"{write.address.location}/{folder}" for folder in write.vacated}
    return {each.values for each in catalog.partitions(name) if is_overwrite or each.location.rstrip("/") in vacated}


def _with_columns(record: TableRecord, write: Write, keys: tuple[str, ...]) -> TableRecord:
    """A table that someone else made keeps its columns and their declared types, unless all of it is overwritten."""
    address = write.address
    is_kept = WRITTEN_BY not in record.parameters and address.mode != "overwrite"
    old = {find_column(each.source or each.name, write.columns): each for each in record.all_columns}

    def described(name: str) -> Column:
        column = old.get(name, Column(name, "", declared=name in keys or address.format in _UNTYPED))
        return column if is_kept and name in old and column.declared else column._replace(type=write.columns[name])

    columns = [described(each) for each in write.columns if each not in keys]
    if is_kept:
        by_name = {each.name: each for each in (*record.columns, *columns)}
        columns = list(by_name.values())
    return replace(record, columns=tuple(columns), partition_keys=tuple(map(described, keys)), vanished=None)


def _with_options(record: TableRecord) -> TableRecord:
    """A job's own table says how its text is written, so that no reader has to guess."""
    if WRITTEN_BY not in record.parameters or record.format not in _UNTYPED:
        return record
    ours = reading_options(record.format)
    ours = replace(ours, quote='"', escape="", skip_spaces=False) if record.format == "csv" else ours
    return replace(record, options=replace(ours, **given_options(record.options)))


def _describes(record: TableRecord, address: Address) -> bool:
    if record.connection or address.connection:
        return (record.connection, record.location) == (address.connection, address.connected_table)
    return identity(canonical_location(record.location).rstrip("/")) == identity(address.location)


def _keys(address: Address) -> list[str]:
    return [] if address.format == "postgresql" else list(address.partition_by)
