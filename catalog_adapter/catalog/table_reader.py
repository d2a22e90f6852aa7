"""A catalog table's data, read as it is now by the readers that would read its path."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

import polars as pl

from catalog_adapter.catalog.base import Catalog
from catalog_adapter.catalog.declared import require_known_header, with_names, with_types
from catalog_adapter.catalog.errors import CatalogError
from catalog_adapter.catalog.hive_types import parse_type
from catalog_adapter.catalog.layout import TableFile, TableLayout, folder_of, table_layout
from catalog_adapter.catalog.names import TableName
from catalog_adapter.catalog.observer import Observer
from catalog_adapter.catalog.positions import Header, disputed, placed, without_disputed
from catalog_adapter.catalog.records import (
    LAKE_FORMATS,
    POSITIONAL_FORMATS,
    Column,
    Partition,
    TableRecord,
    given_options,
)
from catalog_adapter.catalog.variants import with_variants_joined
from dqdl.common.names import find_column, listed
from dqdl.common.numbers import counted
from dqdl.errors import SourceError, UsageError
from dqdl.frames.columns import column
from dqdl.sources import lakes
from dqdl.sources.contents import Cluster
from dqdl.sources.databases import is_database
from dqdl.sources.doubtful_headers import DoubtfulHeader
from dqdl.sources.folders import check_related
from dqdl.sources.options import ReadOptions
from dqdl.sources.reader import read, read_listing
from dqdl.sources.table import Caveat, Table
from dqdl.sources.union import stack_tables
from dqdl.storage.listing import Listing, Pick, StoredFile, listing
from dqdl.storage.partitions import partition_of


def open_table(
    catalog: Catalog,
    table: str | TableName | TableRecord,
    *,
    partitions: str | None = None,
    files: Sequence[TableFile] | None = None,
    now: datetime | None = None,
    cluster: Cluster | None = None,
    **options: Any,
) -> Table:
    """Read a table of the catalog, or a part of it.

    Args:
        catalog: The catalog that has the table.
        table: Its name, as DATABASE.TABLE, or its record.
        partitions: A condition on the partition keys. Only the partitions for which it holds are read.
        files: Some files of its `table_layout`, to read in place of all.
        now: The time that the condition sees.
        cluster: As in `dqdl.read`.
        **options: The reading options of `dqdl.read`, which override the table's own.
    """
    record = table if isinstance(table, TableRecord) else catalog.table(table)
    if record.refusal:
        raise CatalogError(f"cannot read {record.name}: {record.refusal}")
    layout = None
    if has_plain_files(record):
        layout = table_layout(catalog, record) if files is None else _layout_of(record, files)
    if layout and not _is_lake(layout):
        if partitions is not None:
            layout = _narrowed(record, layout, partitions, now)
        locations = dict.fromkeys([record.location, *(each.partition.location for each in layout.files)])
        reader = _Reader(record, options, cluster and cluster.for_files([each.file for each in layout.files]))
        data = _read_files(record, layout, reader)
        if (files is not None or partitions is not None) and reader.has_other_names():
            reader.compare_with_oldest(table_layout(catalog, record).files)
        unsettled = reader.disputed()
        if unsettled and files is not None:  # whoever picks the files is about to load their rows
            raise SourceError(f"the headers of {record.name}'s files differ at the places of {listed(unsettled)}")
        data = replace(without_disputed(data, unsettled), locations=tuple(locations))
    elif files is not None:
        raise UsageError(f"{record.name} is not a table of plain files, so it cannot be read file by file")
    else:
        pick = None if partitions is None else partial(_picked, record, partitions, now)
        data = _read_whole(catalog, record, options, cluster, pick)
        if partitions is not None:
            data = _filtered(record, data, partitions, now)
    is_known = any(each.name in data.stored_schema for each in record.columns)  # so the names are the catalog's
    notes = tuple(Caveat(note) if is_known and isinstance(note, DoubtfulHeader) else note for note in data.notes)
    notes += tuple(drift_notes(record, data))
    # Each partition has the table's columns, whatever its files lack.
    return with_types(replace(data, name=str(record.name), notes=notes, lacking={}), record.all_columns)


def empty_table(record: TableRecord) -> Table:
    """Return the table's columns and no rows."""
    return Table(
        str(record.name), pl.LazyFrame(schema={each.name: parse_type(each.type) for each in record.all_columns})
    )


def has_plain_files(record: TableRecord) -> bool:
    return not (record.connection or record.format in LAKE_FORMATS or is_database(record.location))


def _is_lake(layout: TableLayout) -> bool:
    """A Delta table may be in the catalog as plain Parquet. Picking among its files would bring deleted rows back."""
    found = replace(layout.listing, files=tuple(each.file for each in layout.files))
    return bool(found.logs and lakes.format_of(found, None))


def whole_location(catalog: Catalog, record: TableRecord) -> str:
    """Return what `dqdl.read` takes for a table that is not of plain files. It may hold a password."""
    if record.connection:
        return catalog.connections.get(record.connection).secret_uri(record.location)
    return record.parameters.get("metadata_location", record.location)


def _read_whole(
    catalog: Catalog, record: TableRecord, options: dict[str, Any], cluster: Cluster | None, pick: Pick | None
) -> Table:
    location = whole_location(catalog, record)
    options = given_options(record.options) | options
    if pick is None or is_database(location):
        data = read(location, cluster=cluster, **options)
    else:
        found = replace(listing(location), pick=pick)
        data = replace(read_listing(location, found, ReadOptions(**options), cluster), locations=(location,))
    return with_names(data, record.columns, record.partition_keys)


def _picked(
    record: TableRecord, condition: str, now: datetime | None, keys: pl.DataFrame
) -> pl.Expr | pl.Series | None:
    """Return which of a lake's files are worth opening, given a row of partition values for each."""
    from catalog_adapter.catalog.partition_filter import as_expression

    found = {key.name: find_column(key.source or key.name, keys.columns) for key in record.partition_keys}
    values = {name: keys[source] for name, source in found.items() if source}
    if len(values) < len(found):
        return None
    return as_expression(record, Table(str(record.name), pl.LazyFrame(values)), condition, now)


def _filtered(record: TableRecord, data: Table, condition: str, now: datetime | None) -> Table:
    """Return the rows of the selected partitions, since a lake may be laid out by other columns than the keys."""
    from catalog_adapter.catalog.partition_filter import as_expression, none_selected, select_partitions

    keys = Table(data.name, data.frame.select(column(key.name) for key in record.partition_keys))
    frame = data.frame.filter(as_expression(record, keys, condition, now))
    if frame.head(1).collect().is_empty():
        raise none_selected(record, condition)
    files = data.files
    named = [partition_of(file.uri) for file in files]
    if all(key in each for each in named for key in record.key_names):
        values = [tuple(each[key] for key in record.key_names) for each in named]
        selected = select_partitions(record, values, condition, now)
        files = tuple(file for file, own in zip(files, values, strict=True) if own in selected)
    return replace(data, frame=frame, files=files, notes=(*data.notes, "read only the partitions selected"))


def _layout_of(record: TableRecord, files: Sequence[TableFile]) -> TableLayout:
    is_one_file = [each.file.uri for each in files] == [record.location]
    root = folder_of(record.location) if is_one_file else record.location.rstrip("/") + "/"
    return TableLayout(Listing("file" if is_one_file else "folder", root, ()), tuple(files))


def _narrowed(record: TableRecord, layout: TableLayout, condition: str, now: datetime | None) -> TableLayout:
    from catalog_adapter.catalog.partition_filter import select_partitions

    present = dict.fromkeys(each.partition.values for each in layout.files)
    selected = select_partitions(record, present, condition, now)
    files = tuple(each for each in layout.files if each.partition.values in selected)
    note = f"selected {len(selected):,} of {counted(len(present), 'partition')}"
    return replace(layout, files=files, notes=(note, *layout.notes))


def _read_files(record: TableRecord, layout: TableLayout, reader: _Reader) -> Table:
    if not layout.files:
        raise SourceError(f"{record.name} has no file at {record.location}")
    by_partition: defaultdict[Partition, list[StoredFile]] = defaultdict(list)
    for file, partition in layout.files:
        by_partition[partition].append(file)
    everything = tuple(each.file for each in layout.files)
    if all(_is_told_by_path(record, layout.listing.root, *each) for each in by_partition.items()):
        found = replace(layout.listing, files=everything)
        data = reader.read(found, record.options, record.columns)
    else:
        filled = {partition: files for partition, files in by_partition.items() if any(file.size for file in files)}
        parts = {each: reader.read_partition(each, own) for each, own in (filled or by_partition).items()}
        check_related(str(record.name), [replace(part, name=each.location) for each, part in parts.items()])
        data = replace(_stacked([_with_keys(record, *each) for each in parts.items()]), files=everything)
    return replace(data, notes=(*data.notes, *layout.notes))


def _is_told_by_path(record: TableRecord, root: str, partition: Partition, files: Sequence[StoredFile]) -> bool:
    """Return whether the folder's reader would, by itself, read these files as the catalog says."""
    if partition.options or partition.columns or not files[0].uri.startswith(root):
        return False
    named = {key.lower(): value for key, value in partition_of(files[0].uri[len(root) :]).items()}
    return partition.values == tuple(named.get(key.lower()) for key in record.key_names)


class _Reader:
    """Reads groups of a table's files under the catalog's names, and remembers their headers."""

    def __init__(self, record: TableRecord, overrides: dict[str, Any], cluster: Cluster | None) -> None:
        self._record, self._overrides, self._cluster = record, overrides, cluster
        self._headers: defaultdict[tuple[Column, ...], set[Header]] = defaultdict(set)

    def read(self, found: Listing, options: ReadOptions, columns: tuple[Column, ...]) -> Table:
        record, options, headers = self._record, replace(options, **self._overrides), set[Header]()

        def note_header(file: StoredFile, table: Table) -> None:
            has_places = table.options.format in POSITIONAL_FORMATS or record.binding.by_position
            if has_places and table.columns and table.options.header is not False:
                headers.add(tuple(table.columns))

        data = read_listing(str(record.name), found, options, Observer(self._cluster, note_header))
        if options.header is None:
            require_known_header(data, columns)
        self._headers[columns] |= headers
        data, tied = with_variants_joined(data, columns, record.binding)
        if headers and self._is_by_position(columns):
            data, tied = placed(data, columns, headers)
        return with_names(data, tied, record.partition_keys)

    def read_partition(self, partition: Partition, files: Sequence[StoredFile]) -> Table:
        record = self._record
        root = folder_of(files[0].uri) if files[0].uri == partition.location else partition.location.rstrip("/") + "/"
        found = Listing("folder", root, tuple(files))
        data = self.read(found, partition.options or record.options, partition.columns or record.columns)
        return with_names(data, [each._replace(source=each.name) for each in record.columns])

    def has_other_names(self) -> bool:
        """Return whether a header differs from the catalog at the place of a column that may go by position."""
        columns = self._record.columns
        pairs = (pair for header in self._headers[columns] for pair in zip(columns, header, strict=False))
        return any(not each.source and each.name.lower() != name.lower() for each, name in pairs)

    def compare_with_oldest(self, files: Sequence[TableFile]) -> None:
        """Files that are read alone agree with themselves, so the table's first says what its header is."""
        alike = (each for each in files if each.file.size and not each.partition.columns)
        if oldest := min(alike, key=lambda each: (each.file.modified, each.file.uri), default=None):
            self.read_partition(oldest.partition, [oldest.file])

    def disputed(self) -> list[str]:
        found = (
            name
            for columns, headers in self._headers.items()
            for name in disputed(columns, headers, by_position=self._is_by_position(columns))
        )
        return list(dict.fromkeys(found))

    def _is_by_position(self, columns: Sequence[Column]) -> bool:
        """A column with a `source` was tied to its name when the table was crawled or defined here."""
        return self._record.binding.by_position and bool(columns) and not any(each.source for each in columns)


def _with_keys(record: TableRecord, partition: Partition, data: Table) -> Table:
    values = {
        key.name: pl.lit(None if value in data.options.null_values else value, pl.String)
        for key, value in zip(record.partition_keys, partition.values, strict=True)
        if key.name not in data.stored_schema
    }
    return replace(data.with_columns(values), text_columns=data.text_columns.union(values))


def _stacked(parts: Sequence[Table]) -> Table:
    settled = [given_options(part.options) for part in parts]
    shared = {name: value for name, value in settled[0].items() if all(each.get(name) == value for each in settled)}
    # A part's first note counts its own files.
    notes = dict.fromkeys(note for part in parts for note in part.notes[1:])
    total = f"read {counted(sum(len(part.files) for part in parts), 'file')} in {counted(len(parts), 'partition')}"
    text_columns = frozenset().union(*(part.text_columns for part in parts))
    options = ReadOptions(**shared)
    return replace(stack_tables(parts), text_columns=text_columns, options=options, notes=(total, *notes))


def drift_notes(record: TableRecord, data: Table) -> list[str]:
    if not record.columns:
        return []
    known = [each.name for each in record.all_columns]
    joined = {name.lower() for name in known if name in data.stored_schema}
    notes: list[str] = []
    if absent := [name for name in known if name not in data.stored_schema and name.lower() not in joined]:
        notes.append(Caveat(f"in the catalog but not in the data: {listed(absent)}"))
    if added := [name for name in data.columns if not find_column(name, known)]:
        notes.append(f"in the data but not in the catalog: {listed(added)}")
    return notes
