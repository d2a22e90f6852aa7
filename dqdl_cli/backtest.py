"""`dqdl check --batch-by`: play a ruleset over past batches. A plain check imports nothing for it."""

from __future__ import annotations

import argparse
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import dqdl
from dqdl.common.options import flag_name
from dqdl_cli.terminal import progress_line, wants_colour

if TYPE_CHECKING:
    from catalog_adapter.catalog.check import CheckSpec
    from dqdl.backtests.records import Backtest

_OWN = ("period", "compare", "backfill")
_OF_ONE_CHECK = ("rows", "webhook_env", "explain", "against")
_OF_BACKTEST = ("composite", "observe_rules", "forecast", "by")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("back-test")
    group.add_argument(
        "--batch-by",
        metavar="COLUMN",
        help='check each past batch in order, and record nothing; also "file" or "partition"',
    )
    group.add_argument(
        "--period",
        choices=("day", "week", "month", "quarter", "year"),
        help="the length of a batch, where that column holds dates (default: day)",
    )
    group.add_argument("--compare", metavar="FILE", type=Path, help="play this ruleset too, and show the differences")
    group.add_argument("--backfill", action="store_true", help="record the batches in the dataset's history")


def is_wanted(arguments: argparse.Namespace) -> bool:
    """Return whether the command is a back-test, and refuse the flags that would do nothing in it or without it."""
    wanted = arguments.batch_by is not None
    for name in _OF_ONE_CHECK if wanted else _OWN:
        if getattr(arguments, name, None):
            raise dqdl.UsageError(f"--{flag_name(name)} {'does not go with' if wanted else 'needs'} --batch-by")
    if wanted and arguments.format not in ("text", "json"):
        raise dqdl.UsageError("with --batch-by, --format is text or json")
    return wanted


def run(arguments: argparse.Namespace, spec: CheckSpec) -> int:
    from catalog_adapter.catalog.check import batch_datasets, open_check
    from dqdl.validation import load
    from reports import files

    started = time.perf_counter()
    with progress_line() as progress:
        other = None if arguments.compare is None else load(arguments.compare)
        check = open_check(spec, is_cut=True)
        references = {**(check.locator.named_tables(other, check.references) if other else {}), **check.references}
        dataset = batch_datasets(spec, check, arguments.batch_by, arguments.period)
        if arguments.backfill and dataset is None:
            raise dqdl.UsageError(
                "--backfill needs --dataset NAME, unless the batches are a catalog table's partitions"
            )
        if arguments.html:
            places = (place for table in (check.table, *references.values()) for place in table.places)
            files.require_destination(arguments.html, [*filter(None, (arguments.rules, arguments.compare)), *places])
        if check.locator.cluster:
            progress("starting Spark", 0)
            check.locator.cluster.start()
        found = dqdl.backtest(
            check.table,
            check.ruleset,
            arguments.batch_by,
            period=arguments.period,
            compare=other,
            references=references,
            backfill=check.history() if arguments.backfill else None,
            dataset=dataset,
            now=spec.now,
            engine=spec.engine,
            progress=progress,
            **{name: value for name, value in spec.options.items() if name in _OF_BACKTEST},
        )
    found = replace(found, seconds=time.perf_counter() - started)
    print(_render(found, arguments), end="", flush=True)
    if arguments.html:
        from reports.backtest import backtest_page

        page = backtest_page(found, values=arguments.values is not False, names=_names(arguments))
        files.write_page(arguments.html, page)
    return 0 if found.passed else 1


def _render(found: Backtest, arguments: argparse.Namespace) -> str:
    if arguments.format == "json":
        from reports.backtest_json import render

        return render(found, values=bool(arguments.values))
    from shutil import get_terminal_size

    from reports.backtest_terminal import BacktestTerminal

    colour, width = wants_colour(sys.stdout), get_terminal_size((100, 24)).columns
    values = arguments.values is not False
    return BacktestTerminal(colour, values, arguments.verbose, width, _names(arguments)).render(found)


def _names(arguments: argparse.Namespace) -> tuple[str, str]:
    """Return what to call the two rulesets: their files' names, with their folders if the names are the same."""
    ours, theirs = arguments.rules or Path(arguments.ruleset or "the saved rules"), arguments.compare or Path()
    return (str(ours), str(theirs)) if ours.name == theirs.name else (ours.name, theirs.name)
