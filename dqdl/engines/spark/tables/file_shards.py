"""The `Shards` of a table in files."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any

import polars as pl
from pyspark.sql import DataFrame, SparkSession

from dqdl.common.immutables import frozen
from dqdl.engines.spark.tables import native, tasks
from dqdl.engines.spark.tables.pieces import Piece, Step, after, changed
from dqdl.engines.spark.tables.transfer import Selection, to_arrow
from dqdl.frames.scans import scan_batches
from dqdl.sources.shards import Outcome, Work
from dqdl.storage.failures import reading

_BATCH_CELLS = 1_000_000


@frozen(eq=False)
class FileShards:
    spark: SparkSession
    name: str
    pieces: tuple[Piece, ...]

    def with_columns(self, values: Step) -> FileShards:
        if not values:
            return self
        return replace(self, pieces=tuple(replace(each, steps=(*each.steps, values)) for each in self.pieces))

    def followed_by(self, others: Sequence[FileShards]) -> FileShards:
        return replace(self, pieces=tuple(piece for shards in (self, *others) for piece in shards.pieces))

    def count(self) -> int:
        return sum(piece.rows for piece in self.pieces)

    def head(self, names: Sequence[str], rows: int) -> pl.DataFrame:
        heads = {piece: _head_at_hand(piece, names, rows) for piece, first in self._numbered() if first <= rows}
        far = replace(self, pieces=tuple(piece for piece, head in heads.items() if head is None))
        fetched = iter(far.map(names, lambda frame, first_row: frame.head(rows).collect()))
        parts = [next(fetched) if head is None else head for head in heads.values()]
        return pl.concat(parts).head(rows) if parts else pl.DataFrame(schema=dict.fromkeys(names, pl.String))

    def map(self, names: Sequence[str], work: Work[Outcome]) -> list[Outcome]:
        outcomes = tasks.call_all(self.spark, self.name, partial(_apply, work, names), self._items())
        return [tasks.sound(outcome) for outcome in outcomes]

    def require_readable(self) -> None:
        if self.map((), _count) != [piece.rows for piece in self.pieces]:
            raise changed(self.name)

    def scan(self, selection: Selection, numbered: bool) -> DataFrame:
        frame = native.scan(self.spark, self._numbered(), selection, numbered)
        return self.scan_in_order(selection) if frame is None else frame

    def scan_in_order(self, selection: Selection) -> DataFrame:
        return tasks.spread(self.spark, self._items(), partial(_batches, selection), selection.spark_schema)

    def _items(self) -> list[tuple[tuple[Piece, int], int]]:
        return [((replace(piece, head=None, native={}), first), piece.size) for piece, first in self._numbered()]

    def _numbered(self) -> list[tuple[Piece, int]]:
        """Each piece with the number of its first row."""
        return list(zip(self.pieces, accumulate((piece.rows for piece in self.pieces), initial=1), strict=False))


def _head_at_hand(piece: Piece, names: Sequence[str], rows: int) -> pl.DataFrame | None:
    if piece.head is not None and piece.head.height >= min(rows, piece.rows):
        return after(piece.steps, piece.head.lazy(), names).head(rows).collect()
    if not piece.native:
        return None
    with reading(piece.source.name):  # Parquet on the driver's own disk
        return piece.frame(names).head(rows).collect()


def _apply(work: Work[Outcome], names: Sequence[str], item: tuple[Piece, int]) -> Outcome:
    piece, first_row = item
    with reading(piece.source.name):
        return work(piece.frame(names), first_row)


def _count(rows: pl.LazyFrame, first_row: int) -> int:
    """By reading every value, so that a damaged one is met."""
    return sum(chunk.height for chunk in scan_batches(rows))


def _batches(selection: Selection, item: tuple[Piece, int]) -> Iterator[Any]:
    piece, first_row = item
    rows = 0
    with reading(piece.source.name):
        frame = selection.of(piece.frame(()), first_row)
        for chunk in scan_batches(frame, _BATCH_CELLS // (len(selection.values) + 1) + 1):
            rows += chunk.height
            yield from to_arrow(chunk).to_batches()
    if rows != piece.rows:
        raise changed(piece.source.name)
