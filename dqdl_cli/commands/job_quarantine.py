"""`dqdl job quarantine`: see the rows that wait, mend them, and release or discard them."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any

from catalog_adapter import jobs
from dqdl.common.numbers import counted
from dqdl.common.times import run_time
from dqdl_cli import flags
from dqdl_cli.commands import job_views
from dqdl_cli.commands.job_files import job_of
from dqdl_cli.listings import as_json, as_table
from dqdl_cli.terminal import progress_line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    def add(name: str, act: Callable[[argparse.Namespace], int], summary: str) -> argparse.ArgumentParser:
        action = actions.add_parser(name, help=summary, description=summary)
        action.set_defaults(action=act)
        action.add_argument("file", metavar="FILE", type=Path, help="the job's YAML file")
        flags.add_parameters(action)
        action.add_argument("--delivery", metavar="N", type=flags.count, help="only the rows of this delivery")
        action.add_argument("--rule", metavar="TEXT", help="only the rows that failed a rule with this text in it")
        return action

    listing = add("list", _list, "show how many rows wait, by rule and age")
    export = add("export", _export, "write the waiting rows to a file, to mend them")
    export.add_argument(
        "-o", "--output", metavar="ROWS", type=Path, required=True, help="a .csv, .parquet or .jsonl file"
    )
    release = add("release", _release, "load the waiting rows that pass today's row rules and keys")
    release.add_argument("--no-values", action="store_true", help="show no data values")
    discard = add("discard", _discard, "close waiting rows without loading them")
    discard.add_argument("--reason", metavar="TEXT", required=True, help="why, for the record")
    for each, summary in (
        (release, "only the rows of this exported file, as mended"),
        (discard, "only the rows of this exported file"),
    ):
        each.add_argument("--from", dest="rows", metavar="ROWS", type=Path, help=summary)
    for each in (listing, release):
        flags.add_format(each)
    for each in (listing, release, discard):
        flags.add_now(each)


def _list(arguments: argparse.Namespace) -> int:
    found, now = jobs.list_quarantine(job_of(arguments), **_chosen(arguments)), run_time(arguments.now)
    if arguments.format == "json":
        sys.stdout.write(as_json({"waiting": found.rows, "by_rule": [each._asdict() for each in found.backlogs]}))
        return 0
    rows = [
        [f"{each.rows:,}", _age(now - each.since), str(each.delivery), each.gate, each.rule]
        for each in sorted(found.backlogs, key=lambda each: (each.gate, each.rule, each.since))
    ]
    table = as_table(("rows", "age", "delivery", "gate", "rule"), rows, numeric=["rows", "age", "delivery"])
    sys.stdout.write(f"{table}\n{counted(found.rows, 'row')} waiting\n" if rows else "no rows are waiting\n")
    return 0


def _export(arguments: argparse.Namespace) -> int:
    rows = jobs.export_quarantine(job_of(arguments), arguments.output, **_chosen(arguments))
    print(
        f"wrote {counted(rows, 'row')} to {arguments.output}" if rows else "no rows are waiting, so nothing was written"
    )
    return 0


def _release(arguments: argparse.Namespace) -> int:
    job = job_of(arguments)
    with progress_line() as progress:
        run = jobs.release_quarantine(job, arguments.rows, now=arguments.now, progress=progress, **_chosen(arguments))
    return job_views.report(run, arguments)


def _discard(arguments: argparse.Namespace) -> int:
    job = job_of(arguments)
    rows = jobs.discard_quarantine(job, arguments.reason, arguments.rows, now=arguments.now, **_chosen(arguments))
    print(f"discarded {counted(rows, 'row')}")
    return 0


def _chosen(arguments: argparse.Namespace) -> dict[str, Any]:
    return {"delivery": arguments.delivery, "rule": arguments.rule}


def _age(time: timedelta) -> str:
    minutes = max(0, time // timedelta(minutes=1))
    return f"{minutes // 1440:,} d" if minutes >= 2880 else f"{minutes // 60} h" if minutes >= 120 else f"{minutes} min"
