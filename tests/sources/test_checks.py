"""Each kind of source, checked as a user would check it."""

import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from deltalake import write_deltalake

import dqdl
from tests.sources.helpers import parquet, write

COLUMNS = {"id": [1, 2, 3], "cost": [1.5, None, 2.25]}
CREATE = "CREATE TABLE checked (id int, cost decimal(9, 2))"
INSERT = "INSERT INTO checked VALUES (1, 1.5), (2, NULL), (3, 2.25)"
RULES = """Rules = [
    IsPrimaryKey "id", Sum "cost" = 3.75, IsComplete "cost", CustomSql "select max(id) from primary" = 3
]"""
FILES = {
    "json": '{"data": [{"id": 1, "cost": 1.5}, {"id": 2}, {"cost": 2.25, "id": 3}]}',
    "xml": '<r><row id="1" cost="1.5"/><row id="2"/><row id="3" cost="2.25"/></r>',
}


def verdicts(data, rules):
    return [rule["Result"] for rule in dqdl.evaluate(data, rules).to_dict()["RuleResults"]]


@pytest.fixture(params=[*FILES, "grok", "partitions", "pandas", "delta", "sqlite", "postgres", "mariadb"])
def source(request, tmp_path):
    match request.param:
        case "grok":
            return dqdl.read(write(tmp_path / "t", "1 1.5\n2 -\n3 2.25\n"), grok="%{INT:id} (%{NUMBER:cost}|-)")
        case "partitions":
            for key, cost in zip(*COLUMNS.values(), strict=True):
                write(tmp_path / f"id={key}/part", parquet({"cost": [cost]}))
            return tmp_path
        case "pandas":
            return pd.DataFrame(COLUMNS).set_index("id")
        case "delta":
            write_deltalake(tmp_path, pd.DataFrame(COLUMNS))
            return tmp_path
        case "sqlite":
            with closing(sqlite3.connect(tmp_path / "t")) as connection:
                connection.executescript(f"{CREATE}; {INSERT}")
            return f"sqlite:///{tmp_path}/t?table=checked"
        case "postgres" | "mariadb":
            server = request.getfixturevalue(request.param)
            server.execute(CREATE, INSERT)
            return server.uri("checked")
    return write(tmp_path / "t", FILES[request.param])


def test_every_source_gives_the_same_verdicts(source):
    assert verdicts(source, RULES) == ["PASS", "PASS", "FAIL", "PASS"]


def test_file_rules_see_objects_in_s3(bucket):
    for key, content in {"t/a.parquet": parquet(COLUMNS), "t/b.parquet": b"", "t/_SUCCESS": b""}.items():
        bucket.put_object(Key=key, Body=content)
    folder = f"s3://{bucket.name}/t/"
    rules = f"""Rules = [
        RowCount = 3, FileSize > 0 B, FileFreshness "{folder}" > (now() - 1 hours), FileUniqueness "{folder}" = 1
    ]"""
    assert verdicts(folder, rules) == ["PASS", "FAIL", "PASS", "PASS"]
