"""What a workflow tells its alerts: how a run ended."""

from __future__ import annotations

from collections.abc import Iterable

from catalog_adapter.alerts.notices import Findings, Notice, Trouble
from catalog_adapter.alerts.sending import send_alerts
from catalog_adapter.workflows.model import Workflow
from reports.workflow_records import WorkflowRecord


def tell_end(workflow: Workflow, record: WorkflowRecord, findings: Iterable[Findings]) -> None:
    failures = tuple(Trouble(task.name + ": " + task.message.partition("\n")[0]) for task in record.failures)
    found = sum(findings, Findings(troubles=failures))
    notice = Notice("workflow", workflow.name, record.state == "succeeded", record.summary, found, record.id)
    send_alerts(workflow.alerts, notice, workflow.folder)
