"""Steps whose result depends on rows that a bookmarked source gave in other deliveries."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from catalog_adapter.jobs.definition.model import Job, Step
from catalog_adapter.jobs.definition.rulesets import aliases_in
from catalog_adapter.jobs.identifiers import enclosed
from dqdl.syntax.tree import Rule
from dqdl.validation import parse
from dqdl.validation.statements import statements_in

if TYPE_CHECKING:
    from catalog_adapter.jobs.definition.query_tables import QueryTables

# These match no rows, and so suit a reference such as the control totals that come with a delivery.
_ON_WHOLE_TABLES = ("AggregateMatch", "RowCountMatch", "SchemaMatch")


def bookmarked_above(job: Job, node: str) -> frozenset[str]:
    return frozenset(name for name in job.upstream(node) if name in job.sources and job.sources[name].bookmark)


def joins_of_bookmarks(job: Job) -> Iterator[tuple[Step, list[str]]]:
    """Find each step that matches the rows of one bookmarked source with those of another."""
    for step in job.steps.values():
        sides = {each.lower(): bookmarked_above(job, each) for each in step.inputs}
        if step.transform not in ("join", "sql") or len(set(filter(None, sides.values()))) < 2:
            continue
        for matched in [set(sides)] if step.transform == "join" else _outline(step.settings).meetings():
            if len(feeds := set(filter(None, map(sides.get, matched)))) > 1:
                yield step, sorted(frozenset().union(*feeds))


def references_to_bookmarks(job: Job) -> Iterator[tuple[Step, str, frozenset[str]]]:
    """Find each gate that looks rows up in bookmarked sources other than its own, with the alias and those sources."""
    nodes = {*job.sources, *(output for step in job.steps.values() for output in step.outputs)}
    for step in (step for step in job.steps.values() if step.transform == "check"):
        for alias, node in step.settings.references.items():
            if node in nodes and (others := bookmarked_above(job, node) - bookmarked_above(job, step.name)):
                leaves = parse(step.settings.rules).leaves()
                matching = [rule for rule in leaves if _matches_rows(rule)]
                if alias.lower() in aliases_in(matching, [alias.lower()]):
                    yield step, alias, others


def _matches_rows(rule: Rule) -> bool:
    from sqlglot import exp

    if rule.type != "CustomSql":
        return bool(rule.where) or rule.type not in _ON_WHOLE_TABLES
    return any(each.tree.find(exp.Join, exp.In, exp.Exists, exp.Intersect, exp.Except) for each in statements_in(rule))


def totalling_step(job: Job, target: str) -> str | None:
    """Return a step above the target that sums, counts or otherwise combines the rows of a bookmarked source."""
    for step in (job.steps[name] for name in job.upstream(target) if name in job.steps):
        if not (partial := {each.lower() for each in _partial_inputs(job, step)}):
            continue
        if step.transform == "aggregate":
            query = f"select {', '.join(map(enclosed, step.settings['columns'].values()))} from t"
            if _outline(query).totalled():
                return step.name
        elif step.transform == "sql" and _outline(step.settings).totalled() & partial:
            return step.name
    return None


def _partial_inputs(job: Job, step: Step) -> list[str]:
    return [each for each in step.inputs if bookmarked_above(job, each)]


def _outline(query: str) -> QueryTables:
    from catalog_adapter.jobs.definition.query_tables import QueryTables  # sqlglot is slow to import

    return QueryTables(query)
