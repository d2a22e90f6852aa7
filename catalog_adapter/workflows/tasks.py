"""What each kind of task does. It runs in the task's own process, and imports only what its kind needs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import field
from datetime import datetime
from pathlib import Path
from typing import Any, cast

from catalog_adapter.alerts.notices import Findings, Incident, check_notice
from catalog_adapter.catalog.selection import open_catalog
from catalog_adapter.jobs.orchestration import run_as
from catalog_adapter.runtime.advice import Mention
from catalog_adapter.runtime.errors import JobError, causes, doing
from catalog_adapter.workflows.model import Task
from catalog_adapter.workflows.records import Kind, TaskState
from dqdl.common.immutables import frozen
from dqdl.common.numbers import counted


@frozen
class TaskOutcome:
    state: TaskState
    message: str  # holds no data value
    findings: Findings = field(default_factory=Findings)
    was_signalled: bool = False
    check_run: int | None = None
    mentions: list[Mention] = field(default_factory=list)  # of actions, in the message


def perform(task: Task, folder: Path) -> TaskOutcome:
    try:
        with doing():
            return _KINDS[task.kind](folder, **task.settings)
    except JobError as error:
        cause = Findings(troubles=(Incident("", error.detail),))
        return TaskOutcome("failed", "; ".join(causes(error, folders=False)), cause)


def _crawl(folder: Path, kind: str | None, options: Mapping[str, Any], **settings: Any) -> TaskOutcome:
    from catalog_adapter.crawler.crawl import crawl
    from catalog_adapter.crawler.records import Classifier
    from dqdl.sources.options import ReadOptions

    classifiers = [Classifier(ReadOptions(**options))] if options else []
    report = crawl(open_catalog(kind, folder), classifiers=classifiers, **settings)
    counts = [counted(sum(change.status != "vanished" for change in report.tables), "table")]
    counts += [counted(len(report.problems), "problem")] if report.problems else []
    problems = tuple(Incident(problem.message) for problem in report.problems)
    return TaskOutcome("succeeded", ", ".join(counts), Findings(troubles=problems))


def _check(folder: Path, kind: str | None, options: Mapping[str, Any], **settings: Any) -> TaskOutcome:
    from catalog_adapter.catalog.check import CheckSpec, run_check
    from catalog_adapter.catalog.locator import Location
    from catalog_adapter.catalog.names import TableName

    name = TableName.parse(settings.pop("table")) if "table" in settings else settings.pop("path")
    spec = CheckSpec(
        Location(name, options, settings.pop("partitions", None), settings.pop("where", None)),
        settings.pop("rules"),
        settings.pop("ruleset", None),
        settings.pop("references"),
        settings.pop("dataset", None),
        kind,
        folder,
        now=settings.pop("now", None),
        attempt=settings.pop("attempt", None),
        options=settings,
    )
    result = run_check(spec)
    notice = check_notice(result, rules=cast("Path | None", spec.rules))
    return TaskOutcome(
        "succeeded" if result.passed else "halted", notice.summary, notice.findings, check_run=result.run_id
    )


def _job(
    folder: Path,
    file: Path,
    parameters: Mapping[str, str],
    implied: Collection[str],
    run_id: str,
    now: datetime | None = None,
) -> TaskOutcome:
    record, notice = run_as(run_id, file, parameters, implied, now)
    ended: TaskState = "failed" if record.state == "killed" else "halted" if record.state == "late" else record.state
    return TaskOutcome(ended, notice.summary, notice.findings, mentions=record.mentions)


_KINDS: dict[Kind, Callable[..., TaskOutcome]] = {"crawl": _crawl, "check": _check, "job": _job}
