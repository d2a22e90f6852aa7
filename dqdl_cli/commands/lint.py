"""`dqdl lint`: find what is wrong with rulesets, without running them."""

from __future__ import annotations

import argparse
import sys
from typing import TYPE_CHECKING

import dqdl
from dqdl.common.numbers import counted
from dqdl_cli import data, read_flags, ruleset_files
from dqdl_cli.terminal import wants_colour

if TYPE_CHECKING:
    from dqdl.sources.databases.table import DatabaseTable
    from dqdl.sources.table import Table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    ruleset_files.add_argument(parser)
    parser.add_argument("--strict", action="store_true", help="exit 1 on warnings too")
    parser.add_argument("--data", metavar="DATA", help="also check the rules against this table's columns")
    data.add_arguments(parser)
    read_flags.add_reference_arguments(parser)
    read_flags.add_arguments(parser, types=True)


def _schema_of(table: Table | DatabaseTable) -> Table:
    """A database's rows need not be copied to know its types."""
    from dqdl.sources.table import Table

    return table if isinstance(table, Table) else table.outline()


def run(arguments: argparse.Namespace) -> int:
    from dqdl.lint import lint

    if arguments.ref and arguments.data is None:
        raise dqdl.UsageError("--ref needs --data")
    tables = data.Data(arguments)
    table = None if arguments.data is None else _schema_of(tables.read(arguments.data))
    references = tables.references()
    severities: list[str] = []

    def lint_file(path: str) -> int:
        text = ruleset_files.read(path)
        named = {} if table is None else tables.with_named_tables(references, text)
        found = lint(text, ruleset_files.name(path), table, {alias: _schema_of(each) for alias, each in named.items()})
        for diagnostic in found:
            print(diagnostic.render(wants_colour(sys.stdout)), end="\n\n")
            severities.append(diagnostic.severity)
        return int(any(arguments.strict or diagnostic.severity == "error" for diagnostic in found))

    status = ruleset_files.each(arguments.files, lint_file)
    if severities:
        print(", ".join(counted(severities.count(kind), kind) for kind in ("error", "warning") if kind in severities))
    elif status == 0:
        print(f"no problems in {counted(len(arguments.files), 'file')}", file=sys.stderr)
    return status
