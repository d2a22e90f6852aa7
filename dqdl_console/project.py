"""What every view has at hand."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, partial
from itertools import zip_longest
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

from flask import Response, current_app, jsonify, request
from jinja2 import Environment
from markupsafe import escape

from catalog_adapter.catalog.base import Catalog
from catalog_adapter.catalog.selection import open_catalog
from catalog_adapter.runtime.document import without_secrets
from catalog_adapter.runtime.errors import causes
from dqdl.errors import UsageError
from dqdl.history.store import History
from dqdl.storage.workspace import Workspace
from dqdl.verdicts.rule_results import Status
from dqdl_console.controls import BUTTONS, CRAWL_FIELDS
from dqdl_console.files import DOCUMENTS, ProjectFiles
from dqdl_console.samples import Samples
from dqdl_console.tasks import COMMAND, Tasks
from reports import pages
from reports.job import DELIVERY_STATUSES
from reports.phrases import moment, sentence
from reports.pipelines import page_name
from reports.workflow import STATUSES

View = TypeVar("View", bound=Callable[..., Any])

_TONES = {**STATUSES, **DELIVERY_STATUSES, "did not pass": Status.FAIL}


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
    return f"{path}?{urlencode(filled, errors='replace')}" if filled else path


@cache
def _templates() -> Environment:
    environment = pages.environment_with(Path(__file__).with_name("templates"))
    environment.globals.update(
        address=address,
        labels=BUTTONS | CRAWL_FIELDS,
        tone=lambda state: _TONES.get(state, Status.WARN),
        run_page=lambda *identity: f"/pipelines/{page_name(*identity)}",
    )
    environment.filters["urlencode"] = partial(quote, errors="replace")
    environment.filters["started"] = lambda time: moment(datetime.fromisoformat(time))
    # What goes back to the server keeps its invisible characters.
    environment.filters["exact"] = escape
    return environment


def render(template: str, **context: object) -> str:
    running = sum(each.state == "running" for each in project().tasks.newest_first())
    context |= {"read_only": project().read_only, "path": request.path, "running": running}
    page = _templates().get_template(template).render(context)
    return page.encode(errors="replace").decode()  # a file's name, or an escape in YAML, need not be Unicode


def given(name: str, default: str | None = None) -> str:
    """Return a field of the form or the address, with the line ends of a file."""
    return (request.values[name] if default is None else request.values.get(name, default)).replace("\r\n", "\n")


def given_number(name: str) -> int:
    """Return a field that counts, which is 0 if it is empty."""
    if not re.fullmatch("[0-9]{0,15}", text := given(name, "")):
        raise UsageError(f"{name} takes a whole number")
    return int(text or 0)


def mistakes_in(error: Exception) -> list[str]:
    """Return a line for each, with the advice that a command gives under it."""
    found = getattr(error, "diagnostics", None) or getattr(error.__cause__, "diagnostics", ())
    helps = (each.help for each in found)
    return [without_secrets("; ".join(filter(None, each))) for each in zip_longest(causes(error, folders=False), helps)]


def go_to(place: str, told: str = "") -> Response:
    """`told` is shown on arrival."""
    return jsonify(go=place, told=sentence(told))


def open_new(editor: str) -> Response:
    """Go to the editor of the YAML file that the form names. Only saving makes the file."""
    file = given("file").strip()
    file += ".yaml" * (not file.lower().endswith(DOCUMENTS))
    project().files.inside(file, DOCUMENTS)
    return go_to(address(editor, file=file))


def run_command(title: str, words: Sequence[object], back: str, **how: Any) -> Response:
    return go_to(f"/tasks/{project().tasks.start(title, [*COMMAND, *words], back, **how).id}")
