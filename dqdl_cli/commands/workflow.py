"""`dqdl workflow`: run crawls, checks and jobs in their order, and resume a run that failed."""

from __future__ import annotations

import argparse
import shlex
import sys
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from catalog_adapter import workflows
from catalog_adapter.runtime import advice
from catalog_adapter.runtime.endings import Ending, leave_ending
from dqdl.common.display import paint, printable
from dqdl.common.numbers import counted
from dqdl_cli import flags
from dqdl_cli.commands.job_views import lines
from dqdl_cli.listings import as_json, as_table
from dqdl_cli.signals import on_termination
from dqdl_cli.terminal import for_the_reader, wants_colour

if TYPE_CHECKING:
    from catalog_adapter.workflows.records import TaskRecord

Action = Callable[[argparse.Namespace], int]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    def add(name: str, act: Action, summary: str) -> argparse.ArgumentParser:
        action = actions.add_parser(name, help=summary, description=summary)
        action.set_defaults(action=act)
        if act is not _schema:
            or_name = ", or its name" if act is _runs else ""
            action.add_argument("file", metavar="FILE", type=Path, help=f"the workflow's YAML file{or_name}")
        return action

    running = add("run", _run, "run a workflow now")
    resuming = add("resume", _resume, "go on with a run that failed, and repeat no job that succeeded")
    resuming.add_argument("run", metavar="RUN", nargs="?", help=flags.RUN_HELP)
    validating = add("validate", _validate, "find the mistakes in a workflow, its jobs and their rules")
    runs = add("runs", _runs, "list a workflow's runs")
    runs.add_argument("--limit", metavar="N", type=flags.count, default=30, help="only the newest N (default: 30)")
    add("schema", _schema, "print the workflow file's JSON Schema, for editors")
    for each in (running, resuming, validating):
        flags.add_parameters(each)
    for each in (running, resuming):
        each.add_argument("--no-values", action="store_true", help="show no data values")
        flags.add_now(each, "the time that its jobs and checks see")
    for each in (running, resuming, runs):
        flags.add_format(each)


def run(arguments: argparse.Namespace) -> int:
    action: Action = arguments.action
    return action(arguments)


def _run(arguments: argparse.Namespace) -> int:
    return _carry_out(workflows.run_workflow, arguments)


def _resume(arguments: argparse.Namespace) -> int:
    return _carry_out(partial(workflows.resume_workflow, run_id=arguments.run), arguments)


def _carry_out(start: Callable[..., workflows.WorkflowRun], arguments: argparse.Namespace) -> int:
    from catalog_adapter.workflows.execution import Stop

    stop = Stop()
    with on_termination(stop.request):
        outcome = start(arguments.file, flags.parameters(arguments), now=arguments.now, stop=stop, listener=_tell)
    leave_ending(Ending(outcome.record.id, outcome.record.state))
    if arguments.format == "json":
        sys.stdout.write(as_json(asdict(outcome.record)))
    else:
        sys.stdout.write(_as_text(outcome, values=not arguments.no_values))
    sys.stdout.flush()
    if not outcome:
        resume = advice.Action("resume", command=f"dqdl workflow resume {shlex.quote(str(arguments.file))}")
        with for_the_reader():
            sys.stderr.write(lines(f"to go on from here: {resume}"))
    return outcome.exit_status


@for_the_reader()
def _tell(task: TaskRecord) -> None:
    sys.stderr.write(lines(task.respelled().news))


@for_the_reader()
def _as_text(outcome: workflows.WorkflowRun, *, values: bool) -> str:
    """Tasks in trouble come first, and the summary last."""
    from catalog_adapter.runtime.homes import PAGE

    record, blocks = outcome.record.respelled(), []
    for task in record.tasks:
        found = outcome.findings.get(task.name)
        troubles = [*found.lines(values=values), *found.notes] if found else []
        # The first line of its message has been told as news, and is in the table.
        if details := [*map(str.strip, task.message.splitlines()[1:]), *troubles]:
            blocks.append(f"task {task.name}\n" + "".join(f"  {printable(line)}\n" for line in details))
    rows = [
        [task.name, task.kind, task.word, _seconds(task.seconds), task.message.partition("\n")[0]]
        for task in record.tasks
    ]
    blocks.append(as_table(("task", "kind", "state", "seconds", "outcome"), rows, numeric=["seconds"]))
    verdict = f"{record.workflow} {record.state}"
    verdict = paint(verdict, "green" if outcome else "red", "bold") if wants_colour(sys.stdout) else verdict
    summary = f"{verdict}: {record.summary} ({_seconds(record.seconds)} s)\n"
    return "\n".join([*blocks, summary + lines(f"report: {outcome.folder / PAGE}")])


def _validate(arguments: argparse.Namespace) -> int:
    from catalog_adapter.jobs import load_job
    from dqdl.validation import load

    workflow = workflows.load_workflow(arguments.file, flags.parameters(arguments))
    for task in workflow.tasks.values():
        if task.kind == "job":
            load_job(task.settings["file"], task.settings["parameters"])
        elif rules := task.settings.get("rules"):
            load(rules)
    print(f"{workflow.name} is valid: {counted(len(workflow.tasks), 'task')}")
    return 0


def _runs(arguments: argparse.Namespace) -> int:
    from catalog_adapter.workflows.state import WorkflowHome, list_records
    from catalog_adapter.workflows.workflow_file import WorkflowOutline

    home = WorkflowHome.named(arguments.file) or WorkflowOutline.read(arguments.file).home
    records = list_records(home, arguments.limit)
    if arguments.format == "json":
        sys.stdout.write(as_json(list(map(asdict, records))))
        return 0
    rows = [
        [each.id, each.started[:19].replace("T", " "), each.state, _seconds(each.seconds), each.summary, each.trigger]
        for each in reversed(records)
    ]
    headings = ("run", "started (UTC)", "state", "seconds", "tasks", "trigger")
    sys.stdout.write(as_table(headings, rows, numeric=["seconds"]) if rows else "no runs yet\n")
    return 0


def _schema(arguments: argparse.Namespace) -> int:
    from catalog_adapter.workflows.schema import WORKFLOW

    sys.stdout.write(as_json(WORKFLOW))
    return 0


def _seconds(seconds: float | None) -> str:
    return "" if seconds is None else f"{seconds:.1f}"
