"""A workspace's runs of jobs and workflows, as the overview site takes them."""

from __future__ import annotations

from pathlib import Path

from catalog_adapter.jobs.orchestration import backlogs, stored_runs
from catalog_adapter.workflows.state import WorkflowHome, list_records
from reports.pipelines import Pipelines


def stored_pipelines(start: Path, runs: int) -> Pipelines:
    """Return the latest `runs` of each job and workflow, in the workspace that is found from `start`."""
    workflows = [record.respelled() for home in WorkflowHome.with_runs(start) for record in list_records(home, runs)]
    return Pipelines(stored_runs(start, runs), workflows, backlogs(start))
