"""A workflow from its file, refused with all of its mistakes at once."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from datetime import UTC, tzinfo
from functools import cache
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from catalog_adapter.alerts.settings import read_alerts
from catalog_adapter.catalog.datasets import period_of, without_numbers, without_times
from catalog_adapter.runtime.document import Mistakes, read_document
from catalog_adapter.runtime.parameters import Filler, Value, as_text, bind, is_plain, seconds
from catalog_adapter.runtime.schemas import name_of
from catalog_adapter.runtime.validator import Section, read_value
from catalog_adapter.workflows.model import FileTrigger, Task, Variant, Workflow
from catalog_adapter.workflows.schedules import Schedule
from catalog_adapter.workflows.schema import WORKFLOW
from catalog_adapter.workflows.state import WorkflowHome
from catalog_adapter.workflows.task_settings import TaskReader
from dqdl.common.names import digest, nearest
from dqdl.errors import UsageError

_zone_names = cache(available_timezones)  # it opens every zone's file


def load_workflow(path: str | os.PathLike[str], parameters: Mapping[str, Value] | None = None) -> Workflow:
    """Return the workflow in the file at `path`, with `parameters` in place of its defaults.

    Raises DefinitionError, or OSError if the file cannot be read.
    """
    path, given = Path(path), dict(parameters or {})
    name, document, mistakes = _read_file(path)
    filler = Filler(path.resolve().parent, bind(document.get("parameters", {}), given, "workflow"), mistakes)
    reader = TaskReader(name, document, filler, given)
    tasks = {each: task for each in document["tasks"] if (task := reader.read(each))}
    schedule, on_files = _schedule(document, mistakes), _file_trigger(document, filler)
    tasks = _in_order(tasks, document["tasks"], mistakes)
    mistakes.raise_if_any()
    if filler.parameters:  # only now, since a task with a mistake may hide a use
        reader.refuse_unused(document["parameters"])
        mistakes.raise_if_any()
    defaults = document.get("parameters", {})
    unstored, secrets = _unstored(filler, reader, defaults), filler.secrets() | reader.secrets
    return Workflow(
        name,
        path.absolute(),
        filler.folder,
        tasks,
        given,
        document.get("max_parallel", 4),
        schedule,
        document.get("missed", "run_once"),
        on_files,
        read_alerts(document),
        document.get("keep_runs"),
        unstored,
        _variant({name: value for name, value in filler.parameters.items() if name not in secrets}, defaults, unstored),
    )


def _variant(values: Mapping[str, Value], defaults: Mapping[str, Value | None], unstored: Collection[str]) -> Variant:
    terms = {name: f"{name}='{as_text(values[name])}'" for name in sorted(values)}
    changed = {name: f"{name}={as_text(values[name])}" for name in terms if values[name] != defaults[name]}
    apart = {name: without_numbers(text) for name, text in changed.items() if without_times(terms[name]) == terms[name]}
    shown = ", ".join(text for name, text in changed.items() if name not in unstored)
    return Variant(
        ", ".join(text for name, text in apart.items() if name not in unstored),
        digest(apart) if apart else "",
        period_of(*(term for name, term in terms.items() if name not in unstored)),
        shown and f"with {shown}",
    )


def _unstored(filler: Filler, reader: TaskReader, defaults: Mapping[str, Value | None]) -> frozenset[str]:
    """Any text may be a secret, whatever its name, unless the records show it anyway."""
    doubtful = {name for name, value in filler.parameters.items() if not is_plain(value, defaults[name])}
    return frozenset(filler.secrets() | reader.secrets | (doubtful - filler.shown() - reader.shown))


class WorkflowOutline(NamedTuple):
    """What is known of a workflow without its parameters' values, and without the files that it names."""

    home: WorkflowHome
    parameters: Mapping[str, Value | None]  # with their defaults

    @classmethod
    def read(cls, path: Path) -> WorkflowOutline:
        name, document, _ = _read_file(path)
        return cls(WorkflowHome(name, path.resolve().parent), document.get("parameters", {}))


def _read_file(path: Path) -> tuple[str, Section, Mistakes]:
    root, mistakes = read_document(path)
    if isinstance(root.value, dict) and "sources" in root.value and "tasks" not in root.value:
        raise mistakes.fatal(root.value["sources"].key_place, "this is a job, not a workflow", "use dqdl job run")
    document: Section = read_value(root, WORKFLOW, mistakes)
    mistakes.raise_if_any()
    return name_of(document, path), document, mistakes


def _schedule(document: Section, mistakes: Mistakes) -> Schedule | None:
    if "schedule" not in document:
        for key in document.keys() & {"timezone", "missed"}:
            mistakes.add(document.key_at(key), f'"{key}" goes with a "schedule"')
        return None
    try:
        return Schedule.parse(document["schedule"], _zone(document, mistakes))
    except UsageError as error:
        mistakes.add(document.at("schedule"), "this schedule is not valid", str(error))
        return None


def _zone(document: Section, mistakes: Mistakes) -> tzinfo:
    if (name := document.get("timezone")) is None:
        return UTC
    if name in (known := _zone_names()):
        return ZoneInfo(name)
    advice = f'did you mean "{guess}"?' if (guess := nearest(name, sorted(known))) else "give one such as Europe/Berlin"
    mistakes.add(document.at("timezone"), f'unknown time zone "{name}"', advice)
    return UTC


def _file_trigger(document: Section, filler: Filler) -> FileTrigger | None:
    if (written := document.get("on_files")) is None:
        return None
    section: Mapping[str, Any] = {"path": written} if isinstance(written, str) else written
    return FileTrigger(
        filler.location(section["path"], document.at("on_files")),
        section.get("count", None if "window" in section else 1),
        seconds(section.get("window", "15m")),
        seconds(section.get("settle", "30s")),
    )


def _in_order(tasks: dict[str, Task], sections: Section, mistakes: Mistakes) -> dict[str, Task]:
    try:
        order = TopologicalSorter({name: task.after for name, task in tasks.items()}).static_order()
        return {name: tasks[name] for name in order if name in tasks}
    except CycleError as error:
        cycle = error.args[1]
        mistakes.add(sections[cycle[0]].at("after"), f"these tasks form a cycle: {' -> '.join(cycle)}")
        return tasks
