"""What every view has at hand."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlencode

from flask import Response, current_app, jsonify, request
from jinja2 import Environment
from markupsafe import escape

from catalog_adapter.catalog.base import Catalog
from catalog_adapter.catalog.selection import open_catalog
from dqdl.history.store import History
from dqdl.storage.workspace import Workspace
from dqdl.verdicts.rule_results import Status
from dqdl_console.files import ProjectFiles
from dqdl_console.samples import Samples
from dqdl_console.tasks import COMMAND, Tasks
from reports import pages
from reports.workflow import STATUSES

View = TypeVar("View", bound=Callable[..., Any])

_TONES = {**STATUSES, "did not pass": Status.FAIL, "cancelled": Status.WARN, "loaded": Status.PASS}


@dataclass
class Project:
    files: ProjectFiles
    tasks: Tasks
    catalog_kind: str | None
    read_only: bool
    samples: Samples = field(default_factory=Samples)

    @property
    def catalog(self) -> Catalog:
        return open_catalog(self.catalog_kind, self.files.root)

    @property
    def history(self) -> History | None:
        path = Workspace.find(self.files.root).history_path
        return History(path) if path.exists() else None


def project() -> Project:
    found: Project = current_app.config["PROJECT"]
    return found


def changes_nothing(view: View) -> View:
    """Mark an action that a read-only console allows. Any other is refused."""
    view.changes_nothing = True  # type: ignore[attr-defined]
    return view


def address(path: str, **query: object) -> str:
    filled = {name: each for name, each in query.items() if each}
    return f"{path}?{urlencode(filled)}" if filled else path


@cache
def _templates() -> Environment:
    environment = pages.environment_with(Path(__file__).with_name("templates"))
    environment.globals.update(address=address, tone=lambda state: _TONES.get(state, Status.WARN))
    # What goes back to the server keeps its invisible characters.
    environment.filters["exact"] = escape
    return environment


def render(template: str, **context: object) -> str:
    running = sum(each.state == "running" for each in project().tasks.newest_first())
    return (
        _templates()
        .get_template(template)
        .render(context, read_only=project().read_only, path=request.path, running=running)
    )


def given(name: str, default: str | None = None) -> str:
    """Return a field of the form or the address, with the line ends of a file."""
    return (request.values[name] if default is None else request.values.get(name, default)).replace("\r\n", "\n")


def go_to(place: str) -> Response:
    return jsonify(go=place)


def run_command(title: str, words: Sequence[object], back: str, **how: Any) -> Response:
    return go_to(f"/tasks/{project().tasks.start(title, [*COMMAND, *words], back, **how).id}")
