"""A session with PostgreSQL, and how its columns are read."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import polars as pl

from dqdl.common.imports import needs_extra
from dqdl.frames.spool import require_rows
from dqdl.sources.databases.address import CONNECT_TIMEOUT_SECONDS, DatabaseAddress
from dqdl.sources.databases.casts import decimal_type
from dqdl.sources.databases.sessions import APPLICATION_NAME, DatabaseColumn, QueryError, Session, seconds_allowed
from dqdl.storage.failures import UnreadableError, first_line
from dqdl.storage.scratch import scratch_file

with needs_extra("postgres", "reading from PostgreSQL"):
    import psycopg

T = TypeVar("T")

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
# To the server, the spaces that pad a char(n) are no part of its value, and the cast drops them.
_VALUES = {
    **dict.fromkeys(("text", "varchar", "bpchar", "uuid"), '({0}::text COLLATE "C")'),
    "money": "{0}::numeric",
    "float4": "{0}::float8",
}
_ANY_AS_TEXT = '(CASE WHEN num_nulls({0}) = 0 THEN concat({0}) END COLLATE "C")'
_UNFIT = {
    "date": "{0} NOT BETWEEN '0001-01-01' AND '9999-12-31'",
    **dict.fromkeys(("timestamp", "timestamptz"), "{0} NOT BETWEEN '0001-01-01' AND '9999-12-31 23:59:59.999999'"),
    "time": "{0} = '24:00'",
    "numeric": "{0} = 'NaN'",
}
_SETTINGS = ("sslmode", "sslrootcert", "sslcert", "sslkey", "connect_timeout", "options", "service", "port", "passfile")
_SESSION = """
    SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY;
    SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO'; SET LOCAL IntervalStyle = 'iso_8601';
    SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = 'hex'; SET LOCAL standard_conforming_strings = on;
    SET LOCAL synchronize_seqscans = off; SET LOCAL transform_null_equals = off
"""
_NOTICE_A_KILLED_CLIENT = "SET LOCAL client_connection_check_interval = 1000"
_TABLES = """
    SELECT table_schema || '.' || table_name FROM information_schema.tables
    WHERE table_schema NOT IN ('pg_catalog', 'information_schema') ORDER BY 1
"""
_PROBLEMS = {
    "42P01": "there is no such table",
    "42501": "permission is denied",
    "57014": "a query was cancelled, or ran past its timeout",
}
_OF_THE_QUERY = ("0A", "21", "22", "42", "53", "54")  # the classes of errors after which other queries may work
_FILLER = "\0filler"  # keeps a row of one null from being a blank line


def connect_session(address: DatabaseAddress) -> Session:
    return _guarded(lambda: PostgresSession(address))


class PostgresSession(Session):
    """On Ctrl-C, the driver cancels the query that is running."""

    quote = '"'

    def __init__(self, address: DatabaseAddress) -> None:
        seconds = seconds_allowed(address)
        self._connection = connection = connect(address)
        connection.prepare_threshold = None
        connection.execute(_SESSION)
        if seconds:
            connection.execute(f"SET LOCAL statement_timeout = {math.ceil(seconds * 1000)}")
        with suppress(psycopg.ProgrammingError, psycopg.DataError), connection.transaction():  # from version 14
            connection.execute(_NOTICE_A_KILLED_CLIENT)
        self.title = f"PostgreSQL {connection.info.parameter_status('server_version').split()[0]}"
        self.counts_characters = connection.info.parameter_status("server_encoding") == "UTF8"

    def table_names(self) -> list[str]:
        return [name for (name,) in self.rows(_TABLES)]

    def columns(self, table: str) -> list[DatabaseColumn]:
        described = _guarded(lambda: self._connection.execute(f"SELECT * FROM {table} LIMIT 0").description)
        return list(map(_column, described))

    def rows(self, query: str, *, before: Sequence[str] = (), is_strict: bool = True) -> list[tuple[Any, ...]]:
        def run() -> list[tuple[Any, ...]]:
            with self._connection.transaction(force_rollback=True):
                for statement in before:
                    self._connection.execute(statement)
                return list(self._connection.execute(query))

        return _guarded(run)

    def copy(self, values: Mapping[str, tuple[str, pl.DataType]], rest: str, keep: Callable[[pl.LazyFrame], T]) -> T:
        path = scratch_file()
        selected = ", ".join(["0", *(value for value, _ in values.values())])

        def run() -> int:
            with self._connection.transaction(), self._connection.cursor() as cursor, path.open("wb") as file:
                cursor.execute("SELECT setseed(0)")  # so that a sample is the same each time
                # With its header, the copy of an empty table is not an empty file.
                with cursor.copy(f"COPY (SELECT {selected} {rest}) TO STDOUT (FORMAT csv, HEADER)") as rows:
                    file.writelines(rows)
                return int(cursor.rowcount)

        sent, schema = _guarded(run), dict.fromkeys([_FILLER, *values], pl.String)
        texts = pl.scan_csv(path, has_header=False, skip_rows=1, schema=schema, glob=False)
        require_rows(texts, sent)
        kept = keep(texts.drop(_FILLER))
        path.unlink()
        return kept

    def close(self) -> None:
        self._connection.close()


def _guarded(act: Callable[[], T]) -> T:
    try:
        return act()
    except psycopg.Error as error:
        is_of_the_query = (error.sqlstate or "").startswith(_OF_THE_QUERY) and error.sqlstate not in _PROBLEMS
        is_of_the_query |= isinstance(error, psycopg.DataError)  # also a value that Python cannot hold
        failure = (QueryError if is_of_the_query else UnreadableError)(_problem(error), first_line(error))
    raise failure  # outside the handler, since the driver's own error may hold the password


def _problem(error: psycopg.Error) -> str:
    """Return what went wrong without the server's own words, which may quote a value."""
    if error.sqlstate:
        return _PROBLEMS.get(error.sqlstate, f"PostgreSQL gave error {error.sqlstate} ({type(error).__name__})")
    return "the login was refused" if "authentication failed" in str(error) else "the connection failed"


def connect(address: DatabaseAddress) -> Any:
    """Connect to the server. What the URI leaves out comes from the PG* variables and ~/.pgpass."""
    address.check_settings((*_SETTINGS, "timeout"))
    settings: dict[str, Any] = {
        "host": address.host,
        "port": address.port,
        "dbname": address.database or None,
        "user": address.user,
        "password": address.password,
        "connect_timeout": CONNECT_TIMEOUT_SECONDS,
        **{name: value for name, value in address.settings.items() if name in _SETTINGS},
    }
    return psycopg.connect(client_encoding="utf8", application_name=APPLICATION_NAME, **settings)


def _type_name(column: Any) -> str:
    known = psycopg.postgres.types.get(column.type_code)
    return known.name if known and known.oid == column.type_code else ""  # an array finds the type of its items


def _column(described: Any) -> DatabaseColumn:
    name, dtype = _type_name(described), column_type(described)
    if dtype == pl.String and name not in _VALUES:
        return DatabaseColumn(described.name, dtype, _ANY_AS_TEXT, "num_nulls({0}) = 1", is_indexable=False)
    value, is_unfit = _VALUES.get(name, "{0}"), _UNFIT.get(name, "")
    return DatabaseColumn(described.name, dtype, value, is_unfit=is_unfit, is_indexable=name not in ("uuid", "money"))


def column_type(column: Any) -> pl.DataType:
    name = _type_name(column)
    if name in ("numeric", "money"):
        return decimal_type(column.precision, column.scale)
    return _TYPES.get(name, pl.String())
