"""`dqdl check DATABASE`."""

from __future__ import annotations

import argparse
import os
import re
import sys
from typing import TYPE_CHECKING

import dqdl
from catalog_adapter.catalog import selection
from dqdl.common.options import flag_name
from dqdl_cli import check_alerts, read_flags
from dqdl_cli.terminal import progress_line, wants_colour

if TYPE_CHECKING:
    from dqdl.results.database_result import DatabaseResult

_OF_ONE_TABLE = (
    *("ruleset", "partition", "where", "dataset", "rows", "print_sql", "ref", "by"),
    *("batch_by", "period", "compare", "backfill", "against", "explain", "engine", "master"),
)
_OF_EVALUATE = ("composite", "filtered_rows", "observe_rules", "forecast", "full")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "a whole database", "DATA may name a database of the catalog. --rules and --html are then folders."
    )
    group.add_argument(
        "--memory", metavar="MB", type=int, help="what the checks that run together may need (default: 2048)"
    )


def is_wanted(arguments: argparse.Namespace) -> bool:
    """A path of that name is checked as a path, unless the rules are such that only a database can have them."""
    name, rules = arguments.data, arguments.rules
    if not re.fullmatch(r"[\w-]+", name) or not selection.is_in_use(arguments.catalog):
        return False
    if os.path.lexists(name) and not (rules is None or rules.is_dir()):
        return False
    with check_alerts.telling_errors(arguments, name):
        return name.lower() in [each.name for each in selection.open_catalog(arguments.catalog).databases()]


def run(arguments: argparse.Namespace) -> int:
    from dqdl.verdicts.rule_results import Status

    with check_alerts.telling_errors(arguments, arguments.data):
        found = _check(arguments)
        print(_render(found, arguments), end="", flush=True)
    check_alerts.tell_of_database(found, arguments)
    if arguments.html:
        from dqdl.storage.workspace import Workspace
        from reports.overview import write_database

        write_database(found, dqdl.History(Workspace.find().create().history_path), arguments.html, arguments.now)
    return 2 if found.count(Status.ERROR) else int(not found.passed)


def _check(arguments: argparse.Namespace) -> DatabaseResult:
    from catalog_adapter.catalog.database_check import MEMORY, check_database

    if given := [*(name for name in _OF_ONE_TABLE if getattr(arguments, name)), *read_flags.options(arguments)]:
        raise dqdl.UsageError(f"--{flag_name(given[0])} is for one table, and {arguments.data} is a database")
    if arguments.memory is not None and arguments.memory < 1:
        raise dqdl.UsageError("--memory must be at least 1")
    if arguments.html:
        from reports.overview import require_folder

        require_folder(arguments.html)
    catalog, options = (
        selection.open_catalog(arguments.catalog),
        {name: getattr(arguments, name) for name in _OF_EVALUATE},
    )
    memory = arguments.memory * 2**20 if arguments.memory else MEMORY
    with progress_line() as progress:
        progress("checking", 0)
        return check_database(catalog, arguments.data, arguments.rules, memory=memory, now=arguments.now, **options)


def _render(found: DatabaseResult, arguments: argparse.Namespace) -> str:
    from reports import databases

    if arguments.format != "text":
        return databases.FORMATS[arguments.format](found, bool(arguments.values))
    from reports.terminal import Terminal

    return databases.as_text(
        found, Terminal(wants_colour(sys.stdout), arguments.values is not False, arguments.verbose)
    )
