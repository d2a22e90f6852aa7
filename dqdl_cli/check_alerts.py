"""The alerts of `dqdl check`. A check that asks for none imports nothing for them."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from catalog_adapter.catalog.datasets import period_of, without_numbers, without_times
from catalog_adapter.catalog.names import is_table_name
from dqdl.errors import DqdlError

if TYPE_CHECKING:
    from catalog_adapter.alerts.notices import Notice
    from dqdl.results.database_result import DatabaseResult
    from dqdl.results.result import Result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("alerts")
    group.add_argument(
        "--webhook-env",
        metavar="VARIABLE",
        type=_variable,
        help="on failure and on recovery, post to the address in this environment variable",
    )
    group.add_argument(
        "--webhook-format",
        choices=("slack", "glue"),
        default="slack",
        help="the shape of what is posted (default: slack)",
    )


def alerted(check: Callable[[argparse.Namespace], Result], arguments: argparse.Namespace) -> Result:
    """Run the check and send its alert."""
    if arguments.webhook_env is None:
        return check(arguments)
    from catalog_adapter.alerts.notices import check_notice

    with telling_errors(arguments, arguments.data if is_table_name(arguments.data) else f"with {arguments.rules}"):
        result = check(arguments)
    is_table = result.dataset is not None and is_table_name(arguments.data) and not Path(arguments.data).exists()
    _send(check_notice(result, arguments.data if is_table else None, arguments.rules), arguments)
    return result


@contextmanager
def telling_errors(arguments: argparse.Namespace, name: str) -> Iterator[None]:
    """Send the alert of a check that cannot run, which is a failure too."""
    try:
        yield
    except Exception as error:
        if arguments.webhook_env is not None:
            from catalog_adapter.alerts.notices import Findings, Incident, Notice

            # A library's own message may quote the data.
            reason = str(error).partition("\n")[0] if isinstance(error, DqdlError | OSError) else type(error).__name__
            rulesets = tuple(filter(None, [arguments.rules.stem if arguments.rules else arguments.ruleset]))
            detail = (Incident("", error.detail),) if isinstance(error, DqdlError) else ()
            findings = Findings(troubles=detail, rulesets=rulesets)
            _send(Notice("check", arguments.dataset or name, False, f"it could not run: {reason}", findings), arguments)
        raise


def tell_of_database(found: DatabaseResult, arguments: argparse.Namespace) -> None:
    if arguments.webhook_env is not None:
        from catalog_adapter.alerts.notices import Coverage, Incident, Notice, findings_in

        findings = findings_in(each.result for each in found.tables if each.result is not None)
        errors = tuple(Incident(f"{each.name}: {each.summary}") for each in found.tables if each.result is None)
        findings = replace(findings, troubles=(*errors, *findings.troubles))
        failed = (each.name.partition("[")[0] for each in found.tables if not (each.result and each.result.passed))
        # A table that has lost its rules has not recovered. The next failure closes its case, or none could end.
        coverage = Coverage(tuple(dict.fromkeys(failed)), tuple(found.without_rules) if found.passed else ())
        _send(Notice("check", found.database, found.passed, found.summary, findings, coverage=coverage), arguments)


def _send(notice: Notice, arguments: argparse.Namespace) -> None:
    from catalog_adapter.alerts.dispatch import send_alerts
    from catalog_adapter.alerts.settings import Alert

    alert = Alert(arguments.webhook_env, arguments.webhook_format, values=bool(arguments.values))
    partitions = arguments.partition and without_times(arguments.partition)
    chosen = [Path.cwd(), arguments.data, partitions, arguments.rules, arguments.ruleset]
    chosen += [without_numbers(without_times(arguments.where))] if arguments.where else []
    period = period_of(arguments.partition, arguments.where)
    # A condition with more than dates in it may pick out a person, whose date it then is.
    is_dated = period and not re.search(r"['\"0-9]", without_times(arguments.where or ""))
    label = f"partition {arguments.partition}" if arguments.partition else f"period {period}" if is_dated else ""
    notice = replace(notice, coverage=replace(notice.coverage, period=period, label=label))
    send_alerts([alert], notice, None, arguments.dataset or "\n".join(map(str, chosen)))


def _variable(text: str) -> str:
    from catalog_adapter.alerts.settings import VARIABLE, VARIABLE_TITLE

    if not re.fullmatch(VARIABLE, text):
        raise argparse.ArgumentTypeError(f"expected {VARIABLE_TITLE}")
    return text
