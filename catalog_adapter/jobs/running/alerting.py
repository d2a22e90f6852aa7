"""Tells a job's alerts how its run ended, once the data is committed and the locks are free."""

from __future__ import annotations

from collections.abc import Callable

from catalog_adapter.alerts.notices import Notice, job_notice
from catalog_adapter.jobs.definition.model import Job
from catalog_adapter.jobs.running.options import JobRun
from dqdl.errors import DqdlError


def alerted(job: Job, start: Callable[[], JobRun]) -> JobRun:
    if not job.alerts:
        return start()
    from catalog_adapter.alerts.sending import send_alerts

    try:
        run = start()
    except (DqdlError, OSError) as error:
        send_alerts(job.alerts, Notice("job", job.name, False, str(error)), job.folder)
        raise
    send_alerts(job.alerts, job_notice(run), job.folder)
    return run
