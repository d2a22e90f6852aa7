"""Each run's folder: its record, its log, its page, and its gates' results. None holds a data value."""

from __future__ import annotations

import json
import secrets
import shutil
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path

from catalog_adapter.jobs.state.home import Home
from dqdl.common.numbers import counted
from dqdl.errors import UsageError
from dqdl.storage.json_files import read_record, write_record
from reports.job_records import RunRecord

_RECORD, _LOG, PAGE = "run.json", "log.txt", "index.html"
_FORMAT = 2


class RunFolder:
    def __init__(self, home: Home, run_id: str) -> None:
        self.id = run_id
        self.path = home.runs / run_id

    @classmethod
    def create(cls, home: Home, run_id: str | None = None) -> RunFolder:
        folder = cls(home, run_id or new_run_id())
        folder.path.mkdir()
        return folder

    def read(self) -> RunRecord | None:
        return read_record(self.path / _RECORD, RunRecord, _FORMAT)

    def write(self, record: RunRecord) -> None:
        self.path.mkdir(exist_ok=True)
        write_record(self.path / _RECORD, record, _FORMAT)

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
        """Returns the name of the page."""
        (self.path / f"gate-{name}.json").write_text(json.dumps(result, indent=2))
        (self.path / f"gate-{name}.html").write_text(page, encoding="utf-8")
        return f"gate-{name}.html"


def new_run_id() -> str:
    """Ids sort by time."""
    now = datetime.now(UTC)
    return f"{now:%Y%m%dT%H%M%S}{now.microsecond // 1000:03}-{secrets.token_hex(3)}"


def run_folders(home: Home) -> list[RunFolder]:
    """Newest first."""
    return [RunFolder(home, path.parent.name) for path in sorted(home.runs.glob(f"*/{_RECORD}"), reverse=True)]


def list_runs(home: Home, limit: int | None = None) -> list[RunRecord]:
    """Newest first. A run that says it is running, though nothing holds the job's lock, was killed."""
    records = [record for folder in run_folders(home)[:limit] if (record := folder.read())]
    if records and records[0].state == "running" and not home.is_running():
        records[0] = killed(records[0])
    return records


def missed_runs(home: Home) -> list[datetime]:
    """Return when the latest runs started, oldest first, as far back as they failed without recording a delivery."""
    records = (record for folder in run_folders(home) if (record := folder.read()) and record.state != "running")
    missed = takewhile(lambda record: record.state not in ("succeeded", "late") and not record.deliveries, records)
    return sorted(datetime.fromisoformat(record.started) for record in missed)


def killed(record: RunRecord) -> RunRecord:
    done = f", after {counted(record.loaded, 'row')} had been loaded" if record.loaded else ""
    return replace(record, state="killed", message=f"the process ended before the run did{done}")


def find_run(home: Home, run_id: str | None = None) -> RunFolder:
    """By a part of its id; by default, the latest."""
    matches = [folder for folder in run_folders(home) if run_id is None or run_id in folder.id]
    if not matches:
        raise UsageError(f"{home.job_name} has no run" + (f" {run_id}" if run_id else " yet"))
    if run_id and len(matches) > 1:
        raise UsageError(f"the ids of {len(matches):,} runs hold {run_id}; give more of it")
    return matches[0]


def prune_runs(home: Home, keep: int) -> list[Path]:
    """Delete all but the newest runs' folders. Bookmarks and the history are kept elsewhere."""
    old = [folder.path for folder in run_folders(home)[keep:]]
    for path in old:
        shutil.rmtree(path)
    return old
