"""Spark SQL over the tables of a catalog."""

from __future__ import annotations

from datetime import UTC, datetime

import polars as pl

from catalog_adapter.catalog.base import Catalog
from catalog_adapter.catalog.errors import NotFoundError
from catalog_adapter.catalog.table_reader import open_table
from dqdl.common.options import Option
from dqdl.errors import RuleError, UsageError
from dqdl.sql.parser import parse_query
from dqdl.sql.session import SqlSession


def query(catalog: Catalog, sql: str, *, database: str | None = None, limit: int | None = None) -> pl.DataFrame:
    """Run Spark SQL on the catalog's tables, and return its rows.

    Args:
        catalog: What `open_catalog` returns.
        sql: One query, which names each table as `database.table`.
        database: The database whose tables may go by their own names alone.
        limit: The most rows to return.

    Raises:
        UsageError: The SQL is wrong or not supported.
    """
    try:
        names = sorted(parse_query(sql).tables)
        tables = {name: open_table(catalog, _qualified(catalog, name, database)) for name in names}
        return SqlSession(tables, datetime.now(UTC)).query(sql, limit)
    except RuleError as error:
        raise UsageError(str(error)) from None


def _qualified(catalog: Catalog, name: str, database: str | None) -> str:
    if "." in name:
        return name
    if database is not None:
        return f"{database}.{name}"
    tables = (table.name for each in catalog.databases() for table in catalog.tables(each.name))
    example = next((str(table) for table in tables if table.table == name), f"DATABASE.{name}")
    raise NotFoundError(f'the table "{name}" needs its database: write {example}, or give {Option("database")}')
