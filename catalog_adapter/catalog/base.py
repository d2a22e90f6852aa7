"""The interface that every catalog offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from catalog_adapter.catalog.connections import Connections, refuse_secrets
from catalog_adapter.catalog.errors import CatalogError, ConflictError, NotFoundError, TableDefinitionError
from catalog_adapter.catalog.names import TableName, plain_name
from catalog_adapter.catalog.records import Database, Partition, SavedRuleset, Storage, TableRecord, Values
from dqdl.common.names import listed, unknown
from dqdl.storage.workspace import Workspace

_ATTEMPTS = 20

_Result = TypeVar("_Result")


class Catalog(ABC):
    """Databases, tables, partitions and rulesets. Nothing here reads or touches a table's data.

    Whichever catalog is in use, connections and the history of checks stay in the workspace that is found from the
    folder `start`. Lists come sorted by name. Every write can be repeated, so a killed caller may simply try again.
    """

    is_shared = False  # whether other engines read its tables

    def __init__(self, start: Path | None = None) -> None:
        self.start = (start or Path.cwd()).resolve()
        self.workspace = Workspace.find(self.start)
        self.connections = Connections(self.start)

    @abstractmethod
    def databases(self) -> list[Database]: ...

    @abstractmethod
    def put_database(self, database: Database) -> None: ...

    @abstractmethod
    def _drop_database(self, name: str) -> None: ...

    @abstractmethod
    def tables(self, database: str) -> list[TableRecord]:
        """Return a database's tables, or none if there is no such database."""

    @abstractmethod
    def find_table(self, name: TableName) -> TableRecord | None: ...

    @abstractmethod
    def versions(self, name: TableName) -> list[TableRecord]:
        """Return each definition that the table has had, oldest first."""

    @abstractmethod
    def _put_table(self, table: TableRecord, add: Sequence[Partition], remove: Sequence[Values]) -> TableRecord: ...

    @abstractmethod
    def drop_table(self, name: TableName) -> None:
        """Forget a table and its partitions. Its data, rulesets and history stay."""

    @abstractmethod
    def partitions(self, name: TableName) -> list[Partition]:
        """Return the table's registered partitions, in no set order."""

    @abstractmethod
    def rulesets(self, table: TableName) -> list[SavedRuleset]: ...

    @abstractmethod
    def put_ruleset(self, ruleset: SavedRuleset) -> None:
        """Add or replace it. A name that another table's ruleset has is refused."""

    @abstractmethod
    def drop_ruleset(self, name: str) -> None: ...

    def storage(self, table: TableRecord) -> Storage:
        """Return what a new file of the table must be like."""
        return Storage(table.options)

    def drop_database(self, name: str) -> None:
        """Drop a database, which must be empty."""
        name = self.database(name).name
        if tables := [table.name.table for table in self.tables(name)]:
            raise CatalogError(f'the database "{name}" still has tables: {listed(tables)}')
        self._drop_database(name)

    def dataset(self, table: TableName) -> str:
        """Return the name of the table's history."""
        return str(table)

    def database(self, name: str) -> Database:
        name, known = plain_name(name, "database"), {database.name: database for database in self.databases()}
        if name not in known:
            raise NotFoundError(f"the catalog has {unknown('database', name, known)}")
        return known[name]

    def table(self, name: str | TableName) -> TableRecord:
        name = TableName.parse(name)
        if (found := self.find_table(name)) is None:
            raise self.missing(name)
        return found

    def missing(self, name: TableName) -> NotFoundError:
        """Return the error for a table that is not there, with the nearest name."""
        databases = [database.name for database in self.databases()]
        if name.database not in databases:
            return NotFoundError(f"the catalog has {unknown('database', name.database, databases)}")
        tables = [table.name.table for table in self.tables(name.database)]
        return NotFoundError(f'the database "{name.database}" has {unknown("table", name.table, tables)}')

    def put_table(
        self, table: TableRecord, add: Sequence[Partition] = (), remove: Sequence[Values] = ()
    ) -> TableRecord:
        """Store a table, making its database if need be; add or replace some partitions, and remove others.

        A changed definition becomes a new version, provided that `table.version` is still the current one (None for a
        new table); otherwise ConflictError is raised. A change of partition keys forgets the earlier partitions.
        """
        _validate(table, add)
        return self._put_table(table, add, remove)

    def update_table(
        self,
        name: TableName,
        change: Callable[[TableRecord | None], TableRecord],
        add: Sequence[Partition] = (),
        remove: Sequence[Values] = (),
    ) -> TableRecord:
        """Store what `change` makes of the current table, or of None. It is called again if another writer wins."""
        return retrying(lambda: self.put_table(change(self.find_table(name)), add, remove))


def retrying(attempt: Callable[[], _Result]) -> _Result:
    """Run something that reads a table and then writes it, again for as long as another writer gets in between."""
    for _ in range(_ATTEMPTS - 1):
        with suppress(ConflictError):
            return attempt()
    return attempt()


def conflict(name: TableName) -> ConflictError:
    return ConflictError(f"{name} has been changed since it was read")


def taken_ruleset_name(ruleset: SavedRuleset) -> CatalogError:
    return CatalogError(f'another table has a ruleset named "{ruleset.name}"')


def _validate(table: TableRecord, partitions: Sequence[Partition]) -> None:
    if TableName.parse(table.name) != table.name:
        raise TableDefinitionError(f'the name "{table.name}" must be in lower case')
    refuse_secrets(table.location)
    for name, count in Counter(column.name for column in table.all_columns).items():
        if not name:
            raise TableDefinitionError(f"each column of {table.name} needs a name")
        if count > 1:
            raise TableDefinitionError(f'{table.name} has two columns named "{name}"')
    for partition in partitions:
        refuse_secrets(partition.location)
        if not partition.values or len(partition.values) != len(table.partition_keys):
            raise TableDefinitionError(f"a partition of {table.name} needs one value for each partition key")
