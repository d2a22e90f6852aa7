"""Proposes a ruleset: surveys the data, lets each heuristic offer rules, and keeps within what Glue accepts."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from dqdl.common.numbers import counted
from dqdl.errors import UsageError
from dqdl.lint.glue_differences import MOST_CHARACTERS, MOST_RULES
from dqdl.sources.databases.sessions import one_snapshot
from dqdl.syntax.tree import Ruleset
from dqdl.vocabulary.table import TableInfo
from recommender import short_batches
from recommender.candidates import Brief, Candidate, Rank
from recommender.data.batch_columns import cut
from recommender.data.scan import read, scan
from recommender.data.trials import TrialResult, measure
from recommender.heuristics import HEURISTICS
from recommender.nodes import can_be_named, rule
from recommender.options import FALSE_ALARMS, LATEST_BATCHES, Period
from recommender.profiler import describe
from recommender.records import DataFinding, Profile, Proposal, Recommendation
from recommender.round_numbers import percent
from recommender.ruleset_file import CommentedRuleset, Draft, write
from recommender.survey.table import Survey


def fit(profile: Profile, ranked: Sequence[Proposal], basis: str) -> Draft:
    """Return a draft with as many of the first proposals as there is room for, put in the table's order."""
    places = {column.name: place for place, column in enumerate(profile.columns)}

    def with_first(count: int) -> Draft:
        kept = sorted(ranked[:count], key=lambda each: -1 if each.column is None else places[each.column])
        cut = "" if count == len(ranked) else " The least needed rules were left out, to stay within Glue's limits."
        return Draft(profile, tuple(kept), basis + cut)

    def is_too_long(count: int) -> bool:
        return len(write(with_first(count))) > MOST_CHARACTERS

    most = min(len(ranked), MOST_RULES)
    return with_first(max(1, bisect_left(range(most), True, key=is_too_long) - 1) if is_too_long(most) else most)


Measured = dict[Candidate, Sequence[TrialResult]]


def recommend(data_or_batches: object, **options: Any) -> Ruleset:
    """Return the ruleset that `propose` gives. Its `str` is the file, with a comment on each rule.

    Args:
        data_or_batches: One table, or a list of batches with the oldest first.
        **options: The keywords of `propose`.
    """
    return propose(data_or_batches, **options).ruleset


@one_snapshot()
def propose(
    data_or_batches: object,
    *,
    batch_by: str | None = None,
    period: Period | None = None,
    latest: int = LATEST_BATCHES,
    references: Mapping[str, object] | None = None,
    false_alarms: float = FALSE_ALARMS,
    freshness: bool = False,
    dynamic: bool = False,
    now: datetime | None = None,
) -> Recommendation:
    """Propose rules for the next batch, each with its evidence. The batches that were given pass them.

    Args:
        data_or_batches: One table, or a list of batches with the oldest first, in any form that `dqdl.evaluate` takes.
        batch_by: A column by which one table is cut into batches.
        period: The length of a batch where that column holds dates. By default a day.
        latest: How many of the batches that are cut in this way are kept.
        references: Other tables, by alias, whose keys the columns may refer to.
        false_alarms: The share of clean batches that the whole ruleset may fail, above 0 and at most 0.5.
        freshness: Add a rule on the data's age, which only the last batch has to pass.
        dynamic: Use rules that need a history of runs.
        now: The time at which that age is measured. One without a zone is in UTC.
    """
    if not 0 < false_alarms <= 0.5:
        raise UsageError(f"the share of false alarms must be above 0 and at most 0.5, not {false_alarms:g}")
    tables, notes = _batches(data_or_batches, batch_by, period, latest)
    referenced = {alias: read(source) for alias, source in (references or {}).items()}
    now = datetime.now(UTC) if now is None else now.replace(tzinfo=now.tzinfo or UTC)
    batches = scan(tables)
    short = short_batches.find([batch.rows for batch in batches])
    whole = [place for place in range(len(tables)) if place not in short]
    survey = Survey([batches[place] for place in whole])
    columns = list(filter(can_be_named, survey.columns))
    others = {alias: Survey(scan([table])) for alias, table in referenced.items()}
    brief = Brief(survey, columns, others, now, freshness, dynamic)
    offers = [each for heuristic in HEURISTICS for each in heuristic(brief)]
    candidates = sorted((each for each in offers if isinstance(each, Candidate)), key=lambda each: each.rank)
    measured = _measure(candidates[:MOST_RULES], [tables[place] for place in whole], referenced, now)
    proposals = _settle(brief, measured, false_alarms)
    if short:
        untried = {each.rule for each in candidates if each.tried_on == "none"}
        rules = [each.rule for each in proposals if each.rule not in untried]
        results = measure(rules, [tables[place] for place in short], referenced, now)
        proposals = [short_batches.excusing(each, short, results) for each in proposals]
    profile = describe(survey, notes)
    found = [
        *profile.findings,
        *(each for each in offers if isinstance(each, DataFinding)),
        *_findings(brief, measured),
    ]
    profile = replace(profile, findings=(*short_batches.findings(short, len(tables)), *_merged(found)))
    aliases = dict.fromkeys(each.reference for each in candidates if each.reference)
    draft = fit(profile, proposals, _basis(brief, notes, false_alarms, aliases))
    return Recommendation(profile, draft.proposals, len(tables), draft.basis, CommentedRuleset.of(draft))


def _batches(data: object, by: str | None, period: Period | None, latest: int) -> tuple[Sequence[Any], list[str]]:
    sources = data if isinstance(data, list | tuple) else [data]
    if not sources:
        raise UsageError("there is no batch to recommend from")
    if by is None:
        if period:
            raise UsageError("a period needs a column to cut the batches by")
        return [read(source) for source in sources], []
    if len(sources) > 1:
        raise UsageError("give several batches, or one table and a column to cut it by, but not both")
    if latest < 1:
        raise UsageError(f"at least 1 batch must be used, not {latest}")
    return cut(read(sources[0]), by, period, latest)


def _measure(
    candidates: Sequence[Candidate], tables: Sequence[TableInfo], references: Mapping[str, TableInfo], now: datetime
) -> Measured:
    measured: Measured = dict.fromkeys(candidates, ())
    for tried_on, batches in (("all", tables), ("latest", tables[-1:])):
        if chosen := [each for each in candidates if each.tried_on == tried_on]:
            results = measure([each.trial for each in chosen], batches, references, now)
            measured |= {each: results[each.trial] for each in chosen}
    return measured


def _risks(measured: Measured, false_alarms: float) -> dict[Candidate, float]:
    """Return each bound's part of the budget. The parts add up to it (Bonferroni's inequality).

    The one bound on volume guards against a whole sort of incident, and one mean among eighty against few, so a
    family's part grows only as the root of its size.
    """
    bounds: Counter[object] = Counter()
    for each, results in measured.items():
        bounds[each.family] += each.risks(results)
    parts = max(1, sum(map(math.sqrt, bounds.values())))
    return {each: false_alarms / parts / math.sqrt(max(1, bounds[each.family])) for each in measured}


def _settle(brief: Brief, measured: Measured, false_alarms: float) -> list[Proposal]:
    """Return the rules, most needed first."""
    risks = _risks(measured, false_alarms)
    settled = [(each.rank, found) for each in measured if (found := each.settle(measured[each], risks[each]))]
    keyed = {name for _, each in settled if each.rule.type == "IsPrimaryKey" for name in each.rule.arguments}
    settled = [pair for pair in settled if pair[1].rule.type != "IsComplete" or pair[1].column not in keyed]
    covered = keyed | {proposal.column for _, proposal in settled}
    for column in brief.columns:
        if column.name not in covered:
            exists = Proposal(rule("ColumnExists", column), column.name, "too little was seen to say more")
            settled.append((Rank.PRESENCE, exists))
    unique = {proposal.rule: proposal for _, proposal in sorted(settled, key=lambda pair: pair[0])}
    return list(unique.values())


def _findings(brief: Brief, measured: Measured) -> Iterator[DataFinding]:
    for column in brief.survey.columns:
        if not can_be_named(column):
            yield DataFinding((column.name,), "DQDL cannot write this column's name, so it has no rules; rename it")
    yield from filter(None, (candidate.finding(results) for candidate, results in measured.items()))


def _merged(findings: Sequence[DataFinding]) -> tuple[DataFinding, ...]:
    """Merge the findings. A later one, measured on all the rows, replaces the same one from the sample."""
    return tuple({(each.columns, each.message.partition(":")[0]): each for each in findings}.values())


def _basis(brief: Brief, notes: Sequence[str], false_alarms: float, aliases: Collection[str]) -> str:
    survey = brief.survey
    rows, count = counted(survey.rows, "row"), len(survey.batches)
    source = f"one batch of {rows}" if count == 1 else f"{count:,} batches with {rows} in all"
    sentences = [f"Recommended from {'; '.join([source, *notes])}."]
    if survey.sampled_rows < survey.rows:
        sentences.append(f"Rules were chosen on a sample of {survey.sampled_rows:,} rows and then measured on all.")
    sentences.append(
        f"They are for one batch at a time. Chance should fail at most {percent(false_alarms)} of clean ones; "
        "a real change, such as a new category, will fail more."
    )
    if count == 1:
        sentences.append("One batch cannot show how batches vary: several give better bounds.")
    if aliases:
        sentences.append(f"Check with {' '.join(f'--ref {alias}=DATA' for alias in aliases)}.")
    if brief.dynamic:
        sentences.append("Some rules need the history of runs: check with --dataset.")
    return " ".join(sentences)
