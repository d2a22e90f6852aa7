"""What `dqdl job` prints as text."""

from __future__ import annotations

import argparse
import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from catalog_adapter.runtime.advice import Action
from catalog_adapter.runtime.endings import Ending, leave_ending
from dqdl.common.display import format_value, paint, printable
from dqdl.common.numbers import counted
from dqdl_cli.listings import as_json, as_table
from dqdl_cli.terminal import for_the_reader, wants_colour

if TYPE_CHECKING:
    from catalog_adapter.jobs.run.options import JobRun
    from catalog_adapter.jobs.run.preview import Preview
    from catalog_adapter.jobs.state.deliveries import Delivery
    from catalog_adapter.jobs.state.ledger import Bookmark
    from catalog_adapter.jobs.state.records import DeliveryRecord, NodeRecord, RunRecord


def lines(text: str) -> str:
    return "".join(printable(line) + "\n" for line in text.splitlines())


def report(outcome: JobRun, arguments: argparse.Namespace) -> int:
    """Print how a run ended, and return its exit status."""
    leave_ending(Ending(outcome.record.id, outcome.record.state))
    if arguments.format == "json":
        sys.stdout.write(as_json(asdict(outcome.record)))
    else:
        sys.stdout.write(run(outcome, colour=wants_colour(sys.stdout), values=not arguments.no_values))
    sys.stdout.flush()
    sys.stderr.write(
        trouble(outcome, _as_given(arguments), values=not arguments.no_values and arguments.format == "text")
    )
    return outcome.exit_status


def _as_given(arguments: argparse.Namespace) -> str:
    """Return the words that name the job. With other parameters it may have other sources."""
    from catalog_adapter.runtime.document import without_secrets

    settings = (word for each in arguments.param for word in ("-p", without_secrets(each)))
    return shlex.join([str(arguments.file), *settings])


def run(outcome: JobRun, *, colour: bool, values: bool) -> str:
    """Gates in trouble or with a note come first, and the summary last."""
    from reports.terminal import Terminal

    record, terminal = outcome.record, Terminal(colour, values)
    troubled = {
        name: result
        for name, result in outcome.results.items()
        if result.observations or any(rule.message or not rule.passed for rule in result.rules)
    }
    blocks = [f"gate {name}\n{terminal.render(result)}" for name, result in troubled.items()]
    told = [set(notes) for result in troubled.values() for _, _, notes in result.sources]
    untold = {name: notes for name, notes in outcome.notes.items() if not any(each >= set(notes) for each in told)}
    if untold:
        blocks.append("".join(printable(f"{name}: {'; '.join(notes)}") + "\n" for name, notes in untold.items()))
    if len(record.deliveries) > 1 or any(each.reason for each in record.deliveries):
        blocks.append(_deliveries(record.deliveries))
    if outcome.exit_status == 2:
        return "\n".join(blocks)
    if any(node.rows or node.removed for node in record.nodes):
        rows = [_node(node, record) for node in record.nodes]
        blocks.append(as_table(("node", "kind", "rows", "gate", "location"), rows, numeric=["rows"]))
    loaded = f"{counted(record.loaded, 'row')} of other deliveries loaded" if record.loaded else "nothing was loaded"
    summary = f"{record.job} {record.state}: {loaded if record.state == 'halted' else record.message}"
    summary = paint(summary, "green" if outcome.succeeded else "red", "bold") if colour else summary
    return "\n".join([*blocks, f"{summary} ({record.seconds or 0:.1f} s)\n{lines(f'report: {outcome.page}')}"])


@for_the_reader()
def trouble(outcome: JobRun, job: str, *, values: bool) -> str:
    """For standard error. A halt's rules have been listed already."""
    if outcome.record.state in ("succeeded", "late"):
        return ""
    if outcome.record.state == "halted":
        return lines("\n".join([outcome.record.message.partition("\n")[0], *ways_on(outcome.record, job)]))
    message = outcome.record.respelled().message
    return lines(f"error: {message}\n" + (f"  {outcome.detail}" if values and outcome.detail else ""))


def ways_on(record: RunRecord, job: str) -> list[str]:
    """Return lines of help with the first delivery that is halted, and the first that is lost."""

    def decision(name: str, flags: str) -> Action:
        return Action(name, command=f"dqdl job deliveries {job} {flags}")

    found = []
    for each in [each for each in record.deliveries if each.state == "halted"][:1]:
        found.append("help: mend the files or the rules, and run again")
        found.append(f"help: to let later deliveries pass it: {decision('set_aside', f'--set-aside {each.number}')}")
        steps = {node.name for node in record.nodes if node.kind == "check"}  # a target's key cannot be waived
        if any(gate.verdict == "halted" and name in steps for name, gate in each.gates.items()):
            found.append(f"help: if the data is right: {decision('approve', f'--approve {each.number} --reason TEXT')}")
    for each in [each for each in record.deliveries if each.state == "lost"][:1]:
        found.append("help: have the lost file sent again, under a name of its own")
        found.append(f"help: to give it up: {decision('give_up', f'--set-aside {each.number} --reason TEXT')}")
    return found


def _deliveries(deliveries: Sequence[DeliveryRecord]) -> str:
    rows = [
        [
            str(each.number),
            each.state,
            *(f"{count:,}" * (each.state == "loaded") for count in (each.loaded, each.quarantined)),
            paths(each.files),
        ]
        for each in deliveries
    ]
    headings = ("delivery", "state", "loaded", "quarantined", "files")
    return as_table(headings, rows, numeric=["delivery", "loaded", "quarantined"])


def paths(files: Sequence[str]) -> str:
    return ", ".join(files[:3]) + f" and {len(files) - 3:,} more" * (len(files) > 3)


def _node(node: NodeRecord, record: RunRecord) -> list[str]:
    rows = record.landed(node) if node.kind in ("target", "quarantine") else node.rows
    return [
        node.name,
        node.kind,
        "-" if rows is None else f"{rows:,}",
        node.gate.verdict if node.gate else "",
        node.location,
    ]


def runs(records: Sequence[RunRecord]) -> str:
    rows = [
        [
            record.id,
            record.started[:19].replace("T", " "),
            record.state,
            "" if record.seconds is None else f"{record.seconds:.1f}",
            record.message.partition("\n")[0],
        ]
        for record in records
    ]
    headings = ("run", "started (UTC)", "state", "seconds", "outcome")
    return as_table(headings, rows, numeric=["seconds"]) if rows else "no runs yet\n"


def bookmarks(kept: Mapping[str, Bookmark], deliveries: Sequence[Delivery]) -> str:
    loaded = [each.files for each in deliveries if each.state == "loaded" and not each.is_forgotten]
    rows = [
        [
            name,
            bookmark.location,
            ", ".join(f"{key} = {value}" for key, value in bookmark.keys.items())
            or counted(len(set(bookmark.files).union(*(files.get(name, ()) for files in loaded))), "file"),
        ]
        for name, bookmark in kept.items()
    ]
    return as_table(("source", "location", "loaded"), rows) if rows else "no bookmarks yet\n"


def preview(found: Preview) -> str:
    from catalog_adapter.catalog.hive_types import hive_type
    from dqdl.frames.dtypes import to_python

    head = found.head
    schema = as_table(("column", "type"), [[name, hive_type(dtype)] for name, dtype in head.schema.items()])
    rows = [list(map(format_value, row)) for row in zip(*map(to_python, head), strict=True)]
    numeric = [printable(name) for name, dtype in head.schema.items() if dtype.is_numeric()]
    table = as_table(list(map(printable, head.columns)), rows, numeric=numeric) if rows else ""
    return "\n".join(filter(None, [schema, table, f"{found.node}: {head.height:,} of {counted(found.rows, 'row')}\n"]))
