"""SQLite tables and views. Any column may hold any type, so the values decide."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing

import polars as pl

from dqdl.sources.databases.address import CONNECT_TIMEOUT_SECONDS, DatabaseAddress, no_table_named
from dqdl.sources.python_rows import Batch, batched, tabulate

_TABLES = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite%' ORDER BY 1"


def read(address: DatabaseAddress) -> tuple[pl.LazyFrame, tuple[str, ...]]:
    address.check_settings(())
    uri = address.file.as_uri() + "?mode=ro"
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
