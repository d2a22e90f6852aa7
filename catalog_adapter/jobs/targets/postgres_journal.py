"""A PostgreSQL target's journal: Parquet files, in pieces, in the table `dqdl_journal` of the target's schema."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from catalog_adapter.jobs.targets.base import Write
from catalog_adapter.jobs.targets.journal import Journal, staged_entries

_PIECE_BYTES = 2**24
_COLUMNS = "job text, target text, name text, piece int, content bytea, PRIMARY KEY (job, target, name, piece)"


class TableJournal(Journal):
    """A user who may neither make nor write that table can load, but not replace."""

    def __init__(self, connection: Any, schema: str, target: str, job_name: str) -> None:
        """`schema` is quoted."""
        self._connection, self._schema, self._owner = connection, schema, [job_name, target]
        self._name = f"{schema}.dqdl_journal"
        self._table = self._name.replace("%", "%%")

    def _is_usable(self) -> bool:
        rights = " AND ".join(f"has_table_privilege(found, '{each}')" for each in ("SELECT", "INSERT", "DELETE"))
        return bool(self._value(f"SELECT {rights} FROM to_regclass(%s) AS found", self._name))

    def _value(self, query: str, *values: object) -> object:
        return self._connection.execute(query, values).fetchone()[0]

    def create(self) -> None:
        may_create = "SELECT to_regclass(%s) IS NULL AND has_schema_privilege(%s::regnamespace, 'CREATE')"
        if self._value(may_create, self._name, self._schema):
            self._connection.execute(f"CREATE TABLE {self._name} ({_COLUMNS})")

    def clear(self) -> None:
        """Delete every job's entries for the target."""
        if self._is_usable():
            self._connection.execute(f"DELETE FROM {self._table} WHERE target = %s", self._owner[1:])

    def _list(self) -> Mapping[str, int]:
        query = f"SELECT name, sum(length(content)) FROM {self._table} WHERE job = %s AND target = %s GROUP BY name"
        return dict(self._connection.execute(query, self._owner).fetchall()) if self._is_usable() else {}

    def fetch(self, name: str, to: Path) -> None:
        query = f"SELECT content FROM {self._table} WHERE job = %s AND target = %s AND name = %s ORDER BY piece"
        with to.open("wb") as file:
            file.writelines(piece for (piece,) in self._connection.execute(query, [*self._owner, name], binary=True))

    def put(self, file: Path) -> None:
        self.remove([file.name])
        insert = f"INSERT INTO {self._table} VALUES (%s, %s, %s, %s, %b)"
        with file.open("rb") as stream:
            for number, piece in enumerate(iter(partial(stream.read, _PIECE_BYTES), b"")):
                self._connection.execute(insert, [*self._owner, file.name, number, piece])

    def remove(self, names: Collection[str]) -> None:
        stale = f"DELETE FROM {self._table} WHERE job = %s AND target = %s AND name = ANY(%s)"
        self._connection.execute(stale, [*self._owner, list(names)])

    def publish(self, write: Write, folder: Path) -> None:
        """Write the staged entries in the connection's transaction."""
        if (entries := staged_entries(folder)) and self._is_usable():
            for entry in entries:
                self.put(entry)
            self.remove(write.expired)
