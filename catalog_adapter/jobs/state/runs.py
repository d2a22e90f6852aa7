"""Each run's folder: its record, its log, its page, and its gates' results. None holds a data value."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import takewhile

from catalog_adapter.jobs.state.records import RunRecord
from catalog_adapter.runtime.homes import PAGE, PipelineHome, RecordFolder, run_folders
from dqdl.common.numbers import counted

_LOG = "log.txt"


class RunFolder(RecordFolder[RunRecord]):
    record_type, format = RunRecord, 2

    def note(self, record: RunRecord) -> None:
        """Store how far the run has got, if there is room."""
        with suppress(OSError):
            self.write(record)

    def close(self, record: RunRecord) -> RunRecord:
        """Store how the run ended. A full disk may prevent that, but must not change the outcome."""
        from reports.job import job_page

        record = replace(record, ended=record.ended or datetime.now(UTC).isoformat())
        self.log(f"{record.state}: {record.message}")
        with suppress(OSError):
            self.write(record)
            (self.path / PAGE).write_text(job_page(record, self.read_log()), encoding="utf-8")
        return record

    def log(self, message: str) -> None:
        with suppress(OSError), (self.path / _LOG).open("a", encoding="utf-8", errors="backslashreplace") as log:
            log.write(f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} {message}\n")

    def last_sign_of_life(self) -> str:
        return datetime.fromtimestamp(max(path.stat().st_mtime for path in self.path.iterdir()), UTC).isoformat()

    def read_log(self) -> str:
        path = self.path / _LOG
        return path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""

    def keep_gate(self, name: str, result: dict[str, object], page: str) -> str:
        """Store a gate's result and page, and return the page's name."""
        (self.path / f"gate-{name}.json").write_text(json.dumps(result, indent=2))
        (self.path / f"gate-{name}.html").write_text(page, encoding="utf-8")
        return f"gate-{name}.html"


def list_runs(home: PipelineHome[RunFolder], limit: int | None = None) -> list[RunRecord]:
    """Return the runs, newest first. One that says it is running, though nothing holds the job's lock, was killed."""
    records = [record for folder in run_folders(home)[:limit] if (record := folder.read())]
    if records and records[0].state == "running" and not home.is_running():
        records[0] = killed(records[0])
    return records


def missed_runs(home: PipelineHome[RunFolder]) -> list[datetime]:
    """Return when the latest runs started, oldest first, as far back as they failed without recording a delivery."""
    records = (record for folder in run_folders(home) if (record := folder.read()) and record.state != "running")
    missed = takewhile(lambda record: record.state not in ("succeeded", "late") and not record.deliveries, records)
    return sorted(datetime.fromisoformat(record.started) for record in missed)


def killed(record: RunRecord) -> RunRecord:
    done = f", after {counted(record.loaded, 'row')} had been loaded" if record.loaded else ""
    return replace(record, state="killed", message=f"the process ended before the run did{done}")
