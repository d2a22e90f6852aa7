"""A large Parquet file taken a few row groups at a time, with the dictionaries that it stores for text."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import polars as pl

from dqdl.sources.formats import parquet
from dqdl.sources.table import Table
from dqdl.storage.failures import reading
from dqdl.storage.listing import is_s3

_WORTH_READING_THE_FOOTER = 2**27
_LARGEST_FOOTER = 2**21  # Polars reads it again for each span
_LARGEST_GROUP_TO_HOLD = 2**21
_MOST_BYTES_A_CODE = 3  # a string that is stored whole takes at least four


class RowGroupSpan(NamedTuple):
    """Neighbouring row groups. The last span has no length, so that all cover the table whatever the footer says."""

    start: int
    length: int | None
    groups: range


class Coded(NamedTuple):
    """A column as a few values and, for each row, the place of its own among them. No code is null."""

    values: pl.Series
    codes: pl.Series


class RowGroups:
    def __init__(self, table: Table, footer: Any, least_rows: int) -> None:
        self._table, self._footer = table, footer
        self._groups = [footer.row_group(number) for number in range(footer.num_row_groups)]
        self._places = {footer.schema.column(place).path: place for place in range(footer.num_columns)}
        self.spans = list(self._spans(least_rows))
        self.longest = max(sum(self._groups[number].num_rows for number in span.groups) for span in self.spans)

    def is_coded(self, name: str) -> bool:
        """Return whether this is text that the file stores as a small dictionary. Only speed depends on the answer."""
        if self._table.stored_schema[name] != pl.String or "." in name:  # to pyarrow, a dot leads into a struct
            return False
        chunks = (group.column(self._places[name]) for group in self._groups)
        return all(
            chunk.has_dictionary_page and chunk.total_uncompressed_size <= _MOST_BYTES_A_CODE * chunk.num_values
            for chunk in chunks
        )

    def read_coded(self, span: RowGroupSpan, name: str) -> Coded:
        """Polars would write out every row's string, so pyarrow reads these."""
        from pyarrow.parquet import ParquetFile

        settings = {"metadata": self._footer, "read_dictionary": [name], "page_checksum_verification": True}
        with reading(self._table.name):
            with ParquetFile(self._table.files[0].uri, **settings) as file:
                stored = file.read_row_groups(span.groups, [name], use_threads=False).column(0).combine_chunks()
            stored.dictionary.validate(full=True)
        values, codes = (cast("pl.Series", pl.from_arrow(part)) for part in (stored.dictionary, stored.indices))
        if codes.has_nulls():
            values, codes = values.extend_constant(None, 1), codes.fill_null(len(values))
        return Coded(values.cast(pl.String).alias(name), codes.cast(pl.Int32).reinterpret(signed=False))

    def _spans(self, least_rows: int) -> Iterator[RowGroupSpan]:
        start = length = first = 0
        for end, group in enumerate(self._groups[:-1], 1):
            if (length := length + group.num_rows) >= least_rows:
                yield RowGroupSpan(start, length, range(first, end))
                start, length, first = start + length, 0, end
        yield RowGroupSpan(start, None, range(first, len(self._groups)))


def row_groups(table: Table, least_rows: int) -> RowGroups | None:
    """Return spans of at least so many rows, if the table is a bare scan of one large local Parquet file."""
    if len(table.files) != 1 or (file := table.files[0]).size < _WORTH_READING_THE_FOOTER or is_s3(file.uri):
        return None
    source = table.parts[0].source if table.parts else None
    if not (isinstance(source, parquet.ParquetFile) and source.copy is None and source.footer.file.uri == file.uri):
        return None
    from pyarrow.parquet import read_metadata

    with reading(table.name):
        footer = read_metadata(file.uri)
    if footer.serialized_size > _LARGEST_FOOTER or not footer.num_rows:
        return None
    groups = RowGroups(table, footer, least_rows)
    return groups if groups.longest <= _LARGEST_GROUP_TO_HOLD else None
