"""A PostgreSQL table on one connection: its columns, and rows going in and out as the server's own text."""

from __future__ import annotations

import errno
import os
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import polars as pl
import psycopg
import psycopg.sql

from catalog_adapter.jobs.targets.keys import exact_text
from catalog_adapter.runtime.errors import JobError, RefusalError
from dqdl.common.numbers import counted
from dqdl.frames.scans import scan_batches
from dqdl.sources.databases.address import quoted
from dqdl.storage.failures import first_line
from dqdl.storage.scratch import scratch_file

NUMBER = "dqdl: number"
_KEYS_AT_ONCE = 500_000
SESSION = """
    SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO'; SET LOCAL IntervalStyle = 'iso_8601';
    SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = 'hex'
"""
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
_COLUMNS = """
    WITH RECURSIVE typed AS (
        SELECT attnum, atttypid AS type, atttypmod AS modifier FROM pg_attribute
        WHERE attrelid = %(table)s::regclass AND attnum > 0 AND NOT attisdropped
        UNION ALL
        SELECT attnum, typbasetype, typtypmod FROM typed JOIN pg_type ON oid = type WHERE typtype = 'd'
    )
    SELECT attname, typname, modifier, format_type(type, modifier), format_type(type, -1),
        atthasdef OR attidentity <> '', attgenerated <> '', coalesce(collisdeterministic, true)
    FROM typed JOIN pg_type ON pg_type.oid = type AND typtype <> 'd'
    JOIN pg_attribute ON attrelid = %(table)s::regclass AND pg_attribute.attnum = typed.attnum
    LEFT JOIN pg_collation ON pg_collation.oid = attcollation
    ORDER BY typed.attnum
"""
_ONE_SPELLING = {  # for each value of the type
    "numeric": "trim_scale({})",
    "citext": "lower({}::text)",
    "bpchar": "{}::text",
    "interval": "justify_interval({})",
    "float4": "({} + 0::real)",
    "float8": "({} + 0)",
}


class ServerColumn(NamedTuple):
    name: str
    kind: str  # the name of its type, or of a domain's base type; an array's starts with _
    modifier: int  # its length or precision, in the server's code; -1 for none
    declared: str
    unbounded: str  # the type without its modifier
    is_self_filled: bool
    is_generated: bool
    is_bytewise: bool  # unless its collation takes different texts for equal


class ServerTable:
    def __init__(self, connection: Any, name: str) -> None:
        """`name` is quoted."""
        self.connection, self.name = connection, name

    @classmethod
    def create(cls, connection: Any, name: str, schema: pl.Schema, kind: str = "") -> ServerTable:
        columns = ", ".join(f"{identifier(each)} {_declared(dtype)}" for each, dtype in schema.items())
        connection.execute(f"CREATE {kind} TABLE {name} ({columns})")
        return cls(connection, name)

    @cached_property
    def columns(self) -> dict[str, ServerColumn]:
        return {row[0]: ServerColumn(*row) for row in self.connection.execute(_COLUMNS, {"table": self.name})}

    def beside(self, rows: pl.LazyFrame) -> ServerTable:
        """The rows in a temporary table, in the types of this one's columns. They may have a NUMBER besides."""
        temporary, names = ServerTable(self.connection, f"dqdl_{uuid.uuid4().hex}"), rows.collect_schema()
        typed = (("0::bigint AS " if name == NUMBER else "") + identifier(name) for name in names)
        like = f"SELECT {', '.join(typed)} FROM {self.name} LIMIT 0"
        self.connection.execute(f"CREATE TEMPORARY TABLE {temporary.name} ON COMMIT DROP AS {like}")
        temporary.insert(rows)
        self.connection.execute(f"ANALYZE {temporary.name}")
        return temporary

    def insert(self, rows: pl.LazyFrame) -> None:
        """Refuses if the server does not take them all, as when a trigger drops one."""
        sent, cursor = 0, self.connection.cursor()
        with cursor.copy(f"COPY {self.name} ({identifiers(rows.collect_schema())}) FROM STDIN (FORMAT csv)") as copy:
            for batch in scan_batches(as_text(rows)):
                # With every value quoted, only null is bare, and no text can pass for the end of the data.
                copy.write(batch.write_csv(include_header=False, quote_style="non_numeric"))
                sent += batch.height
        _require_taken(cursor.rowcount, sent)

    def select(self, values: Mapping[str, str], rest: str) -> pl.LazyFrame:
        """Return the values as text, under these names. `rest` is the query from its FROM on."""
        copy = scratch_file()
        query = f"COPY (SELECT 0, {', '.join(values.values())} {rest}) TO STDOUT (FORMAT csv, HEADER)"
        with self.connection.cursor().copy(query) as rows, copy.open("wb") as file:
            file.writelines(rows)
        schema = dict.fromkeys(["\0filler", *values], pl.String)  # which keeps a row of one null from being blank
        return pl.scan_csv(copy, has_header=False, skip_rows=1, schema=schema, glob=False).drop("\0filler")

    def spelled(self, name: str, alias: str) -> str:
        """The column, such that values that the server takes for equal have the same text."""
        return _ONE_SPELLING.get(self.columns[name].kind, "{}").format(f"{alias}.{identifier(name)}")

    def matches(self, keys: pl.DataFrame) -> list[str]:
        """Conditions that pair a row `old` with the key `new` that it has, one for each pattern of nulls.

        IS NOT DISTINCT FROM would do it in one, but only by comparing every row with every key.
        """
        patterns = keys.select(pl.all().is_null()).unique().iter_rows()
        names = list(map(identifier, keys.columns))
        return [
            " AND ".join(
                f"old.{name} IS NULL AND new.{name} IS NULL" if is_null else f"old.{name} = new.{name}"
                for name, is_null in zip(names, pattern, strict=True)
            )
            for pattern in patterns
        ]

    def among(self, names: Sequence[str], kinds: Sequence[str], keys: pl.DataFrame) -> list[str]:
        """Conditions, of which a row meets one if it has one of these keys. They need no right to make a table."""
        tests = []
        for some in as_text(keys.lazy()).collect().iter_slices(_KEYS_AT_ONCE):
            lists = (psycopg.sql.Literal(each.to_list()).as_string(self.connection) for each in some)
            typed = ", ".join(f"{each}::text[]::{kind}[]" for each, kind in zip(lists, kinds, strict=True))
            tests.append(f"({identifiers(names)}) IN (SELECT * FROM unnest({typed}))")
        return tests or ["false"]

    def delete(self, keys: pl.DataFrame) -> None:
        """The rows that have these keys."""
        wanted = self.beside(keys.lazy())
        for match in self.matches(keys):
            deleted = f"FROM {self.name} AS old USING {wanted.name} AS new WHERE {match}"
            self.connection.execute(f"DELETE {deleted}")
            self.require_none(f"FROM {self.name} AS old JOIN {wanted.name} AS new ON {match}")

    def require_none(self, rows: str) -> None:
        """Refuse if any of the rows that were to be deleted is left. `rows` is a query from its FROM on."""
        if left := self.count(rows):
            raise RefusalError(f"PostgreSQL kept {counted(left, 'row')} that had to go; a trigger or rule may be why")

    def count(self, rows: str) -> int:
        return int(self.connection.execute(f"SELECT count(*) {rows}").fetchone()[0])

    def upsert(self, rows: pl.LazyFrame, key: Sequence[str]) -> None:
        """A row is updated in place, so that it keeps its other columns and whatever refers to it."""
        new, names = self.beside(rows), rows.collect_schema().names()
        match = " AND ".join(f"old.{name} = new.{name}" for name in map(identifier, key))
        changing = [name for name in names if name not in key or not self.columns[name].is_self_filled]
        settings = ", ".join(f"{name} = new.{name}" for name in map(identifier, changing))
        if settings:
            statement = f"UPDATE {self.name} AS old SET {settings} FROM {new.name} AS new WHERE {match}"
            taken = self.connection.execute(statement).rowcount
        else:
            taken = self.count(f"FROM {self.name} AS old JOIN {new.name} AS new ON {match}")
        absent = f"SELECT * FROM {new.name} AS new WHERE NOT EXISTS (SELECT FROM {self.name} AS old WHERE {match})"
        statement = f"INSERT INTO {self.name} ({identifiers(names)}) OVERRIDING SYSTEM VALUE {absent}"
        _require_taken(taken + self.connection.execute(statement).rowcount, self.count(f"FROM {new.name}"))


def as_text(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Return the rows as the text that the server reads."""

    def text(name: str, dtype: pl.DataType) -> pl.Expr:
        value = exact_text(name, dtype)
        if dtype == pl.Duration:  # it takes a sign on each part, and none before the whole
            signed = value.str.strip_prefix("-").str.replace_all(r"[\d.]+", "-$0")
            return pl.when(value.str.starts_with("-")).then(signed).otherwise(value)
        return "\\x" + value if dtype == pl.Binary else value

    return rows.select(text(name, dtype).alias(name) for name, dtype in rows.collect_schema().items())


def _require_taken(done: int, wanted: int) -> None:
    if done != wanted:
        raise RefusalError(f"PostgreSQL took {done:,} of {counted(wanted, 'row')}; a trigger or rule may be why")


def identifier(name: str) -> str:
    return quoted(name, '"')


def identifiers(names: Sequence[str] | pl.Schema) -> str:
    return ", ".join(map(identifier, names))


def _declared(dtype: pl.DataType) -> str:
    if isinstance(dtype, pl.Decimal):
        return f"numeric({dtype.precision}, {dtype.scale})"
    if isinstance(dtype, pl.Datetime):
        return "timestamptz" if dtype.time_zone else "timestamp"
    return "jsonb" if dtype.is_nested() else _TYPES.get(type(dtype), "text")


@contextmanager
def explained() -> Iterator[None]:
    """The server's words may quote data, whatever the fault: a trigger can raise any. Only names are passed on."""
    try:
        yield
    except psycopg.Error as error:
        kind, facts = type(error).__name__, error.diag
        if isinstance(error, psycopg.errors.CheckViolation) and facts.constraint_name:
            problem = f'a row violates check constraint "{facts.constraint_name}"'
        elif isinstance(error, psycopg.IntegrityError):
            about = facts.constraint_name or facts.column_name
            problem = f"PostgreSQL refused a row ({kind}" + (f' of "{about}")' if about else ")")
        elif isinstance(error, psycopg.DataError | psycopg.errors.RaiseException):
            problem = f"PostgreSQL refused a value ({kind})"
        elif isinstance(error, psycopg.errors.DiskFull):
            raise JobError(f"PostgreSQL: {os.strerror(errno.ENOSPC)}", first_line(error)) from None
        elif error.sqlstate:
            raise JobError(f"PostgreSQL answered {kind}", first_line(error)) from None
        else:
            is_login = "authentication failed" in str(error)
            raise JobError(
                "PostgreSQL refused the login" if is_login else "the connection failed", first_line(error)
            ) from None
        raise RefusalError(problem, first_line(error)) from None
