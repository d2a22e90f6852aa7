"""Jobs that gate on quality: bad data never lands, and good data lands exactly once."""

from typing import TYPE_CHECKING

from catalog_adapter.runtime.errors import DefinitionError as DefinitionError
from catalog_adapter.runtime.errors import JobError as JobError
from dqdl.common.imports import lazy_exports

if TYPE_CHECKING:
    from catalog_adapter.jobs.definition.job_file import define_job as define_job
    from catalog_adapter.jobs.definition.job_file import load_job as load_job
    from catalog_adapter.jobs.definition.model import Job as Job
    from catalog_adapter.jobs.quarantine.controls import discard_quarantine as discard_quarantine
    from catalog_adapter.jobs.quarantine.controls import export_quarantine as export_quarantine
    from catalog_adapter.jobs.quarantine.controls import list_quarantine as list_quarantine
    from catalog_adapter.jobs.quarantine.release import release_quarantine as release_quarantine
    from catalog_adapter.jobs.run.bookmark_moves import reset_bookmarks as reset_bookmarks
    from catalog_adapter.jobs.run.bookmark_moves import skip_pending as skip_pending
    from catalog_adapter.jobs.run.decisions import approve_delivery as approve_delivery
    from catalog_adapter.jobs.run.decisions import join_deliveries as join_deliveries
    from catalog_adapter.jobs.run.decisions import list_deliveries as list_deliveries
    from catalog_adapter.jobs.run.decisions import restore_delivery as restore_delivery
    from catalog_adapter.jobs.run.decisions import set_aside_delivery as set_aside_delivery
    from catalog_adapter.jobs.run.decisions import split_delivery as split_delivery
    from catalog_adapter.jobs.run.options import JobRun as JobRun
    from catalog_adapter.jobs.run.preview import preview_job as preview_job
    from catalog_adapter.jobs.run.start import run_job as run_job
else:
    # Loaded on first use, so that listing runs does not pay for Polars.
    __getattr__, __dir__ = lazy_exports(__name__)
