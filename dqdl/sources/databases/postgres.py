"""PostgreSQL tables and views, copied by one statement in a read-only transaction."""

from __future__ import annotations

from typing import Any

import polars as pl

from dqdl.common.imports import needs_extra
from dqdl.frames.spool import require_rows
from dqdl.sources.databases.address import CONNECT_TIMEOUT_SECONDS, DatabaseAddress, no_table_named, quoted
from dqdl.sources.databases.casts import cast_columns, decimal_type
from dqdl.storage.failures import UnreadableError, first_line
from dqdl.storage.scratch import scratch_file

with needs_extra("postgres", "reading from PostgreSQL"):
    import psycopg

# Any other type, such as uuid, jsonb, interval or an array, is the text that the server writes for it.
_TYPES: dict[str, pl.DataType] = {
    "bool": pl.Boolean(),
    "bytea": pl.Binary(),
    "int2": pl.Int16(),
    "int4": pl.Int32(),
    "int8": pl.Int64(),
    "float4": pl.Float32(),
    "float8": pl.Float64(),
    "date": pl.Date(),
    "time": pl.Time(),
    "timestamp": pl.Datetime("us"),
    "timestamptz": pl.Datetime("us", "UTC"),
}
_SETTINGS = ("sslmode", "sslrootcert", "sslcert", "sslkey", "connect_timeout", "options", "service", "port", "passfile")
_SESSION = """
    SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY;
    SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO'; SET LOCAL IntervalStyle = 'iso_8601';
    SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = 'hex'
"""
_TABLES = """
    SELECT table_schema || '.' || table_name FROM information_schema.tables
    WHERE table_schema NOT IN ('pg_catalog', 'information_schema') ORDER BY 1
"""
_PROBLEMS = {"42P01": "there is no such table", "42501": "permission is denied"}
# To the server, the spaces that pad a char(n) are no part of its value, and the cast drops them.
_CASTS = {"money": "::numeric", "bpchar": "::text"}
_FILLER = "\0filler"  # keeps a row of one null from being a blank line


def read(address: DatabaseAddress) -> tuple[pl.LazyFrame, tuple[str, ...]]:
    try:
        return _copy(address)
    except psycopg.Error as error:
        raise UnreadableError(_problem(error), first_line(error)) from None


def _problem(error: psycopg.Error) -> str:
    """Return what went wrong without the server's own words, which may quote a value."""
    if error.sqlstate:
        return _PROBLEMS.get(error.sqlstate, f"PostgreSQL gave error {error.sqlstate} ({type(error).__name__})")
    return "the login was refused" if "authentication failed" in str(error) else "the connection failed"


def _copy(address: DatabaseAddress) -> tuple[pl.LazyFrame, tuple[str, ...]]:
    copy = scratch_file()
    with connect(address) as connection, connection.cursor() as cursor:
        cursor.execute(_SESSION)
        if not address.table:
            raise no_table_named([name for (name,) in cursor.execute(_TABLES)])
        table = address.quoted_table('"')
        columns = cursor.execute(f"SELECT * FROM {table} LIMIT 0").description
        selected = ", ".join(["0", *map(_selected, columns)])
        # With its header, the copy of an empty table is not an empty file.
        statement = f"COPY (SELECT {selected} FROM {table}) TO STDOUT (FORMAT csv, HEADER)"
        with cursor.copy(statement) as rows, copy.open("wb") as file:
            file.writelines(rows)
        sent = cursor.rowcount
    declared = {column.name: column_type(column) for column in columns}
    schema = dict.fromkeys([_FILLER, *declared], pl.String)
    typed = cast_columns(
        pl.scan_csv(copy, has_header=False, skip_rows=1, schema=schema, glob=False).drop(_FILLER), declared
    )
    copy.unlink()
    if declared:
        require_rows(typed[0], sent)
    return typed


def connect(address: DatabaseAddress) -> Any:
    """Connect to the server. What the URI leaves out comes from the PG* variables and ~/.pgpass."""
    address.check_settings(_SETTINGS)
    settings: dict[str, Any] = {
        "host": address.host,
        "port": address.port,
        "dbname": address.database or None,
        "user": address.user,
        "password": address.password,
        "connect_timeout": CONNECT_TIMEOUT_SECONDS,
        **address.settings,
    }
    return psycopg.connect(client_encoding="utf8", application_name="dqdl", **settings)


def _type_name(column: Any) -> str | None:
    known = psycopg.postgres.types.get(column.type_code)
    return known.name if known and known.oid == column.type_code else None  # an array finds the type of its items


def _selected(column: Any) -> str:
    return quoted(column.name, '"') + _CASTS.get(_type_name(column) or "", "")


def column_type(column: Any) -> pl.DataType:
    name = _type_name(column)
    if name in ("numeric", "money"):
        return decimal_type(column.precision, column.scale)
    return _TYPES.get(name or "", pl.String())
