import socket
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest

from dqdl.errors import SourceError
from dqdl.sources import python_rows
from dqdl.sources.databases.address import DatabaseAddress
from dqdl.sources.reader import read
from tests.sources.helpers import refusal, values, write
from tests.sources.servers import PASSWORD, USER


@pytest.fixture(params=["postgres", "mariadb"])
def server(request):
    return request.getfixturevalue(request.param)


def check_columns(server, table, columns):
    """Each column is its SQL type, a value in SQL, and what that must be read as. A row of nulls follows."""
    filled, nulls = ", ".join(sql for _, sql, _ in columns), ", ".join(["NULL"] * len(columns))
    server.execute(
        f"CREATE TABLE {table} ({', '.join(f'c{at} {kind} NULL' for at, (kind, _, _) in enumerate(columns))})",
        f"INSERT INTO {table} VALUES ({filled}), ({nulls})",
    )
    found = values(server.uri(table)).values()
    assert [(kind, *column) for (kind, _, _), column in zip(columns, found, strict=True)] == [
        (kind, expected, None) for kind, _, expected in columns
    ]


def test_postgres_types(postgres):
    postgres.execute("ALTER ROLE checker SET TimeZone = 'Asia/Tokyo'", "ALTER ROLE checker SET DateStyle = 'German'")
    check_columns(
        postgres,
        "types",
        [
            ("boolean", "false", False),
            ("bigint", "9007199254740993", 9007199254740993),
            ("float8", "0.1::float8 + 0.2::float8", 0.1 + 0.2),
            ("float4", "'-Infinity'", float("-inf")),
            ("numeric(10, 2)", "1.10", Decimal("1.10")),
            ("numeric", "12345678901234567.123456789012345678", Decimal("12345678901234567.123456789012345678")),
            ("numeric(60, 50)", "1.5", Decimal("1.5")),
            ("numeric(2, -3)", "12000", Decimal(12000)),
            ("numeric", "1e40", str(10**40)),
            ("numeric", "1e-40", "0." + "0" * 39 + "1"),
            ("numeric(5, 2)", "'NaN'", "NaN"),
            ("money", "1234.5", Decimal("1234.5")),
            ("text", "''", ""),
            ("text", "E'\"Zoë\",\\r\\n\\\\.'", '"Zoë",\r\n\\.'),
            ("text", "'007'", "007"),
            ("char(4)", "' a'", " a"),
            ("varchar(4)", "'a '", "a "),
            ("bytea", "'\\x00ff'", b"\0\xff"),
            ("date", "'9999-12-31'", date(9999, 12, 31)),
            ("date", "'infinity'", "infinity"),
            ("date", "'0044-03-15 BC'", "0044-03-15 BC"),
            ("time", "'08:15:00.25'", time(8, 15, 0, 250000)),
            ("time", "'24:00'", "24:00:00"),
            ("timestamp", "'2024-01-02 03:04:05'", datetime(2024, 1, 2, 3, 4, 5)),
            ("timestamptz", "'2024-01-02 03:04:05.5+02'", datetime(2024, 1, 2, 1, 4, 5, 500000, UTC)),
            ("interval", "'1 month 2 days'", "P1M2D"),
            ("uuid", "'123e4567-e89b-12d3-a456-426614174000'", "123e4567-e89b-12d3-a456-426614174000"),
            ("jsonb", "'{\"a\": 1}'", '{"a": 1}'),
            ("int[]", "'{1,2}'", "{1,2}"),
            ("bool[]", "'{t}'", "{t}"),
        ],
    )


def test_the_servers_own_words_stay_out_of_the_message(postgres):
    postgres.execute("CREATE VIEW careless AS SELECT secret::int FROM (VALUES ('canary'::text)) AS rows(secret)")
    with pytest.raises(SourceError) as caught:
        read(postgres.uri("careless"))
    assert str(caught.value).endswith("PostgreSQL gave error 22P02 (InvalidTextRepresentation)")
    assert "canary" in caught.value.detail


def test_mariadb_types(mariadb):
    check_columns(
        mariadb,
        "types",
        [
            ("bigint unsigned", "18446744073709551615", 2**64 - 1),
            ("int(5) zerofill", "7", 7),
            ("bit(9)", "257", 257),
            ("float", "1234567", 1234567.0),
            ("double", "0.1e0 + 0.2e0", 0.1 + 0.2),
            (
                "decimal(38, 18)",
                "12345678901234567.123456789012345678",
                Decimal("12345678901234567.123456789012345678"),
            ),
            ("decimal(65, 30)", "1.5", Decimal("1.5")),
            ("decimal(65, 0)", str(10**60), str(10**60)),
            ("varchar(9)", "''", ""),
            ("text", "'Zoë 🙂'", "Zoë 🙂"),
            ("varchar(9) collate utf8mb4_bin", "'A'", "A"),
            ("blob", "x'00ff'", b"\0\xff"),
            ("enum('a b', 'c')", "'a b'", "a b"),
            ("json", "'{\"a\": 1}'", '{"a": 1}'),
            ("date", "'2024-02-29'", date(2024, 2, 29)),
            ("date", "'0000-00-00'", "0000-00-00"),
            ("time", "'100:00:00'", "100:00:00"),
            ("datetime(3)", "'2024-01-02 03:04:05.5'", datetime(2024, 1, 2, 3, 4, 5, 500000)),
            ("timestamp", "FROM_UNIXTIME(86400)", datetime(1970, 1, 2, tzinfo=UTC)),
        ],
    )


def test_an_empty_table_has_its_columns_and_types(server):
    server.execute("CREATE TABLE vacant (cost decimal(10, 2), name text)")
    frame = read(server.uri("vacant")).frame.collect()
    assert (frame.height, dict(frame.schema)) == (0, {"cost": pl.Decimal(10, 2), "name": pl.String})


def test_every_pass_sees_the_same_rows(server):
    count = python_rows.BATCH_ROWS + 5
    rows = ", ".join(f"({number})" for number in range(count))
    server.execute("CREATE TABLE changing (n int)", f"INSERT INTO changing VALUES (NULL), {rows}, (NULL)")
    table = read(server.uri("changing"))
    server.execute("DELETE FROM changing")
    assert values(table) == {"n": [None, *range(count), None]}


def test_names_are_never_sql(server):
    quote = '"' if server.scheme == "postgresql" else "`"
    name = 'a.b"`; DROP TABLE x; %s'
    quoted = quote + name.replace(quote, quote * 2) + quote
    server.execute(
        "CREATE SCHEMA other", f"CREATE TABLE other.{quoted} ({quoted} int)", f"INSERT INTO other.{quoted} VALUES (1)"
    )
    assert values(server.uri('other."' + name.replace('"', '""') + '"')) == {name: [1]}
    assert "exist" in refusal(server.uri("(SELECT 1) x"))


def test_a_view_cannot_write(postgres):
    postgres.execute("CREATE SEQUENCE counter", "CREATE VIEW counting AS SELECT nextval('counter')")
    assert "read-only" in refusal(postgres.uri("counting"))


def test_a_query_that_fails_half_way_gives_no_table(server):
    rows = "generate_series(1, 60000) seq" if server.scheme == "postgresql" else "seq_1_to_60000"
    server.execute(f"CREATE VIEW failing AS SELECT seq * {2**49} AS n FROM {rows}")
    assert "out of range" in refusal(server.uri("failing"))


def test_the_password_may_be_pasted_as_it_is_and_is_never_shown(server):
    server.execute("CREATE TABLE open_table (n int)")
    place = f"127.0.0.1:{server.port}/{server.name}"
    table = read(f"{server.scheme}://{USER}:{PASSWORD}@{place}?table=open_table")
    assert table.name == f"{server.scheme}://{USER}@{place}?table=open_table"
    assert "s3cr" not in repr(table)
    server.execute("CREATE TABLE a0 (n int)")  # only the first few are named
    assert "a0" in refusal(server.uri("")).partition("name a table with ?table=NAME; there are")[2]


def test_no_failure_shows_the_password(server, closed_port):
    good = server.uri("absent")
    attempts = {
        good: "exist",
        server.uri("absent", password="s3cr-wrong"): "authentication failed|Access denied",
        good.replace(str(server.port), str(closed_port)): "refused",
        good.replace(str(server.port), "port"): "not of the form",
        good + "&password=x&s3cr": "unknown setting",
        Path(good): "exist",
    }
    for uri, message in attempts.items():
        with pytest.raises(SourceError, match=message) as caught:
            read(uri)
        assert "s3cr" not in str(caught.value)
        assert caught.value.__context__ is caught.value.__cause__ is None


@pytest.mark.parametrize("scheme", ["postgresql", "mysql"])
def test_a_server_that_never_answers_times_out(scheme):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        uri = f"{scheme}://me@127.0.0.1:{mute.getsockname()[1]}/db?table=t&connect_timeout=1"
        assert "time" in refusal(uri)


@pytest.mark.parametrize(
    ("rest", "password", "shown"),
    [
        ("//me:p%40ss@host:5/db?table=s.t", "p@ss", "//me@host:5/db?table=s.t"),
        ("//me:a?b=c/d@e@[::1]/db?table=t", "a?b=c/d@e", "//me@[::1]/db?table=t"),
        ("//me:12/34@host/db?table=t", "12/34", "//me@host/db?table=t"),
        ("//host/db?user=me@work&password=p@ss&table=t", "p@ss", "//me@work@host/db?table=t"),
        ("///db?table=t", None, "///db?table=t"),
    ],
)
def test_addresses(rest, password, shown):
    address = DatabaseAddress.parse("postgresql", rest)
    assert (address.password, str(address)) == (password, "postgresql:" + shown)


@pytest.fixture
def sqlite_file(tmp_path):
    path = tmp_path / "my shop.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript("""
            CREATE TABLE "a ""b" (id INTEGER, cost NUMERIC, odd INTEGER, big, data BLOB);
            INSERT INTO "a ""b" VALUES (1, 1, 1, 0.5, x'00'), (2, NULL, NULL, NULL, NULL),
                (3, 2.5, 'n/a', 9007199254740993, x'ff');
            CREATE TABLE vacant (id INTEGER);
        """)
    return path


def test_sqlite_keeps_mixed_types(sqlite_file, monkeypatch):
    monkeypatch.setattr(python_rows, "BATCH_ROWS", 1)
    assert values(f'sqlite:///{sqlite_file}?table=a "b') == {
        "id": [1, 2, 3],
        "cost": [1.0, None, 2.5],
        "odd": ["1", None, "n/a"],
        "big": ["0.5", None, "9007199254740993"],
        "data": [b"\0", None, b"\xff"],
    }


def test_sqlite_paths(sqlite_file, monkeypatch):
    monkeypatch.chdir(sqlite_file.parent)
    for path in ("/my%20shop.db", sqlite_file, f"/{sqlite_file}"):
        assert values(f"sqlite://{path}?table=vacant") == {"id": []}


def test_sqlite_refusals(sqlite_file, tmp_path):
    assert "sqlite:///my shop.db?table=NAME" in refusal(sqlite_file)
    assert '"vacant"' in refusal(f"sqlite:///{sqlite_file}")
    assert "no such table" in refusal(f"sqlite:///{sqlite_file}?table=absent")
    assert "not a database" in refusal(f"sqlite:///{write(tmp_path / 'junk', 'junk' * 99)}?table=t")
    assert "no such file" in refusal(f"sqlite:///{tmp_path}/absent.db?table=t")
    assert not (tmp_path / "absent.db").exists()
