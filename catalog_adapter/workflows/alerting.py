"""What a workflow tells its alerts: how a run ended, or why none could start."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from catalog_adapter.alerts.notices import Findings, Notice, Trouble
from catalog_adapter.alerts.sending import send_alerts
from catalog_adapter.alerts.settings import Alert
from catalog_adapter.workflows.loading import name_and_alerts
from catalog_adapter.workflows.model import Workflow
from dqdl.errors import DqdlError
from reports.workflow_records import WorkflowRecord


def tell_end(workflow: Workflow, record: WorkflowRecord, findings: Iterable[Findings]) -> None:
    failures = tuple(Trouble(task.name + ": " + task.message.partition("\n")[0]) for task in record.failures)
    found = sum(findings, Findings(troubles=failures))
    notice = Notice("workflow", workflow.name, record.state == "succeeded", record.summary, found, record.id)
    send_alerts(workflow.alerts, notice, workflow.folder)


@contextmanager
def telling_refusal(file: Path) -> Iterator[None]:
    """Nobody reads the output of a run under cron."""
    try:
        yield
    except (DqdlError, OSError) as error:
        with suppress(DqdlError, OSError):  # then there is no knowing whom to tell
            tell_refusal(*name_and_alerts(file), file.resolve().parent, causes(error))
        raise


def tell_refusal(name: str, alerts: Sequence[Alert], folder: Path, reasons: Iterable[str]) -> None:
    """It may be refused each minute, so the same reasons are told once."""
    notice = Notice("workflow", name, False, "it could not run", Findings(troubles=tuple(map(Trouble, reasons))))
    send_alerts(alerts, notice, folder, once=True)


def causes(error: BaseException) -> list[str]:
    """A line for each mistake in a file, or else the message."""
    mistakes = getattr(error, "diagnostics", None) or getattr(error.__cause__, "diagnostics", ())
    return [f"{each.source.name}:{each.line}: {each.message}" for each in mistakes] or [str(error)]
