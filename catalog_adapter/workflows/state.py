"""What the workspace keeps of a workflow. Its lock and its runs' folders work as a job's do."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import field, replace
from pathlib import Path

from catalog_adapter.runtime.advice import Action, Message
from catalog_adapter.runtime.homes import PipelineHome, RecordFolder, run_folders
from catalog_adapter.runtime.parameters import Value, as_text
from catalog_adapter.workflows.records import WorkflowRecord
from dqdl.common.immutables import frozen
from dqdl.errors import UsageError
from dqdl.storage.json_files import read_record, write_record

_PARAMETERS = "parameters.json"


class WorkflowFolder(RecordFolder[WorkflowRecord]):
    record_type = WorkflowRecord


class WorkflowHome(PipelineHome[WorkflowFolder]):
    parent, folder_type = "workflows", WorkflowFolder

    @property
    def triggers(self) -> Path:
        return self.folder / "triggers.json"


@frozen
class _KeptParameters:
    given: dict[str, str | None] = field(default_factory=dict)  # None for one that may be a secret


def list_records(home: WorkflowHome, limit: int | None = None) -> list[WorkflowRecord]:
    """Return the runs, newest first. One that says it is running, though nothing holds the lock, lost its process."""
    records = [record for folder in run_folders(home)[:limit] if (record := folder.read())]
    if any(record.state == "running" for record in records) and not home.is_running():
        return [_stopped(record) if record.state == "running" else record for record in records]
    return records


def close_killed_run(home: WorkflowHome) -> None:
    """Mark a killed run as stopped, on taking the lock. Or it would seem to be going while the lock is held."""
    for folder in run_folders(home)[:1]:
        if (record := folder.read()) and record.state == "running":
            folder.write(_stopped(record))


def _stopped(record: WorkflowRecord) -> WorkflowRecord:
    tasks = [replace(task, state="stopped") if task.state == "running" else task for task in record.tasks]
    return replace(record, state="stopped", tasks=tasks)


def keep_parameters(folder: WorkflowFolder, given: Mapping[str, Value], secrets: Collection[str]) -> None:
    """Store the parameters for a resume. Of the `secrets`, only the names are kept."""
    kept = {name: None if name in secrets else as_text(value) for name, value in given.items()}
    write_record(folder.path / _PARAMETERS, _KeptParameters(kept))


def unkept_parameters(home: WorkflowHome) -> list[str]:
    """Return the parameters that must be given again to resume the latest run."""
    return [name for folder in run_folders(home)[:1] for name, text in _kept(folder).items() if text is None]


def _kept(folder: WorkflowFolder) -> Mapping[str, str | None]:
    return (read_record(folder.path / _PARAMETERS, _KeptParameters) or _KeptParameters()).given


def recall_parameters(folder: WorkflowFolder, given: Mapping[str, Value]) -> dict[str, Value]:
    kept = _kept(folder)
    if lacking := {name: "VALUE" for name, value in kept.items() if value is None and name not in given}:
        cause = (
            f'the parameter "{next(iter(lacking))}" held a password or text that may be a secret, so it was not kept'
        )
        raise UsageError(Message.of(f"{cause}; resume with ", Action("parameters", lacking)))
    return {**{name: text for name, text in kept.items() if text is not None}, **given}
