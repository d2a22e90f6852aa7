"""Tells a job's alerts how its run ended, once the locks are free."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from catalog_adapter.alerts.notices import Findings, Incident, Notice, findings_in
from catalog_adapter.jobs.definition.model import Job
from catalog_adapter.jobs.run.options import JobRun
from catalog_adapter.jobs.state.records import RunRecord
from dqdl.common.display import portable
from dqdl.common.names import listed
from dqdl.errors import DqdlError


def alerted(job: Job, start: Callable[[], JobRun]) -> JobRun:
    if not job.alerts:
        return start()
    from catalog_adapter.alerts.dispatch import send_alerts

    try:
        run = start()
    except (DqdlError, OSError) as error:
        send_alerts(job.alerts, Notice("job", job.name, False, str(error)), job.folder)
        raise
    send_alerts(job.alerts, job_notice(run), job.folder)
    return run


def job_notice(run: JobRun) -> Notice:
    record = run.record
    cause = (Incident("", run.detail),) if run.detail else ()
    is_proven = any(gate.verdict not in ("halted", "approved") for gate in record.gates)
    is_proven = is_proven if record.gates else any(node.committed is not None for node in record.nodes)
    pointers = (*_deliveries(record), f"report: {portable(str(run.page))}")
    findings = replace(findings_in(run.results.values()), proofs=int(is_proven), idle=int(not is_proven))
    findings += Findings(troubles=cause, quarantined=record.quarantined, pointers=pointers, rulesets=tuple(run.results))
    return Notice("job", record.job, run.succeeded, record.message.partition("\n")[0], findings, record.id)


def _deliveries(record: RunRecord) -> list[str]:
    """Name the deliveries that were stopped, or else the last that were loaded."""
    stopped = [each for each in record.deliveries if each.state != "loaded" and each.reason]
    behind = sum(each.state == "waiting" and not each.reason for each in record.deliveries)
    named = [
        f"delivery {each.number} {each.state}" + (f": {listed(each.files, most=3)}" if each.files else "")
        for each in stopped[:3] or [each for each in record.deliveries if each.state == "loaded"][-3:]
    ]
    return named + ([f"{behind:,} more waiting"] if behind else [])
