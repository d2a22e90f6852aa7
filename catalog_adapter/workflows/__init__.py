"""Workflows chain crawls, checks and jobs, and the scheduler starts them on time or when files arrive."""

from typing import TYPE_CHECKING

from dqdl.common.imports import lazy_exports

if TYPE_CHECKING:
    from catalog_adapter.workflows.runner import WorkflowRun as WorkflowRun
    from catalog_adapter.workflows.runner import resume_workflow as resume_workflow
    from catalog_adapter.workflows.runner import run_workflow as run_workflow
    from catalog_adapter.workflows.workflow_file import load_workflow as load_workflow
else:
    # Loaded on first use, so that a task's process pays only for its own work.
    __getattr__, __dir__ = lazy_exports(__name__)
