"""The way from a gate to the targets, and whether rows can take it without the rest of their delivery."""

from __future__ import annotations

from typing import NamedTuple

from catalog_adapter.jobs.definition.model import Job, Step, producer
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
            return _is_row_by_row(step.settings, own)
        case "python":
            return not others and job.engine == "polars"
        case "filter" | "derive" | "route":
            texts = [step.settings] if step.transform == "filter" else step.settings.values()
            return all(_is_row_by_row(f"select ({text.rstrip().rstrip(';')}\n) from t", "t") for text in texts)
    return step.transform in _ROW_BY_ROW


def _is_row_by_row(query: str, table: str) -> bool:
    """Whether the query reads the table once, and gives for each of its rows what it would give for that row alone."""
    from sqlglot import exp

    from dqdl.sql.functions.registry import AGGREGATES
    from dqdl.sql.parser import parse_query, table_name

    tree = parse_query(query).tree

    def is_aggregate(node: exp.Expr) -> bool:
        return isinstance(node, exp.Anonymous) and node.name.lower() in AGGREGATES

    def holds_for(name: str) -> bool:
        uses = [node for node in tree.find_all(exp.Table) if table_name(node).lower() in (name, producer(name))]
        return len(uses) == 1 and holds_above(uses[0])

    def holds_above(node: exp.Expr) -> bool:
        clause = node.parent
        if isinstance(clause, exp.CTE):
            return holds_for(clause.alias.lower())
        if isinstance(clause, exp.Subquery):
            return holds_above(clause)
        if not isinstance(clause, exp.From | exp.Join) or not isinstance(select := clause.parent, exp.Select):
            return clause is None
        joins = select.args.get("joins") or []
        is_looked_up = isinstance(clause, exp.Join) and bool(clause.side or clause.kind in ("SEMI", "ANTI"))
        own = select.walk(prune=lambda each: each is not select and isinstance(each, exp.Query | exp.With))
        return not (
            is_looked_up
            or any(join.side in ("RIGHT", "FULL") for join in joins)
            or any(select.args.get(key) for key in ("group", "having", "distinct", "limit", "offset", "qualify"))
            or any(isinstance(each, exp.Window | exp.AggFunc) or is_aggregate(each) for each in own)
        ) and holds_above(select)

    return holds_for(table.lower())
