"""The parameters of a job or workflow, as a form gives them: NAME=VALUE, one on each line."""

from __future__ import annotations

import re
from collections.abc import Mapping

from catalog_adapter import jobs
from catalog_adapter.jobs.orchestration import JobOutline
from catalog_adapter.runtime.parameters import Value, as_text
from dqdl.errors import UsageError
from dqdl_console.files import DOCUMENTS
from dqdl_console.project import given, project
from dqdl_console.runs import given_to_incidents, home_of

_NO_PATH = re.compile(r"(-?\w[\w .-]*)?")


def given_parameters(file: str, otherwise: str = "") -> dict[str, str]:
    text = project().files.revealed(file, given("parameters", "") or otherwise)
    lines = [line.strip().partition("=") for line in text.split("\n") if line.strip()]
    if not all(name and sign for name, sign, _ in lines):
        raise UsageError("a parameter is NAME=VALUE, one on each line")
    values = {name.strip(): value.strip() for name, _, value in lines}
    if project().read_only and (doubtful := {name for name in values if not _NO_PATH.fullmatch(values[name])}):
        defaults = _defaults(declared_by_job(file))
        if any(values[name] != defaults.get(name) for name in doubtful):
            raise UsageError("a read-only console takes only words and numbers as parameters, and no paths")
    return values


def stated_parameters(file: str, otherwise: str = "") -> dict[str, str]:
    """Return those for an incident. They are never left to their defaults, which could load its rows elsewhere."""
    if (declared := declared_by_job(file)) and not (given("parameters", "") or otherwise):
        raise UsageError(f"{file} has parameters; say under Incidents which ones it ran with")
    earlier = filter(None, given_to_incidents(home_of(file)))
    unkept = (name for own in earlier for name, each in own.items() if each.text is None)
    require_values(values := given_parameters(file, otherwise), {**declared, **dict.fromkeys(unkept)})
    return values


def require_values(values: Mapping[str, str], declared: Mapping[str, Value | None]) -> None:
    """The form offers `NAME=` for one that has no default, and `out/${name}` must not become `out/`."""
    for name, value in values.items():
        if not value and declared.get(name, "") is None:
            raise UsageError(f'the parameter "{name}" has no default here; give it a value')


def stated_job(file: str, otherwise: str = "") -> jobs.Job:
    return jobs.load_job(project().files.inside(file, DOCUMENTS), stated_parameters(file, otherwise))


def declared_by_job(file: str) -> Mapping[str, Value | None]:
    return JobOutline.read(project().files.inside(file, DOCUMENTS)).parameters


def as_lines(file: str, declared: Mapping[str, Value | None]) -> str:
    """Return a form's first text, which is empty only if there are no parameters."""
    lines = (f"{name}={text}\n" if "\n" not in text else "\n" for name, text in _defaults(declared).items())
    return project().files.concealed(file, "".join(lines))


def recalled(file: str, declared: Mapping[str, Value | None]) -> tuple[str, str]:
    """Return a form's first text for a job's incidents, and the text to act on unasked if they all ran with one.

    That leaves out the defaults, since a value that is given overrides a delivery's own.
    """
    earlier = given_to_incidents(home_of(file))
    known = [{name: own[name].text for name in own if name in declared} for own in earlier if own is not None]
    values = {**declared, **(known[0] if known else {})}
    is_sure = bool(declared and known) and known.count(known[0]) == len(earlier) and None not in values.values()
    return as_lines(file, values), (as_lines(file, known[0]).strip() or "\n") if is_sure else ""


def _defaults(declared: Mapping[str, Value | None]) -> dict[str, str]:
    return {name: "" if value is None else as_text(value) for name, value in declared.items()}


def as_flags(values: Mapping[str, str]) -> list[str]:
    return [f"--param={name}={value}" for name, value in values.items()]
