"""A Delta table. The marker is an application transaction, which lands in the same commit as the rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa

from catalog_adapter.catalog.hive_types import hive_type, parse_type
from catalog_adapter.catalog.layout import list_location
from catalog_adapter.jobs.engines.base import RowEngine
from catalog_adapter.jobs.errors import RefusalError
from catalog_adapter.jobs.targets.base import Held, Load, Store, Write
from catalog_adapter.jobs.targets.staging import partition_keys, stage_whole, staged_rows
from dqdl.sources.columns import column
from dqdl.sources.databases.address import quoted
from dqdl.sources.extras import needs_extra
from dqdl.sources.files import is_folder
from dqdl.sources.reading import read
from dqdl.sources.table import Table
from dqdl.suggest import listed

with needs_extra("delta", "Writing a Delta table"):
    from deltalake import CommitProperties, DeltaTable, Transaction, WriterProperties, write_deltalake
    from deltalake.exceptions import TableNotFoundError

    from dqdl.sources.lakes.delta import storage_options

_CODECS: dict[str, Any] = {"snappy": "SNAPPY", "gzip": "GZIP", "zstd": "ZSTD", "none": "UNCOMPRESSED"}


class DeltaStore(Store):
    def last_commit(self) -> int | None:
        table = self._open()
        return table.transaction_version(self._application) if table else None

    def columns(self) -> Held | None:
        if (table := self._open()) is None:
            if list_location(self.address.location).files:
                raise RefusalError("it holds files, and is not a Delta table")
            return None
        theirs, ours = table.metadata().partition_columns, self.address.partition_by
        if ours and [key.lower() for key in theirs] != [key.lower() for key in ours]:
            raise RefusalError(f"it is partitioned by {listed(theirs) or 'nothing'}, and the job by {listed(ours)}")
        return pl.DataFrame(pa.schema(table.schema().to_arrow()).empty_table()).schema

    def storable(self, dtype: pl.DataType) -> pl.DataType:
        """Delta has Hive's types, and no others."""
        if isinstance(dtype, pl.Datetime):
            return pl.Datetime("us", "UTC" if dtype.time_zone else None)
        return dtype if dtype.is_nested() else parse_type(hive_type(super().storable(dtype)))

    def read(self, engine: RowEngine) -> Table | None:
        return read(self.address.location, format="delta") if self._open() else None

    def stage(self, table: Table, folder: Path, load: Load) -> Write:
        frame, schema = table.frame, table.stored_schema
        texts = [column(key) for key in partition_keys(self.address, schema) if schema[key] == pl.String]
        # Delta reads an empty partition value as null.
        return stage_whole(self.address, frame.with_columns(pl.when(text != "").then(text) for text in texts), folder)

    def publish(self, write: Write, folder: Path, number: int) -> None:
        """The write goes through the very snapshot that was asked for the marker, so a racing twin's fails."""
        rows = staged_rows(folder)
        schema, keys = rows.clear().collect().to_arrow().schema, partition_keys(self.address, rows.collect_schema())
        location, mode = self.address.location, self.address.mode
        table = self._open() or DeltaTable.create(
            location, schema, mode="ignore", partition_by=keys or None, storage_options=storage_options(location)
        )
        if table.transaction_version(self._application) == number:
            return
        settings: dict[str, Any] = {"mode": "append", "schema_mode": "merge"}
        if mode == "overwrite":
            settings = {"mode": "overwrite", "schema_mode": "overwrite"}
        elif mode == "overwrite_partitions" and write.rows:
            settings |= {"mode": "overwrite", "predicate": _written_partitions(rows, keys)}
        write_deltalake(
            table,
            pa.RecordBatchReader.from_batches(schema, _batches(rows)),
            partition_by=table.metadata().partition_columns or None,
            writer_properties=WriterProperties(compression=_CODECS[self.address.compression or "snappy"]),
            commit_properties=CommitProperties(app_transactions=[Transaction(self._application, number)]),
            **settings,
        )

    @property
    def _application(self) -> str:
        return f"dqdl.{self.job_name}"

    def _open(self) -> DeltaTable | None:
        location = self.address.location
        try:
            is_made = is_folder(f"{location}/_delta_log")
            return DeltaTable(location, storage_options=storage_options(location)) if is_made else None
        except TableNotFoundError:  # its first commit was cut short
            return None


def _batches(rows: pl.LazyFrame) -> Iterator[pa.RecordBatch]:
    for batch in rows.collect_batches():
        yield from batch.to_arrow().to_batches()


def _written_partitions(rows: pl.LazyFrame, keys: Sequence[str]) -> str:
    def test(key: str, value: str | None) -> str:
        name = quoted(key, '"')
        return f"{name} IS NULL" if value is None else f"{name} = " + quoted(value, "'")

    written = rows.select(column(key).cast(pl.String) for key in keys).unique().collect()
    return _any([" AND ".join(map(test, keys, values)) for values in written.iter_rows()])


def _any(conditions: Sequence[str]) -> str:
    """As a balanced tree, since a long chain would overflow the parser's stack."""
    middle = len(conditions) // 2
    return f"({_any(conditions[:middle])} OR {_any(conditions[middle:])})" if middle else f"({conditions[0]})"
