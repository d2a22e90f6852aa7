"""Targets that would load the rows which a gate reports as quarantined."""

from __future__ import annotations

from collections.abc import Mapping

from catalog_adapter.jobs.definition.model import Job, Step, producer
from catalog_adapter.jobs.definition.rulesets import quarantines_rows
from catalog_adapter.runtime.document import Mistakes
from catalog_adapter.runtime.validator import Section
from dqdl.validation import parse

_MAKING_ROWS = ("aggregate", "sql", "python")  # their rows need not be those of their inputs


def check_bypasses(job: Job, targets: Mapping[str, Section], mistakes: Mistakes) -> None:
    """Refuse a gate that quarantines rows and feeds no target, while a target takes those rows from before it."""
    feeding = {node for name in job.targets for node in job.upstream(name)}
    for gate in (step for step in job.steps.values() if step.transform == "check" and step.name not in feeding):
        if not (gate.settings.quarantine and quarantines_rows(parse(gate.settings.rules))):
            continue
        for name in (name for name, target in job.targets.items() if _takes_rows_of(job, target.input, gate)):
            mistakes.add(
                targets[name].at("input"),
                f'the gate "{gate.name}" feeds no target, so this would load the rows that it quarantines',
                f'take the rows from "{gate.name}" or, if they are all to load, label its rules "on_fail"="warn"',
            )


def _takes_rows_of(job: Job, node: str, gate: Step) -> bool:
    """Whether the node is made from the gate's input, or has those very rows. Two branches may share no row."""
    (checked,) = gate.inputs
    return checked in _origins(job, node, ()) or node in _origins(job, checked, _MAKING_ROWS)


def _origins(job: Job, node: str, barriers: tuple[str, ...]) -> list[str]:
    """Return the node and those above it, as far as these transforms. A route's groups are told apart."""
    found = [node]
    for name in found:
        if (step := job.steps.get(producer(name))) and step.transform not in barriers:
            is_filter = step.transform == "join" and step.settings.get("how") in ("semi", "anti")
            found += [each for each in (step.inputs[:1] if is_filter else step.inputs) if each not in found]
    return found
