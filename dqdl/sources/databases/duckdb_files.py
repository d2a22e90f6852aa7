"""The tables and views of a DuckDB file. It is opened read-only, and a view in it can reach no other file."""

from __future__ import annotations

import duckdb
import polars as pl

from dqdl.frames.arrow_batches import spool_arrow
from dqdl.sources.databases.address import DatabaseAddress, no_table_named, quoted
from dqdl.sources.python_rows import BATCH_ROWS
from dqdl.storage.failures import UnreadableError, first_line

_CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "enable_external_access": False,
    "python_enable_replacements": False,
}
_TABLES = "SELECT if(table_schema = 'main', '', table_schema || '.') || table_name FROM information_schema.tables"
# Arrow has no type for these, or one that loses digits.
_AS_TEXT = ("INTERVAL", "TIME WITH TIME ZONE", "BIT", "BIGNUM", "UHUGEINT", "UUID")


def read(address: DatabaseAddress) -> tuple[pl.LazyFrame, tuple[str, ...]]:
    address.check_settings(())
    try:
        with duckdb.connect(address.file, read_only=True, config=_CONFIG) as connection:
            connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            if not address.table:
                raise no_table_named(sorted(name for (name,) in connection.execute(_TABLES).fetchall()))
            table = connection.sql("FROM " + address.quoted_table('"'))
            values = map(_value, table.columns, map(str, table.types))
            batches = table.select(", ".join(values)).to_arrow_reader(BATCH_ROWS)
            return spool_arrow(batches, batches.schema), ()
    except duckdb.CatalogException as error:
        raise UnreadableError("there is no such table", first_line(error)) from None
    except duckdb.PermissionException:
        raise UnreadableError("it reads other files, which a view may not; check those files themselves") from None
    except (duckdb.IOException, duckdb.ConnectionException) as error:
        problem = "it is no DuckDB database, or a program has it open for writing"
        raise UnreadableError(problem, first_line(error)) from None


def _value(name: str, kind: str) -> str:
    column = quoted(name, '"')
    return f"CAST({column} AS VARCHAR) AS {column}" if kind in _AS_TEXT else column
