"""A DATA argument as a table, whether it is a path, a URI or a name in the catalog."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import dqdl
from catalog_adapter.catalog import selection
from catalog_adapter.catalog.errors import CatalogError
from catalog_adapter.catalog.names import TableName, is_table_name
from dqdl_cli import read_flags

if TYPE_CHECKING:
    from catalog_adapter.catalog.base import Catalog
    from catalog_adapter.catalog.records import TableRecord
    from dqdl.engines.spark.tables import Executors
    from dqdl.sources.table import Table

HELP = "a file, folder, glob or URI, or a table of the catalog as DATABASE.TABLE"
CATALOG_HELP = "embedded, glue or glue:CATALOG_ID (default: $DQDL_CATALOG, or else embedded)"


def add_arguments(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("catalog tables")
    group.add_argument("--catalog", metavar="KIND", help=CATALOG_HELP)
    group.add_argument(
        "--partition",
        metavar="CONDITION",
        help='read only these partitions: year=2024/month=01, or Spark SQL such as "year >= 2024"',
    )
    return group


def add_engine_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("engine")
    group.add_argument("--engine", choices=("polars", "spark"), help="what computes the metrics (default: polars)")
    group.add_argument(
        "--master",
        metavar="URL",
        help="Spark's master, such as yarn or spark://HOST:7077, or Spark Connect as sc://HOST (default: local[*])",
    )


class Data:
    """The tables that one command's arguments name. The catalog is opened only where it could have one of them."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments = arguments
        self._records: dict[str, TableRecord | None] = {}

    @cached_property
    def catalog(self) -> Catalog:
        return selection.open_catalog(self._arguments.catalog)

    @cached_property
    def cluster(self) -> Executors | None:
        """Its session starts when it is first needed, so that a mistake in the command is told at once."""
        master = getattr(self._arguments, "master", None)
        if getattr(self._arguments, "engine", None) != "spark":
            if master is not None:
                raise dqdl.UsageError("--master needs --engine spark")
            return None
        from dqdl.engines.spark.tables import Executors

        return Executors(master=master)

    def read(self, data: str) -> Table:
        """With the command's reading flags and partition filter."""
        return self._read(data, self._arguments.partition, **read_flags.options(self._arguments))

    def references(self) -> dict[str, Table]:
        """Each `--ref`."""
        return read_flags.references(self._arguments, self._read)

    def with_named_tables(self, references: dict[str, Table], rules: str | dqdl.Ruleset) -> dict[str, Table]:
        """The references, and the catalog's tables that the rules name. Text with mistakes names none."""
        if not selection.is_in_use(self._arguments.catalog):
            return references
        from catalog_adapter.catalog.mentions import named_tables

        try:
            ruleset = dqdl.parse(rules) if isinstance(rules, str) else rules
        except dqdl.RulesetError:
            return references
        return named_tables(ruleset, references, lambda: self.catalog, self.cluster) | references

    def ruleset(self, data: str, file: Path | None, saved_name: str | None) -> dqdl.Ruleset:
        """That of the file, or else one that is saved on the table."""
        if file is not None:
            from dqdl.validation import load

            if saved_name is not None:
                raise dqdl.UsageError("give --rules or --ruleset, not both")
            return load(file)
        from catalog_adapter.catalog.rulesets import load_saved

        if (record := self._record(data)) is None:
            raise dqdl.UsageError(
                "give --rules FILE; only a table of the catalog has saved rules. "
                "To get some: dqdl recommend-rules DATA -o FILE"
            )
        return load_saved(self.catalog, record.name, saved_name)

    def dataset(self, data: str, chosen: str | None) -> str | None:
        """Where the run is recorded. A table always has a history."""
        if (record := self._record(data)) is None:
            return chosen
        from catalog_adapter.catalog.table_check import dataset_name

        return dataset_name(self.catalog, record.name, self._arguments.partition, chosen)

    def saver(self, data: Sequence[str], *, replace: bool) -> Callable[[str], TableName]:
        """What saves rules on the one table given. It is asked for first, so that a mistake costs no long run."""
        from catalog_adapter.catalog.rulesets import save_ruleset

        if len(data) > 1:
            raise dqdl.UsageError("--save takes one table; cut it into batches with --batch-by")
        if (record := self._record(data[0])) is None:
            raise _needs_table("--save")
        return lambda text: save_ruleset(self.catalog, record.name, text, replace=replace).table

    def _read(self, data: str, partitions: str | None = None, **options: Any) -> Table:
        if (record := self._record(data)) is None:
            if partitions is not None:
                raise _needs_table("--partition")
            return dqdl.read(data, cluster=self.cluster, **options)
        from catalog_adapter.catalog.table_reader import open_table

        now = getattr(self._arguments, "now", None)
        types = options.pop("types", None)
        table = open_table(self.catalog, record, partitions=partitions, now=now, cluster=self.cluster, **options)
        return dqdl.read(table, cluster=self.cluster, types=types)

    def _record(self, data: str) -> TableRecord | None:
        if data not in self._records:
            self._records[data] = self._look_up(data) if is_table_name(data) else None
        return self._records[data]

    def _look_up(self, data: str) -> TableRecord | None:
        from dqdl.sources.detection import named_format

        name, is_path = TableName.parse(data), os.path.lexists(data)
        try:
            record = self.catalog.find_table(name) if selection.is_in_use(self._arguments.catalog) else None
        except CatalogError as error:
            raise CatalogError(f"{error}; for the path, write ./{data}" if is_path else str(error)) from None
        if record and is_path:
            raise dqdl.UsageError(
                f"{data} is both a path here and a table of the catalog; write ./{data} for the path, "
                "or run from another folder for the table"
            )
        if record or is_path or named_format(data):
            return record
        raise dqdl.SourceError(f"{data} does not exist as a path, and {self.catalog.missing(name)}")


def _needs_table(purpose: str) -> dqdl.UsageError:
    return dqdl.UsageError(f"{purpose} needs a table of the catalog as its DATA, named DATABASE.TABLE")
