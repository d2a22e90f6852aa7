"""What a workflow tells its alerts: how a run ended, or why none could start."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from catalog_adapter.alerts.notices import Findings, Notice, Trouble
from catalog_adapter.alerts.sending import send_alerts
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
    """Nobody reads the output of a run under cron. It may be refused each minute, so the same cause is told once."""
    try:
        yield
    except (DqdlError, OSError) as error:
        with suppress(DqdlError, OSError):  # then there is no knowing whom to tell
            name, alerts = name_and_alerts(file)
            notice = Notice("workflow", name, False, "it could not run", Findings(troubles=_causes(error)))
            send_alerts(alerts, notice, file.resolve().parent, once=True)
        raise


def _causes(error: Exception) -> tuple[Trouble, ...]:
    mistakes = [f"{each.source.name}:{each.line}: {each.message}" for each in getattr(error, "diagnostics", ())]
    return tuple(map(Trouble, mistakes or [str(error)]))
