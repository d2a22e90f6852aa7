"""`dqdl export`: write a table's schema and rules for other tools."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

import dqdl
from dqdl.sources.databases.sessions import one_snapshot
from dqdl_cli import data, read_flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_subparsers(title="kinds", metavar="KIND", required=True)
    odcs = kinds.add_parser("odcs", help="an ODCS v3 contract")
    odcs.add_argument("data", metavar="DATA", help=data.HELP)
    odcs.add_argument("--rules", metavar="FILE", type=Path, help="the DQDL ruleset (default: the table's saved one)")
    odcs.add_argument("--ruleset", metavar="NAME", help="which saved ruleset, if it has several")
    odcs.add_argument("--catalog", metavar="KIND", help=data.CATALOG_HELP)
    odcs.add_argument("-o", "--output", metavar="FILE", type=Path, help="write the contract here, not to the screen")
    odcs.add_argument("--force", action="store_true", help="replace FILE even if it differs")
    read_flags.add_arguments(odcs, types=True)


@one_snapshot()
def run(arguments: argparse.Namespace) -> int:
    from catalog_adapter.catalog.check import CheckSpec, open_check
    from catalog_adapter.catalog.locator import Location
    from catalog_adapter.interchange.contracts import export_odcs
    from dqdl.sources.table import Table
    from reports.files import write_text

    if arguments.rules and arguments.ruleset:
        raise dqdl.UsageError("give --rules or --ruleset, not both")
    location = Location(arguments.data, read_flags.options(arguments))
    check = open_check(CheckSpec(location, arguments.rules, arguments.ruleset, catalog=arguments.catalog), is_cut=True)
    table = check.table if isinstance(check.table, Table) else check.table.outline()
    record = check.locator.record(arguments.data)
    name = str(record.name) if record else Path(check.table.name.rpartition("table=")[2]).name.partition(".")[0]
    text = export_odcs(name or "table", table.typed().collect_schema(), check.ruleset)
    if arguments.output:
        write_text(arguments.output, text, force=arguments.force)
    else:
        sys.stdout.write(text)
    return 0
