"""Workflows chain crawls, checks and jobs, and the scheduler starts them on time or when files arrive."""

from typing import TYPE_CHECKING

from dqdl.exports import on_first_use

if TYPE_CHECKING:
    from catalog_adapter.workflows.loading import load_workflow
    from catalog_adapter.workflows.runner import WorkflowRun, resume_workflow, run_workflow

__all__ = ["WorkflowRun", "load_workflow", "resume_workflow", "run_workflow"]

# Loaded on first use, so that a task's process pays only for its own work.
_HOMES = {"WorkflowRun": "runner", "load_workflow": "loading", "resume_workflow": "runner", "run_workflow": "runner"}

if not TYPE_CHECKING:
    __getattr__ = on_first_use(__name__, _HOMES)
