"""`dqdl job deliveries`: list a job's deliveries, or decide about one."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from catalog_adapter import jobs
from dqdl.errors import UsageError
from dqdl_cli import flags
from dqdl_cli.commands.job_files import job_of
from dqdl_cli.commands.job_views import lines, paths
from dqdl_cli.listings import as_json, as_table

if TYPE_CHECKING:
    from catalog_adapter.jobs.state.deliveries import Delivery

_COUNTS = {"rows_in": "rows in", "loaded": "loaded", "waiting": "waiting", "discarded": "discarded"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "A DELIVERY is a number from the list, or the name of one of its files."
    decisions = parser.add_mutually_exclusive_group()
    for flag, summary in {
        "--approve": "load a halted delivery despite the rules that halted it; needs --reason",
        "--set-aside": "take a delivery, or the file that is named, out of the queue; or give up a lost one",
        "--restore": "put back a delivery that was set aside",
        "--split": "make a delivery of each of its files",
        "--join": "make a late part one with the delivery that --into names",
    }.items():
        decisions.add_argument(flag, metavar="DELIVERY", help=summary)
    parser.add_argument("--into", metavar="DELIVERY", help="the delivery to join; a loaded one is then replaced")
    parser.add_argument("--reason", metavar="TEXT", default="", help="why, for the record")
    parser.add_argument(
        "--limit",
        metavar="N",
        type=flags.count,
        help="of those that need nothing, only the newest N (default: 30 as text)",
    )
    flags.add_format(parser)
    flags.add_now(parser)


def run(arguments: argparse.Namespace) -> int:
    from catalog_adapter.jobs.state.deliveries import recent

    if (arguments.join is None) != (arguments.into is None):
        raise UsageError("--join and --into go together")
    job = job_of(arguments)
    if (decided := _decide(job, arguments)) is not None:
        changed, outcome = decided
        text = lines("\n".join(f"{each.title} {outcome}" for each in changed))
    else:
        every = jobs.list_deliveries(job, now=arguments.now)
        changed = recent(every, arguments.limit or (30 if arguments.format == "text" else len(every)))
        text = _table(changed) if changed else "no deliveries yet\n"
    sys.stdout.write(as_json(list(map(_record, changed))) if arguments.format == "json" else text)
    return 0


def _decide(job: jobs.Job, arguments: argparse.Namespace) -> tuple[list[Delivery], str] | None:
    reason, now = arguments.reason, arguments.now
    if arguments.approve is not None:
        if not reason.strip():
            raise UsageError("say why with --reason; it is kept with the delivery")
        return [jobs.approve_delivery(job, arguments.approve, reason, now=now)], "is approved; the next run loads it"
    if arguments.set_aside is not None:
        aside = jobs.set_aside_delivery(job, arguments.set_aside, reason, now=now)
        if aside.state == "withdrawn":
            return [aside], "is given up"
        return [aside], "is set aside" + f": {aside.reason}" * bool(aside.until)
    if arguments.restore is not None:
        return [jobs.restore_delivery(job, arguments.restore, now=now)], "waits for the next run"
    if arguments.split is not None:
        return jobs.split_delivery(job, arguments.split, now=now), "waits for the next run"
    if arguments.join is not None:
        whole = jobs.join_deliveries(job, arguments.join, arguments.into, now=now)
        return [whole], "waits for the next run" + f", to replace delivery {whole.replaces}" * bool(whole.replaces)
    return None


def _record(delivery: Delivery) -> dict[str, object]:
    is_counted, approval = delivery.rows_in is not None, delivery.approval
    counts = {name: getattr(delivery, name) if is_counted else None for name in _COUNTS}
    return {
        "number": delivery.number or None,
        "state": delivery.state,
        "seen": delivery.seen if delivery.number else None,
        "files": delivery.paths,
        "reason": delivery.reason,
        **counts,
        "by_steps": delivery.by_steps,
        "run": delivery.run,
        "replaces": delivery.replaces,
        "before_reset": delivery.is_forgotten,
        "approval": approval and {"reason": approval.reason, "time": approval.time, "waives": approval.objections},
    }


def _table(deliveries: Sequence[Delivery]) -> str:
    def row(delivery: Delivery) -> list[str]:
        record = _record(delivery)
        replaces = f"replaces delivery {delivery.replaces}" * bool(delivery.replaces)
        return [
            str(delivery.number or "new"),
            delivery.state,
            str(record["seen"] or "")[:16].replace("T", " "),
            *("" if record[name] is None else f"{record[name]:,}" for name in _COUNTS),
            f"{record['by_steps']:+,}" if record["by_steps"] else "",
            paths(delivery.paths),
            "; ".join(filter(None, ["from before a reset" * delivery.is_forgotten, replaces, delivery.reason])),
        ]

    numeric = ["delivery", *_COUNTS.values(), "by steps"]
    headings = ("delivery", "state", "seen (UTC)", *numeric[1:], "files", "reason")
    return as_table(headings, map(row, deliveries), numeric=numeric)
