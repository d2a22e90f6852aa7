"""Jobs that gate on quality: bad data never lands, and good data lands exactly once."""

from typing import TYPE_CHECKING

from catalog_adapter.jobs.errors import DefinitionError, JobError
from dqdl.exports import on_first_use

if TYPE_CHECKING:
    from catalog_adapter.jobs.definition.loading import define_job, load_job
    from catalog_adapter.jobs.definition.model import Job
    from catalog_adapter.jobs.quarantine.controls import discard_quarantine, export_quarantine, list_quarantine
    from catalog_adapter.jobs.quarantine.release import release_quarantine
    from catalog_adapter.jobs.running.controls import reset_bookmarks, skip_pending
    from catalog_adapter.jobs.running.decisions import (
        approve_delivery,
        join_deliveries,
        list_deliveries,
        restore_delivery,
        set_aside_delivery,
        split_delivery,
    )
    from catalog_adapter.jobs.running.options import JobRun
    from catalog_adapter.jobs.running.preview import preview_job
    from catalog_adapter.jobs.running.starting import run_job

__all__ = [
    "DefinitionError",
    "Job",
    "JobError",
    "JobRun",
    "approve_delivery",
    "define_job",
    "discard_quarantine",
    "export_quarantine",
    "join_deliveries",
    "list_deliveries",
    "list_quarantine",
    "load_job",
    "preview_job",
    "release_quarantine",
    "reset_bookmarks",
    "restore_delivery",
    "run_job",
    "set_aside_delivery",
    "skip_pending",
    "split_delivery",
]

# Loaded on first use, so that listing runs does not pay for Polars.
_HOMES = {
    "list_quarantine": "quarantine.controls",
    "export_quarantine": "quarantine.controls",
    "discard_quarantine": "quarantine.controls",
    "release_quarantine": "quarantine.release",
    "approve_delivery": "running.decisions",
    "join_deliveries": "running.decisions",
    "list_deliveries": "running.decisions",
    "restore_delivery": "running.decisions",
    "set_aside_delivery": "running.decisions",
    "split_delivery": "running.decisions",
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
