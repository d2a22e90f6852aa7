"""Which batches of a table have come or grown since its rules for one batch last ran."""

from __future__ import annotations

import hashlib
from pathlib import Path

from filelock import FileLock

from catalog_adapter.catalog.base import Catalog
from catalog_adapter.catalog.names import TableName
from catalog_adapter.catalog.query import query
from dqdl.storage.json_files import read_json, write_json
from dqdl.storage.workspace import Workspace


class NewBatches:
    """The workspace keeps each batch's number of rows, under a digest of its key.

    The batches count as new until a later one comes, so a check that is run again cannot pass by leaving some out.
    """

    def __init__(self, catalog: Catalog, table: TableName, key: str, dataset: str, start: Path | None) -> None:
        """`key` is the SQL expression that is equal for the rows of one batch."""
        self._workspace = Workspace.find(start)
        self._path = self._workspace.path / "batches" / f"{_digest(dataset, key)}.json"
        keys = f"select {key} as batch from `{table.database}`.`{table.table}`"
        sql = f"select batch, count(*) from ({keys}) where batch is not null group by batch order by batch desc"
        self._rows = {_digest(dataset, _spelled(batch)): rows for batch, rows in query(catalog, sql).iter_rows()}
        stored = read_json(self._path) or {"now": {}, "before": {}}
        is_again = list(stored["now"])[:1] == list(self._rows)[:1]
        # The first check leaves out the older batches, which the rules were drawn from.
        self._before = stored["before"] if is_again else stored["now"] or dict(list(self._rows.items())[1:])

    @property
    def places(self) -> list[int]:
        """How far each lies before the latest, oldest first. The latest is always among them."""
        grown = (at for at, (batch, rows) in enumerate(self._rows.items()) if rows > self._before.get(batch, 0))
        return sorted({0, *grown}, reverse=True)

    def mark_checked(self) -> None:
        self._workspace.create()
        self._path.parent.mkdir(exist_ok=True)
        with FileLock(self._path.with_suffix(".lock")):
            write_json(self._path, {"now": self._rows, "before": self._before})


def _spelled(value: object) -> str:
    """A later batch can turn a column of whole numbers into floats."""
    return str(value).removesuffix(".0")


def _digest(*parts: str) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
