"""A job from its file or from Python, refused with all of its mistakes at once."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from catalog_adapter.alerts.settings import read_alerts
from catalog_adapter.jobs.definition.deliveries import with_queue
from catalog_adapter.jobs.definition.endpoints import read_destination, read_quarantine, read_source
from catalog_adapter.jobs.definition.model import DEFAULT_GROUP, Job, Step, Target, producer
from catalog_adapter.jobs.definition.schema import JOB
from catalog_adapter.jobs.definition.spark_limits import check_engine
from catalog_adapter.jobs.definition.steps import StepReader
from catalog_adapter.jobs.state.records import GivenParameter
from catalog_adapter.runtime.document import DocumentNode, Mistakes, from_python, read_document
from catalog_adapter.runtime.parameters import Filler, Value, as_text, bind, names, seconds, share
from catalog_adapter.runtime.schemas import name_of
from catalog_adapter.runtime.validator import Section, read_value
from dqdl.errors import UsageError

Parameters = Mapping[str, Value]


def load_job(path: str | os.PathLike[str], parameters: Parameters | None = None, *, draft: str | None = None) -> Job:
    """Return the job in the file at `path`, with `parameters` in place of its defaults.

    With a `draft`, it is the job that the file would hold if that text were saved.
    Raises DefinitionError, RulesetError for a mistake in its rules, or OSError if the file cannot be read.
    """
    path = Path(path)
    name, document, mistakes = _read_file(path, draft)
    job = _build(name, document, path.resolve().parent, parameters or {}, mistakes)
    return replace(job, file=path.resolve())


def define_job(
    definition: Mapping[str, object], parameters: Parameters | None = None, *, folder: str | os.PathLike[str] = "."
) -> Job:
    """Return a job that is written in Python.

    Args:
        definition: The keys of a job file. `python` takes a function too.
        parameters: Values that override the definition's defaults.
        folder: Where its paths start, and from where the workspace is found.
    """
    mistakes = Mistakes()
    document = _validated(from_python(definition), mistakes)
    if "name" not in document:
        raise UsageError('the job needs a "name", under which its bookmarks and runs are kept')
    return _build(document["name"], document, Path(folder).resolve(), parameters or {}, mistakes)


def job_name(path: Path) -> str:
    """Return the job's name. This needs no parameters, and none of the files that the job names."""
    return _read_file(path)[0]


def lenient_name(path: Path) -> str:
    """Return the name of a job that may have mistakes anywhere else."""
    root, mistakes = _job_document(path)
    written = root.value.get("name") if isinstance(root.value, dict) else None
    document = {"name": read_value(written, JOB["properties"]["name"], mistakes)} if written else {}
    mistakes.raise_if_any()
    return name_of(document, path)


def declared_parameters(path: Path) -> dict[str, Value | None]:
    """Return the job's parameters with their defaults."""
    return dict(_read_file(path)[1].get("parameters", {}))


def _job_document(path: Path, draft: str | None = None) -> tuple[DocumentNode, Mistakes]:
    root, mistakes = read_document(path, draft)
    if isinstance(root.value, dict) and "tasks" in root.value:
        raise mistakes.fatal(root.value["tasks"].key_place, "this is a workflow, not a job", "use dqdl workflow")
    return root, mistakes


def _read_file(path: Path, draft: str | None = None) -> tuple[str, Section, Mistakes]:
    root, mistakes = _job_document(path, draft)
    document = _validated(root, mistakes)
    return name_of(document, path), document, mistakes


def _validated(root: DocumentNode, mistakes: Mistakes) -> Section:
    document: Section = read_value(root, JOB, mistakes)
    mistakes.raise_if_any()
    return document


def _build(name: str, document: Section, folder: Path, given: Parameters, mistakes: Mistakes) -> Job:
    declared, sections = document.get("parameters", {}), document.get("steps") or {}
    filler = Filler(folder, bind(declared, given), mistakes)
    written = _target_sections(document, mistakes)
    sources = {each: read_source(each, document["sources"], filler) for each in document["sources"]}
    outputs = [output for each, section in sections.items() for output in _outputs(each, section)]
    reader = StepReader(name, [*sources, *outputs], list(written), filler)
    steps = {each: step for each, section in sections.items() if (step := reader.read(each, section))}
    targets = {each: _target(each, section, reader, filler) for each, section in written.items()}
    if not targets and not any("check" in section for section in sections.values()):
        mistakes.add(document.place, 'the job neither writes nor checks anything: it needs "targets"')
    if document.get("timeout") is not None and not seconds(document["timeout"]):
        mistakes.add(document.at("timeout"), "a timeout must be longer than nothing")
    check_engine(document, filler)
    master = filler.text(document, "master")
    mistakes.raise_if_any()
    job = Job(
        name,
        filler.folder,
        sources,
        _in_order(steps, sections, mistakes),
        targets,
        filler.parameters,
        document.get("retries", 0),
        seconds(document.get("retry_delay", "1s")),
        seconds(document["timeout"]) if "timeout" in document else None,
        document.get("keep_runs"),
        document.get("catalog"),
        read_alerts(document),
        document.get("engine", "polars"),
        master,
        keep_samples=document.get("keep_samples", False),
        given=_as_stored(given, declared, filler),
    )
    targets = {each: _with_quarantine(job, each, written[each], mistakes) for each in targets}
    job = with_queue(replace(job, targets=targets), document, mistakes)
    mistakes.raise_if_any()
    return job


def _as_stored(given: Parameters, declared: Mapping[str, Value | None], filler: Filler) -> dict[str, GivenParameter]:
    """Only values that a run's record or the job's file shows anyway are kept. Others may be data."""
    values = {name: filler.parameters[name] for name in given}
    defaults = {name for name, value in values.items() if value == declared[name]}
    secrets = filler.secrets()
    shown = (filler.shown() | defaults) - secrets
    return {
        name: GivenParameter(
            as_text(value) if name in shown else None, digest=None if name in secrets else _digest(value)
        )
        for name, value in values.items()
    }


def _digest(value: Value) -> str:
    """It is short, so that it fits many values."""
    return hashlib.sha256(ascii(as_text(value)).encode()).hexdigest()[:8]


def _target_sections(document: Section, mistakes: Mistakes) -> dict[str, Section]:
    """Sources and steps need names of their own. A target that shares one goes by NAME-target."""
    taken: set[str] = set()
    targets = {}
    for kind in ("sources", "steps", "targets"):
        for written, section in (document.get(kind) or {}).items():
            name = f"{written}-target" if kind == "targets" and written.lower() in taken else written
            if name.lower() in taken:
                mistakes.add(document[kind].key_at(written), f'"{name}" is already the name of something else')
            taken.add(name.lower())
            if kind == "targets":
                targets[name] = section
    return targets


def _outputs(name: str, section: Section) -> list[str]:
    return [f"{name}.{group}" for group in (*section["route"], DEFAULT_GROUP)] if "route" in section else [name]


def _target(name: str, section: Section, reader: StepReader, filler: Filler) -> Target:
    if "key" not in section:
        for key in section.keys() & {"on_duplicate", "quarantine", "max_quarantine"}:
            filler.mistakes.add(section.key_at(key), f'on a target, "{key}" goes with a "key"')
    elif "quarantine" in section and section.get("on_duplicate") == "halt":
        filler.mistakes.add(section.key_at("quarantine"), "nothing is quarantined if duplicates halt")
    return Target(
        name,
        reader.node(section["input"], section.at("input")),
        read_destination(section, filler),
        names(section.get("key")),
        read_quarantine(section, filler),
        share(section.get("max_quarantine", "50%")),
        section.get("drained", False),
    )


def _with_quarantine(job: Job, name: str, section: Section, mistakes: Mistakes) -> Target:
    """Duplicates with no quarantine of their own share that of the nearest gate."""
    target = job.targets[name]
    if target.quarantine or section.get("on_duplicate") != "quarantine":
        return target
    shared = next(filter(None, map(job.quarantines.get, job.upstream(name))), None)
    if shared is None:
        mistakes.add(section.at("on_duplicate"), "duplicates have nowhere to go", "add quarantine: {path: FOLDER}")
    return replace(target, quarantine=shared)


def _in_order(steps: Mapping[str, Step], sections: Mapping[str, Section], mistakes: Mistakes) -> dict[str, Step]:
    needs = {
        name: [producer(each) for each in (*step.inputs, *getattr(step.settings, "references", {}).values())]
        for name, step in steps.items()
    }
    try:
        return {name: steps[name] for name in TopologicalSorter(needs).static_order() if name in steps}
    except CycleError as error:
        cycle = error.args[1]
        raise mistakes.fatal(sections[cycle[0]].place, f"these steps form a cycle: {' -> '.join(cycle)}") from None
