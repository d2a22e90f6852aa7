"""Brings the catalog in line with what a crawl found, one table at a time."""

from __future__ import annotations

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from catalog_adapter.catalog.base import Catalog, retrying
from catalog_adapter.catalog.glue.serdes import HEADER_LINES
from catalog_adapter.catalog.names import TableName
from catalog_adapter.catalog.records import Partition, TableRecord, Values
from catalog_adapter.crawler.records import FoundTable, TableChange
from catalog_adapter.crawler.schemas import table_differences, with_edits_kept
from dqdl.common.numbers import counted

_MAX_NAME_LENGTH = 128
_HASH_LENGTH = 8
_CRAWLED_PARAMETERS = ("compressionType", "delimiter", HEADER_LINES)


def register(catalog: Catalog, database: str, prefix: str, found: FoundTable, known: TableName | None) -> TableChange:
    """Add or update a table that a crawl found. `known` is the table that has this location already, if any."""

    def attempt() -> TableChange:
        for name in [known] if known else _names(database, prefix, found):
            current = catalog.find_table(name)
            if current is None or place_of(current) == place_of(found):
                break
        return _store(catalog, name, current, found)

    return retrying(attempt)


def retype(catalog: Catalog, name: TableName, found: FoundTable) -> None:
    """Give a table that was defined by hand the found columns in place of those that were inferred."""

    def attempt() -> None:
        table = catalog.table(name)
        keys = {each.source or each.name for each in table.partition_keys}
        inferred = tuple(each for each in (*found.columns, *found.partition_keys) if each[0] not in keys)
        if (columns := with_edits_kept(inferred, table.columns)) != table.columns:
            catalog.put_table(replace(table, columns=columns))

    retrying(attempt)


def mark_vanished(catalog: Catalog, name: TableName) -> TableChange:
    def attempt() -> TableChange:
        if (table := catalog.find_table(name)) and not table.vanished:
            catalog.put_table(replace(table, vanished=datetime.now(UTC).replace(microsecond=0)))
        return TableChange(name, "vanished")

    return retrying(attempt)


def place_of(table: TableRecord | FoundTable) -> tuple[str | None, str]:
    return table.connection, table.location.rstrip("/")


def _names(database: str, prefix: str, found: FoundTable) -> Iterator[TableName]:
    """Yield names for a table: the folder's, and then one that only this location has."""
    plain = re.sub(r"\W", "_", unicodedata.normalize("NFC", prefix + found.name).lower())[:_MAX_NAME_LENGTH] or "_"
    yield TableName(database, plain)
    digest = hashlib.sha256(os.fsencode(f"{found.connection} {found.location}")).hexdigest()[:_HASH_LENGTH]
    yield TableName(database, f"{plain[: _MAX_NAME_LENGTH - _HASH_LENGTH - 1]}_{digest}")


def _store(catalog: Catalog, name: TableName, current: TableRecord | None, found: FoundTable) -> TableChange:
    if current and not current.crawled:
        found = replace(found, reason="no crawl made it, so its definition is left as it is")
        table = current
    else:
        table = _crawled(current or TableRecord(name, found.location, found.format, crawled=True), found)
    has_same_keys = current is not None and current.key_names == table.key_names
    add, remove = _partition_changes(table, catalog.partitions(name) if has_same_keys else [], found)
    if table == current and not (add or remove):
        return TableChange(name, "unchanged", found)
    catalog.put_table(table, add, remove)
    if current is None:
        return TableChange(name, "created", found)
    changes = [*table_differences(current, table)]
    changes += [f"{sign} {counted(len(each), 'partition')}" for sign, each in (("+", add), ("-", remove)) if each]
    return TableChange(name, "updated", found, tuple(changes))


def _crawled(table: TableRecord, found: FoundTable) -> TableRecord:
    keys = with_edits_kept(found.partition_keys, table.partition_keys)[: len(found.partition_keys)]
    others = {key: value for key, value in table.parameters.items() if key not in _CRAWLED_PARAMETERS}
    return replace(
        table,
        format=found.format,
        columns=with_edits_kept(found.columns, table.columns),
        partition_keys=keys,
        options=found.options or table.options,
        exclusions=tuple(dict.fromkeys((*table.exclusions, *found.exclusions))),
        connection=found.connection,
        parameters=others | dict(found.parameters),
        vanished=None,
    )


def _partition_changes(
    table: TableRecord, registered: Sequence[Partition], found: FoundTable
) -> tuple[list[Partition], list[Values]]:
    """Compare the partitions that were found with the registered ones. Those outside the table's location stay."""
    if not table.partition_keys or table.key_names != tuple(key for key, _ in found.partition_keys):
        return [], []
    known, present = ({partition.values for partition in each} for each in (registered, found.partitions))
    gone = [each.values for each in registered if each.values not in present and _was_searched(each, found)]
    return [each for each in found.partitions if each.values not in known], gone if table.crawled else []


def _was_searched(partition: Partition, found: FoundTable) -> bool:
    folder = partition.location.rstrip("/") + "/"
    is_hidden = any(folder.startswith(path + "/") or path.startswith(folder) for path in found.unlisted)
    return partition.location.startswith(found.location + "/") and not is_hidden
