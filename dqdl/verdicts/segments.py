"""A rule that is judged in each segment, and the one verdict that is made of theirs."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from dqdl.common.numbers import counted
from dqdl.errors import RuleError
from dqdl.history.rosters import Roster
from dqdl.rules.base import Evidence
from dqdl.rules.context import Context
from dqdl.syntax.tree import Composite, Rule
from dqdl.verdicts.expectations import Planned
from dqdl.verdicts.rule_results import SKIPPED, Outcome, RuleResult, SegmentResult, SegmentVerdicts
from dqdl.verdicts.segment_context import NO_SEGMENT, NamedSegment, SegmentContext
from dqdl.vocabulary.expressions import Choose
from dqdl.vocabulary.requests import REPEATS_SHOWN, ValueCounts
from dqdl.vocabulary.segments import within_segments

_NAMED = 3
_LONGEST_NAME = 120
_WORST_FIRST = (Outcome.FAIL, Outcome.ERROR, Outcome.PASS)


def plan_segmented(
    rule: Rule | Composite, columns: Sequence[str], run: Context, planner: Callable[[Context], Planned]
) -> Planned:
    """Plan the rule once, for every segment by these columns."""
    try:
        context = SegmentContext(run, columns)
    except RuleError as error:
        refusal = _error(rule, error)
        return Planned(lambda: refusal)
    planned = planner(context)

    def judge_in(segment: NamedSegment) -> SegmentResult:
        context.current = segment
        return SegmentResult(*segment, _within(planned.judge(), segment.name))

    def judge() -> RuleResult:
        try:
            present, roster = context.segments()
        except RuleError as error:
            return _error(rule, error)
        absent = (judge_in(NamedSegment(name, (), 0)) for name in roster.vanished)
        results = [*map(judge_in, present), *(each for each in absent if _has_verdict_without_rows(each.result))]
        if not results:  # with no segment to fail, an empty table would pass any rule
            return replace(judge_in(NO_SEGMENT).result, segments=SegmentVerdicts(roster, ()))
        results.sort(key=lambda each: (_WORST_FIRST.index(each.result.outcome), -each.result.miss, -each.rows))
        failing = context.rows_of(each.values for each in results if each.rows and not each.result.passed)
        return _combined(SegmentVerdicts(roster, results, failing), context)

    return Planned(judge, planned.row_outcome and within_segments(planned.row_outcome, context.keys))


def roster_notes(rosters: Sequence[Roster]) -> Iterator[str]:
    """Name the segments that came or went, once for all the rules that share them."""
    for roster in rosters:
        for word, names in (("new", roster.new), ("vanished", roster.vanished)):
            if names:
                yield f"{counted(len(names), f'{word} segment')}: {_listed(names)}"


def _error(rule: Rule | Composite, error: RuleError) -> RuleResult:
    return RuleResult(rule, Outcome.ERROR, rule, f"cannot judge it by segment: {error}", values=error.values)


def _within(result: RuleResult, segment: str) -> RuleResult:
    """Give each metric the series of its segment."""
    metrics = [metric._replace(segment=segment) for metric in result.metrics]
    return replace(result, metrics=metrics, operands=[_within(operand, segment) for operand in result.operands])


def _has_verdict_without_rows(result: RuleResult) -> bool:
    """Return whether the result stands for a segment that has vanished.

    A count or a sum is 0 in a segment that has vanished. A mean or a share has nothing to say of it.
    """
    return bool(result.metrics) if result.passed else _fails_by_a_metric(result)


def _fails_by_a_metric(result: RuleResult) -> bool:
    if isinstance(result.rule, Rule):
        return result.outcome is Outcome.FAIL
    return not result.passed and any(map(_fails_by_a_metric, result.operands))


def _combined(segments: SegmentVerdicts, context: SegmentContext) -> RuleResult:
    """Return one result, with the outcome and metrics of the worst segment and the rows of all."""
    results, worst = segments.results, segments.results[0].result
    marked = next((each.result for each in results if each.result.row_outcome), worst)
    outcome = marked.row_outcome and within_segments(marked.row_outcome, context.keys)
    if outcome and (unmarked := [each.values for each in results if each.rows and not each.result.row_outcome]):
        outcome = Choose(context.rows_of(unmarked), SKIPPED, outcome)
    values, exact = _commonest([each.result for each in segments.failing])
    evidence = None
    if parts := [each.result.evidence for each in results if each.result.evidence]:
        checked, failed, nulls = map(sum, zip(*(part[:3] for part in parts), strict=True))
        evidence = Evidence(checked, failed, nulls, values, exact)
    notes = [*context.notes_on_spellings(), context.note_on_all_sql()]
    return replace(
        worst,
        message="\n".join(filter(None, [*_message(segments), *notes])),
        evidence=evidence,
        values=values,
        columns=list(dict.fromkeys([*worst.columns, *context.actual_names])),
        operands=(),
        is_told_by_operands=False,
        row_outcome=outcome,
        is_count=marked.is_count,
        segments=segments,
    )


def _commonest(results: Sequence[RuleResult]) -> tuple[ValueCounts, bool]:
    """Add up the segments' offending values, and say whether the counts are whole: each listed only its first few."""
    counts: Counter[str] = Counter()
    values = {}
    for value, count in (each for result in results for each in result.values):
        values[repr(value)] = value  # a struct or a list cannot be hashed
        counts[repr(value)] += count
    is_whole = len(results) == 1 or all(len(result.values) < REPEATS_SHOWN for result in results)
    exact = is_whole and all(result.evidence.exact for result in results if result.evidence)
    return tuple((values[key], count) for key, count in counts.most_common(REPEATS_SHOWN)), exact


def _message(segments: SegmentVerdicts) -> Iterator[str]:
    results, failing = segments.results, segments.failing
    outcomes = Counter(each.result.outcome for each in results)
    if not failing:
        yield from _notes(results)
    elif outcomes[Outcome.ERROR] == len(results) > 1 and len({each.result.message for each in results}) == 1:
        yield results[0].result.message  # such as an unknown column, which is no segment's fault
    else:
        ends = {"failed": outcomes[Outcome.FAIL], "could not run": outcomes[Outcome.ERROR]}
        total = counted(len(results), "segment")
        yield " and ".join(f"{word} in {count:,}" for word, count in ends.items() if count) + f" of {total}"
        for each in failing[:_NAMED]:
            reason = "; ".join(each.result.message.splitlines())
            yield f"{_cut(each.name)}{'' if each.rows else ' (vanished)'}: {reason}"
        if others := [each.name for each in failing[_NAMED:]]:
            yield f"also {_listed(others)}"


def _notes(results: Sequence[SegmentResult]) -> Iterator[str]:
    names: defaultdict[str, list[str]] = defaultdict(list)
    # A filter that keeps no row of some segments is usual. One that keeps none at all may be a mistake.
    results = [each for each in results if not each.result.evidence or each.result.evidence.checked] or results
    for each in results:
        if each.result.message:
            names["; ".join(each.result.message.splitlines())].append(each.name)
    for note, noted in list(names.items())[:_NAMED]:
        yield note if len(noted) == len(results) else f"{_listed(noted)}: {note}"


def _listed(names: Sequence[str], most: int = 5) -> str:
    return "; ".join(map(_cut, names[:most])) + (f" and {len(names) - most:,} more" if names[most:] else "")


def _cut(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}..."
