"""`dqdl scheduler`: start workflows on their schedules and when files arrive."""

from __future__ import annotations

import argparse
import logging
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path

from catalog_adapter import workflows
from dqdl.common.display import printable
from dqdl.common.times import run_time
from dqdl_cli import flags
from dqdl_cli.listings import as_json, as_table
from dqdl_cli.signals import on_termination


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    summary = "watch the workflows' triggers until SIGTERM or Ctrl-C"
    running = actions.add_parser("run", help=summary, description=summary)
    running.set_defaults(action=_run)
    running.add_argument("--once", action="store_true", help="run what is due now, and exit with its status")
    running.add_argument(
        "--poll", metavar="DURATION", type=flags.duration, default="5s", help="the wait between looks (default: 5s)"
    )
    running.add_argument(
        "--grace",
        metavar="DURATION",
        type=flags.duration,
        default="60s",
        help="how long tasks may go on once it is told to stop (default: 60s)",
    )
    summary = "list the next times at which the workflows fire"
    coming = actions.add_parser("next", help=summary, description=summary)
    coming.set_defaults(action=_next)
    coming.add_argument(
        "--count", metavar="N", type=flags.count, default=5, help="the times to list for each workflow (default: 5)"
    )
    flags.add_now(coming, "list from this time")
    flags.add_format(coming)
    for each in (running, coming):
        each.add_argument("files", metavar="FILE", nargs="+", type=Path, help="a workflow's YAML file")


def run(arguments: argparse.Namespace) -> int:
    status: int = arguments.action(arguments)
    return status


def _run(arguments: argparse.Namespace) -> int:
    from catalog_adapter.alerts.refusals import telling_refusal
    from catalog_adapter.workflows.scheduler import Scheduler

    with _logging() as log:
        with ExitStack() as refusals:
            for file in arguments.files:  # a mistake in one keeps them all from running
                refusals.enter_context(telling_refusal("workflow", file))
            watched = list(map(workflows.load_workflow, arguments.files))
            scheduler = Scheduler(watched)
        with on_termination(lambda: scheduler.stop.request(arguments.grace)):
            if arguments.once:
                return scheduler.run_once()
            log.info("watching %s, every %g s", ", ".join(workflow.name for workflow in watched), arguments.poll)
            scheduler.run(arguments.poll)
        log.info("stopped")
    return 0


def _next(arguments: argparse.Namespace) -> int:
    now = run_time(arguments.now)
    firings = sorted(
        (firing, workflow.name, firing.astimezone(workflow.schedule.zone))
        for workflow in map(workflows.load_workflow, arguments.files)
        if workflow.schedule
        for firing in islice(workflow.schedule.firings(now), arguments.count)
    )
    if arguments.format == "json":
        sys.stdout.write(as_json([{"workflow": name, "time": local} for _, name, local in firings]))
        return 0
    rows = [[name, f"{local:%a %Y-%m-%d %H:%M %Z}", f"{firing:%Y-%m-%d %H:%M}"] for firing, name, local in firings]
    sys.stdout.write(as_table(("workflow", "fires", "UTC"), rows) if rows else "no firing is scheduled\n")
    return 0


class _Line(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime(record.created))} {printable(record.getMessage())}"


@contextmanager
def _logging() -> Iterator[logging.Logger]:
    log, handler = logging.getLogger("dqdl"), logging.StreamHandler()
    handler.setFormatter(_Line())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield log
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
