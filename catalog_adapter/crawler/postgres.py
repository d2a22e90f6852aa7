"""The tables and views of a PostgreSQL database, from its own metadata. No row of theirs is read."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from urllib.parse import unquote

from catalog_adapter.catalog import exclusions
from catalog_adapter.catalog.connections import Connection, refuse_secrets, table_uri
from catalog_adapter.catalog.hive_types import hive_type
from catalog_adapter.catalog.records import TableRecord
from catalog_adapter.crawler.records import CrawlSurvey, FoundTable
from dqdl.errors import UsageError
from dqdl.sources.databases.address import quoted
from dqdl.sources.databases.casts import ANY_DECIMAL, decimal_type
from dqdl.sources.reader import read

FORMAT = "postgresql"

_SYSTEM_SCHEMAS = ("pg_catalog", "information_schema")
_TYPES = {
    "bool": "boolean",
    "bytea": "binary",
    "int2": "smallint",
    "int4": "int",
    "int8": "bigint",
    "float4": "float",
    "float8": "double",
    "date": "date",
    "timestamp": "timestamp",
    "timestamptz": "timestamp",
}
_ANY_NUMBER = "decimal(38,18)"  # Spark's type for a number of no fixed precision
_NAME = re.compile(r'"((?:[^"]|"")*)"|([^."]+)')


def survey_database(
    connection: Connection, include: str, exclude: Sequence[str], known: Sequence[TableRecord]
) -> CrawlSurvey:
    """Survey a database.

    `include` is Glue's `database/schema/table`, with % for any; an unnamed connection is a URI.
    """
    refuse_secrets(connection.uri)
    if not re.match(r"(jdbc:)?postgres", connection.uri, re.IGNORECASE) or re.search("[?&]table=", connection.uri):
        raise UsageError("of databases, only a whole PostgreSQL one can be crawled: postgresql://user@host/database")
    columns = read(connection.secret_uri("information_schema.columns")).frame
    described = columns.sort("table_schema", "table_name", "ordinal_position").collect()
    database = described["table_catalog"][0]
    is_wanted = _selector(database, include, exclude)
    survey = CrawlSurvey()
    for (schema, name), rows in described.group_by("table_schema", "table_name", maintain_order=True):
        if schema in _SYSTEM_SCHEMAS or not is_wanted(schema, name):
            continue
        own_name = ".".join(part if re.fullmatch(r"\w+", part) else quoted(part, '"') for part in (schema, name))
        types = rows.select("column_name", "udt_name", "numeric_precision", "numeric_scale").iter_rows()
        table = FoundTable(
            f"{database}_{schema}_{name}",
            own_name if connection.name else table_uri(connection.uri, own_name),
            FORMAT,
            "the database lists it",
            tuple((column, _type(*kind)) for column, *kind in types),
            connection=connection.name or None,
        )
        survey.tables.append(table)
    found = {table.location for table in survey.tables}
    prefix = "" if connection.name else table_uri(connection.uri, "")
    for each in known:
        is_ours = each.crawled and each.connection == (connection.name or None) and each.location.startswith(prefix)
        if is_ours and each.location not in found:
            own_name = each.location if connection.name else unquote(each.location.removeprefix(prefix))
            if is_wanted(*(inside.replace('""', '"') or plain for inside, plain in _NAME.findall(own_name))):
                survey.gone.append(each.name)
    return survey


def _selector(database: str, include: str, exclude: Sequence[str]) -> Callable[..., bool]:
    """Return a test of whether a table is to be crawled. Exclude patterns match `schema/table`."""
    wanted_database, *parts = include.strip("/").split("/")
    if wanted_database not in (database, "%") or len(parts) > 2:
        raise UsageError(f"with this connection the path is {database}, {database}/SCHEMA or {database}/SCHEMA/TABLE")
    patterns = [".*".join(map(re.escape, part.split("%"))) for part in parts]
    is_excluded = exclusions.matcher(exclude)
    return lambda *names: all(map(re.fullmatch, patterns, names)) and not is_excluded("/".join(names))


def _type(name: str, precision: int | None, scale: int | None) -> str:
    if name not in ("numeric", "money"):
        return _TYPES.get(name, "string")
    dtype = decimal_type(precision, scale)
    return _ANY_NUMBER if dtype is ANY_DECIMAL else hive_type(dtype)
