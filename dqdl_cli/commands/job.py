"""`dqdl job`: run a job, look at its runs, and move its bookmarks."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from catalog_adapter import jobs
from dqdl.common.names import listed
from dqdl.common.numbers import counted
from dqdl.errors import DataQualityError
from dqdl_cli import flags
from dqdl_cli.commands import job_deliveries, job_quarantine
from dqdl_cli.commands import job_views as views
from dqdl_cli.commands.job_files import file_of, home_of, job_of
from dqdl_cli.listings import as_json
from dqdl_cli.terminal import progress_line

Action = Callable[[argparse.Namespace], int]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    def add(name: str, act: Action, summary: str, *, parameters: bool = False) -> argparse.ArgumentParser:
        action = actions.add_parser(name, help=summary, description=summary)
        action.set_defaults(action=act)
        if act is not _schema:
            or_name = ", or its name" if act in (_runs, _logs, _prune, _bookmarks) else ""
            action.add_argument("file", metavar="FILE", type=Path, help=f"the job's YAML file{or_name}")
        if parameters:
            flags.add_parameters(action)
        return action

    running = add("run", _run, "run a job: all the rows of a delivery land, or none", parameters=True)
    running.add_argument(
        "--on-change",
        choices=("stop", "replace", "reload", "ignore"),
        help="for a loaded file that has changed: replace its rows, load them again, or keep them (default: stop)",
    )
    running.add_argument(
        "--confirm-overwrite", action="store_true", help="let an overwrite remove far more rows than it writes"
    )
    running.add_argument(
        "--timeout", metavar="DURATION", type=flags.duration, help="stop it after this long, such as 90s, 30m or 2h"
    )
    running.add_argument(
        "--explain",
        action="store_true",
        help="say where each gate's failures gather (default: if it halts, up to about a million rows)",
    )
    running.add_argument("--no-values", action="store_true", help="show no data values")
    preview = add("preview", _preview, "show a node's columns and first rows, and write nothing", parameters=True)
    preview.add_argument("node", metavar="NODE", nargs="?", help="a source, step or target (default: the last)")
    preview.add_argument("--limit", metavar="N", type=flags.count, default=10, help="rows to show (default: 10)")
    for each in (running, preview):
        each.add_argument(
            "--bookmark",
            choices=("enable", "pause", "disable"),
            default="enable",
            help="pause reads what is new and leaves the bookmarks; disable reads everything (default: enable)",
        )
        flags.add_now(each)
    job_deliveries.add_arguments(
        add("deliveries", job_deliveries.run, "list a job's deliveries, or decide about one", parameters=True)
    )
    summary = "list, export, release or discard the rows that wait in quarantine"
    job_quarantine.add_arguments(actions.add_parser("quarantine", help=summary, description=summary))
    add("validate", _validate, "find the mistakes in a job's file and rules", parameters=True)
    runs = add("runs", _runs, "list a job's runs")
    runs.add_argument("--limit", metavar="N", type=flags.count, default=30, help="only the newest N (default: 30)")
    for each in (running, runs):
        flags.add_format(each)
    logs = add("logs", _logs, "print a run's log")
    logs.add_argument("run", metavar="RUN", nargs="?", help=flags.RUN_HELP)
    prune = add("prune", _prune, "delete the records, logs and reports of old runs")
    prune.add_argument("--keep", metavar="N", type=flags.count, required=True, help="spare the newest N")
    add("bookmarks", _bookmarks, "show how far each source has been read")
    add("reset", _reset, "forget the bookmarks, so that the next run loads everything again", parameters=True)
    add("skip", _skip, "take all that the bookmarked sources hold now as loaded", parameters=True)
    add("schema", _schema, "print the job file's JSON Schema, for editors")


def run(arguments: argparse.Namespace) -> int:
    action: Action = arguments.action
    return action(arguments)


def _run(arguments: argparse.Namespace) -> int:
    with progress_line() as progress:
        outcome = jobs.run_job(
            file_of(arguments),
            flags.parameters(arguments),
            bookmark=arguments.bookmark,
            on_change=arguments.on_change,
            confirm_overwrite=arguments.confirm_overwrite,
            explain=arguments.explain,
            timeout=arguments.timeout,
            now=arguments.now,
            progress=progress,
        )
    return views.report(outcome, arguments)


def _preview(arguments: argparse.Namespace) -> int:
    job = job_of(arguments)
    try:
        with progress_line():
            found = jobs.preview_job(
                job, arguments.node, limit=arguments.limit, bookmark=arguments.bookmark, now=arguments.now
            )
    except DataQualityError as halt:
        sys.stderr.write(views.lines(str(halt)))
        return 1
    except jobs.JobError as error:
        raise jobs.JobError(f"{error}\n{error.detail}") from error
    sys.stdout.write(views.preview(found))
    return 0


def _validate(arguments: argparse.Namespace) -> int:
    job = job_of(arguments)
    parts = (counted(len(job.sources), "source"), counted(len(job.steps), "step"), counted(len(job.targets), "target"))
    print(f"{job.name} is valid: {', '.join(parts)}")
    return 0


def _runs(arguments: argparse.Namespace) -> int:
    from catalog_adapter.jobs.state.runs import list_runs

    records = list_runs(home_of(arguments), arguments.limit)
    sys.stdout.write(as_json(list(map(asdict, records))) if arguments.format == "json" else views.runs(records[::-1]))
    return 0


def _logs(arguments: argparse.Namespace) -> int:
    from catalog_adapter.runtime.homes import find_run

    sys.stdout.write(views.lines(find_run(home_of(arguments), arguments.run).read_log()))
    return 0


def _prune(arguments: argparse.Namespace) -> int:
    from catalog_adapter.runtime.homes import prune_runs

    home = home_of(arguments)
    with home.locked():
        print(f"deleted {counted(len(prune_runs(home, arguments.keep)), 'run')}")
    return 0


def _bookmarks(arguments: argparse.Namespace) -> int:
    from catalog_adapter.jobs.state.deliveries import Deliveries
    from catalog_adapter.jobs.state.ledger import read_ledger

    home = home_of(arguments)
    sys.stdout.write(views.bookmarks(read_ledger(home).bookmarks, list(Deliveries(home))))
    return 0


def _reset(arguments: argparse.Namespace) -> int:
    filled = jobs.reset_bookmarks(job_of(arguments))
    print("the next run reads everything again; what was loaded is still in the targets")
    if filled:
        print(
            f"warning: empty {listed(filled)} first, or the next run sends the same rows there again", file=sys.stderr
        )
    return 0


def _skip(arguments: argparse.Namespace) -> int:
    jobs.skip_pending(job_of(arguments))
    print("all that the bookmarked sources hold now counts as loaded")
    return 0


def _schema(arguments: argparse.Namespace) -> int:
    from catalog_adapter.jobs.definition.schema import JOB

    sys.stdout.write(as_json(JOB))
    return 0
