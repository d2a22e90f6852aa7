"""A table of our own readers. Its rows are on the executors, or else the driver sends them."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

import polars as pl
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from dqdl.engines.polars.expressions import viewed
from dqdl.engines.spark.tables.base import NANOSECONDS, Slots, SparkTable
from dqdl.engines.spark.tables.file_shards import FileShards
from dqdl.engines.spark.tables.frame_shards import FrameShards
from dqdl.engines.spark.tables.pieces import constants
from dqdl.engines.spark.tables.transfer import (
    Selection,
    TransferredColumn,
    finer_than_microseconds,
    has_nanoseconds,
    nanoseconds,
    send,
)
from dqdl.sources.table import Table
from dqdl.storage.failures import reading
from dqdl.vocabulary.expressions import View
from dqdl.vocabulary.types import DataType


class ReadTable(SparkTable):
    """Polars computes each view, so that a spelling means the same on both engines."""

    def __init__(self, spark: SparkSession, table: Table) -> None:
        self.spark, self.table = spark, table
        self.name, self.columns, self.text_columns = table.name, table.columns, table.text_columns
        self.options, self.files, self.notes = table.options, table.files, table.notes
        self.places = table.places

    def data_type(self, name: str) -> DataType:
        return self.table.data_type(name)

    def usual_data_type(self, name: str) -> DataType:
        return self.table.usual_data_type(name)

    def is_written(self, name: str) -> bool:
        return self.table.is_written(name)

    def is_converted(self, name: str) -> bool:
        return self.table.is_converted(name)

    def count_odd(self, name: str) -> int:
        with reading(self.name):
            return self.table.count_odd(name)

    def ambiguity(self, name: str) -> str | None:
        return self.table.ambiguity(name)

    def misreading(self, name: str) -> str | None:
        return self.table.misreading(name)

    def confirm(self, names: Iterable[str]) -> bool:
        names = list(names)
        with reading(self.name):
            self.table.mark_confirmed(filter(self._is_expected_key, self.text_columns.intersection(names)))
            return self.table.confirm(names)

    def _is_expected_key(self, name: str) -> bool:
        """The driver knows every value of a partition's key, so it needs no pass and no Python on the executors."""
        shards = self.table.shards
        if not isinstance(shards, FileShards) or (violation := self.table.violation(name)) is None:
            return False
        keys = constants(shards.pieces, name)
        return keys is not None and not keys.to_frame().select(violation.any()).item()

    def require_readable(self) -> None:
        if isinstance(self.table.shards, FileShards):
            self.table.shards.require_readable()
        elif not self.table.shards:
            self.table.require_readable()

    def nanoseconds(self, name: str) -> Column | None:
        return F.col(self._slot(name, View.VALUE) + NANOSECONDS) if has_nanoseconds(self.table.dtype(name)) else None

    @cached_property
    def cut_times(self) -> list[str]:
        with reading(self.name):
            return finer_than_microseconds(self.table)

    def _held_as(self, name: str, view: View) -> tuple[str, View]:
        is_string = self.table.stored_schema[name] == pl.String
        has_own = name in self.text_columns or (is_string and view is not View.WRITTEN)
        return name, view if has_own else View.VALUE

    def _scan(self, slots: Slots, numbered: bool) -> DataFrame:
        selection = self._selection(slots)
        if isinstance(self.table.shards, FileShards | FrameShards):
            return self.table.shards.scan(selection, numbered)
        with reading(self.name):
            rows = selection.of(self.table.frame, 1).collect()
        return send(self.spark, rows)

    def _selection(self, slots: Slots) -> Selection:
        table, values = self.table, {}
        for slot, (name, view) in slots.items():
            if view is not View.VALUE:
                dtype = table.usual_type(name) if view is View.USUAL else pl.String()
                values[slot] = TransferredColumn(name, viewed(table, name, view), dtype)
                continue
            values[slot] = TransferredColumn(name, table.value(name), table.dtype(name))
            if has_nanoseconds(table.dtype(name)):
                values[slot + NANOSECONDS] = TransferredColumn(name, nanoseconds(table.value(name)), pl.Int16())
        return Selection(values)
