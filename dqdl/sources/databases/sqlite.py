"""SQLite tables and views. Any column may hold any type, so the values decide."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import polars as pl

from dqdl.sources.databases.address import CONNECT_TIMEOUT_SECONDS, DatabaseAddress, no_table_named
from dqdl.sources.python_rows import Batch, batched, tabulate
from dqdl.storage.failures import UnreadableError

_TABLES = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite%' ORDER BY 1"


def read(address: DatabaseAddress) -> tuple[pl.LazyFrame, tuple[str, ...]]:
    address.check_settings(())
    uri = _path(address.database).as_uri() + "?mode=ro"
    with closing(sqlite3.connect(uri, uri=True, timeout=CONNECT_TIMEOUT_SECONDS, isolation_level=None)) as connection:
        connection.text_factory = lambda text: text.decode(errors="backslashreplace")
        connection.execute("BEGIN")  # one snapshot, should the rows be needed twice
        if not address.table:
            raise no_table_named([name for (name,) in connection.execute(_TABLES)])
        query = "SELECT * FROM " + address.quoted_table('"')
        names = [column[0] for column in connection.execute(query + " LIMIT 0").description]

        def batches(_: object) -> Iterator[Batch]:
            return batched(dict(zip(names, row, strict=True)) for row in connection.execute(query))

        return tabulate(batches, dict.fromkeys(names))


def _path(written: str) -> Path:
    """Return the file's path. `sqlite:///a/b.db` is relative, as in SQLAlchemy, or /a/b.db if there is no such file."""
    for path in (Path(written.removeprefix("/")), Path(written)):
        if path.is_file():
            return path.resolve()
    raise UnreadableError("there is no such file")
