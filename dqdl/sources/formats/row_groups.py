"""Large Parquet files taken a few row groups at a time, with the dictionaries that they store for text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import polars as pl

from dqdl.frames.arrow_batches import series_of
from dqdl.sources.formats import parquet
from dqdl.sources.parts import Part
from dqdl.sources.table import Table
from dqdl.storage.failures import reading
from dqdl.storage.listing import each_file
from dqdl.storage.ranges import RangeFile

_WORTH_READING_THE_FOOTER = 2**27
_LEAST_MEAN_FILE_SIZE = 2**23  # smaller files are quicker in one scan
_LARGEST_FOOTER = 2**21  # Polars reads it again for each span
_LARGEST_GROUP_TO_HOLD = 2**21
_MOST_BYTES_A_CODE = 3  # a string that is stored whole takes at least four


class RowGroupSpan(NamedTuple):
    """Neighbouring row groups. A file's last span has no length, so that all cover it whatever the footer says."""

    file: int
    start: int
    length: int | None
    groups: range


class Coded(NamedTuple):
    """A column as a few values and, for each row, the place of its own among them. No code is null."""

    values: pl.Series
    codes: pl.Series


class RowGroups:
    def __init__(self, table: Table, parts: Sequence[Part], footers: Sequence[Any], least_rows: int) -> None:
        self._table, self._parts, self._footers = table, parts, footers
        self._groups = [[each.row_group(number) for number in range(each.num_row_groups)] for each in footers]
        self._places = [{each.schema.column(at).path: at for at in range(each.num_columns)} for each in footers]
        self.spans = [
            span for file, each in enumerate(footers) if each.num_rows for span in self._spans(file, least_rows)
        ]
        self.longest = max(sum(self._groups[span.file][at].num_rows for at in span.groups) for span in self.spans)

    def is_coded(self, name: str) -> bool:
        """Return whether this is text that every file stores as a small dictionary. Only speed depends on it."""
        if self._table.stored_schema[name] != pl.String or "." in name:  # to pyarrow, a dot leads into a struct
            return False
        if not all(name in places for places in self._places) or any(name in part.changed for part in self._parts):
            return False
        files = zip(self._groups, self._places, strict=True)
        return all(
            chunk.has_dictionary_page and chunk.total_uncompressed_size <= _MOST_BYTES_A_CODE * chunk.num_values
            for chunk in (group.column(places[name]) for groups, places in files for group in groups)
            if chunk.num_values
        )

    def rows(self, span: RowGroupSpan) -> pl.LazyFrame:
        return self._parts[span.file].scan().slice(span.start, span.length)

    def read_coded(self, span: RowGroupSpan, names: Sequence[str]) -> list[Coded]:
        """Polars would write out every row's string, so pyarrow reads these columns."""
        from pyarrow.parquet import ParquetFile

        groups, places = self._groups[span.file], self._places[span.file]
        chunks = (groups[at].column(places[name]) for at in span.groups for name in names)
        settings = {"read_dictionary": names, "page_checksum_verification": True, "pre_buffer": False}
        with reading(self._table.name):
            stored = RangeFile(self._parts[span.file].file, [_bytes_of(chunk) for chunk in chunks if chunk.num_values])
            with ParquetFile(stored, metadata=self._footers[span.file], **settings) as file:
                columns = file.read_row_groups(span.groups, names, use_threads=False)
            return [_coded(name, columns[name].combine_chunks()) for name in names]

    def _spans(self, file: int, least_rows: int) -> Iterator[RowGroupSpan]:
        start = length = first = 0
        for end, group in enumerate(self._groups[file][:-1], 1):
            if (length := length + group.num_rows) >= least_rows:
                yield RowGroupSpan(file, start, length, range(first, end))
                start, length, first = start + length, 0, end
        yield RowGroupSpan(file, start, None, range(first, len(self._groups[file])))


def _bytes_of(chunk: Any) -> tuple[int, int]:
    start = min(chunk.dictionary_page_offset or chunk.data_page_offset, chunk.data_page_offset)
    return start, start + chunk.total_compressed_size


def _coded(name: str, stored: Any) -> Coded:
    stored.dictionary.validate(full=True)
    values, codes = map(series_of, (stored.dictionary, stored.indices))
    if codes.has_nulls():
        values, codes = values.extend_constant(None, 1), codes.fill_null(len(values))
    return Coded(values.cast(pl.String).alias(name), codes.cast(pl.Int32).reinterpret(signed=False))


def row_groups(table: Table, least_rows: int) -> RowGroups | None:
    """Return spans of at least so many rows, or of a whole file, if the table is large Parquet files."""
    size = sum(file.size for file in table.files)
    if size < max(_WORTH_READING_THE_FOOTER, _LEAST_MEAN_FILE_SIZE * (len(table.files) - 1)):
        return None
    if not (parts := table.parts) or not all(map(_is_bare_scan, parts)):
        return None
    from pyarrow.parquet import read_metadata

    with reading(table.name):
        files = [part.file for part in parts]
        footers = each_file(lambda file: read_metadata(RangeFile(file)), files, files)
    if any(each.serialized_size > _LARGEST_FOOTER for each in footers) or not any(each.num_rows for each in footers):
        return None
    groups = RowGroups(table, parts, footers, least_rows)
    return groups if groups.longest <= _LARGEST_GROUP_TO_HOLD else None


def _is_bare_scan(part: Part) -> bool:
    source = part.source
    return isinstance(source, parquet.ParquetFile) and source.copy is None and source.footer.file.uri == part.file.uri
