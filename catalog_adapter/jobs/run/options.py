"""What a caller can ask of one run, and what it gets back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import field
from datetime import datetime
from pathlib import Path
from typing import Literal

from catalog_adapter.jobs.definition.model import OnChange
from catalog_adapter.jobs.state.records import RunRecord
from catalog_adapter.runtime.errors import JobError
from catalog_adapter.runtime.homes import PAGE
from dqdl.common.immutables import frozen
from dqdl.errors import DataQualityError
from dqdl.results.result import Result

BookmarkMode = Literal["enable", "pause", "disable"]


@frozen
class RunOptions:
    now: datetime
    bookmark: BookmarkMode = "enable"
    on_change: OnChange | None = None  # overrides each source's own
    confirm_overwrite: bool = False  # even one that would remove far more rows than it writes
    run_id: str | None = None  # from a caller that must find the record even if the process is killed
    explain: bool = False  # every gate's failures, however many rows it has


@frozen
class JobRun:
    """How a run ended. Only `record` is stored, since the rest may hold data values."""

    record: RunRecord
    folder: Path  # with its log and pages
    results: Mapping[str, Result] = field(default_factory=dict)  # by gate; their rows can no longer be read
    detail: str = ""  # of a fault
    notes: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by source: lines skipped and columns missing

    @property
    def succeeded(self) -> bool:
        return self.record.state == "succeeded"

    @property
    def page(self) -> Path:
        return self.folder / PAGE

    @property
    def exit_status(self) -> int:
        return {"succeeded": 0, "halted": 1, "late": 1}.get(self.record.state, 2)

    def __bool__(self) -> bool:
        return self.succeeded

    def raise_if_failed(self) -> None:
        """Raises DataQualityError if a gate halted it, and JobError after a fault or if a source is late."""
        if self.record.state == "halted" and (failed := [each for each in self.results.values() if not each]):
            raise DataQualityError(self.record.message, failed[-1])
        if not self.succeeded:
            raise JobError(self.record.message, self.detail)
