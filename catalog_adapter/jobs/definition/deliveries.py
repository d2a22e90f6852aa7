"""What a job's file says of deliveries, and the ways of asking for them that would lose rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

from catalog_adapter.jobs.definition.model import Job, Source, Step
from catalog_adapter.jobs.definition.partial_inputs import (
    bookmarked_above,
    joins_of_bookmarks,
    references_to_bookmarks,
)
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
    for step, names, problem, help in _partial_matches(job):
        paired |= dict.fromkeys(names if len(names) > 1 else ())
        if not document.get("deliveries_pair_up"):
            advice = f"{help} or, if rows that match always come together, add deliveries_pair_up: true"
            mistakes.add(document["steps"][step.name].place, problem, advice)
        elif len({job.sources[name].delivery for name in names}) > 1:
            mistakes.add(document.at("deliveries_pair_up"), f'to pair up, {listed(names)} need the same "delivery"')
    return replace(job, on_halt=on_halt, paired=tuple(paired))


def _partial_matches(job: Job) -> Iterator[tuple[Step, list[str], str, str]]:
    """Find each step that would miss matches with earlier rows: its sources, the problem and a remedy."""
    missing, whole = "so this would miss matches with earlier ones", "leave the lookup table without a bookmark"
    for step, names in joins_of_bookmarks(job):
        yield step, names, f"{listed(names)} each give only their new rows, {missing}", whole
    for step, alias, others in references_to_bookmarks(job):
        problem = f'the reference "{alias}" has only the new rows of {listed(sorted(others))}, {missing}'
        names = sorted(others | bookmarked_above(job, step.name))
        yield step, names, problem, "refer to a second source that has the same data and no bookmark"
