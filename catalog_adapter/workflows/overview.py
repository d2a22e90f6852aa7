"""A workspace's runs of jobs and workflows, as the plain records that the overview site takes."""

from __future__ import annotations

from pathlib import Path

from catalog_adapter.jobs.state.home import Home
from catalog_adapter.jobs.state.runs import RunFolder, list_runs
from catalog_adapter.workflows.state import WorkflowHome, list_records
from dqdl.storage.workspace import find_workspace
from reports.job_records import RunRecord
from reports.pipelines import Pipelines, StoredJobRun


def stored_pipelines(start: Path, runs: int) -> Pipelines:
    """The latest `runs` of each, in the workspace that is found from `start`."""
    workspace = find_workspace(start)
    jobs = [Home(path.parent.name, start) for path in sorted(workspace.glob("jobs/*/runs"))]
    workflows = [WorkflowHome(path.parent.name, start) for path in sorted(workspace.glob("workflows/*/runs"))]
    return Pipelines(
        [_job_run(record, RunFolder(home, record.id)) for home in jobs for record in list_runs(home, runs)],
        [record for home in workflows for record in list_records(home, runs)],
    )


def _job_run(record: RunRecord, folder: RunFolder) -> StoredJobRun:
    pages = [folder.path / gate.page for gate in record.gates]
    return StoredJobRun(
        record, folder.read_log(), {page.name: page.read_text(encoding="utf-8") for page in pages if page.exists()}
    )
