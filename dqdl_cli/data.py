"""A DATA argument as a table, whether it is a path, a URI or a name in the catalog."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

import dqdl
from catalog_adapter.catalog.locator import Location, Locator, needs_table
from catalog_adapter.catalog.names import TableName
from dqdl.engines.registry import ENGINES
from dqdl_cli import read_flags

if TYPE_CHECKING:
    from dqdl.sources.databases.table import DatabaseTable
    from dqdl.sources.table import Table

HELP = "a file, folder, glob or URI, or a table of the catalog as DATABASE.TABLE"
_MOST_NEIGHBOURS = 20
CATALOG_HELP = "embedded, glue or glue:CATALOG_ID (default: $DQDL_CATALOG, or else embedded)"


def add_arguments(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("catalog tables")
    group.add_argument("--catalog", metavar="KIND", help=CATALOG_HELP)
    group.add_argument(
        "--partition",
        metavar="CONDITION",
        help='read only these partitions: year=2024/month=01, or Spark SQL such as "year >= 2024"',
    )
    parser.add_argument(
        "--where",
        metavar="CONDITION",
        help="take only the rows that meet this Spark SQL, such as \"day = '2024-06-01'\"",
    )
    return group


def add_engine_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("engine")
    group.add_argument(
        "--engine",
        choices=tuple(ENGINES),
        help="what computes the metrics (default: sql for a database's table, or else polars)",
    )
    group.add_argument(
        "--master",
        metavar="URL",
        help="Spark's master, such as yarn or spark://HOST:7077, or Spark Connect as sc://HOST (default: local[*])",
    )


def location(arguments: argparse.Namespace, name: str) -> Location:
    """Return a DATA argument with the command's reading flags and partition filter."""
    return Location(name, read_flags.options(arguments), arguments.partition, arguments.where)


def reference_locations(arguments: argparse.Namespace) -> dict[str, Location]:
    return {alias: Location(*given) for alias, given in read_flags.given_references(arguments).items()}


class Data:
    """The tables that one command's arguments name."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments = arguments
        chosen = {name: getattr(arguments, name, None) for name in ("engine", "master", "now")}
        self._locator = Locator(arguments.catalog, **chosen)

    def read(self, data: str) -> Table | DatabaseTable:
        return self._locator.read(location(self._arguments, data))

    def references(self, remembered: Mapping[str, Location] | None = None) -> dict[str, Table | DatabaseTable]:
        """Read each `--ref`, and those that are `remembered` under other aliases."""
        locations = {**(remembered or {}), **reference_locations(self._arguments)}
        return {alias: self._locator.read(each) for alias, each in locations.items()}

    def neighbours(self, data: str, may_refer: Callable[[str, str, str], bool]) -> dict[str, Table | DatabaseTable]:
        """Read the other tables of a catalog table's database to which, by the names, one of its columns may refer."""
        if (own := self._locator.record(data)) is None:
            return {}
        found: dict[str, Table | DatabaseTable] = {}
        for other in self._locator.catalog.tables(own.name.database):
            pairs = product(own.all_columns, other.all_columns)
            is_likely = other.name != own.name and any(may_refer(a.name, str(other.name), b.name) for a, b in pairs)
            if is_likely and len(found) < _MOST_NEIGHBOURS:
                try:
                    found[str(other.name)] = self._locator.read(Location(other.name))
                except dqdl.DqdlError:
                    print(f"{other.name} cannot be read, so no foreign key into it was looked for", file=sys.stderr)
        return found

    def lasting(self, location: Location) -> str | None:
        """Return a name by which the table is found from any folder, or None if that would hold a secret."""
        from catalog_adapter.catalog.connections import holds_secret

        name = str(location.name)
        if holds_secret(name):
            return None
        return name if "://" in name or self._locator.record(name) else str(Path(name).absolute())

    def with_named_tables(
        self, references: dict[str, Table | DatabaseTable], rules: str
    ) -> dict[str, Table | DatabaseTable]:
        """Return the references, and the catalog's tables that the rules name. Text with mistakes names none."""
        try:
            ruleset = dqdl.parse(rules)
        except dqdl.RulesetError:
            return references
        return self._locator.named_tables(ruleset, references) | references

    def saver(self, data: Sequence[str], *, replace: bool) -> Callable[[str], TableName]:
        """Return what saves rules on the one table given. It is asked for first, so that a mistake costs no run."""
        from catalog_adapter.catalog.rulesets import save_ruleset

        if len(data) > 1:
            raise dqdl.UsageError("--save takes one table; cut it into batches with --batch-by")
        if (record := self._locator.record(data[0])) is None:
            raise needs_table("save")
        return lambda text: save_ruleset(self._locator.catalog, record.name, text, replace=replace).table
