"""`dqdl check`: run a ruleset on data."""

from __future__ import annotations

import argparse
import sys
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import dqdl
import reports
from catalog_adapter.catalog.check import CheckSpec, OpenCheck, open_check, run_check
from dqdl.sources.databases.sessions import one_snapshot
from dqdl.sources.doubtful_headers import masking_errors
from dqdl.storage.workspace import Workspace
from dqdl_cli import backtest, check_alerts, data, database_check, explanations, flags, read_flags, rerun
from dqdl_cli.terminal import progress_line, wants_colour

if TYPE_CHECKING:
    from dqdl.vocabulary.table import TableInfo

_FORMATS = {"json": "reports.as_json", "junit": "reports.junit", "markdown": "reports.markdown"}
_OF_EVALUATE = ("composite", "filtered_rows", "observe_rules", "forecast", "full", "by")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help=data.HELP)
    parser.add_argument("--rules", metavar="FILE", type=Path, help="the DQDL ruleset (default: the table's saved one)")
    data.add_arguments(parser).add_argument("--ruleset", metavar="NAME", help="which saved ruleset, if it has several")
    read_flags.add_reference_arguments(parser)

    output = parser.add_argument_group("output")
    flags.add_format(output, ("text", *_FORMATS))
    output.add_argument("--html", metavar="FILE", type=Path, help="write a report that opens in a browser")
    output.add_argument("-v", "--verbose", action="store_true", help="list the rules that passed, too")
    output.add_argument(
        "--values",
        action=argparse.BooleanOptionalAction,
        help="show offending data values (default: in text and HTML, and in no other format)",
    )
    output.add_argument(
        "--rows", metavar="FILE", type=Path, help="write every row with its outcomes, as .parquet, .csv or .jsonl"
    )
    output.add_argument("--print-sql", action="store_true", help="print a database's queries, and run none of them")

    meaning = parser.add_argument_group("evaluation")
    meaning.add_argument(
        "--composite",
        choices=("column", "row"),
        default="column",
        help="combine the sides of and/or on the whole table, or row by row (default: column)",
    )
    meaning.add_argument(
        "--filtered-rows",
        choices=("passed", "skipped"),
        default="passed",
        help="how --rows lists a rule whose where leaves the row out (default: passed)",
    )
    meaning.add_argument(
        "--by",
        action="append",
        default=[],
        metavar="COLUMN",
        help="judge each rule that can be in every segment of this column; may be repeated",
    )
    flags.add_now(meaning)
    data.add_engine_arguments(parser)

    past = parser.add_argument_group("history")
    past.add_argument("--dataset", metavar="NAME", help="compare with this dataset's earlier runs, and record this one")
    past.add_argument("--full", action="store_true", help="read every file, not only those that are new or changed")
    past.add_argument("--observe-rules", action="store_true", help="watch the rules' metrics for anomalies, too")
    past.add_argument(
        "--forecast",
        choices=("trend", "fixed"),
        default="trend",
        help="follow trend and season, or take runs as evenly spaced and level (default: trend)",
    )
    explanations.add_arguments(parser)
    backtest.add_arguments(parser)
    database_check.add_arguments(parser)
    check_alerts.add_arguments(parser)
    read_flags.add_arguments(parser, types=True)


@one_snapshot()
@masking_errors()
def run(arguments: argparse.Namespace) -> int:
    if database_check.is_wanted(arguments):
        return database_check.run(arguments)
    if arguments.memory is not None:
        raise dqdl.UsageError("--memory needs a database of the catalog as its DATA")
    if arguments.print_sql:
        return _print_sql(arguments)
    if backtest.is_wanted(arguments):
        return backtest.run(arguments, _spec(arguments))
    return 0 if check_alerts.alerted(_check, arguments).passed else 1


def _spec(arguments: argparse.Namespace) -> CheckSpec:
    if arguments.rules is not None and arguments.ruleset is not None:
        raise dqdl.UsageError("give --rules or --ruleset, not both")
    return CheckSpec(
        data.location(arguments, arguments.data),
        arguments.rules,
        arguments.ruleset,
        data.reference_locations(arguments),
        arguments.dataset,
        arguments.catalog,
        engine=arguments.engine,
        master=arguments.master,
        now=arguments.now,
        options={name: getattr(arguments, name) for name in _OF_EVALUATE},
    )


def _print_sql(arguments: argparse.Namespace) -> int:
    from dqdl.evaluation import Settings, planned_sql

    check = open_check(_spec(arguments), tries_condition=False)
    settings = Settings(arguments.composite, arguments.filtered_rows, by=arguments.by)
    for query in planned_sql(check.table, check.ruleset, check.references, settings, arguments.now):
        print(f"{query};\n")
    return 0


def _check(arguments: argparse.Namespace) -> dqdl.Result:
    explainer = explanations.CheckExplainer(arguments)

    def prepare(check: OpenCheck) -> None:
        _require_destinations(arguments, check, explainer.open(check))

    with ExitStack() as afterwards, progress_line() as progress:
        result = explainer.explained(run_check(_spec(arguments), progress, prepare), progress)
        # The verdicts are printed once the progress line is gone, even if a file cannot be written.
        afterwards.callback(print, _render(result, arguments), end="", flush=True)
        if arguments.html:
            _write_page(result, arguments, explainer.earlier)
        if arguments.rows:
            result.write_rows(arguments.rows)
    return result


def _require_destinations(arguments: argparse.Namespace, check: OpenCheck, earlier: list[TableInfo]) -> None:
    tables = [check.table, *check.references.values(), *earlier]
    if arguments.rows:
        from dqdl.sources.row_files import require_destination

        require_destination(arguments.rows, tables)
    if arguments.html:
        from reports import files

        given = filter(None, (arguments.rules, arguments.rows))
        files.require_destination(arguments.html, [*given, *(place for each in tables for place in each.places)])


def _write_page(result: dqdl.Result, arguments: argparse.Namespace, earlier: list[TableInfo]) -> None:
    from reports import files

    history = None if result.dataset is None else dqdl.History(Workspace.find().history_path)
    values, command = (
        arguments.values is not False,
        rerun.command(arguments, result, tuple(each.name for each in earlier)),
    )
    files.write_page(arguments.html, reports.check_page(result, history=history, values=values, command=command))


def _render(result: dqdl.Result, arguments: argparse.Namespace) -> str:
    if arguments.values is False:
        from dqdl.results.privacy import without_values

        result = without_values(result)
    if arguments.format in _FORMATS:
        return str(import_module(_FORMATS[arguments.format]).render(result, values=bool(arguments.values)))
    from reports.terminal import Terminal

    return Terminal(wants_colour(sys.stdout), arguments.values is not False, arguments.verbose).render(result)
