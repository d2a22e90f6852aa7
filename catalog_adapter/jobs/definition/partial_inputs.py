"""Steps whose result depends on rows that a bookmarked source gave in other deliveries."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from catalog_adapter.jobs.definition.model import Job, Step
from catalog_adapter.jobs.definition.rulesets import aliases_in
from catalog_adapter.jobs.identifiers import enclosed
from dqdl.validation import parse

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
                matching = [rule for rule in leaves if rule.where or rule.type not in _ON_WHOLE_TABLES]
                if alias.lower() in aliases_in(matching, [alias.lower()]):
                    yield step, alias, others


def filters_by_bookmarks(job: Job) -> Iterator[tuple[Step, list[str]]]:
    """Find each step that loads the rows of a whole table by whether a bookmarked source has them.

    What a semi join finds in each delivery adds up to all the matches, unless the target overwrites.
    """
    for step in job.steps.values():
        partial = {each.lower() for each in _partial_inputs(job, step)}
        if step.transform not in ("join", "sql") or not 0 < len(partial) < len(step.inputs):
            continue
        if step.transform == "sql":
            kept, filters = _outline(step.settings).filters()
        else:
            left, right = ({each.lower()} for each in step.inputs)
            how = step.settings.get("how")
            kept, filters = left, [(right, how == "anti")] if how in ("semi", "anti") else []
        negations = [is_negated for tables, is_negated in filters if tables & partial]
        spoiled = (any(negations) or mode.startswith("overwrite") for mode in _modes(job, step))
        if negations and not kept & partial and any(spoiled):
            yield step, sorted(bookmarked_above(job, step.name))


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


def _modes(job: Job, start: Step) -> list[str]:
    """Return the modes of the targets that the step's rows reach, other than as a lookup table for new rows."""
    reached = set(start.outputs)
    for step in job.steps.values():
        is_lookup = step.transform in ("join", "sql") and not reached.issuperset(_partial_inputs(job, step))
        if reached.intersection(step.inputs) and not is_lookup:
            reached.update(step.outputs)
    return [target.destination.mode for target in job.targets.values() if target.input in reached]


def _outline(query: str) -> QueryTables:
    from catalog_adapter.jobs.definition.query_tables import QueryTables  # sqlglot is slow to import

    return QueryTables(query)
