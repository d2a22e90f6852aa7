"""What a file or a lake table holds, as told by the readers that a check would use."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import polars as pl

from catalog_adapter.catalog.glue.serdes import HEADER_LINES
from catalog_adapter.catalog.hive_types import hive_type
from catalog_adapter.crawler.records import NO_TYPE, Finding, FoundTable
from dqdl.errors import SourceError
from dqdl.sources import lakes
from dqdl.sources.columns import column
from dqdl.sources.compression import Expander
from dqdl.sources.contents import identify
from dqdl.sources.detection import TITLES, chosen_format, named_format
from dqdl.sources.failures import reading
from dqdl.sources.files import Listing, StoredFile
from dqdl.sources.options import ReadOptions
from dqdl.sources.partitions import partition_of
from dqdl.sources.reading import read_listing
from dqdl.sources.table import Table


def inspect_file(file: StoredFile, options: ReadOptions) -> Finding:
    """The types of a text file come from all of its values. Raises SourceError."""
    content = identify(file, file.uri, options, Expander())
    if content is None:
        return Finding()
    try:
        table = content.read(options)
        is_guess = content.format == "csv" and not (chosen_format(options) or named_format(file.name))
        if is_guess and len(table.columns) < 2:
            raise SourceError(f"{file.uri} is in no format that is known")
        with reading(file.uri):
            columns = tuple(_types(table).items())
    finally:
        if content.source != file.uri:  # a lake's worth of copies would fill the disk
            Path(content.source).unlink(missing_ok=True)
    parameters = {"compressionType": content.compression or "none"}
    if content.format == "csv":
        settled = table.options
        lines = (settled.skip_lines or 0) + (settled.header_rows or 0)
        parameters |= {"delimiter": settled.separator or ","} | ({HEADER_LINES: str(lines)} if lines else {})
    return Finding(content.format, columns, tuple(parameters.items()), table.options.header is False)


def _types(table: Table) -> dict[str, str]:
    table.confirm(table.columns)
    types = {name: hive_type(table.dtype(name)) for name in table.columns}
    if texts := [name for name in table.text_columns if table.dtype(name) == pl.String]:
        is_blank = table.frame.select(column(name).is_null().all() for name in texts).collect().row(0, named=True)
        # The table's other files may settle what 01/02/2024 means.
        types |= {name: NO_TYPE for name in texts if is_blank[name] or table.ambiguity(name)}
    return types


def inspect_lake(found: Listing) -> FoundTable | None:
    """The Delta or Iceberg table that the folder is, if any. Raises SourceError."""
    if (lake := lakes.format_of(found, None)) is None:
        return None
    location = found.root.rstrip("/")
    table = read_listing(location, found, ReadOptions())
    types = _types(table)
    in_paths = [partition_of(file.uri.removeprefix(found.root)) for file in table.files]
    keys = [key for key in next(iter(in_paths), {}) if key in types and all(key in each for each in in_paths)]
    columns = tuple((name, kind) for name, kind in types.items() if name not in keys)
    whole = FoundTable(location.rpartition("/")[2], location, lake, f"it has the log of {TITLES[lake]}", columns)
    return replace(whole, partition_keys=tuple((key, types[key]) for key in keys), files=len(table.files))
