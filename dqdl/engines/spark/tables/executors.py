"""Has the executors open each file, and makes of what they report a table whose rows stay there."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice, pairwise
from typing import NamedTuple

import polars as pl
from pyspark.sql import SparkSession

from dqdl.common.immutables import frozen
from dqdl.engines.spark.session import session
from dqdl.engines.spark.tables import native, tasks
from dqdl.engines.spark.tables.file_shards import FileShards
from dqdl.engines.spark.tables.pieces import FileSlice, Piece, WholeFile
from dqdl.errors import DqdlError, SourceError
from dqdl.sources.compression.streams import Expander
from dqdl.sources.contents import Content, identify
from dqdl.sources.delimited.slices import Slice, SlicedFile
from dqdl.sources.detection import named_format
from dqdl.sources.file_formats import head_rows
from dqdl.sources.folders import file_name
from dqdl.sources.inference.inferred_columns import SAMPLE_ROWS
from dqdl.sources.options import ReadOptions
from dqdl.sources.table import Table
from dqdl.storage.failures import reading
from dqdl.storage.listing import Listing, StoredFile, is_s3
from dqdl.storage.scratch import scratch_scope

SAMPLE_BYTES = 2**20  # files of this size in all are read on the driver, which is quicker than starting a task
_MOST_FOOTERS = 500  # that the driver reads by itself


class _Report(NamedTuple):
    """A file's table without its rows, or else why there is none."""

    format: str
    outline: Table | DqdlError
    pieces: Sequence[Piece] = ()


class _Errand(NamedTuple):
    file: StoredFile
    name: str
    options: ReadOptions
    head_rows: int = 0  # to come back with its description


class Executors:
    """The `Cluster` of a session. Without one, a session is found or started when it is first needed."""

    def __init__(
        self, spark: SparkSession | None = None, master: str | None = None, *, takes_all: bool = False
    ) -> None:
        self._given, self._master, self._takes_all = spark, master, takes_all

    @cached_property
    def spark(self) -> SparkSession:
        return self._given or session(master=self._master)

    def start(self) -> None:
        """Make its session the active one, for tables that the driver has read."""
        _ = self.spark

    def for_files(self, files: Sequence[StoredFile]) -> Executors | None:
        is_large = self._takes_all or sum(file.size for file in files) > SAMPLE_BYTES
        return Executors(self._given, self._master, takes_all=True) if is_large else None

    def identify(self, name: str, listing: Listing, options: ReadOptions) -> Sequence[Content | None]:
        first = next((file for file in listing.files if file.size), None)
        rows = {file: SAMPLE_ROWS if file is first else head_rows(len(listing.files)) for file in listing.files}
        errands = [_Errand(file, file_name(name, listing, file), options, rows[file]) for file in listing.files]
        sliced = self._sliced(name, errands)
        whole = iter(self.reports(name, [errand for errand in errands if errand not in sliced]))
        reports = [sliced.get(errand) or next(whole) for errand in errands]
        return [
            _Reported(file, shown, file.uri, report.format, executors=self, options=options, report=report)
            for (file, shown, *_), report in zip(errands, reports, strict=True)
            if report
        ]

    def reports(self, name: str, errands: Sequence[_Errand]) -> list[_Report | None]:
        is_footers = all(named_format(file.name) == "parquet" and not is_s3(file.uri) for file, *_ in errands)
        if is_footers and len(errands) <= _MOST_FOOTERS:
            return list(map(_report, errands))
        outcomes = tasks.call_all(self.spark, name, _report, [(errand, errand.file.size) for errand in errands])
        return list(map(tasks.sound, outcomes))

    def _sliced(self, name: str, errands: Sequence[_Errand]) -> dict[_Errand, _Report | None]:
        """The large delimited files whose slices add up."""
        step = tasks.task_bytes(sum(errand.file.size for errand in errands))
        files = {each: sliced for each in errands if each.file.size >= 2 * step and (sliced := _as_sliced(each))}
        items = [
            ((sliced, start, end, 0 if start else errand.head_rows), end - start)
            for errand, sliced in files.items()
            for start, end in _spans(errand.file.size, errand.file.size // step)
        ]
        outcomes = iter(tasks.call_all(self.spark, name, _check_slice, items) if items else ())
        reports = {each: _joined(files[each], list(islice(outcomes, each.file.size // step))) for each in files}
        return {errand: report for errand, report in reports.items() if report}


@frozen(kw_only=True)
class _Reported(Content):
    executors: Executors
    options: ReadOptions
    report: _Report

    def read(self, options: ReadOptions) -> Table:
        report = self.report
        if options != self.options:
            report = self.executors.reports(self.name, [_Errand(self.file, self.name, options)])[0] or report
        outline = tasks.sound(report.outline)
        pieces = tuple(piece for piece in report.pieces if piece.rows)
        return replace(outline, shards=FileShards(self.executors.spark, self.name, pieces))


def _report(errand: _Errand) -> _Report | None:
    file, name, options, rows_wanted = errand
    if (content := identify(file, name, options, Expander())) is None:
        return None
    source = WholeFile(file, name, options, content.format)
    try:
        table = content.read(options)
        with reading(name):
            rows = table.count() if table.columns else 0
            if content.format == "parquet" and content.source == file.uri:
                pieces = _parquet_pieces(source, table, rows)
            else:
                pieces = [Piece(source, file.size, rows, head=_head(table, rows_wanted))]
    except DqdlError as error:  # a mix of formats is to be told first
        return _Report(content.format, SourceError(str(error), error.detail))
    return _Report(content.format, replace(table, frame=pl.LazyFrame(schema=table.stored_schema)), pieces)


def _parquet_pieces(source: WholeFile, table: Table, rows: int) -> list[Piece]:
    size = source.file.size
    count = max(1, size // tasks.task_bytes(size))
    kinds = native.kinds(source.file.uri, table.stored_schema)
    return [
        Piece(replace(source, span=(start, end - start)), size // count, end - start, native=kinds)
        for start, end in _spans(rows, count)
    ]


def _spans(length: int, count: int) -> list[tuple[int, int]]:
    return list(pairwise(length * number // count for number in range(count + 1)))


def _head(table: Table, rows: int) -> pl.DataFrame | None:
    """Only text needs the first rows of every file, for its spelling."""
    return table.frame.head(rows).collect() if rows == SAMPLE_ROWS or (rows and table.text_columns) else None


def _as_sliced(errand: _Errand) -> SlicedFile | None:
    try:
        with reading(errand.name), scratch_scope():
            return SlicedFile.of(errand.file, errand.name, errand.options)
    except DqdlError:  # the reader of the whole file will tell of it
        return None


def _check_slice(item: tuple[SlicedFile, int, int, int]) -> tuple[Slice, Piece]:
    sliced, start, end, rows_wanted = item
    part = sliced.check(start, end)
    head = _head(sliced.table(part), rows_wanted) if rows_wanted else None
    return part, Piece(FileSlice(sliced, part.start, part.end), part.end - part.start, part.body.rows, head=head)


def _joined(sliced: SlicedFile, outcomes: Sequence[tuple[Slice, Piece] | DqdlError]) -> _Report | None:
    checked = [outcome for outcome in outcomes if not isinstance(outcome, DqdlError)]
    outline = sliced.outline([part for part, _ in checked]) if len(checked) == len(outcomes) else None
    return _Report("csv", outline, [piece for _, piece in checked]) if outline else None
