"""A file, or a part of one, that a task reads with the readers that the Polars engine uses."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import field

import polars as pl

from dqdl.common.immutables import frozen
from dqdl.errors import SourceError
from dqdl.frames.columns import column
from dqdl.sources.compression.streams import Expander
from dqdl.sources.contents import identify
from dqdl.sources.delimited.slices import SlicedFile
from dqdl.sources.options import ReadOptions
from dqdl.storage.listing import StoredFile

Step = Mapping[str, pl.Expr]  # columns to add or replace


def after(steps: Sequence[Step], rows: pl.LazyFrame, names: Sequence[str]) -> pl.LazyFrame:
    for step in steps:
        rows = rows.with_columns(value.alias(name) for name, value in step.items())
    return rows.select(map(column, names)) if names else rows


def origin(steps: Sequence[Step], name: str) -> str | pl.Expr | None:
    """The stored column or the constant that a column is a copy of. None if it is computed."""
    for step in reversed(steps):
        if name in step:
            if not step[name].meta.is_column():
                return step[name] if step[name].meta.is_literal() else None
            name = step[name].meta.output_name()
    return name


def constants(pieces: Sequence[Piece], name: str) -> pl.Series | None:
    """The column's value in each piece, if it is the same throughout each, as a partition's key is."""
    origins = [origin(piece.steps, name) for piece in pieces]
    if not origins or not all(isinstance(each, pl.Expr) for each in origins):
        return None
    return pl.concat(pl.select(each).to_series() for each in origins).alias(name)


@frozen
class WholeFile:
    file: StoredFile
    name: str
    options: ReadOptions
    format: str
    span: tuple[int, int] | None = None  # the first row and the number of rows, where a format can go straight there

    def read(self) -> pl.LazyFrame:
        content = identify(self.file, self.name, self.options, Expander())
        if content is None:
            raise changed(self.name)
        frame = content.read(self.options).frame
        return frame.slice(*self.span) if self.span else frame


@frozen
class FileSlice:
    sliced: SlicedFile
    start: int
    end: int

    @property
    def name(self) -> str:
        return self.sliced.name

    def read(self) -> pl.LazyFrame:
        return self.sliced.table(self.sliced.read(self.start, self.end)).frame


@frozen(eq=False)
class Piece:
    source: WholeFile | FileSlice
    size: int
    rows: int
    steps: tuple[Step, ...] = ()
    head: pl.DataFrame | None = None  # its first rows as they are stored, if they came back with its description
    # Of a Parquet file that Spark can open: all its columns, each with the kind of reading that Spark does alike.
    native: Mapping[str, str | None] = field(default_factory=dict)

    def frame(self, names: Sequence[str]) -> pl.LazyFrame:
        return after(self.steps, self.source.read(), names)


def changed(name: str) -> SourceError:
    return SourceError(f"{name} changed while it was being read")
