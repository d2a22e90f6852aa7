"""What the workspace keeps of a workflow. Its lock and its runs' folders work as a job's do."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

from catalog_adapter.catalog.connections import holds_secret
from catalog_adapter.jobs.state.home import Home
from catalog_adapter.jobs.state.runs import RunFolder, run_folders
from catalog_adapter.runtime.parameters import Value, as_text
from dqdl.errors import UsageError
from dqdl.storage.json_files import read_json, write_json
from reports.workflow_records import WorkflowRecord

_RECORD, _PARAMETERS = "run.json", "parameters.json"


class WorkflowHome(Home):
    def __init__(self, name: str, start: Path) -> None:
        super().__init__(name, start)
        self.folder = self.workspace / "workflows" / name.lower()
        self.runs = self.folder / "runs"
        self.triggers = self.folder / "triggers.json"


def read_record(folder: RunFolder) -> WorkflowRecord | None:
    content = read_json(folder.path / _RECORD)
    return WorkflowRecord.from_json(content) if content else None


def write_record(folder: RunFolder, record: WorkflowRecord) -> None:
    write_json(folder.path / _RECORD, asdict(record))


def list_records(home: WorkflowHome, limit: int | None = None) -> list[WorkflowRecord]:
    """Newest first. A run that says it is running, though nothing holds the lock, lost its process."""
    records = [record for folder in run_folders(home)[:limit] if (record := read_record(folder))]
    if any(record.state == "running" for record in records) and not home.is_running():
        return [_stopped(record) if record.state == "running" else record for record in records]
    return records


def close_killed_run(home: WorkflowHome) -> None:
    """For one who has just taken the lock. Or the last run would seem to be going for as long as the lock is held."""
    for folder in run_folders(home)[:1]:
        if (record := read_record(folder)) and record.state == "running":
            write_record(folder, _stopped(record))


def _stopped(record: WorkflowRecord) -> WorkflowRecord:
    tasks = [replace(task, state="stopped") if task.state == "running" else task for task in record.tasks]
    return replace(record, state="stopped", tasks=tasks)


def keep_parameters(folder: RunFolder, given: Mapping[str, Value]) -> None:
    """For a resume. Of one that holds a password, only the name is kept."""
    texts = {name: as_text(value) for name, value in given.items()}
    write_json(
        folder.path / _PARAMETERS,
        {"given": {name: None if holds_secret(text) else text for name, text in texts.items()}},
    )


def recall_parameters(folder: RunFolder, given: Mapping[str, Value]) -> dict[str, Value]:
    kept = (read_json(folder.path / _PARAMETERS) or {}).get("given", {})
    for name in [name for name, value in kept.items() if value is None and name not in given]:
        raise UsageError(f'the parameter "{name}" held a password, so it was not kept; give it with --param again')
    return {**kept, **given}
