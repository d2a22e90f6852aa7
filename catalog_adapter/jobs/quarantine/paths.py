"""The way from a gate to the targets, and whether rows can take it without the rest of their delivery."""

from __future__ import annotations

from typing import NamedTuple

from catalog_adapter.jobs.definition.model import Job, Step
from catalog_adapter.jobs.row_rules import is_row_by_row
from catalog_adapter.jobs.steps.transforms import KEEPING_ROWS
from catalog_adapter.runtime.advice import REPLACE
from catalog_adapter.runtime.errors import RefusalError

_ROW_BY_ROW = (*KEEPING_ROWS, "check")
_JOINS_BY_SIDE = (("inner", "left", "semi", "anti"), ("inner", "right"))


class Path(NamedTuple):
    start: str  # the node whose rows the owner takes
    gates: list[str]
    targets: list[str]
    unfed: list[tuple[str, str]]  # unions, with the inputs whose rows are loaded already


def path_from(job: Job, owner: str) -> Path:
    """Raises RefusalError if a step on the way would give other rows for a part than it gives as part of the whole."""
    if owner in job.targets:
        return Path(job.targets[owner].input, [], [owner], [])
    if owner not in job.steps or job.steps[owner].transform != "check":
        raise RefusalError(
            f'the gate "{owner}" quarantined these rows, and the job no longer has it; give it that name again'
        )
    targets = [name for name in job.targets if owner in job.upstream(name)]
    below = [step for name, step in job.steps.items() if owner in job.upstream(name)]
    unfed = []
    for step in below[1:]:
        if step.transform != "check" and not any(step.name in job.upstream(name) for name in targets):
            continue
        others = [name for name in step.inputs if owner not in job.upstream(name)]
        if step.transform == "union" and step.settings == "all":
            unfed += [(step.name, name) for name in others]
        elif not _takes_rows_singly(job, step, others):
            raise RefusalError.advising(
                f'the step "{step.name}" works on a whole delivery, so single rows cannot follow it through. '
                "Correct the delivery's file, and run the job with ",
                REPLACE.later,
            )
        elif step.transform == "python" and not step.row_by_row:
            raise RefusalError(
                f'the function of "{step.name}" may give other rows for a part of a delivery than for the whole. '
                "If it treats each row by itself, give that step `row_by_row: true`"
            )
    return Path(job.steps[owner].inputs[0], [step.name for step in below if step.transform == "check"], targets, unfed)


def _takes_rows_singly(job: Job, step: Step, others: list[str]) -> bool:
    """`others` are its inputs that the rows do not reach. They must be whole tables, to look values up in."""
    above = (job.sources.get(name) for other in others for name in job.upstream(other))
    if any(source and source.bookmark for source in above) or len(step.inputs) - len(others) > 1:
        return False
    (own,) = (name for name in step.inputs if name not in others)
    match step.transform:
        case "join":
            return step.settings.get("how", "inner") in _JOINS_BY_SIDE[step.inputs.index(own)]
        case "sql":
            return is_row_by_row(step.settings, own)
        case "python":
            return not others and job.engine == "polars"
        case "filter" | "derive" | "route":
            texts = [step.settings] if step.transform == "filter" else step.settings.values()
            return all(is_row_by_row(f"select ({text.rstrip().rstrip(';')}\n) from t", "t") for text in texts)
    return step.transform in _ROW_BY_ROW
