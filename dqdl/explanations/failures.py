"""Explains failing rows: a search in a sample, and then exact counts of what it found."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from dqdl.errors import RuleError
from dqdl.explanations.conditions import within
from dqdl.explanations.contrasts import FailureContrast
from dqdl.explanations.features import Conjunction, features_of, rows_of, without
from dqdl.explanations.records import ExplainedSegment, Explanation, Overlap, Pattern, RowSet, Stretch
from dqdl.explanations.samples import Answers, RowSample, Stratum, draw_sample, row_budget
from dqdl.explanations.search import search
from dqdl.explanations.stretches import StretchFinder, rows_in
from dqdl.explanations.targets import Failures, RowFilter, selects
from dqdl.vocabulary.engine import Engine
from dqdl.vocabulary.expressions import Expr, any_of
from dqdl.vocabulary.requests import Count

_FEWEST_TO_CALL_EVEN = 10
_FEWEST_TO_GATHER = 3  # a row and its copy are alike in everything, and are one fault
_LEAST_SHARE = 0.02  # of the failures
_LEAST_OVERLAP = 0.8  # of the rows that fail either of two rules
_FEWEST_ROWS_TAKEN = 300
_CASES_AT_ONCE = 60  # which bounds the sample's memory


class Case(NamedTuple):
    blank: Explanation
    failures: Failures
    blamed: Failures  # those that are searched for: of a rule by segment, the failures in its failing segments


@dataclass
class Places:
    """What a search found, yet to be counted."""

    segments: list[ExplainedSegment] = field(default_factory=list)
    stretches: list[Stretch] = field(default_factory=list)
    alike: list[int] = field(default_factory=list)  # the other cases that seem to have the same rows


def named(tests: Conjunction, row_filter: RowFilter) -> ExplainedSegment:
    where = within(row_filter.sql, " and ".join(test.sql for test in tests))
    return ExplainedSegment(where=where, columns=[test.feature.name for test in tests])


def explain_failures(engine: Engine, cases: Sequence[Case], row_count: int) -> list[Explanation]:
    starts = range(0, len(cases), _CASES_AT_ONCE)
    return [each for at in starts for each in _explain_together(engine, cases[at : at + _CASES_AT_ONCE], row_count)]


def _explain_together(engine: Engine, cases: Sequence[Case], row_count: int) -> list[Explanation]:
    """Explain the cases in two passes. The second is spared if there is nothing to count."""
    found = locate(engine, [case.blamed for case in cases], row_count, _FEWEST_TO_GATHER)
    requests = [each for case, places in zip(cases, found, strict=True) for each in _requests(case, places, cases)]
    answers = Answers(engine, requests)
    return [_counted(case, places, cases, answers) for case, places in zip(cases, found, strict=True)]


def locate(engine: Engine, cases: Sequence[Failures], row_count: int, fewest: int = 1) -> list[Places]:
    """Search each case's failing rows, all of them if the budget allows, against a sample of those that pass."""
    budget = row_budget(engine)
    filters = len({case.row_filter for case in cases})
    most_failing = max(min(budget // 2, budget // len(cases)), _FEWEST_ROWS_TAKEN)
    most_passing = max(budget // 2 // filters, _FEWEST_ROWS_TAKEN)
    if row_count <= budget:
        most_failing = most_passing = row_count
    failing = [Stratum.of(case.condition, case.failed, most_failing) for case in cases]
    passing = [_passing(case, bad, most_passing) for case, bad in zip(cases, failing, strict=True)]
    sample = draw_sample(engine, [*failing, *passing])
    features, finder = features_of(sample.columns), StretchFinder(engine, sample.numbers, row_count)
    found = [Places(alike=alike) for alike in _alike(sample, failing)]
    for case, places, bad, good in zip(cases, found, failing, passing, strict=True):
        if case.failed < fewest:
            continue
        rows = sample.taken[bad] | sample.taken[good]
        contrast = FailureContrast(sample.taken[bad][rows])
        # A column that fails on the same rows is another symptom, and not the cause.
        tested = [*case.tested, *(name for other in places.alike for name in cases[other].tested)]
        fit = search([each.among(rows) for each in without(features, tested)], contrast)
        places.stretches = finder.better_than(fit, contrast, rows)
        # Small segments are told only if there are no others, since the failures are then not even either.
        large = [each for each in fit.segments if rows_of(each)[contrast.labels].mean() >= _LEAST_SHARE]
        places.segments = [] if places.stretches else [named(each, case.row_filter) for each in large or fit.segments]
    return found


def _passing(case: Failures, failing: Stratum, wanted: int) -> Stratum:
    """Return the rows to set against the failing ones.

    Where it can, that is a sample of all rows, which the cases share and which spares a second test of each row.
    Its failing rows are known, because the larger share of `failing` has taken them too.
    """
    shared = Stratum.of(case.row_filter.scope, case.checked, wanted)
    if shared.share <= failing.share and 2 * case.failed <= case.checked:
        return shared
    return Stratum.of(case.row_filter.scope & ~case.condition, case.checked - case.failed, wanted)


def _alike(sample: RowSample, failing: Sequence[Stratum]) -> list[list[int]]:
    """Group the cases by their rows, and return for each the others of its group."""
    masks = [sample.taken[each] for each in failing]
    groups: list[list[int]] = []

    def overlap(one: int, other: int) -> float:
        fair = sample.draws < min(failing[one].share, failing[other].share)
        return float((masks[one] & masks[other] & fair).sum() / max(((masks[one] | masks[other]) & fair).sum(), 1))

    for at in range(len(failing)):
        group = next((each for each in groups if overlap(each[0], at) >= _LEAST_OVERLAP), None)
        if group is None:
            groups.append(group := [])
        group.append(at)
    others = {at: [other for other in group if other != at] for group in groups for at in group}
    return [others[at] for at in range(len(failing))]


def _selections(case: Case, places: Places) -> list[Expr]:
    scope = case.failures.row_filter.scope
    return [*(selects(each.where) for each in places.segments), *(scope & rows_in(each) for each in places.stretches)]


def _partners(places: Places, cases: Sequence[Case]) -> list[Case]:
    return [cases[other] for other in places.alike[:3]]


def _requests(case: Case, places: Places, cases: Sequence[Case]) -> Iterator[Count]:
    if selections := _selections(case, places):
        for where in (*selections, any_of(selections)):
            yield from (Count(where=where), Count(where=where & case.failures.condition))
    yield from (Count(where=case.failures.condition & other.failures.condition) for other in _partners(places, cases))


def _counted(case: Case, places: Places, cases: Sequence[Case], answers: Answers) -> Explanation:
    failing, failed, _, checked, _ = case.failures

    def counts(where: Expr) -> RowSet:
        bad = answers[Count(where=where & failing)]
        return RowSet(rows=answers[Count(where=where)], failed=bad, share=bad / failed)

    def overlap(other: Case) -> Overlap:
        both = answers[Count(where=failing & other.failures.condition)]
        return Overlap(other.blank.number, other.blank.rule, both, both == failed == other.failures.failed)

    whole, selections = RowSet(rows=checked, failed=failed, share=1.0), _selections(case, places)
    try:
        overlaps = list(map(overlap, _partners(places, cases)))
        measured = [vars(counts(where)) for where in selections]
        covered = counts(any_of(selections)) if selections else RowSet()
    except RuleError:  # its message may quote a segment's values
        return replace(case.blank, whole=whole, rest=whole, note="a segment stands out, but SQL cannot select it")
    segments = [replace(each, **found) for each, found in zip(places.segments, measured, strict=False)]
    stretches = [replace(each, **found) for each, found in zip(places.stretches, measured, strict=False)]
    pattern: Pattern = "all" if failed == checked else "few" if case.blamed.failed < _FEWEST_TO_CALL_EVEN else "even"
    return replace(
        case.blank,
        pattern="gathered" if selections else pattern,
        segments=sorted(segments, key=lambda each: -each.failed),
        stretches=sorted(stretches, key=lambda each: -each.failed),
        whole=whole,
        rest=RowSet(rows=checked - covered.rows, failed=failed - covered.failed, share=1 - covered.share),
        overlaps=overlaps,
    )
