"""Writes a JDBC or Redshift sink's rows to a connection of the catalog, in one transaction."""

from __future__ import annotations

from pyspark.sql import DataFrame
from pyspark.sql.types import DataType, DecimalType

from catalog_adapter.catalog.connections import Connections
from catalog_adapter.glue_scripts.columns import column
from catalog_adapter.glue_scripts.environment import Environment
from catalog_adapter.glue_scripts.refusals import NotSupportedError
from dqdl.errors import SourceError
from dqdl.sources.databases.address import DatabaseAddress, quoted

_TYPES = {
    **dict.fromkeys(("string", "void"), "text"),
    **dict.fromkeys(("byte", "short"), "smallint"),
    **dict.fromkeys(("timestamp", "timestamp_ntz"), "timestamp"),
    "integer": "integer",
    "long": "bigint",
    "float": "real",
    "double": "double precision",
    "boolean": "boolean",
    "date": "date",
    "binary": "bytea",
}


def write_table(
    environment: Environment, frame: DataFrame, connection: str, table: str, before: str = "", after: str = ""
) -> None:
    """`before` and `after` are the script's own SQL. A table that is missing is made."""
    scheme, _, rest = Connections(environment.catalog.start).get(connection).secret_uri(table).partition(":")
    if scheme not in ("postgresql", "postgres"):
        raise NotSupportedError(f"writing to a {scheme} connection")
    import psycopg

    from dqdl.sources.databases.postgres import connect

    address = DatabaseAddress.parse(scheme, rest)
    # Redshift folds every name to lower case.
    name, fields = address.quoted_table('"').lower(), [quoted(each.lower(), '"') for each in frame.columns]
    types = [f"{field} {_sql_type(each.dataType)}" for field, each in zip(fields, frame.schema, strict=True)]
    try:
        with connect(address) as server, server.cursor() as cursor:
            if before.strip():
                cursor.execute(before)
            if fields:
                cursor.execute(f"CREATE TABLE IF NOT EXISTS {name} ({', '.join(types)})")
                with cursor.copy(f"COPY {name} ({', '.join(fields)}) FROM STDIN") as copy:
                    for row in _with_times_as_text(frame).toLocalIterator():
                        copy.write_row(row)
            if after.strip():
                cursor.execute(after)
    except psycopg.Error as error:
        problem = error.diag.message_primary or "the connection failed"  # the driver's own text may hold the password
    else:
        return
    raise SourceError(f'cannot write {table} through "{connection}", and nothing was changed: {problem}')


def _with_times_as_text(frame: DataFrame) -> DataFrame:
    """Python would get them in this machine's zone."""
    return frame.select(
        *(column(name).cast("string") if kind == "timestamp" else column(name) for name, kind in frame.dtypes)
    )


def _sql_type(held: DataType) -> str:
    if isinstance(held, DecimalType):
        return f"numeric({held.precision}, {held.scale})"
    if held.typeName() not in _TYPES:
        raise NotSupportedError(f"writing a column of {held.simpleString()} to a database")
    return _TYPES[held.typeName()]
