"""Jobs that gate on quality: bad data never lands, and good data lands exactly once."""

from typing import TYPE_CHECKING

from catalog_adapter.jobs.errors import DefinitionError, JobError
from dqdl.exports import on_first_use

if TYPE_CHECKING:
    from catalog_adapter.jobs.definition.loading import define_job, load_job
    from catalog_adapter.jobs.definition.model import Job
    from catalog_adapter.jobs.running.controls import reset_bookmarks, skip_pending
    from catalog_adapter.jobs.running.options import JobRun
    from catalog_adapter.jobs.running.preview import preview_job
    from catalog_adapter.jobs.running.starting import run_job

__all__ = [
    "DefinitionError",
    "Job",
    "JobError",
    "JobRun",
    "define_job",
    "load_job",
    "preview_job",
    "reset_bookmarks",
    "run_job",
    "skip_pending",
]

# Loaded on first use, so that listing runs does not pay for Polars.
_HOMES = {
    "Job": "definition.model",
    "JobRun": "running.options",
    "define_job": "definition.loading",
    "load_job": "definition.loading",
    "preview_job": "running.preview",
    "reset_bookmarks": "running.controls",
    "run_job": "running.starting",
    "skip_pending": "running.controls",
}

if not TYPE_CHECKING:
    __getattr__ = on_first_use(__name__, _HOMES)
