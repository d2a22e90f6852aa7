"""Puts frames into real servers, in columns that are as unlike ours as each server can make them."""

import math
from itertools import count

import polars as pl

import dqdl
from tests.twins import NOW, assert_same_findings, ruleset

_NUMBERS = count()
_POSTGRES = {
    pl.Int32: "int",
    pl.Int64: "bigint",
    pl.Float32: "float4",
    pl.Float64: "float8",
    pl.String: "text COLLATE blind",
    pl.Boolean: "boolean",
    pl.Date: "date",
    pl.Datetime: "timestamp",
}
_MARIADB = {
    pl.Int32: "int",
    pl.Int64: "bigint",
    pl.Float32: "float",
    pl.Float64: "double",
    pl.String: "text COLLATE utf8mb4_general_ci",
    pl.Boolean: "boolean",
    pl.Date: "date",
    pl.Datetime: "datetime(6)",
}


class CannotHold(Exception):
    pass


def make_awkward(server):
    """Give the server a case-blind collation, another zone and other modes."""
    if server.scheme == "mysql":
        server.execute("SET GLOBAL time_zone = '-05:00', sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES,ONLY_FULL_GROUP_BY'")
        return
    settings = ("TimeZone = 'America/New_York'", "DateStyle = 'SQL, DMY'", "standard_conforming_strings = off")
    server.execute(
        "CREATE COLLATION blind (provider = icu, locale = 'en-u-ks-level1', deterministic = false)",
        *(f"ALTER DATABASE postgres SET {setting}" for setting in settings),
    )


def stored(server, frame):
    """Return the URI of a new table with these rows."""
    is_mysql = server.scheme == "mysql"
    quote, types, name = "`" if is_mysql else '"', _MARIADB if is_mysql else _POSTGRES, f"t{next(_NUMBERS)}"
    names = [quote + each.replace(quote, quote * 2) + quote for each in frame.columns]
    kinds = [
        f"decimal({each.precision}, {each.scale})" if each.is_decimal() else types[type(each)] for each in frame.dtypes
    ]
    cells = [cell for row in frame.rows() for cell in row]
    if is_mysql and any(isinstance(cell, float) and not math.isfinite(cell) for cell in cells):
        raise CannotHold
    with server.connect() as connection, connection.cursor() as cursor:
        cursor.execute(f"CREATE TABLE {name} ({', '.join(map(' '.join, zip(names, kinds, strict=True)))})")
        cursor.executemany(f"INSERT INTO {name} VALUES ({', '.join(['%s'] * frame.width)})", frame.rows())
    return server.uri(name)


def assert_as_on_a_copy(uri, rules, analyzers=(), **options):
    """Return the server's result."""
    text = ruleset(rules, analyzers)
    got = dqdl.evaluate(uri, text, now=NOW, **options)
    wanted = dqdl.evaluate(uri, text, now=NOW, engine="polars", **options)
    assert got.engine_name.startswith(("PostgreSQL", "MariaDB")) and wanted.engine_name.startswith("Polars")
    assert_same_findings(got, wanted)
    assert [rule.message for rule in got.rules if rule.outcome == "ERROR"] == [
        rule.message for rule in wanted.rules if rule.outcome == "ERROR"
    ]
    return got
