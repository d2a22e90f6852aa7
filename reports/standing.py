"""How everything in a workspace stands now: its datasets, folded by table, and all that needs attention."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from dqdl.common.numbers import counted
from dqdl.history.records import DatasetSummary, RunSummary
from dqdl.verdicts.rule_results import Status
from reports.outcomes import RuleOutcome, StatusCounts
from reports.past import RunBar
from reports.phrases import day
from reports.pipelines import FOLDER, Pipeline
from reports.readings import Reading

_PART = re.compile(r"(.+?)\[.*\]", re.DOTALL)  # as in shop.orders[day=*]
_FEWEST_RUNS, _RECENT_GAPS, RECENT_RUNS = 4, 14, 40
_SHORTEST_SILENCE, _LONG_WEEKEND, _MONTH = timedelta(days=1), timedelta(days=4), timedelta(days=32)


class Concern(NamedTuple):
    """Something that needs attention."""

    status: Status
    kind: tuple[str, str]  # a noun and its state, by which the headline counts it
    subject: str
    address: str
    problem: str
    rules: Sequence[tuple[str, str]] = ()  # the sentences of those to blame, with their addresses
    owners: Sequence[str] = ()


class DatasetEntry(NamedTuple):
    dataset: DatasetSummary
    address: str
    steps: Sequence[RunBar]  # oldest first
    times: Sequence[datetime]  # of its runs, oldest first, however few of them are shown
    deciding: RunSummary  # the run that says how it stands, which the rest are of
    totals: StatusCounts
    rules: Sequence[tuple[RuleOutcome, Reading]]  # the worst first
    key: str | None

    @property
    def status(self) -> Status:
        return self.totals.status

    @property
    def owners(self) -> list[str]:
        """The one with the most rules first."""
        return _owners(rule for rule, _ in self.rules)


class Family(NamedTuple):
    """A table's own checks, and those of its partitions."""

    name: str
    members: Sequence[DatasetEntry]  # the worst first

    @property
    def owners(self) -> list[str]:
        return _owners(rule for each in self.members for rule, _ in each.rules)


def _owners(rules: Iterable[RuleOutcome]) -> list[str]:
    named = Counter(owner for rule in rules if (owner := rule.labels.get("owner", "").strip()))
    return [owner for owner, _ in named.most_common()]


def severity(status: Status) -> int:
    return list(Status).index(status)


def gates_of(pipeline: Pipeline, entries: Sequence[DatasetEntry]) -> list[DatasetEntry]:
    return [each for each in entries if pipeline.has_gate(each.dataset.name, each.key)]


def by_owner(entries: Sequence[DatasetEntry]) -> dict[str, list[Family]]:
    """Return the tables of each owner, the worst first. Those of nobody come last."""
    members, groups = defaultdict(list), defaultdict(list)
    for entry in sorted(entries, key=lambda each: severity(each.status)):
        members[part[1] if (part := _PART.fullmatch(entry.dataset.name)) else entry.dataset.name].append(entry)
    for family in (Family(*each) for each in members.items()):
        groups[next(iter(family.owners), "")].append(family)
    return dict(sorted(groups.items(), key=lambda each: (not each[0], each[0].casefold())))


def concerns(entries: Sequence[DatasetEntry], pipelines: Sequence[Pipeline], now: datetime) -> Iterator[Concern]:
    gates = {each.dataset.name: pipeline for pipeline in pipelines for each in gates_of(pipeline, entries)}
    for pipeline in pipelines:
        yield from _of_pipeline(pipeline, gates_of(pipeline, entries), now)
    for entry in entries:
        if not (job := gates.get(entry.dataset.name)):
            yield from _of_dataset(entry, now)
        elif entry.status is Status.WARN and not job.is_failing:  # what a gate refuses, its job answers for
            yield _failing(entry)


def _troubles(entries: Iterable[DatasetEntry]) -> tuple[list[tuple[str, str]], list[str]]:
    found = [(each, *pair) for each in entries for pair in each.rules if not pair[0].passed]
    links = [(said.sentence, f"runs/{each.deciding.id}.html#rule-{rule.key}") for each, rule, said in found]
    return links, _owners(rule for _, rule, _ in found)


def _failing(entry: DatasetEntry) -> Concern:
    rules, owners = _troubles([entry])
    kind = "dataset", "with warnings" if entry.status is Status.WARN else "failing"
    page, problem = f"runs/{entry.deciding.id}.html", entry.totals.sentence
    if entry.deciding.id != entry.dataset.latest.id:
        problem += " What has passed since was other data, or other rules."
    return Concern(entry.status, kind, entry.dataset.name, page, problem, rules, owners or entry.owners)


def _of_dataset(entry: DatasetEntry, now: datetime) -> Iterator[Concern]:
    if entry.status is not Status.PASS:
        yield _failing(entry)
    if is_stale(entry.times, now):
        problem = f"It has not been checked since {_last_day(entry.times, now)}, which is unusually long."
        yield Concern(
            Status.WARN, ("check", "gone stale"), entry.dataset.name, entry.address, problem, (), entry.owners
        )


def _of_pipeline(pipeline: Pipeline, gates: Sequence[DatasetEntry], now: datetime) -> Iterator[Concern]:
    latest, owners = pipeline.latest, _owners(rule for each in gates for rule, _ in each.rules)
    page = f"{FOLDER}/{latest.page}"
    if pipeline.is_failing:
        rules, blamed = _troubles(each for each in gates if latest.state == "halted" and each.status is Status.FAIL)
        kind = ("delivery", "late") if latest.state == "late" else (latest.kind, "failing")
        status = Status.ERROR if latest.status is Status.ERROR else Status.FAIL
        yield Concern(status, kind, latest.name, page, latest.outcome, rules, blamed or owners)
    elif pipeline.backlog.halted:
        problem = f"Halted, and not loaded since: {counted(pipeline.backlog.halted, 'delivery')}."
        yield Concern(Status.FAIL, ("job", "with halted deliveries"), latest.name, page, problem, (), owners)
    if rows := pipeline.backlog.quarantined:
        problem = f"Waiting in quarantine to be released or discarded: {counted(rows, 'row')}."
        yield Concern(Status.WARN, ("job", "with rows in quarantine"), latest.name, page, problem, (), owners)
    if is_stale(times := [run.started for run in pipeline.runs], now):
        problem = f"It has not run since {_last_day(times, now)}, which is unusually long."
        yield Concern(Status.WARN, (latest.kind, "gone stale"), latest.name, page, problem, (), owners)


def _last_day(times: Sequence[datetime], now: datetime) -> str:
    return day(max(time for time in times if time <= now))


def is_stale(times: Sequence[datetime], now: datetime) -> bool:
    """Whether the silence is twice the longest of late, which allows for weekends.

    A gap that came only once was an outage, unless it may be the first weekend, or the first month of runs in bursts.
    """
    times = sorted(time for time in times if time <= now)[-RECENT_RUNS:]
    if len(times) < _FEWEST_RUNS:
        return False
    gaps = [later - earlier for earlier, later in pairwise(times)]
    plausible = _LONG_WEEKEND if len({time.date() for time in times}) >= _FEWEST_RUNS else _MONTH
    usual = max(gap if gap <= plausible else min(gap, sorted(gaps)[-2]) for gap in gaps[-_RECENT_GAPS:])
    return now - times[-1] > max(2 * usual, _SHORTEST_SILENCE)


def headline(found: Sequence[Concern]) -> str:
    """Return every kind of concern with its number, the worst first."""
    kinds = Counter(each.kind for each in found)
    return ", ".join(f"{counted(count, noun)} {state}" for (noun, state), count in kinds.items())
