"""Where a source is, and how its files are read."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field, replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from catalog_adapter.catalog.base import Catalog
from catalog_adapter.catalog.layout import list_location, table_layout
from catalog_adapter.catalog.records import TableRecord
from catalog_adapter.catalog.server_tables import server_table
from catalog_adapter.catalog.table_reader import empty_table, has_plain_files, open_table
from catalog_adapter.jobs.backends.base import RowEngine
from catalog_adapter.jobs.definition.model import Job, Source
from catalog_adapter.jobs.sources.headings import Headings, Noting, in_catalog_names
from catalog_adapter.jobs.sources.stamps import portable
from catalog_adapter.jobs.steps.declared_types import catalog_types
from dqdl.common.immutables import frozen
from dqdl.sources import databases, lakes
from dqdl.sources.detection import chosen_format
from dqdl.sources.options import ReadOptions
from dqdl.sources.reader import read, read_listing
from dqdl.sources.table import Table
from dqdl.storage.listing import StoredFile, listing

if TYPE_CHECKING:
    from dqdl.sources.databases.table import DatabaseTable


@frozen
class Found:
    """A source before any of its rows is read."""

    location: str  # never with a password
    engine: RowEngine
    read: Callable[[Sequence[StoredFile]], Table]  # of these of its files; or of all of it, if it has none to pick
    files: Sequence[StoredFile] | None = None  # None for a database or lake table, which is read as a snapshot
    folder: str | None = None  # whatever appears below it becomes a part of the source
    empty: Table | None = None
    headings: Headings = field(default_factory=dict)  # of the files that were read last
    folders_are_partitions: bool = False  # whatever their names
    types: Mapping[str, str] = field(default_factory=dict)  # that the catalog declares
    read_in: Callable[[Sequence[StoredFile], str], Table] | None = None  # as `read`, expecting an encoding
    server: DatabaseTable | None = None  # the source, if only a part of it need be copied


def find(source: Source, job: Job, catalog: Catalog, engine: RowEngine, now: datetime) -> Found:
    if source.connection and source.table:
        uri = catalog.connections.get(source.connection).secret_uri(source.table)
        return _in_database(f"{source.connection}: {source.table}", uri, source, engine)
    if source.table:
        record = catalog.table(source.table)
        return replace(_find_table(source, record, catalog, engine, now), types=catalog_types(record))
    assert source.path
    path, options = source.path, ReadOptions(**source.options)
    if databases.is_database(path):
        return _in_database(None, path, source, engine)
    # A pattern may match nothing yet, but a plain path that is missing is more likely a slip.
    found = list_location(path) if source.bookmark and "*" in path else listing(path)
    location, folder = portable(path, job.folder), found.root if found.kind == "folder" and "*" not in path else None
    if lakes.format_of(found, chosen_format(options)):
        return Found(location, engine, lambda _: read_listing(path, found, options), folder=folder)

    headings: Headings = {}

    def read_files(files: Sequence[StoredFile], encoding: str | None = None) -> Table:
        headings.clear()
        chosen, given = replace(found, files=tuple(files)), replace(options, encoding=options.encoding or encoding)
        return engine.open(lambda cluster: read_listing(path, chosen, given, Noting(cluster, headings)))

    return Found(location, engine, read_files, found.files, folder, headings=headings, read_in=read_files)


def _in_database(name: str | None, uri: str, source: Source, engine: RowEngine) -> Found:
    if not databases.is_on_a_server(uri):
        table = read(uri, **source.options)
        return Found(name or table.name, engine, lambda _: table)
    server = databases.opened(uri)
    return Found(name or server.name, engine, lambda _: read(server, **source.options), server=server)


def _find_table(source: Source, record: TableRecord, catalog: Catalog, engine: RowEngine, now: datetime) -> Found:
    name, options = str(record.name), source.options
    if not has_plain_files(record):
        read_all = partial(open_table, catalog, record, partitions=source.partitions, now=now, **options)
        server = None if source.partitions else server_table(catalog, record)
        return Found(name, engine, lambda _: read_all(), server=server)
    layout = table_layout(catalog, record)
    placed = {each.file: each for each in layout.files}
    if source.partitions and placed:
        from catalog_adapter.catalog.partition_filter import select_partitions

        present = dict.fromkeys(each.partition.values for each in layout.files)
        selected = select_partitions(record, present, source.partitions, now)
        placed = {file: each for file, each in placed.items() if each.partition.values in selected}

    headings: Headings = {}

    def read_files(files: Sequence[StoredFile], encoding: str | None = None) -> Table:
        headings.clear()
        given = {"encoding": encoding, **options} if encoding and not record.options.encoding else options
        open_chosen = partial(open_table, catalog, record, files=[placed[file] for file in files], **given)
        table = engine.open(lambda cluster: open_chosen(cluster=Noting(cluster, headings)))
        headings.update(in_catalog_names(headings, record))
        return table

    folder = layout.listing.root if layout.listing.kind == "folder" else None
    empty, is_partitioned = empty_table(record), bool(record.key_names)
    return Found(name, engine, read_files, list(placed), folder, empty, headings, is_partitioned, read_in=read_files)
