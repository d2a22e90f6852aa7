"""Finds the table that a name stands for: a path, a URI or a table of the catalog."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import dqdl
from catalog_adapter.catalog import selection
from catalog_adapter.catalog.errors import CatalogError
from catalog_adapter.catalog.names import TableName, is_table_name
from dqdl.common.options import Option
from dqdl.common.times import run_time
from dqdl.engines.registry import cluster_for
from dqdl.sources import databases

if TYPE_CHECKING:
    from catalog_adapter.catalog.base import Catalog
    from catalog_adapter.catalog.records import SavedRuleset, TableRecord
    from dqdl.sources.contents import EngineCluster
    from dqdl.sources.databases.table import DatabaseTable
    from dqdl.sources.table import Table


class Location(NamedTuple):
    """Where a table is, and how it is read. Text of the form DATABASE.TABLE may be a path or a catalog's table."""

    name: str | TableName
    options: Mapping[str, Any] = {}
    partitions: str | None = None
    where: str | None = None  # a condition on its rows


class Locator:
    """Reads the tables of one command or task. The catalog is opened only where it could have one of them."""

    def __init__(
        self,
        catalog: Catalog | str | None = None,
        start: Path | None = None,
        *,
        engine: str | None = None,
        master: str | None = None,
        now: datetime | None = None,
        opened: Mapping[TableName, Table] | None = None,
    ) -> None:
        """`catalog` is one that is open, or the kind of one that is found from the folder `start`."""
        self._catalog, self._engine, self._master, self._now = catalog, engine, master, now
        self.start = start if catalog is None or isinstance(catalog, str) else catalog.start
        self._opened = opened or {}
        self._records: dict[str | TableName, TableRecord | None] = {}
        self._rulesets: dict[TableName, list[SavedRuleset]] = {}

    @cached_property
    def catalog(self) -> Catalog:
        given = self._catalog
        return selection.open_catalog(given, self.start) if given is None or isinstance(given, str) else given

    @cached_property
    def cluster(self) -> EngineCluster | None:
        """The engine's machines, if it has any. They start when first needed, so that a mistake is told at once."""
        return cluster_for(self._engine, self._master)

    def read(self, location: Location, *, tries_condition: bool = True) -> Table | DatabaseTable:
        """A database's table stays there, unless another engine is asked for or an option changes its values."""
        table = self._in_server(location) or self._read(location)
        if location.where is not None:
            from dqdl.engines.row_limits import limited

            table = limited(table, location.where, run_time(self._now), tries=tries_condition)
        if databases.is_on_a_server(table) and self._engine not in (None, "sql"):
            return dqdl.read(table, cluster=self.cluster)
        return table

    def _in_server(self, location: Location) -> DatabaseTable | None:
        if location.options or location.partitions is not None:
            return None
        if (record := self.record(location.name)) is None:
            return databases.opened(location.name) if databases.is_on_a_server(location.name) else None
        from catalog_adapter.catalog.server_tables import server_table

        return server_table(self.catalog, record)

    def _read(self, location: Location) -> Table:
        options = dict(location.options)
        if (record := self.record(location.name)) is None:
            if location.partitions is not None:
                raise needs_table("partition")
            return dqdl.read(str(location.name), cluster=self.cluster, **options)
        from catalog_adapter.catalog.table_reader import open_table

        types, partitions = options.pop("types", None), location.partitions
        table = open_table(self.catalog, record, partitions=partitions, now=self._now, cluster=self.cluster, **options)
        return dqdl.read(table, cluster=self.cluster, types=types)

    def named_tables(self, ruleset: dqdl.Ruleset, given: Mapping[str, object]) -> dict[str, Table | DatabaseTable]:
        """Return the catalog's tables that the rules name, apart from the aliases that are `given`."""
        if not self._may_have_tables:
            return {}
        from catalog_adapter.catalog.mentions import named_records

        records = named_records(ruleset, given, lambda: self.catalog)
        self._records |= {record.name: record for record in records}
        return {str(record.name): self._reference(record.name) for record in records}

    def _reference(self, name: TableName) -> Table | DatabaseTable:
        """A table that is open already is copied, since each check infers its types for itself."""
        return replace(self._opened[name]) if name in self._opened else self.read(Location(name))

    def record(self, name: str | TableName) -> TableRecord | None:
        """Return the catalog's entry for the name, or None if it is a path or a URI."""
        if name not in self._records:
            if isinstance(name, TableName):
                self._records[name] = self.catalog.table(name)
            else:
                self._records[name] = self._look_up(name) if is_table_name(name) else None
        return self._records[name]

    def rulesets(self, table: TableName) -> list[SavedRuleset]:
        if table not in self._rulesets:
            self._rulesets[table] = self.catalog.rulesets(table)
        return self._rulesets[table]

    @property
    def _may_have_tables(self) -> bool:
        given = self._catalog
        return selection.is_in_use(given, self.start) if given is None or isinstance(given, str) else True

    def _look_up(self, text: str) -> TableRecord | None:
        from dqdl.sources.detection import named_format

        name, is_path = TableName.parse(text), os.path.lexists(text)
        try:
            record = self.catalog.find_table(name) if self._may_have_tables else None
        except CatalogError as error:
            raise CatalogError(f"{error}; for the path, write ./{text}" if is_path else str(error)) from None
        if record and is_path:
            raise dqdl.UsageError(
                f"{text} is both a path here and a table of the catalog; write ./{text} for the path, "
                "or run from another folder for the table"
            )
        if record or is_path or named_format(text):
            return record
        raise dqdl.SourceError(f"{text} does not exist as a path, and {self.catalog.missing(name)}")


def needs_table(option: str) -> dqdl.UsageError:
    """Only a command can give such an option with a path, so it is spelled as a flag."""
    return dqdl.UsageError(f"{Option(option).flag} needs a table of the catalog as its DATA, named DATABASE.TABLE")
