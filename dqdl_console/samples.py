"""The first rows of tables, held for a while so that rules can be judged as they are typed."""

from __future__ import annotations

import threading
import time
from collections import OrderedDict
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

from catalog_adapter.catalog.base import Catalog
from catalog_adapter.catalog.locator import Location, Locator
from catalog_adapter.catalog.records import TableRecord
from catalog_adapter.catalog.ruleset_basis import Basis
from dqdl.engines.row_limits import limited
from dqdl.sources.reader import failure
from dqdl.sources.table import Table
from dqdl.vocabulary.expressions import PRIMARY

_MOST_ROWS, _MOST_CELLS = 10_000, 500_000
_KEPT, _SECONDS = 4, 60


class TableSample(NamedTuple):
    table: Table
    rows: int
    is_whole: bool
    taken: float
    batch_by: str | None = None  # if it is only one batch

    def for_rules(self, basis: Basis) -> TableSample:
        """Return one batch, if the rules are for one: the latest, or the first, since a sample may cut the latest."""
        if not (key := basis.batch_key):
            return self
        condition = (self.is_whole and basis.latest_batch) or f"{key} = (select min({key}) from primary)"
        batch = limited(self.table, condition, datetime.now(UTC), tries=False)
        assert isinstance(batch, Table)
        return self._replace(table=batch, rows=batch.count(), batch_by=basis.batch_by)


class Samples:
    def __init__(self) -> None:
        self._held: OrderedDict[object, TableSample] = OrderedDict()
        self._lock = threading.Lock()

    def of(self, catalog: Catalog, record: TableRecord, *, afresh: bool = False) -> TableSample:
        """Each caller gets a table of its own, since a check infers its types for itself."""
        key = record.name, record.version
        with self._lock:
            sample = self._held.pop(key, None)
        if afresh or sample is None or time.monotonic() - sample.taken > _SECONDS:
            sample = _taken(catalog, record)
        with self._lock:
            self._held[key] = sample
            while len(self._held) > _KEPT:
                self._held.popitem(last=False)
        return sample._replace(table=replace(sample.table))


def _taken(catalog: Catalog, record: TableRecord) -> TableSample:
    most = max(100, min(_MOST_ROWS, _MOST_CELLS // max(1, len(record.all_columns))))
    table, is_cut = Locator(catalog).read(Location(record.name)), False
    if not isinstance(table, Table):
        from dqdl.engines.database.engine import DatabaseEngine

        is_cut = (rows := table.count()) > most
        table = (
            DatabaseEngine({PRIMARY: table}, datetime.now(UTC), None).sample(most / rows) if is_cut else table
        ).copy()
    try:
        head = table.frame.head(most + 1).collect()
    except Exception as error:  # each reader has errors of its own
        raise failure(table, error) from None
    held = replace(table, frame=head.head(most).lazy(), files=(), first_line=None, partitioning=None, lacking={})
    return TableSample(held, min(most, head.height), not is_cut and head.height <= most, time.monotonic())
