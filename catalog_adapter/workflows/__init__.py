"""Workflows chain crawls, checks and jobs, and the scheduler starts them on time or when files arrive."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from catalog_adapter.workflows.loading import load_workflow
    from catalog_adapter.workflows.runner import WorkflowRun, resume_workflow, run_workflow

__all__ = ["WorkflowRun", "load_workflow", "resume_workflow", "run_workflow"]

# Loaded on first use, so that a task's process pays only for its own work.
_HOMES = {"WorkflowRun": "runner", "load_workflow": "loading", "resume_workflow": "runner", "run_workflow": "runner"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
