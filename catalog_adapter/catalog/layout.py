"""Which files a table has now, and the partition of each.

The location is listed afresh, so a file that no crawl has seen and a folder that nobody registered both count.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from catalog_adapter.catalog import exclusions
from catalog_adapter.catalog.base import Catalog
from catalog_adapter.catalog.records import Partition, TableRecord
from dqdl.common.immutables import frozen
from dqdl.common.numbers import counted
from dqdl.errors import MissingDataError, SourceError
from dqdl.storage.listing import Listing, OnFailure, StoredFile, is_s3, listing, local_path
from dqdl.storage.partitions import partition_of

BARE_KEY = "partition_{}"  # for a folder that is not named key=value, by its depth


class TableFile(NamedTuple):
    file: StoredFile
    partition: Partition  # with no values, if the table has no partition keys


@frozen
class TableLayout:
    listing: Listing  # of the table's own location
    files: tuple[TableFile, ...]
    notes: tuple[str, ...] = ()


def table_layout(catalog: Catalog, table: TableRecord) -> TableLayout:
    """List the files and partitions of a table of plain files. It has none if its location does not exist."""
    is_excluded = exclusions.matcher(table.exclusions)

    def refuse_unless_excluded(path: str, error: SourceError) -> None:
        if not is_excluded(path + "/"):
            raise error

    own = list_location(table.location, refuse_unless_excluded)
    if table.crawled and own.kind == "glob":  # a folder named like x[1] has gone, and x1 is not it
        own = Listing("folder", table.location + "/", ())
    registered = catalog.partitions(table.name) if table.partition_keys else []
    files, notes = _place(table, own, registered)
    kept = tuple(each for each in files if not is_excluded(each.file.uri))
    if excluded := len(files) - len(kept):
        notes.append(f"skipped {counted(excluded, 'file')} that the table's patterns exclude")
    if table.partition_keys:
        known = {partition.values for partition in registered}
        if new := {each.partition.values for each in kept if any(each.partition.values)} - known:
            notes.append(f"the table has {counted(len(new), 'partition')} that the catalog does not list yet")
        if gone := known - {each.partition.values for each in files}:
            notes.append(f"found no file in {counted(len(gone), 'partition')} that the catalog lists")
        if loose := sum(not any(each.partition.values) for each in kept):
            notes.append(f"the partition keys are null in {counted(loose, 'file')}")
    return TableLayout(own, kept, tuple(notes))


def list_location(location: str, on_failure: OnFailure | None = None) -> Listing:
    """List a location, which may be absent. One that cannot be looked into is still an error."""
    try:
        return listing(location, on_failure)
    except MissingDataError:
        return Listing("folder", location.rstrip("/") + "/", ())


def partition_at(root: str, folder: str, keys: tuple[str, ...]) -> Partition:
    """Return the partition that the folders between a table's root and `folder` name. Both end in a slash."""
    values: list[str | None] = [None] * len(keys)
    location = reached = root[:-1]
    for depth, name in enumerate(folder[len(root) :].split("/")[:-1]):
        reached += "/" + name
        place, value = _key_place(name, depth, keys)
        if place is not None:
            values[place], location = value, reached
    return Partition(tuple(values), location)


@lru_cache(maxsize=4096)
def _key_place(name: str, depth: int, keys: tuple[str, ...]) -> tuple[int | None, str | None]:
    """Return which key a folder gives, and its value. A bare name gives the key at the folder's depth."""
    key, value = folder_key(name, depth)
    places = {each.lower(): place for place, each in enumerate(keys)}
    return places.get(key.lower(), depth if key == BARE_KEY.format(depth) and depth < len(keys) else None), value


def folder_key(name: str, depth: int) -> tuple[str, str | None]:
    """Return the key and value that a folder stands for, this far below its table's root."""
    return next(iter(partition_of(name + "/").items()), (BARE_KEY.format(depth), name))


def canonical_location(location: str) -> str:
    """Return a location as a listing spells it. One that is no place for files is left as it is."""
    if is_s3(location):
        return "s3://" + location.partition("://")[2]
    if not (location and is_file_location(location)):
        return location
    return os.path.normpath(local_path(location)).replace(os.sep, "/")


def is_file_location(location: str) -> bool:
    return is_s3(location) or not re.match(r"(?!file:)[\w+.:-]{2,}:/", location)


def folder_of(uri: str) -> str:
    return uri[: uri.rindex("/") + 1]


def _place(table: TableRecord, own: Listing, registered: Sequence[Partition]) -> tuple[list[TableFile], list[str]]:
    keys = table.key_names
    by_values = {partition.values: partition for partition in registered}
    moved = {}  # the partitions that are not where their values would put them
    for partition in registered:
        place = partition.location.rstrip("/")
        told = partition_at(own.root, place + "/", keys)
        if not (place + "/").startswith(own.root) or (told.values, told.location) != (partition.values, place):
            moved[place] = partition
    files, superseded = [], 0
    for file in own.files:
        if holder := next(filter(None, map(moved.get, _upwards(file.uri, own.root))), None):
            files.append(TableFile(file, holder))
            continue
        told = partition_at(own.root, folder_of(file.uri), keys)
        known = by_values.get(told.values, told)
        if known.location.rstrip("/") in moved and known is not told:
            superseded += 1
        else:
            files.append(TableFile(file, known._replace(location=told.location)))
    seen = {each.partition.values for each in files}
    for partition in moved.values():
        if partition.values not in seen:
            files += [TableFile(file, partition) for file in list_location(partition.location).files]
    note = f"skipped {counted(superseded, 'file')} of partitions that the catalog has at another location"
    return files, [note] if superseded else []


def _upwards(uri: str, root: str) -> Iterator[str]:
    """Yield the location itself, and each folder around it as far as the root, without their last slash."""
    while len(uri) >= len(root) - 1 and uri:
        yield uri
        uri = uri.rpartition("/")[0]
