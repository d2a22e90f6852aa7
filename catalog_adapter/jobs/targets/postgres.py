"""A PostgreSQL table. The marker is a row of `dqdl_commits`, written in the same transaction as the rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from catalog_adapter.jobs.engines.base import RowEngine
from catalog_adapter.jobs.errors import JobError, RefusalError
from catalog_adapter.jobs.targets.base import Address, Held, Load, Receipt, Store, Write
from catalog_adapter.jobs.targets.staging import partition_keys, stage_whole, staged_rows
from dqdl.engines.polars.row_files import flat
from dqdl.sources.columns import column
from dqdl.sources.databases.address import Address as Server
from dqdl.sources.databases.address import quoted
from dqdl.sources.databases.casting import ANY_DECIMAL
from dqdl.sources.extras import needs_extra
from dqdl.sources.failures import first_line
from dqdl.sources.reading import read
from dqdl.sources.table import Table

with needs_extra("postgres", "Writing to PostgreSQL"):
    import psycopg

    from dqdl.sources.databases.postgres import column_type, connect

_LONGEST_NAME = 63  # the server would cut a longer one short, perhaps to another table's
_TYPES: dict[type, str] = {
    pl.Boolean: "boolean",
    pl.Binary: "bytea",
    **dict.fromkeys([pl.Int8, pl.UInt8, pl.Int16], "smallint"),
    **dict.fromkeys([pl.UInt16, pl.Int32], "integer"),
    **dict.fromkeys([pl.UInt32, pl.Int64], "bigint"),
    **dict.fromkeys([pl.UInt64, pl.Int128, pl.UInt128], "numeric"),
    pl.Float32: "real",
    pl.Float64: "double precision",
    pl.Date: "date",
    pl.Time: "time",
    pl.Duration: "interval",
}
_SELF_FILLED = """
    SELECT attname FROM pg_attribute
    WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped AND (atthasdef OR attidentity <> '')
"""
_SCHEMA_AND_NAME = """
    SELECT relnamespace::regnamespace::text, relname::text FROM pg_class WHERE oid = to_regclass(%s)
"""


class PostgresStore(Store):
    takes_new_columns = False

    def __init__(self, address: Address, job_name: str) -> None:
        self._uri = address.location
        self._server = Server.parse("postgresql", self._uri[self._uri.index(":/") + 1 :])
        if not self._server.table:
            raise RefusalError("the URI must name a table, with ?table=NAME")
        _require_short(self._server.table_parts)
        super().__init__(replace(address, location=str(self._server), format="postgresql"), job_name)
        self._table = self._server.quoted_table('"')
        self._pending: Any = None  # a connection whose transaction holds the rows

    def last_commit(self) -> int | None:
        with self._connected() as connection:
            return self._marked(connection)

    def columns(self) -> Held | None:
        with self._connected() as connection:
            if not self._marker_place(connection):
                return None
            described = connection.execute(f"SELECT * FROM {self._table} LIMIT 0").description
        # The server reads text for a uuid, jsonb or unbounded numeric by itself, and refuses what does not fit.
        return {each.name: None if (dtype := column_type(each)) is ANY_DECIMAL else dtype for each in described}

    def optional_columns(self) -> set[str]:
        with self._connected() as connection:
            return {name for (name,) in connection.execute(_SELF_FILLED, [self._table])}

    def storable(self, dtype: pl.DataType) -> pl.DataType:
        return pl.Datetime("us", dtype.time_zone) if isinstance(dtype, pl.Datetime) else super().storable(dtype)

    def read(self, engine: RowEngine) -> Table | None:
        return read(self._uri) if self.columns() is not None else None

    def given(self, engine: RowEngine, receipts: Sequence[Receipt]) -> Table | None:
        raise RefusalError("the rows of a load cannot be found again in PostgreSQL")

    _without = given

    def stage(self, table: Table, folder: Path, load: Load) -> Write:
        _require_short(table.columns)
        return stage_whole(self.address, table.frame, folder)

    def prepare(self, write: Write, folder: Path, number: int) -> None:
        """The rows go in, and the transaction stays open, so a broken constraint shows before anything is decided."""
        rows = staged_rows(folder)
        with self._connected() as connection:
            self._create(connection, rows.collect_schema())
        with _explained():
            connection = self._pending = connect(self._server)
            connection.execute("SET LOCAL TimeZone = 'UTC'; SET CONSTRAINTS ALL IMMEDIATE")
            if self._marked(connection) == number:
                return
            if self.address.mode == "overwrite":
                connection.execute(f"DELETE FROM {self._table}")
            elif self.address.mode == "overwrite_partitions":
                self._delete_partitions(connection, rows)
            _copy(connection, self._table, rows)
            markers, name = self._marker_place(connection) or ("", "")
            upsert = "VALUES (%s, %s, %s) ON CONFLICT (job, target) DO UPDATE SET number = excluded.number"
            connection.execute(f"INSERT INTO {markers.replace('%', '%%')} {upsert}", [self.job_name, name, number])

    def publish(self, write: Write, folder: Path, number: int) -> None:
        if self._pending is None:
            self.prepare(write, folder, number)
        with _explained():
            self._pending.commit()

    def close(self) -> None:
        if self._pending is not None:
            self._pending.close()
            self._pending = None

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        with _explained(), connect(self._server) as connection:
            yield connection

    def _marker_place(self, connection: Any) -> tuple[str, str] | None:
        """The table of markers, which is in the target's schema, and the target's name in it."""
        found = connection.execute(_SCHEMA_AND_NAME, [self._table]).fetchone()
        return (f"{found[0]}.dqdl_commits", found[1]) if found else None

    def _marked(self, connection: Any) -> int | None:
        """The lock makes it wait for a killed run's transaction, which the server may still be committing."""
        if not (place := self._marker_place(connection)):
            return None
        markers, name = place
        connection.execute(
            "SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [f"{markers} {name} {self.job_name}"]
        )
        if connection.execute("SELECT to_regclass(%s)", [markers]).fetchone()[0] is None:
            return None
        query = f"SELECT number FROM {markers.replace('%', '%%')} WHERE job = %s AND target = %s"
        found = connection.execute(query, [self.job_name, name]).fetchone()
        return found[0] if found else None

    def _create(self, connection: Any, schema: pl.Schema) -> None:
        """Only what is missing, so that a user who may not create tables can still load those that exist."""
        connection.execute("SELECT pg_advisory_xact_lock(hashtextextended('dqdl_commits', 0))")
        if is_new := not self._marker_place(connection):
            columns = ", ".join(f"{_name(name)} {_declared(dtype)}" for name, dtype in schema.items())
            connection.execute(f"CREATE TABLE {self._table} ({columns})")
        markers, name = self._marker_place(connection) or ("", "")
        if connection.execute("SELECT to_regclass(%s)", [markers]).fetchone()[0] is None:
            connection.execute(
                f"CREATE TABLE {markers} (job text, target text, number bigint, PRIMARY KEY (job, target))"
            )
        elif is_new:  # the markers of a table that has been dropped
            connection.execute(f"DELETE FROM {markers.replace('%', '%%')} WHERE target = %s", [name])

    def _delete_partitions(self, connection: Any, rows: pl.LazyFrame) -> None:
        keys = partition_keys(self.address, rows.collect_schema())
        written = f"SELECT {_names(keys)} FROM {self._table} LIMIT 0"
        connection.execute(f"CREATE TEMPORARY TABLE dqdl_written ON COMMIT DROP AS {written}")
        _copy(connection, "dqdl_written", rows.select(map(column, keys)).unique())
        same = " AND ".join(f"old.{_name(key)} IS NOT DISTINCT FROM written.{_name(key)}" for key in keys)
        connection.execute(f"DELETE FROM {self._table} AS old USING dqdl_written AS written WHERE {same}")


def _require_short(names: Iterable[str]) -> None:
    for name in names:
        if len(name.encode()) > _LONGEST_NAME:
            raise RefusalError(f'the name "{name}" is longer than the {_LONGEST_NAME} bytes that PostgreSQL keeps')


def _copy(connection: Any, table: str, rows: pl.LazyFrame) -> None:
    schema = rows.collect_schema()
    texts = rows.select(
        (("\\x" + flat(name, dtype)) if dtype == pl.Binary else flat(name, dtype)).alias(name)
        for name, dtype in schema.items()
    )
    with connection.cursor().copy(f"COPY {table} ({_names(schema.names())}) FROM STDIN (FORMAT csv)") as copy:
        for batch in texts.collect_batches():
            # With every value quoted, only null is bare, and no text can pass for the end of the data.
            copy.write(batch.cast(pl.String).write_csv(include_header=False, quote_style="non_numeric"))


def _declared(dtype: pl.DataType) -> str:
    if isinstance(dtype, pl.Decimal):
        return f"numeric({dtype.precision}, {dtype.scale})"
    if isinstance(dtype, pl.Datetime):
        return "timestamptz" if dtype.time_zone else "timestamp"
    return "jsonb" if dtype.is_nested() else _TYPES.get(type(dtype), "text")


def _name(name: str) -> str:
    return quoted(name, '"')


def _names(names: Sequence[str]) -> str:
    return ", ".join(map(_name, names))


@contextmanager
def _explained() -> Iterator[None]:
    """The server's words about bad data quote that data."""
    try:
        yield
    except psycopg.Error as error:
        said = first_line(error)
        if isinstance(error, psycopg.DataError | psycopg.errors.RaiseException):
            raise RefusalError(f"PostgreSQL refused a value ({type(error).__name__})", said) from None
        raise (RefusalError if isinstance(error, psycopg.IntegrityError) else JobError)(said) from None
