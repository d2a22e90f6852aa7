"""MySQL and MariaDB tables and views, streamed by one statement in a read-only transaction."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

import polars as pl

from dqdl.common.imports import needs_extra
from dqdl.frames.spool import spool
from dqdl.sources.databases.address import CONNECT_TIMEOUT_SECONDS, DatabaseAddress, no_table_named, quoted
from dqdl.sources.databases.casts import cast_columns, decimal_type
from dqdl.sources.python_rows import BATCH_ROWS
from dqdl.storage.failures import UnreadableError

with needs_extra("mysql", "reading from MySQL or MariaDB"):
    import pymysql
    import pymysql.cursors

_BINARY_TYPES = ("binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob")
_SHAPE_TYPES = ("point", "linestring", "polygon")
# Any other type, such as enum, set or json, is text.
_TYPES: dict[str, pl.DataType] = {
    **dict.fromkeys(("tinyint", "smallint", "mediumint", "int", "bigint", "year"), pl.Int64()),
    **dict.fromkeys((*_BINARY_TYPES, *_SHAPE_TYPES, *(f"multi{name}" for name in _SHAPE_TYPES)), pl.Binary()),
    **dict.fromkeys(("geometry", "geometrycollection", "geomcollection"), pl.Binary()),
    "bit": pl.UInt64(),
    "float": pl.Float32(),
    "double": pl.Float64(),
    "date": pl.Date(),
    "time": pl.Time(),
    "datetime": pl.Datetime("us"),
    "timestamp": pl.Datetime("us", "UTC"),
}
_SETTINGS = ("ssl_ca", "ssl_cert", "ssl_key", "unix_socket", "connect_timeout", "read_timeout")
_READ_TIMEOUT_SECONDS = 3600
# The server's own words may quote a value, so a run's record has these instead.
_PROBLEMS = {
    1044: "permission is denied",
    1045: "the login was refused",
    1049: "there is no such database",
    1142: "permission is denied",
    1146: "there is no such table",
    2003: "the server cannot be reached",
    2013: "the connection was lost",
}


def read(address: DatabaseAddress) -> tuple[pl.LazyFrame, tuple[str, ...]]:
    try:
        return cast_columns(*_copy(address))
    except pymysql.Error as error:
        problem = (
            _PROBLEMS.get(error.args[0], f"MySQL gave error {error.args[0]}") if error.args[1:] else "MySQL failed"
        )
        raise UnreadableError(problem, str(error.args[-1])) from None


def _copy(address: DatabaseAddress) -> tuple[pl.LazyFrame, dict[str, pl.DataType]]:
    with _connect(address) as connection:
        cursor = connection.cursor()
        cursor.execute("SET time_zone = '+00:00', sql_select_limit = DEFAULT")
        cursor.execute("START TRANSACTION READ ONLY")
        if not address.table:
            cursor.execute("SHOW TABLES")
            raise no_table_named([name for (name,) in cursor.fetchall()])
        table = address.quoted_table("`")
        cursor.execute(f"SHOW COLUMNS FROM {table}")
        declared = {name: _dtype(_text(written)) for name, written, *_ in cursor.fetchall()}
        cursor.execute(f"SELECT {', '.join(map(_selected, declared, declared.values()))} FROM {table}")
        return spool(_batches(cursor, list(declared))), declared


def _connect(address: DatabaseAddress) -> Any:
    address.check_settings(_SETTINGS)
    settings: dict[str, Any] = dict(address.settings)
    timeout = int(settings.pop("connect_timeout", CONNECT_TIMEOUT_SECONDS))
    read_timeout = int(settings.pop("read_timeout", _READ_TIMEOUT_SECONDS))
    if "ssl_ca" in settings:
        settings |= {"ssl_verify_cert": True, "ssl_verify_identity": True}
    connection = pymysql.connect(
        host=address.host,
        port=address.port or 3306,
        user=address.user,
        password=(address.password or os.environ.get("MYSQL_PWD", "")).encode(),
        database=address.database or None,
        conv={},  # values stay as the text that was sent
        autocommit=None,
        cursorclass=pymysql.cursors.SSCursor,
        connect_timeout=timeout,
        read_timeout=timeout,
        **settings,
    )
    # The driver's connect_timeout ends before the server's greeting, and it has no public way to change this one.
    connection._read_timeout = read_timeout  # type: ignore[attr-defined]
    return connection


def _batches(cursor: Any, names: list[str]) -> Iterator[pl.DataFrame]:
    schema = dict.fromkeys(names, pl.String)
    yield pl.DataFrame(schema=schema)
    while rows := cursor.fetchmany(BATCH_ROWS):
        yield pl.DataFrame(dict(zip(names, zip(*rows, strict=True), strict=True)), schema=schema)


def _text(written: str | bytes) -> str:
    return written.decode() if isinstance(written, bytes) else written


def _dtype(written: str) -> pl.DataType:
    """Convert a type as the server writes it, such as `decimal(10,2) unsigned`."""
    name, _, rest = written.split()[0].partition("(")
    if name == "decimal":
        return decimal_type(*map(int, rest.removesuffix(")").split(",")))
    return pl.UInt64() if name == "bigint" and "unsigned" in written else _TYPES.get(name, pl.String())


def _selected(name: str, dtype: pl.DataType) -> str:
    column = quoted(name, "`")
    if dtype == pl.Binary:
        return f"HEX({column})"
    if dtype == pl.Float32:  # as it is, the server would round it to six digits
        return f"{column} + 0e0"
    return f"{column} + 0" if dtype == pl.UInt64 else column
