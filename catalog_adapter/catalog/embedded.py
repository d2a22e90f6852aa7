"""The default catalog: one SQLite file in the workspace."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Sequence
from datetime import UTC, datetime

from catalog_adapter.catalog.base import Catalog, conflict, taken_ruleset_name
from catalog_adapter.catalog.errors import NotFoundError
from catalog_adapter.catalog.names import TableName, plain_name
from catalog_adapter.catalog.records import Database, Partition, SavedRuleset, TableRecord, Values
from catalog_adapter.catalog.storage import FILE, decode_partitions, decode_table, encode_partition, encode_table
from dqdl.history.database import encode_time

_VERSIONS = "SELECT database, name, versions.version, time, definition FROM tables JOIN versions ON owner = id"
_CURRENT = f"{_VERSIONS} AND versions.version = tables.version"
_ID = "(SELECT id FROM tables WHERE database = ? AND name = ?)"


class EmbeddedCatalog(Catalog):
    """The catalog in the workspace's SQLite file.

    Each call is one transaction, so a kill or another writer never leaves half a change.
    """

    def databases(self) -> list[Database]:
        with FILE.reading(self.start) as db:
            return [Database(*row) for row in db.execute("SELECT name, description FROM databases ORDER BY name")]

    def put_database(self, database: Database) -> None:
        row = (plain_name(database.name, "database"), database.description)
        with FILE.writing(self.start) as db:
            db.execute("INSERT INTO databases VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET description = ?2", row)

    def _drop_database(self, name: str) -> None:
        with FILE.writing(self.start) as db:
            db.execute("DELETE FROM databases WHERE name = ?", (name,))

    def tables(self, database: str) -> list[TableRecord]:
        with FILE.reading(self.start) as db:
            rows = db.execute(f"{_CURRENT} WHERE database = ? ORDER BY name", (database.lower(),))
            return [decode_table(*row) for row in rows]

    def find_table(self, name: TableName) -> TableRecord | None:
        with FILE.reading(self.start) as db:
            return _current(db, name)

    def versions(self, name: TableName) -> list[TableRecord]:
        with FILE.reading(self.start) as db:
            return [decode_table(*row) for row in db.execute(f"{_VERSIONS} WHERE id = {_ID} ORDER BY 3", name)]

    def _put_table(self, table: TableRecord, add: Sequence[Partition], remove: Sequence[Values]) -> TableRecord:
        with FILE.writing(self.start) as db:
            current = _current(db, table.name)
            if current != table:
                if table.version != (current and current.version):
                    raise conflict(table.name)
                _add_version(db, table)
            (owner,) = db.execute(f"SELECT {_ID}", table.name).fetchone()
            if current and current.key_names != table.key_names:
                db.execute("DELETE FROM partitions WHERE owner = ?", (owner,))
            removed = ((owner, json.dumps(values)) for values in remove)
            db.executemany("DELETE FROM partitions WHERE owner = ? AND key = ?", removed)
            added = ((owner, json.dumps(partition.values), encode_partition(partition)) for partition in add)
            db.executemany("REPLACE INTO partitions VALUES (?, ?, ?)", added)
            return _current(db, table.name) or table

    def drop_table(self, name: TableName) -> None:
        self.table(name)
        with FILE.writing(self.start) as db:
            db.execute(f"DELETE FROM tables WHERE id = {_ID}", name)

    def partitions(self, name: TableName) -> list[Partition]:
        with FILE.reading(self.start) as db:
            rows = db.execute(f"SELECT definition FROM partitions WHERE owner = {_ID}", name)
            return decode_partitions(definition for (definition,) in rows)

    def rulesets(self, table: TableName) -> list[SavedRuleset]:
        with FILE.reading(self.start) as db:
            rows = db.execute("SELECT name, text FROM rulesets WHERE target = ? ORDER BY name", (str(table),))
            return [SavedRuleset(name, table, text) for name, text in rows]

    def put_ruleset(self, ruleset: SavedRuleset) -> None:
        name, target = ruleset.name, str(ruleset.table)
        with FILE.writing(self.start) as db:
            if db.execute("SELECT 1 FROM rulesets WHERE name = ? AND target != ?", (name, target)).fetchone():
                raise taken_ruleset_name(ruleset)
            db.execute("REPLACE INTO rulesets VALUES (?, ?, ?)", (name, target, ruleset.text))

    def drop_ruleset(self, name: str) -> None:
        with FILE.writing(self.start) as db:
            if not db.execute("DELETE FROM rulesets WHERE name = ?", (name,)).rowcount:
                raise NotFoundError(f'the catalog has no ruleset "{name}"')


def _current(db: sqlite3.Connection, name: TableName) -> TableRecord | None:
    row = db.execute(f"{_CURRENT} WHERE id = {_ID}", name).fetchone()
    return decode_table(*row) if row else None


def _add_version(db: sqlite3.Connection, table: TableRecord) -> None:
    version = (table.version or 0) + 1
    db.execute("INSERT OR IGNORE INTO databases VALUES (?, '')", (table.name.database,))
    db.execute(
        "INSERT INTO tables VALUES (NULL, ?1, ?2, ?3) ON CONFLICT (database, name) DO UPDATE SET version = ?3",
        (*table.name, version),
    )
    db.execute(
        f"INSERT INTO versions VALUES ({_ID}, ?, ?, ?)",
        (*table.name, version, encode_time(datetime.now(UTC)), encode_table(table)),
    )
