"""What a job's file says of deliveries, and the ways of asking for them that would lose rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

from catalog_adapter.jobs.definition.model import Job, Source, Step
from catalog_adapter.runtime.document import Mistakes
from catalog_adapter.runtime.parameters import seconds
from catalog_adapter.runtime.validator import Section
from dqdl.common.names import listed


def with_deliveries(source: Source, section: Section, mistakes: Mistakes) -> Source:
    for key in () if source.bookmark else section.keys() & {"delivery", "settle", "expect_within"}:
        mistakes.add(section.key_at(key), f'"{key}" is about what is new, which takes a bookmark', "add bookmark: true")
    if source.bookmark_keys and section.get("delivery", "run") != "run":
        mistakes.add(section.at("delivery"), "with bookmark_keys, a delivery is the rows that one run finds")
    if "lookback" in section and not source.bookmark_keys:
        mistakes.add(section.key_at("lookback"), '"lookback" goes with bookmark_keys')
    if "expect_within" in section and not seconds(section["expect_within"]):
        mistakes.add(section.at("expect_within"), "this must be longer than nothing")
    lookback = section.get("lookback")
    if lookback is not None:
        lookback = timedelta(seconds=seconds(lookback)) if isinstance(lookback, str) else Decimal(str(lookback))
    return replace(
        source,
        delivery=section.get("delivery", "run"),
        settle=seconds(section.get("settle", 0)),
        expect_within=seconds(section["expect_within"]) if "expect_within" in section else None,
        lookback=lookback,
    )


def with_queue(job: Job, document: Section, mistakes: Mistakes) -> Job:
    on_halt = document.get("on_halt", "wait")
    paired: dict[str, None] = {}
    for name, source in job.sources.items():
        if source.bookmark_keys and on_halt == "continue":
            mistakes.add(document.at("on_halt"), f'the rows of "{name}" load in the order of its bookmark_keys')
        fed = (target for target in job.targets.values() if name in job.upstream(target.name))
        if source.lookback is not None and (keyless := [each.name for each in fed if not each.key]):
            problem = f"a lookback needs a key in every target, and {listed(keyless)} has none"
            mistakes.add(document["sources"][name].key_at("lookback"), problem, "add key: [COLUMN]")
    for step, names in _joins_of_bookmarks(job):
        paired |= dict.fromkeys(names)
        if not document.get("deliveries_pair_up"):
            mistakes.add(
                document["steps"][step.name].place,
                f"{listed(names)} each give only their new rows, so this would miss matches with earlier ones",
                "leave the lookup table without a bookmark or, if rows that match always come together, "
                "add deliveries_pair_up: true",
            )
        elif len({job.sources[name].delivery for name in names}) > 1:
            mistakes.add(document.at("deliveries_pair_up"), f'to pair up, {listed(names)} need the same "delivery"')
    return replace(job, on_halt=on_halt, paired=tuple(paired))


def _joins_of_bookmarks(job: Job) -> Iterator[tuple[Step, list[str]]]:
    """Find each step that matches the rows of one bookmarked source with those of another."""
    for step in job.steps.values():
        sides = {each: _bookmarked_above(job, each) for each in step.inputs}
        if step.transform not in ("join", "sql") or len(set(filter(None, sides.values()))) < 2:
            continue
        for matched in [step.inputs] if step.transform == "join" else _matched_in(step):
            if len(feeds := set(filter(None, map(sides.get, matched)))) > 1:
                yield step, sorted(frozenset().union(*feeds))


def _bookmarked_above(job: Job, node: str) -> frozenset[str]:
    return frozenset(name for name in job.upstream(node) if name in job.sources and job.sources[name].bookmark)


def _matched_in(step: Step) -> Iterator[list[str]]:
    """Find the inputs that meet in each join, subquery, INTERSECT or EXCEPT. Those of a UNION never meet."""
    from sqlglot import exp

    from dqdl.sql.parser import parse_query, table_name

    tree = parse_query(step.settings).tree
    defined = {each.alias.lower(): each.this for each in tree.find_all(exp.CTE)}

    def tables_in(node: exp.Expr, seen: frozenset[str] = frozenset()) -> set[str]:
        inside = node.walk(prune=lambda each: isinstance(each, exp.With))
        names = {table_name(each).lower() for each in inside if isinstance(each, exp.Table)} - seen
        return names.union(*(tables_in(defined[name], seen | names) for name in names if name in defined))

    meetings = [each.parent for each in tree.find_all(exp.Join)] + list(tree.find_all(exp.Intersect, exp.Except))
    for query in tree.find_all(exp.Select):
        clause = query.find_ancestor(exp.From, exp.CTE, exp.Select)
        meetings += [clause] if isinstance(clause, exp.Select) else []
    for tables in map(tables_in, filter(None, meetings)):
        yield [each for each in step.inputs if each.lower() in tables]
