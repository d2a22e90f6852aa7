"""Drives a target's store as commits do, and keeps the receipts as the ledger does."""

import itertools
import shutil
from dataclasses import replace

import msgspec
import polars as pl

from catalog_adapter.jobs.backends.local import PolarsRowEngine
from catalog_adapter.jobs.targets.base import Load, Write
from catalog_adapter.jobs.targets.selection import store_at
from dqdl.sources.table import Table

SCHEMA = pl.Schema({"id": pl.Int64, "part": pl.String, "version": pl.Int64, "note": pl.String})
COLUMNS = SCHEMA.names()
MODES = {
    "append": {"partition_by": ["part"]},
    "overwrite": {"mode": "overwrite"},
    "partitions": {"mode": "overwrite_partitions", "partition_by": ["part"]},
    "merge": {"mode": "merge", "key": ["id"], "partition_by": ["part"]},
    "newer": {"mode": "merge", "key": ["id"], "newer_by": "version"},
}
TYPED = ["parquet", "delta", "postgres"]

_numbers = itertools.count(1)


class Loader:
    def __init__(self, address, scratch, engine=None):
        self.address, self._scratch = address, scratch
        self.engine = engine or PolarsRowEngine(scratch / "engine")
        self.receipts = []  # for each delivery, those of its loads

    @property
    def store(self):
        return store_at(self.address, "job")

    def deliver(self, rows):
        write = self.commit(rows, self.load())
        self.receipts.append([write.receipt])
        return write

    def correct(self, number, rows):
        write = self.commit(rows, self.load(number, replaces=self.receipts[number]))
        self.receipts[number] = [write.receipt]
        return write

    def release(self, number, rows):
        write = self.commit(rows, self.load(number, joins=self.receipts[number]))
        self.receipts[number].append(write.receipt)
        return write

    def load(self, number=None, **settings):
        later = [] if number is None else [each for loads in self.receipts[number + 1 :] for each in loads]
        return Load(f"20250309T{next(_numbers):09}-abcdef", is_replaceable=True, later=later, **settings)

    def commit(self, rows, load):
        """It publishes twice, the second time as a recovery does."""
        store, number = self.store, next(_numbers)
        (folder := self._scratch / f"staging-{number}").mkdir()
        table = rows if isinstance(rows, Table) else Table("rows", rows.lazy())
        try:
            store.columns()
            write = msgspec.json.decode(msgspec.json.encode(store.stage(table, folder, load)), type=Write)
            (store := store.at(write.address)).prepare(write, folder, number)
            store.publish(write, folder, number)
            store.close()
            (store := self.store.at(write.address)).publish(write, folder, number)
        finally:
            store.close()
            shutil.rmtree(folder)
        return replace(write, address=self.address)

    def rows(self, *columns):
        return listed(self.store.read(self.engine), *columns)


def listed(table, *columns):
    """Sorted, and as text, so that every kind of target gives the same."""
    if table is None:
        return []
    rows = table.frame.select(pl.col(name).cast(pl.String) for name in columns).collect().rows()
    return sorted(rows, key=str)


def frame(*rows):
    return pl.DataFrame([(*row, *(None, None, 1, "x")[len(row) :]) for row in rows], SCHEMA, orient="row")
