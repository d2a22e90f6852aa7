"""The one way in: whatever the user has, as a Table."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, cast

import polars as pl

from dqdl.common.names import listed, unknown
from dqdl.errors import SourceError, UsageError
from dqdl.frames.columns import column
from dqdl.sources import databases, folders, lakes
from dqdl.sources.contents import Cluster
from dqdl.sources.detection import chosen_format
from dqdl.sources.doubtful_headers import watched
from dqdl.sources.memory import frames
from dqdl.sources.options import ReadOptions
from dqdl.sources.python_rows import with_mixed_columns
from dqdl.sources.table import Table
from dqdl.storage.failures import reading, unreadable
from dqdl.storage.listing import Listing, StoredFile, listing

if TYPE_CHECKING:
    from dqdl.sources.databases.table import DatabaseTable

_TEXT_TYPES = (pl.String, pl.Categorical, pl.Enum)


def read(
    data: object, *, cluster: Cluster | None = None, types: Mapping[str, str] | None = None, **options: Any
) -> Table:
    """Read a file, a folder, a glob, a URI, or a Polars, Arrow or pandas frame.

    Args:
        data: What to read. A Table is returned as it is.
        cluster: Where the rows of large files are left, in place of this machine.
        types: The types of some columns, as in `{"zip": "string", "total": "decimal(12,2)"}`.
        **options: The fields of ReadOptions, such as `separator`, `encoding` and `null_values`.

    Raises:
        SourceError: The data is missing or cannot be read, or an option is wrong.
    """
    if types is not None:
        from dqdl.sources.declared_types import with_named_types

        return with_named_types(read(data, cluster=cluster, **options), types)
    if isinstance(data, Table):
        if options:
            raise UsageError(f"{data.name} has been read already; give {listed(list(options))} to the first read")
        if data.shards and not cluster:
            raise UsageError(f'the rows of {data.name} are on a cluster, so it needs engine="spark"')
        return data
    settings = _checked(options)
    if not isinstance(data, str | os.PathLike):
        if databases.is_on_a_server(data):
            return _on_the_driver(_finished(replace(cast("DatabaseTable", data).copy(), options=settings)), cluster)
        return _finished(frames.read(data, settings))
    location = os.fsdecode(data)
    if databases.is_database(location):
        return _on_the_driver(_finished(replace(databases.read(location), options=settings)), cluster)
    found = listing(location)
    return replace(read_listing(location, found, settings, cluster), locations=(location,))


def read_file(file: StoredFile, options: ReadOptions) -> Table:
    """Read one file that has been listed already. The table's options say which format it is in."""
    return read_listing(file.uri, Listing("file", file.uri.removesuffix(file.name), (file,)), options)


def read_listing(name: str, found: Listing, options: ReadOptions, cluster: Cluster | None = None) -> Table:
    """Read files that have been listed already, and perhaps picked, as one table."""
    with reading(name):
        if lake := lakes.format_of(found, chosen_format(options)):
            return _on_the_driver(_finished(lakes.read(lake, name, found, options)), cluster)
        return watched(_finished(folders.read(name, found, options, cluster and cluster.for_files(found.files))))


def failure(table: Table, error: BaseException) -> SourceError:
    """Return what to raise when a bare scan of the table fails, as on a corrupt page or a lost connection."""
    return error if isinstance(error, SourceError) else unreadable(table.name, error)


def _checked(options: dict[str, Any]) -> ReadOptions:
    known = [field.name for field in fields(ReadOptions)]
    for name in options:
        if name not in known:
            raise SourceError(f"there is {unknown('reading option', name, known)}")
    return ReadOptions(**options)


def _on_the_driver(table: Table, cluster: Cluster | None) -> Table:
    return replace(table, notes=(*table.notes, "read on the driver, not on the executors")) if cluster else table


def _finished(table: Table) -> Table:
    """Return the table with the user's null values applied, and its schema known to be readable."""
    with reading(table.name):
        table = with_mixed_columns(table)
        texts = {name: column(name) for name, dtype in table.stored_schema.items() if dtype in _TEXT_TYPES}
    words = table.options.null_values
    if not words or table.options.format == "csv":  # its scan has applied them
        return table
    return table.with_columns(
        {name: pl.when(~text.cast(pl.String).is_in(words)).then(text) for name, text in texts.items()}
    )
