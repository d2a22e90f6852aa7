"""A target's table in the catalog."""

from __future__ import annotations

from dataclasses import replace

from catalog_adapter.catalog.base import Catalog
from catalog_adapter.catalog.hive_types import parse_type
from catalog_adapter.catalog.layout import canonical_location, partition_at
from catalog_adapter.catalog.names import TableName
from catalog_adapter.catalog.records import Column, TableRecord
from catalog_adapter.jobs.errors import RefusalError
from catalog_adapter.jobs.targets.base import ANY_TIMESTAMP, Address, Held, Write
from catalog_adapter.jobs.targets.choosing import identity
from catalog_adapter.jobs.targets.files import reading_options
from dqdl.names import find_column
from dqdl.sources.options import ReadOptions
from dqdl.suggest import listed

_UNTYPED = ("csv", "jsonl")


def with_catalog_types(catalog: Catalog, address: Address, held: Held | None) -> Held | None:
    """The catalog knows the types of text files and of partition keys. It must describe this very target."""
    if not address.table or not (record := catalog.find_table(TableName.parse(address.table))):
        return held
    if not _describes(record, address):
        raise RefusalError(f"the catalog has {record.name} at {record.location}; drop it there, or name another table")
    if ("jsonl" if record.format == "json" else record.format) != address.format:
        raise RefusalError(f"the catalog has {record.name} as {record.format}, and the job writes {address.format}")
    if address.format == "postgresql":
        return held  # the server knows its own types
    if address.mode == "overwrite" or (held is None and record.parameters.get("written_by")):
        return held  # nothing that the record describes will be left
    if [key.lower() for key in record.key_names] != [key.lower() for key in _keys(address)]:
        raise RefusalError(f"the catalog has {record.name} partitioned by {listed(record.key_names) or 'nothing'}")
    known = {
        each.name: ANY_TIMESTAMP if each.type == "timestamp" else parse_type(each.type) for each in record.all_columns
    }
    if held is None:
        return known
    return {name: known.get(find_column(name, known) or "") if dtype is None else dtype for name, dtype in held.items()}


def register(catalog: Catalog, write: Write, job_name: str) -> None:
    """Doing it again changes nothing."""
    address = write.address
    if not address.table:
        return
    name, root = TableName.parse(address.table), address.location + "/"
    keys = [find_column(key, write.columns) or key for key in _keys(address)]

    def change(known: TableRecord | None) -> TableRecord:
        old = {each.name.lower(): each for each in known.all_columns} if known else {}

        def described(name: str) -> Column:
            is_declared = name in keys or address.format in _UNTYPED
            kept = old.get(name.lower(), Column(name, "", declared=is_declared))
            return kept._replace(type=write.columns[name])

        options = reading_options(address.format) if address.format in _UNTYPED else ReadOptions()
        location, written_by = address.connected_table or address.location, {"written_by": job_name}
        new = TableRecord(
            name, location, address.format, options=options, connection=address.connection, parameters=written_by
        )
        columns = tuple(described(each) for each in write.columns if each not in keys)
        return replace(known or new, columns=columns, partition_keys=tuple(map(described, keys)), vanished=None)

    folders = {root + path.rpartition("/")[0] + "/" for path in write.files.values()} if keys else set()
    written = [partition_at(root, folder, tuple(keys)) for folder in sorted(folders)]
    is_replaced = address.mode == "overwrite" and catalog.find_table(name)
    stale = (
        {each.values for each in catalog.partitions(name)} - {each.values for each in written} if is_replaced else ()
    )
    catalog.update_table(name, change, written, list(stale))


def _describes(record: TableRecord, address: Address) -> bool:
    if record.connection or address.connection:
        return (record.connection, record.location) == (address.connection, address.connected_table)
    return identity(canonical_location(record.location).rstrip("/")) == identity(address.location)


def _keys(address: Address) -> list[str]:
    return [] if address.format == "postgresql" else list(address.partition_by)
