"""SQL reads the given tables and nothing else. The tree and DuckDB's configuration each see to that."""

import duckdb
import pytest

from dqdl.errors import RuleError
from dqdl.sql.connections import locked_connection
from dqdl.sql.parser import parse_predicate, parse_query
from tests.sql.harness import session


@pytest.fixture
def outside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "outside.csv").write_text("n\n1\n")
    yield
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("outside.csv", "n\n1\n")]


@pytest.mark.usefixtures("outside")
@pytest.mark.parametrize(
    "query",
    [
        "select * from read_csv('outside.csv')",
        "select * from csv.`outside.csv`",
        "select * from `outside.csv`",
        "select * from 'outside.csv'",
        "select * from crm, lateral read_csv('outside.csv')",
        "select * from crm lateral view read_csv('outside.csv') t",
        "select * from information_schema.tables",
        "select * from range((select count(*) from read_csv('outside.csv')))",
        "select * from duckdb_settings()",
        "select current_setting('threads')",
        "select java_method('java.lang.Math', 'abs', 1)",
        "select transform(id) using 'cat' from crm",
        "select 1; select 2",
        "select * into other from crm",
        "with t as (select 1) insert into crm select * from t",
        "copy (select 7) to 'outside.csv'",
        "set threads = 1",
        "",
    ],
)
def test_a_query_reaches_no_further(query, caplog):
    with pytest.raises(RuleError):
        session().query(query)
    assert not caplog.records


@pytest.mark.parametrize("text", ["i > 0; select 1", "select 1", "i > 0) or (true", "i > 0 order by 1", "i > 0 as x"])
def test_a_predicate_is_one_condition(text):
    with pytest.raises(RuleError):
        parse_predicate(text)


def test_text_stays_text():
    text = "'); select 1; -- {0} \x00 ?"
    quoted = text.replace("'", "\\'")
    assert session().query(f"select '{quoted}' as `\" from x; --`").to_dicts() == [{'" from x; --': text}]


@pytest.mark.usefixtures("outside")
@pytest.mark.parametrize(
    "statement",
    ["from 'outside.csv'", "copy (select 7) to 'outside.csv'", "set enable_external_access = true", "from variable"],
)
def test_duckdb_itself_is_locked(statement):
    variable = session().query("select 1")  # noqa: F841  (a replacement scan would find it)
    with locked_connection() as connection, pytest.raises(duckdb.Error):
        connection.execute(statement)


def test_duckdb_loads_no_extensions():
    settings = "select value from duckdb_settings() where name like 'auto%_known_extensions'"
    with locked_connection() as connection:
        assert connection.sql(settings).fetchall() == [("false",), ("false",)]


def test_what_a_statement_reads():
    query = parse_query("with a as (select * from A), b as (select X from a) select count(*) from b, db.Ref")
    assert (query.tables, query.reads_every_column) == ({"a", "db.ref"}, True)
    predicate = parse_predicate("Qty > (select count(*) from ref)")
    assert (predicate.tables, predicate.columns_among(["id", "QTY"])) == ({"ref"}, ["QTY"])
    assert parse_query("select /*+ broadcast(ref) */ abs(a) from ref").functions == {"abs"}
