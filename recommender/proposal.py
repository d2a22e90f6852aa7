"""Proposes a ruleset: surveys the data, lets each heuristic offer rules, and keeps within what Glue accepts."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any, NamedTuple

from dqdl.common.numbers import counted
from dqdl.errors import UsageError
from dqdl.lint.glue_differences import MOST_RULES
from dqdl.sources.databases.sessions import one_snapshot
from dqdl.syntax.tree import Ruleset
from dqdl.vocabulary.table import TableInfo
from recommender import short_batches
from recommender.budget import fit, within_reason
from recommender.candidates import Brief, Candidate, Rank
from recommender.data.batch import Batch
from recommender.data.batch_columns import Cut, cut
from recommender.data.scan import read, scan
from recommender.data.trials import TrialResult, Trials
from recommender.data.typed_copies import alike
from recommender.heuristics import HEURISTICS
from recommender.nodes import can_be_named, rule
from recommender.options import FALSE_ALARMS, LATEST_BATCHES, Period
from recommender.profiler import describe
from recommender.records import DataFinding, Proposal, Recommendation
from recommender.round_numbers import percent
from recommender.ruleset_file import CommentedRuleset
from recommender.survey.table import Survey
from recommender.tiers import only_warns

_ON_NULLS = ("IsComplete", "Completeness")
_FEWEST_TO_BACKTEST, _HELD_OUT, _DRAWN_FROM = 8, 3, 10  # batches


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
    neighbours: Mapping[str, object] | None = None,
    false_alarms: float = FALSE_ALARMS,
    freshness: bool = False,
    dynamic: bool = False,
    backtest: bool = True,
    now: datetime | None = None,
) -> Recommendation:
    """Propose rules for the next batch, each with its evidence. The given batches that have rows pass them.

    Args:
        data_or_batches: One table, or a list of batches with the oldest first, in any form that `dqdl.evaluate` takes.
        batch_by: A column by which one table is cut into batches.
        period: The length of a batch where that column holds dates. By default a day.
        latest: How many of the batches that are cut in this way are kept.
        references: Other tables, by alias, whose keys the columns may refer to.
        neighbours: More tables, by alias, to which a column is taken to refer only if the names agree too.
        false_alarms: The share of clean batches that the whole ruleset may fail, above 0 and at most 0.5.
        freshness: Add a rule on the data's age, which only the last batch has to pass.
        dynamic: Use rules that need a history of runs.
        backtest: Given 8 batches or more, say how rules from the earlier ones would have done on the latest 3.
        now: The time at which that age is measured. One without a zone is in UTC.
    """
    if not 0 < false_alarms <= 0.5:
        raise UsageError(f"the share of false alarms must be above 0 and at most 0.5, not {false_alarms:g}")
    tables, notes, unit = batches_of(data_or_batches, batch_by, period, latest)
    now = datetime.now(UTC) if now is None else now.replace(tzinfo=now.tzinfo or UTC)
    asked, unasked = (
        {alias: read(each) for alias, each in (given or {}).items()} for given in (references, neighbours)
    )
    surveys = [{alias: Survey(scan([table])) for alias, table in given.items()} for given in (asked, unasked)]
    brief = Brief(Survey(()), (), surveys[0], surveys[1], now, freshness, dynamic, false_alarms)
    batches = scan(tables, copying=True)
    draw = partial(_draw, tables, batches, brief, Trials(unasked | asked, now))
    drawn = draw(places := range(len(tables)))
    profile = describe(drawn.brief.survey, notes)
    profile = replace(profile, findings=(*drawn.warnings, *_merged([*profile.findings, *drawn.findings])))
    basis = _basis(drawn.brief, notes, [alias for alias in drawn.trials.references if alias in asked])
    if backtest and len(tables) >= _FEWEST_TO_BACKTEST and not (dynamic or freshness):
        earlier, held_out = places[-_HELD_OUT - _DRAWN_FROM : -_HELD_OUT], places[-_HELD_OUT:]
        basis += f" {_backtest(draw(earlier), len(earlier), {place: tables[place] for place in held_out})}"
    draft = fit(profile, drawn.proposals, basis)
    return Recommendation(profile, draft.proposals, len(tables), draft.basis, CommentedRuleset.of(draft), unit)


class _Drawn(NamedTuple):
    brief: Brief
    proposals: list[Proposal]  # most needed first
    warnings: list[DataFinding]  # on short batches
    findings: list[DataFinding]
    trials: Trials  # with the other tables that the rules read


def _draw(tables: Sequence[Any], batches: Sequence[Batch], brief: Brief, trials: Trials, places: range) -> _Drawn:
    """Draw rules from the batches at these places. `brief` has the options, and lacks the survey."""
    short = short_batches.find([batches[place].rows for place in places])
    whole = [place for nth, place in enumerate(places) if nth not in short]
    survey = Survey([batches[place] for place in whole])
    brief = replace(brief, survey=survey, columns=list(filter(can_be_named, survey.columns)))
    offers = [each for heuristic in HEURISTICS for each in heuristic(brief)]
    candidates = sorted((each for each in offers if isinstance(each, Candidate)), key=lambda each: each.rank)
    referenced = {each.reference: trials.references[each.reference] for each in candidates if each.reference}
    trials = replace(trials, references=referenced, queries=[each.query for each in candidates if each.query])
    measured = _measure(candidates[:MOST_RULES], {place: tables[place] for place in whole}, batches, trials)
    proposals = _settle(brief, measured)
    if filled := {places[nth]: rows for nth, rows in short.items() if rows}:
        untried = {each.rule for each in candidates if each.tried_on == "none"}
        rules = [each.rule for each in proposals if replace(each.rule, labels=()) not in untried]
        results = trials.measure(rules, {place: tables[place] for place in filled})
        proposals = [short_batches.excusing(each, filled, results) for each in proposals]
    findings = [*(each for each in offers if isinstance(each, DataFinding)), *_findings(brief, measured)]
    return _Drawn(brief, proposals, list(short_batches.findings(short, len(places))), findings, trials)


def _backtest(drawn: _Drawn, drawn_from: int, tables: Mapping[int, Any]) -> str:
    """Return a sentence on how rules fare on batches that they were not drawn from."""
    rules = [each.written for each in drawn.proposals]
    bare = [replace(each, labels=()) for each in rules]  # as some have been tried already
    results = drawn.trials.measure(bare, tables)
    runs = list(zip(*(results[each] for each in bare), strict=True))
    stopped = sum(
        not all(each.passed or only_warns(rule) for each, rule in zip(run, rules, strict=True)) for run in runs
    )
    passed = sum(all(each.passed for each in run) for run in runs)
    return (
        f"Of the latest {len(runs)} batches, rules drawn in this way from the {drawn_from} before them would have "
        f"passed {passed}, warned on {len(runs) - passed - stopped} and stopped {stopped}."
    )


def batches_of(data: object, by: str | None, period: Period | None, latest: int) -> Cut:
    sources = data if isinstance(data, list | tuple) else [data]
    if not sources:
        raise UsageError("there is no batch to recommend from")
    if by is None:
        if period:
            raise UsageError("a period needs a column to cut the batches by")
        return Cut([read(source) for source in sources], [])
    if len(sources) > 1:
        raise UsageError("give several batches, or one table and a column to cut it by, but not both")
    if latest < 1:
        raise UsageError(f"at least 1 batch must be used, not {latest}")
    return cut(read(sources[0]), by, period, latest)


def _measure(
    candidates: Sequence[Candidate], tables: Mapping[int, TableInfo], batches: Sequence[Batch], trials: Trials
) -> Measured:
    """Measure each candidate on the batches that it must pass: on their typed copies, if those will do."""
    copies = alike({place: copy.table if (copy := batches[place].copy) else None for place in tables})
    measured: Measured = dict.fromkeys(candidates, ())
    measured |= _proven_by_samples(candidates, {place: batches[place] for place in tables}, trials)
    groups: defaultdict[tuple[str, bool], list[Candidate]] = defaultdict(list)
    for each in candidates:
        if each.tried_on != "none" and not measured[each]:
            groups[each.tried_on, each.reads_text or not copies].append(each)
    for (tried_on, is_as_given), chosen in groups.items():
        read = tables if is_as_given else copies
        places = list(read) if tried_on == "all" else [max(read)]
        results = trials.measure([each.trial for each in chosen], {place: read[place] for place in places})
        measured |= {each: results[each.trial] for each in chosen}
    return measured


def _proven_by_samples(candidates: Sequence[Candidate], batches: Mapping[int, Batch], trials: Trials) -> Measured:
    """Return the monotone candidates that every batch's sample passes, since its other rows cannot fail them."""
    if not (samples := alike({place: batch.sample for place, batch in batches.items()})):
        return {}
    monotone = [each for each in candidates if each.is_monotone]
    results = replace(trials, known={}).measure([each.trial for each in monotone], samples)
    return {each: results[each.trial] for each in monotone if all(result.passed for result in results[each.trial])}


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


def _settle(brief: Brief, measured: Measured) -> list[Proposal]:
    """Return the rules, most needed first."""
    risks = _risks(measured, brief.false_alarms)
    settled = [(each.rank, found) for each in measured for found in each.settle(measured[each], risks[each], brief)]
    keys = (each.rule for _, each in settled if each.rule.type == "IsPrimaryKey" and not only_warns(each.rule))
    keyed = {name for key in keys for name in key.arguments}
    settled = [pair for pair in settled if pair[1].rule.type not in _ON_NULLS or pair[1].column not in keyed]
    covered = keyed | {proposal.column for _, proposal in settled}
    for column in brief.columns:
        if column.name not in covered:
            exists = Proposal(rule("ColumnExists", column), column.name, "too little was seen to say more")
            settled.append((Rank.PRESENCE, exists))
    unique = {proposal.rule: (proposal, rank) for rank, proposal in sorted(settled, key=lambda pair: pair[0])}
    return within_reason(dict(unique.values()), len(brief.columns))


def _findings(brief: Brief, measured: Measured) -> Iterator[DataFinding]:
    for column in brief.survey.columns:
        if not can_be_named(column):
            yield DataFinding((column.name,), "DQDL cannot write this column's name, so it has no rules; rename it")
    yield from filter(None, (candidate.finding(results) for candidate, results in measured.items()))


def _merged(findings: Sequence[DataFinding]) -> tuple[DataFinding, ...]:
    """Merge the findings. A later one, measured on all the rows, replaces the same one from the sample."""
    return tuple({(each.columns, each.topic or each.message): each for each in findings}.values())


def _basis(brief: Brief, notes: Sequence[str], aliases: Collection[str]) -> str:
    survey = brief.survey
    rows, count = counted(survey.rows, "row"), len(survey.batches)
    source = f"one batch of {rows}" if count == 1 else f"{count:,} batches with {rows} in all"
    sentences = [f"Recommended from {'; '.join([source, *notes])}."]
    if survey.sampled_rows < survey.rows:
        sentences.append(f"Rules were chosen on a sample of {survey.sampled_rows:,} rows and then measured on all.")
    sentences.append(
        f"They are for one batch at a time. Chance should fail at most {percent(brief.false_alarms)} of clean ones; "
        "a real change, such as a new category, will fail more. Those labelled warn let the load through."
    )
    if count == 1:
        sentences.append("One batch cannot show how batches vary: several give better bounds.")
    if aliases:
        sentences.append(f"Check with {' '.join(f'--ref {alias}=DATA' for alias in aliases)}.")
    if brief.dynamic:
        sentences.append("Some rules need the history of runs: check with --dataset.")
    return " ".join(sentences)
