"""Which batches of a table have come or grown since its rules for one batch last ran."""

from __future__ import annotations

from collections.abc import Collection
from datetime import datetime
from pathlib import Path
from typing import Any, cast

from filelock import FileLock

from dqdl.backtests.records import MOST_BATCHES
from dqdl.common.names import digest
from dqdl.errors import RuleError, UsageError
from dqdl.evaluation import open_inputs
from dqdl.storage.json_files import read_json, write_json
from dqdl.storage.workspace import Workspace
from dqdl.vocabulary.requests import QueryRows


class NewBatches:
    """The workspace keeps each batch's number of rows, under a digest of its key.

    One that failed counts as new until a later batch comes, so a check that is run again cannot pass by leaving it out.
    """

    def __init__(self, table: object, key: str, dataset: str, start: Path | None, now: datetime) -> None:
        """`key` is the SQL expression that is equal for the rows of one batch."""
        self._workspace = Workspace.find(start)
        self._path = self._workspace.path / "batches" / f"{digest(dataset, key)}.json"
        self._rows = {digest(dataset, _spelled(batch)): rows for batch, rows in _sizes(table, key, now)}
        # The first check leaves out the older batches, which the rules were drawn from.
        stored = read_json(self._path) or {"rows": dict(list(self._rows.items())[1:]), "latest": [], "failed": []}
        failed = stored["failed"] if stored["latest"] == list(self._rows)[:1] else []
        self._judged = {batch: rows for batch, rows in stored["rows"].items() if batch not in failed}

    @property
    def places(self) -> list[int]:
        """How far each lies before the latest, oldest first. The latest is always among them."""
        grown = (at for at, (batch, rows) in enumerate(self._rows.items()) if rows > self._judged.get(batch, 0))
        return sorted({0, *grown}, reverse=True)

    def mark_checked(self, failed: Collection[int]) -> None:
        self._workspace.create()
        self._path.parent.mkdir(exist_ok=True)
        batches = list(self._rows)
        names = [batch for at, batch in enumerate(batches) if at in failed]
        with FileLock(self._path.with_suffix(".lock")):
            write_json(self._path, {"rows": self._rows, "latest": batches[:1], "failed": names})


def _sizes(table: object, key: str, now: datetime) -> list[tuple[object, int]]:
    """Return the latest batches with their numbers of rows, newest first. A database counts them itself."""
    keys = f"select {key} as batch from primary"
    text = f"select batch, count(*) from ({keys}) where batch is not null group by batch order by batch desc"
    inputs, request = open_inputs(table, {}, None, now), QueryRows(text, limit=MOST_BATCHES)
    with inputs.reading():
        found = inputs.engine.measure([request])[request]
    if isinstance(found, RuleError):
        raise UsageError(f"cannot tell the table's batches apart: {found}")
    return list(cast("Any", found))


def _spelled(value: object) -> str:
    """A later batch can turn a column of whole numbers into floats."""
    return str(value).removesuffix(".0")
