"""Which columns come through a job's steps with their values, and what the others are made from.

Names are in lower case.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from catalog_adapter.jobs.definition.model import Job, Step, producer
from catalog_adapter.jobs.identifiers import enclosed
from catalog_adapter.jobs.row_rules import is_row_by_row
from catalog_adapter.runtime.parameters import names
from dqdl.common.names import find_column


class Leg(NamedTuple):
    """A step on some rows' way."""

    step: Step
    place: int  # of the input by which they come
    output: str  # by which they leave


class Formula(NamedTuple):
    reads: frozenset[str]
    sql: str | None = None  # if that gives the value from one row
    is_copy: bool = False


def ways(job: Job, node: str, start: str | None = None) -> Iterator[list[Leg]]:
    """Yield each way by which rows come to the node: from the step `start`, or else from a source that is no lookup."""
    if (name := producer(node)) == start or name not in job.steps:
        yield []
        return
    step = job.steps[name]
    if start:
        places = [at for at, each in enumerate(step.inputs) if start in job.upstream(each)]
    else:
        places = [at for at, each in enumerate(step.inputs) if step.transform == "union" or is_bookmarked(job, each)]
        places = places or [_leading(step)]
    for place in places:
        for way in ways(job, step.inputs[place], start):
            yield [*way, Leg(step, place, node)]


def _leading(step: Step) -> int:
    """Return the place of the input for whose rows the others are looked up."""
    from sqlglot import exp

    from dqdl.sql.parser import parse_query, table_name

    if step.transform != "sql":
        return int(step.transform == "join" and step.settings.get("how") == "right")
    inputs = [each.lower() for each in step.inputs]
    tables = parse_query(step.settings).tree.find_all(exp.Table)
    first = (table_name(each).lower() for each in tables if isinstance(each.parent, exp.From))
    return next((inputs.index(each) for each in first if each in inputs), 0)


def is_bookmarked(job: Job, node: str) -> bool:
    return any(job.sources[name].bookmark for name in job.upstream(node) if name in job.sources)


def name_at_end(way: Sequence[Leg], name: str, columns: Collection[str], *, even_changed: bool = False) -> str | None:
    """Return which of the final `columns` has this column's values or, if `even_changed`, took its place."""
    found = [name.lower()]
    for leg in way:
        found = [new for old in found for new in names_after(leg, old, even_changed=even_changed)]
    return next(filter(None, (find_column(each, columns) for each in found)), None)


def names_after(leg: Leg, name: str, *, even_changed: bool = False) -> list[str]:
    """Return the names under which a column may come out of the step with its values. A cast loses none."""
    step, settings = leg.step, leg.step.settings
    match step.transform:
        case "select" | "drop":
            return [name] * ((name in map(str.lower, names(settings))) == (step.transform == "select"))
        case "rename":
            renames = {old.lower(): new.lower() for old, new in settings.items()}
            return [renames[name]] if name in renames else [name] * (name not in renames.values())
        case "apply_mapping":
            fields = (field for old, field in settings.items() if old.lower() == name)
            return [((field.get("to") if isinstance(field, Mapping) else field) or name).lower() for field in fields]
        case "join" if leg.place:
            return [prefixed(step, name), name]
    made = formulas(step)
    copies = [new for new, each in made.items() if each.is_copy and name in each.reads]
    is_kept = name not in made or (even_changed and name in made[name].reads)
    return list(dict.fromkeys([name] * is_kept + copies))


def prefixed(join: Step, name: str) -> str:
    """Return what a join calls a right column whose name is taken."""
    return f"{join.inputs[1].replace('.', '_')}_{name}".lower()


def formulas(step: Step) -> dict[str, Formula]:
    """Return the columns that the step computes."""
    match step.transform:
        case "derive":
            return {name.lower(): _formula(text) for name, text in step.settings.items()}
        case "aggregate":
            return {name.lower(): Formula(frozenset()) for name in step.settings["columns"]}
        case "sql":
            return _aliases(step)
    return {}


def join_keys(step: Step, place: int) -> frozenset[str]:
    """Return the columns by which a join, or a query's joins, match the rows of this input."""
    from sqlglot import exp

    from dqdl.sql.parser import parse_query

    if step.transform == "join":
        on = step.settings["on"]
        return frozenset(map(str.lower, (on.values() if place else on) if isinstance(on, Mapping) else names(on)))
    joins = parse_query(step.settings).tree.find_all(exp.Join)
    parts = [part for join in joins for part in (join.args.get("on"), *(join.args.get("using") or ())) if part]
    return frozenset(each.name.lower() for part in parts for each in part.find_all(exp.Identifier))


def selects(step: Step, table: str, name: str) -> bool:
    """Whether the step's query may give this column of that input."""
    from sqlglot import exp

    from dqdl.sql.parser import parse_query, table_name

    tree = parse_query(step.settings).tree
    own = {each.alias_or_name.lower() for each in tree.find_all(exp.Table) if table_name(each).lower() == table.lower()}
    values = [each for select in tree.find_all(exp.Select) for each in select.expressions]
    columns = (each for value in values for each in value.find_all(exp.Column))
    return any(isinstance(each, exp.Star) for each in values) or any(
        each.name.lower() in (name, "*") and each.table.lower() in ("", *own) for each in columns
    )


def reads_of(expression: str) -> frozenset[str]:
    return _formula(expression).reads


def _formula(text: str) -> Formula:
    from sqlglot import exp

    from dqdl.sql.parser import parse_query

    query = f"select {enclosed(text)} from t"
    value = parse_query(query).tree.expressions[0].unnest()
    reads = frozenset(part.name.lower() for each in value.find_all(exp.Column) for part in each.parts)
    return Formula(
        reads, text if is_row_by_row(query, "t") else None, isinstance(value, exp.Column) and not value.table
    )


def _aliases(step: Step) -> dict[str, Formula]:
    from sqlglot import exp

    from dqdl.sql.analysis.constructs import spelling
    from dqdl.sql.parser import parse_query

    tree, found = parse_query(step.settings).tree, dict[str, Formula]()
    is_plain = len(list(tree.find_all(exp.Select, exp.Join, exp.Group))) == 1  # so each value is as a derive's
    for alias in reversed(list(tree.find_all(exp.Alias))):  # the innermost first
        reads = {each.name.lower() for each in alias.find_all(exp.Column)}
        is_copy = isinstance(alias.this.unnest(), exp.Column) and not reads & found.keys()
        inner = (found[name].reads for name in reads if name in found)
        sql = _formula(spelling(alias.this)).sql if is_plain and isinstance(alias.parent, exp.Select) else None
        found[alias.alias.lower()] = Formula(frozenset(reads.union(*inner)), sql, is_copy)
    return found
