"""The stored runs of the project's jobs and workflows."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path

from catalog_adapter.jobs.run.homes import home_of_file
from catalog_adapter.jobs.state.deliveries import Deliveries
from catalog_adapter.jobs.state.home import Home
from catalog_adapter.jobs.state.ledger import read_ledger
from catalog_adapter.jobs.state.records import GivenParameter, RunRecord
from catalog_adapter.jobs.state.runs import list_runs
from catalog_adapter.runtime.homes import run_folders
from dqdl.errors import DqdlError
from dqdl.storage.workspace import Workspace
from dqdl_console.files import DOCUMENTS
from dqdl_console.project import project


def home_of(file: str) -> Home:
    return home_of_file(project().files.inside(file, DOCUMENTS))


def workspaces() -> list[Path]:
    """Return a folder for each, the project's first. A job that ran before the project had one made its own."""
    files = project().files
    folders = [files.root, *((files.root / name).parent for name in files.named(DOCUMENTS))]
    found: dict[Path, Path] = {}
    for folder in dict.fromkeys(folders):
        found.setdefault(Workspace.find(folder).path, folder)
    return list(found.values())


def job_files() -> list[str]:
    """Return those that a search finds, and those that have run from deeper in the project."""
    files = project().files
    found = set(files.with_key("sources"))
    for home in Home.with_runs(files.root):
        with suppress(DqdlError, OSError):
            if (path := files.inside(read_ledger(home).file or "", DOCUMENTS)).is_file():
                found.add(path.relative_to(files.root).as_posix())
    return sorted(found)


def standing_run(home: Home) -> RunRecord | None:
    """Return the run that says how the job stands, as the console shows it."""
    for latest in list_runs(home, 1):
        earlier = filter(None, (folder.read() for folder in run_folders(home)))
        return next((each for each in chain([latest], earlier) if not each.is_release), latest).respelled()
    return None


def given_to_incidents(home: Home) -> list[Mapping[str, GivenParameter] | None]:
    """Return the parameters of each open delivery and, if none is queued, of the latest run. None is unknown."""
    deliveries = [each for each in Deliveries(home) if each.is_pending or each.waiting]
    run = standing_run(home)
    found: list[Mapping[str, GivenParameter] | None] = [each.parameters for each in deliveries]
    is_queued = any(each.is_pending for each in deliveries)
    return [*found, run.parameters] if run and not is_queued else found
