"""What each file or lake table holds: remembered where it has not changed, and otherwise told by the readers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from catalog_adapter.catalog.glue.serdes import HEADER_LINES
from catalog_adapter.catalog.hive_types import hive_type
from catalog_adapter.crawler import memory
from catalog_adapter.crawler.records import NO_TYPE, CrawlSurvey, FileSummary, FoundTable, Problem
from dqdl.common.options import spelled_as_here
from dqdl.errors import MissingExtraError, SourceError
from dqdl.frames.columns import column
from dqdl.sources import lakes
from dqdl.sources.compression.streams import Expander
from dqdl.sources.contents import identify
from dqdl.sources.detection import TITLES, chosen_format, named_format
from dqdl.sources.options import ReadOptions
from dqdl.sources.reader import read_listing
from dqdl.sources.table import Table
from dqdl.storage.failures import reading
from dqdl.storage.listing import Listing, StoredFile, is_s3
from dqdl.storage.partitions import partition_of

if TYPE_CHECKING:
    from dqdl.vocabulary.engine import Progress


def inspect_file(file: StoredFile, options: ReadOptions) -> FileSummary:
    """Summarise a file, with types from all the values of a text file. Raises SourceError."""
    content = identify(file, file.uri, options, Expander())
    if content is None:
        return FileSummary()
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
    return FileSummary(content.format, columns, tuple(parameters.items()), table.options.header is False)


def _types(table: Table) -> dict[str, str]:
    table.confirm(table.columns)
    types = {name: hive_type(table.dtype(name)) for name in table.columns}
    if texts := [name for name in table.text_columns if table.dtype(name) == pl.String]:
        is_blank = table.frame.select(column(name).is_null().all() for name in texts).collect().row(0, named=True)
        # The table's other files may settle what 01/02/2024 means.
        types |= {name: NO_TYPE for name in texts if is_blank[name] or table.ambiguity(name)}
    return types


def inspect_lake(found: Listing) -> FoundTable | None:
    """Return the Delta or Iceberg table that the folder is, if any. Raises SourceError."""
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


_FILES_PER_SAVE = 500  # a crawl that is killed loses no more work than this


def classify(
    start: Path,
    prefix: str,
    files: Sequence[tuple[StoredFile, ReadOptions]],
    survey: CrawlSurvey,
    *,
    reread: bool,
    progress: Progress | None,
) -> dict[str, FileSummary]:
    """Summarise the files, whose URIs start with `prefix`.

    One that cannot be read is added to the survey's problems.
    """
    remembered = memory.recall(start, prefix)
    findings, unread = {}, []
    for file, options in files:
        stamp, finding = remembered.pop(file.uri, (None, None))
        if finding and stamp == memory.stamp(file, options) and not reread:
            findings[file.uri] = finding
        else:
            unread.append((file, options))
    memory.remember(start, {}, forget=remembered if prefix.endswith("/") else ())
    for first in range(0, len(unread), _FILES_PER_SAVE):
        batch, news = unread[first : first + _FILES_PER_SAVE], {}
        for (file, options), found in zip(batch, _inspected(batch), strict=True):
            survey.files_read += 1
            if progress:
                progress(f"reading file {survey.files_read:,} of {len(unread):,}", 0)
            if isinstance(found, Problem):
                survey.problems.append(found)
            else:
                findings[file.uri], news[file.uri] = found, (memory.stamp(file, options), found)
        memory.remember(start, news)
    return findings


def _inspected(files: Sequence[tuple[StoredFile, ReadOptions]]) -> Iterator[FileSummary | Problem]:

    def inspect(file: StoredFile, options: ReadOptions) -> FileSummary | Problem:
        try:
            return inspect_file(file, options)
        except (SourceError, MissingExtraError) as error:
            return Problem(file.uri, str(error), error.detail)

    if not is_s3(files[0][0].uri):
        yield from starmap(inspect, files)
        return
    from concurrent.futures import ThreadPoolExecutor

    from dqdl.storage.s3 import CONNECTIONS

    with ThreadPoolExecutor(CONNECTIONS) as pool:
        yield from pool.map(spelled_as_here(inspect), *zip(*files, strict=True))
