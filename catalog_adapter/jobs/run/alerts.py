"""Tells a job's alerts why it could not run, or how its run ended, once the locks are free."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from catalog_adapter.alerts.notices import Findings, Notice, Problem, job_notice
from catalog_adapter.alerts.settings import Alert
from catalog_adapter.jobs.definition.job_file import name_and_alerts
from catalog_adapter.jobs.definition.model import Job
from catalog_adapter.jobs.run.options import JobRun
from catalog_adapter.runtime.errors import causes
from dqdl.errors import DqdlError

Kind = Literal["job", "workflow"]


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


@contextmanager
def telling_refusal(kind: Kind, file: Path) -> Iterator[None]:
    """Nobody reads the output of a run under cron."""
    try:
        yield
    except (DqdlError, OSError) as error:
        with suppress(DqdlError, OSError):  # then there is no knowing whom to tell
            tell_refusal(kind, *name_and_alerts(file), file.resolve().parent, causes(error))
        raise


def tell_refusal(kind: Kind, name: str, alerts: Sequence[Alert], folder: Path, reasons: Iterable[str]) -> None:
    """It may be refused each minute, so the same reasons are told once."""
    from catalog_adapter.alerts.dispatch import send_alerts

    notice = Notice(kind, name, False, "it could not run", Findings(troubles=tuple(map(Problem, reasons))))
    send_alerts(alerts, notice, folder, once=True)
