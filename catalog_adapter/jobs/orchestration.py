"""What an orchestrator, such as a workflow, needs of a job: its file's outline, a run with a known id, and past runs.

Each function imports what it needs, so that a process pays only for its own work.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from catalog_adapter.jobs.state.home import Home
from catalog_adapter.jobs.state.records import RunRecord
from catalog_adapter.jobs.state.runs import RunFolder, list_runs
from dqdl.common.immutables import frozen
from dqdl.common.times import run_time

if TYPE_CHECKING:
    from catalog_adapter.alerts.notices import Notice
    from catalog_adapter.runtime.parameters import Value
    from reports.pipelines import Backlog, StoredJobRun


@frozen
class JobOutline:
    """What is known of a job before it has its parameters."""

    parameters: Mapping[str, Value | None]  # with their defaults
    _home: Home

    @classmethod
    def read(cls, file: Path) -> JobOutline:
        from catalog_adapter.jobs.definition.job_file import declared_parameters, job_name

        return cls(declared_parameters(file), Home(job_name(file), file.resolve().parent))

    def record(self, run_id: str) -> RunRecord | None:
        return RunFolder(self._home, run_id).read()


def run_as(
    run_id: str, file: Path, parameters: Mapping[str, Value], implied: Collection[str], now: datetime | None = None
) -> tuple[RunRecord, Notice]:
    """Run a job under an id that the caller has stored, and return how it ended.

    The `implied` parameters have the caller's own defaults.
    """
    from catalog_adapter.jobs.run.alerts import job_notice
    from catalog_adapter.jobs.run.options import RunOptions
    from catalog_adapter.jobs.run.start import load_for_run, run_with

    job = load_for_run(file, parameters, run_id)
    given = {name: replace(each, is_implied=name in implied) for name, each in job.given.items()}
    run = run_with(replace(job, given=given), RunOptions(run_time(now), run_id=run_id))
    return run.record, job_notice(run)


def stored_runs(start: Path, limit: int) -> list[StoredJobRun]:
    """Return the latest runs of each job in the workspace that is found from `start`, with their logs and pages."""
    return [
        _stored_run(record.respelled(), RunFolder(home, record.id))
        for home in Home.with_runs(start)
        for record in list_runs(home, limit)
    ]


def backlogs(start: Path) -> dict[str, Backlog]:
    """Return what each job of the workspace has left undone, by its name in lower case."""
    from catalog_adapter.jobs.state.deliveries import Deliveries
    from reports.pipelines import Backlog

    found = {home.name: list(Deliveries(home)) for home in Home.with_runs(start)}
    return {
        name: Backlog(sum(each.is_stuck for each in all_of), sum(each.waiting for each in all_of))
        for name, all_of in found.items()
    }


def _stored_run(record: RunRecord, folder: RunFolder) -> StoredJobRun:
    from reports.pipelines import StoredJobRun

    pages = [folder.path / gate.page for gate in record.gates]
    return StoredJobRun(
        record, folder.read_log(), {page.name: page.read_text(encoding="utf-8") for page in pages if page.exists()}
    )
