"""A session with MySQL or MariaDB, and how its columns are read."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import polars as pl

from dqdl.common.imports import needs_extra
from dqdl.frames.spool import spool
from dqdl.sources.databases.address import CONNECT_TIMEOUT_SECONDS, DatabaseAddress
from dqdl.sources.databases.casts import decimal_type
from dqdl.sources.databases.sessions import APPLICATION_NAME, DatabaseColumn, QueryError, Session, seconds_allowed
from dqdl.sources.python_rows import BATCH_ROWS
from dqdl.storage.failures import UnreadableError

with needs_extra("mysql", "reading from MySQL or MariaDB"):
    import pymysql
    import pymysql.converters
    import pymysql.cursors

T = TypeVar("T")

LONGEST_SORTED_TEXT = 1_000  # characters; the server sorts and groups text by its first bytes alone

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
_PLAIN_TEXT_TYPES = ("char", "varchar", "tinytext", "text", "mediumtext", "longtext")
_NO_SUCH_DAY = "(year({0}) = 0 OR month({0}) = 0 OR day({0}) = 0 OR (day({0}) > 28 AND day({0}) > day(last_day({0}))))"
_UNFIT = {**dict.fromkeys(("date", "datetime", "timestamp"), _NO_SUCH_DAY), "time": "({0} < 0 OR hour({0}) > 23)"}
_SESSION = (
    "SET time_zone = '+00:00', sql_select_limit = DEFAULT, sql_mode = 'ERROR_FOR_DIVISION_BY_ZERO', sql_notes = 0, "
    f"sql_auto_is_null = 0, div_precision_increment = 30, max_sort_length = {4 * LONGEST_SORTED_TEXT + 96}"
)
_SETTINGS = ("ssl_ca", "ssl_cert", "ssl_key", "unix_socket", "connect_timeout", "read_timeout")
_READ_TIMEOUT_SECONDS = 3600
_CANCELLED = "a query was cancelled, or ran past its timeout"
# The server's own words may quote a value, so a run's record has these instead.
_PROBLEMS = {
    1044: "permission is denied",
    1045: "the login was refused",
    1049: "there is no such database",
    1142: "permission is denied",
    1146: "there is no such table",
    1317: _CANCELLED,
    1969: _CANCELLED,
    3024: _CANCELLED,
    2003: "the server cannot be reached",
    2013: "the connection was lost",
}
_OF_THE_CLIENT = range(2000, 3000)


def connect_session(address: DatabaseAddress) -> Session:
    return _guarded(lambda: MysqlSession(address))


class MysqlSession(Session):
    quote = "`"

    def __init__(self, address: DatabaseAddress) -> None:
        seconds = seconds_allowed(address)
        self._address, self._connection = address, _connect(address)
        is_mariadb = "MariaDB" in (version := self._connection.get_server_info())
        self.title = f"{'MariaDB' if is_mariadb else 'MySQL'} {version.removeprefix('5.5.5-').partition('-')[0]}"
        # The plain binary collation still ignores trailing spaces.
        self._collation = "utf8mb4_nopad_bin" if is_mariadb else "utf8mb4_0900_bin"
        settings = [_SESSION, f"collation_connection = '{self._collation}'"]
        settings += ["default_regex_flags = ''"] * is_mariadb
        if seconds:
            limit = math.ceil(seconds * 1000)
            settings.append(f"max_statement_time = {limit / 1000}" if is_mariadb else f"max_execution_time = {limit}")
        with self._connection.cursor() as cursor:
            cursor.execute(", ".join(settings))
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            cursor.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")

    def table_names(self) -> list[str]:
        return [name for (name,) in self.rows("SHOW TABLES")]

    def columns(self, table: str) -> list[DatabaseColumn]:
        self.rows(f"SELECT 1 FROM {table} LIMIT 0")
        return [self._column(name, _text(written)) for name, written, *_ in self.rows(f"SHOW COLUMNS FROM {table}")]

    def rows(self, query: str, *, before: Sequence[str] = (), is_strict: bool = True) -> list[tuple[Any, ...]]:
        """A warning is how the server says that it has made a value up, as for a regex that it gave up on."""

        def fetch(cursor: Any) -> list[tuple[Any, ...]]:
            found = cursor.fetchall()
            if is_strict and cursor.warning_count:
                raise QueryError(f"{self.title} gave a warning")
            readers = [
                pymysql.converters.decoders.get(each[1], pymysql.converters.through) for each in cursor.description
            ]
            return [tuple(cell and read(cell) for read, cell in zip(readers, row, strict=True)) for row in found]

        return self._run(query, fetch)

    def copy(self, values: Mapping[str, tuple[str, pl.DataType]], rest: str, keep: Callable[[pl.LazyFrame], T]) -> T:
        selected = (f"HEX({value})" if dtype == pl.Binary else value for value, dtype in values.values())
        query = f"SELECT {', '.join(selected)} {rest}"
        return keep(self._run(query, lambda cursor: spool(_batches(cursor, list(values)))))

    def close(self) -> None:
        with suppress(pymysql.Error):
            self._connection.close()

    def _run(self, query: str, fetch: Callable[[Any], T]) -> T:
        def run() -> T:
            cursor, running = self._connection.cursor(), self._connection.thread_id()
            try:
                cursor.execute(f"/* {APPLICATION_NAME} */ {query}")
                return fetch(cursor)
            except BaseException as error:
                if not isinstance(error, pymysql.Error | QueryError) or not self._connection.open:
                    self._cancel(running)
                raise

        return _guarded(run)

    def _cancel(self, running: int) -> None:
        """The server would not notice that its client has left until it had an answer to send."""
        with suppress(pymysql.Error), _connect(self._address) as other:
            other.cursor().execute(f"KILL {running}")

    def _column(self, name: str, written: str) -> DatabaseColumn:
        """`written` is the type as the server writes it, such as `decimal(10,2) unsigned`."""
        kind, _, rest = written.split()[0].partition("(")
        dtype, value = _TYPES.get(kind, pl.String()), "{0}"
        if kind == "decimal":
            dtype = decimal_type(*map(int, rest.removesuffix(")").split(",")))
        elif kind == "bit" or (kind == "bigint" and "unsigned" in written):
            dtype, value = pl.UInt64(), "({0} + 0)"
        elif dtype == pl.Int64 and ("unsigned" in written or kind == "year"):
            value = "CAST({0} AS SIGNED)"
        elif dtype.is_float():  # as it is, the server would round a float to six digits
            value = "({0} * 1e0)"
        elif dtype == pl.String:
            value = f"(CONVERT({{0}} USING utf8mb4) COLLATE {self._collation})"
        # IS NULL also finds the date 0000-00-00. A year compares 5 as 2005, and a double(5,2) to two places.
        is_indexable = kind in _PLAIN_TEXT_TYPES or not (
            dtype == pl.String or dtype.is_float() or kind in ("year", "bit")
        )
        return DatabaseColumn(name, dtype, value, "{0} <=> NULL", _UNFIT.get(kind, ""), is_indexable)


def _guarded(act: Callable[[], T]) -> T:
    try:
        return act()
    except pymysql.Error as error:
        code = error.args[0] if error.args[1:] else None
        problem = _PROBLEMS.get(code or 0, f"MySQL gave error {code}" if code else "MySQL failed")
        is_of_the_query = code and code not in _PROBLEMS and code not in _OF_THE_CLIENT
        failure = (QueryError if is_of_the_query else UnreadableError)(problem, str(error.args[-1]))
    raise failure  # outside the handler, since the driver's own error may hold the password


def _connect(address: DatabaseAddress) -> Any:
    address.check_settings((*_SETTINGS, "timeout"))
    settings: dict[str, Any] = {name: value for name, value in address.settings.items() if name in _SETTINGS}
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
        program_name=APPLICATION_NAME,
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
