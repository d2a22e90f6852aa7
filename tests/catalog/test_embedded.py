import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from catalog_adapter import crawl, save_ruleset
from catalog_adapter.catalog.connections import Connection
from catalog_adapter.catalog.errors import CatalogError, NotFoundError
from catalog_adapter.catalog.records import Database, Partition, SavedRuleset
from catalog_adapter.catalog.rulesets import saved_ruleset
from dqdl.sources.options import ReadOptions
from tests.catalog.helpers import columns, lake
from tests.catalog.test_behaviour import EVERY_FIELD, NAME, ORDERS

RULES = "# by hand\nRules = [RowCount > 0]\n"
CRAWL = [sys.executable, "-m", "dqdl_cli", "catalog", "crawl"]
KILLED_AT_A_COMMIT = """
import os, signal, sqlite3, sys
from dqdl_cli.main import main

class Doomed(sqlite3.Connection):
    commits = 0
    def commit(self):
        Doomed.commits += 1
        if Doomed.commits == int(sys.argv[1]):
            os.kill(os.getpid(), signal.SIGKILL)
        super().commit()

def connect(*arguments, plain=sqlite3.connect, **options):
    db = plain(*arguments, factory=Doomed, **options)
    db.execute("PRAGMA cache_size = 1")  # so that the unfinished change reaches the file
    return db

sqlite3.connect = connect
main(["catalog", "crawl", "lake"])
"""


def two_tables(partitions):
    return lake({f"{name}/n={n}/x.parquet": {name: [n]} for name in "ab" for n in range(partitions)})


def test_reading_creates_nothing_and_writing_is_private(embedded):
    assert (embedded.databases(), embedded.connections.all()) == ([], [])
    assert not embedded.workspace.path.exists()
    embedded.put_table(ORDERS)
    assert (embedded.workspace.path / "catalog.db").stat().st_mode & 0o077 == 0


def test_a_stored_file_of_format_1_opens(embedded):
    embedded.workspace.path.mkdir()
    shutil.copy(Path(__file__).with_name("format-1.db"), embedded.workspace.path / "catalog.db")
    assert embedded.databases() == [Database("raw", "As it arrives")]
    assert embedded.versions(NAME) == [ORDERS, EVERY_FIELD]
    assert set(embedded.partitions(NAME)) == {
        Partition((None,), "s3://lake/orders/Year=/"),
        Partition(("2024",), "s3://old/2024", ReadOptions("csv", "|"), columns("id int")),
    }
    assert embedded.rulesets(NAME) == [SavedRuleset("raw.orders", NAME, RULES)]
    assert embedded.connections.all() == [Connection("shop", "postgresql://me@db/shop", "SHOP_PASSWORD")]
    assert embedded.put_table(replace(embedded.table(NAME), description="")).version == 3


@pytest.mark.parametrize(
    ("statement", "message"),
    [("PRAGMA user_version = 2", "from a newer dqdl"), ("PRAGMA application_id = 7", "is not a dqdl catalog")],
)
def test_a_file_that_is_not_understood_is_left_alone(embedded, statement, message):
    embedded.put_table(ORDERS)
    path = embedded.workspace.path / "catalog.db"
    with closing(sqlite3.connect(path)) as db:
        db.execute(statement)
    before = path.read_bytes()
    for use in (embedded.databases, lambda: embedded.put_database(Database("x"))):
        with pytest.raises(CatalogError, match=message):
            use()
    assert path.read_bytes() == before


def test_a_damaged_file_is_a_clear_error(embedded):
    embedded.workspace.path.mkdir()
    (embedded.workspace.path / "catalog.db").write_text("not a database, " * 20)
    with pytest.raises(CatalogError, match="is not a dqdl catalog, and was left as it is"):
        embedded.databases()


def test_rulesets(embedded):
    embedded.put_table(ORDERS)
    with pytest.raises(NotFoundError, match="no saved ruleset"):
        saved_ruleset(embedded, NAME)
    save_ruleset(embedded, NAME, RULES)
    with pytest.raises(CatalogError, match="other rules saved already"):
        save_ruleset(embedded, NAME, "Rules = [RowCount > 1]")
    assert saved_ruleset(embedded, NAME).text == RULES
    save_ruleset(embedded, NAME, "Rules = [RowCount > 2]", "strict")
    with pytest.raises(CatalogError, match="several rulesets"):
        saved_ruleset(embedded, NAME)
    with pytest.raises(CatalogError, match="another table"):
        embedded.put_ruleset(SavedRuleset("strict", NAME._replace(table="other"), RULES))
    embedded.drop_ruleset("raw.orders")
    assert saved_ruleset(embedded, NAME).name == "strict"


def test_crawls_at_the_same_time_leave_one_whole_catalog(embedded):
    root, other = two_tables(20), lake({"a/x.parquet": {"z": [1]}, "c/x.parquet": {"c": [1]}}, "other")
    crawls = [subprocess.Popen([*CRAWL, place], stdout=subprocess.DEVNULL) for place in (root, root, other)]
    assert [each.wait() for each in crawls] == [0, 0, 0]
    tables = embedded.tables("default")
    assert {table.location: (table.version, len(embedded.partitions(table.name))) for table in tables} == {
        f"{root}/a": (1, 20),
        f"{root}/b": (1, 20),
        f"{other}/a": (1, 0),
        f"{other}/c": (1, 0),
    }
    assert len(tables) == 4


@pytest.mark.parametrize(("commit", "tables_kept"), [(1, 0), (2, 0), (3, 0), (4, 0), (5, 1)])
def test_a_killed_crawl_leaves_whole_tables_and_the_next_finishes(embedded, commit, tables_kept):
    root = two_tables(40)
    assert subprocess.run([sys.executable, "-c", KILLED_AT_A_COMMIT, str(commit)], check=False).returncode == -9
    assert [len(embedded.partitions(table.name)) for table in embedded.tables("default")] == [40] * tables_kept
    crawl(embedded, root)
    assert [len(embedded.partitions(table.name)) for table in embedded.tables("default")] == [40, 40]
