"""Rules on each segment's nulls and level. One query watches all the segments of a column, and counts the odd ones."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from dqdl.syntax.tree import Operator
from recommender import round_numbers
from recommender.candidates import Brief, Candidate, Rank
from recommender.data.grouped_queries import Function
from recommender.heuristics.distribution import is_quantity
from recommender.nodes import can_be_listed, condition, rule, sql_list
from recommender.queries import OddSegments, SegmentTest
from recommender.survey import segments
from recommender.survey.column import SurveyedColumn
from recommender.survey.segments import FEWEST_ROWS, LEVEL_FACTOR, Levels
from recommender.tiers import Stops

_MOST_WATCHED = 8  # columns in one rule
_MOST_LISTED = 16  # segments, for each of those
_ALIKE = 1.8  # segments whose levels are within this factor share their bounds


def candidates(brief: Brief) -> Iterator[Candidate]:
    for by in segments.splitting(brief.columns):
        others = [each for each in brief.columns if each is not by]
        blanks = [test for each in others if each.nulls and (test := _is_blank(by, each))]
        if blanks:
            yield _watch(by, blanks, "segments where a column has turned all null")
        measures = (each for each in others if is_quantity(each) and each.type.is_number and not each.placeholders)
        shifts = [test for each in measures if (test := _has_shifted(by, segments.levels(by, each)))]
        if shifts:
            yield _watch(by, shifts, f"segments whose mean is {LEVEL_FACTOR} times off its usual level")


def _watch(by: SurveyedColumn, tests: Sequence[SegmentTest], what: str) -> Candidate:
    query = OddSegments(by, tests[:_MOST_WATCHED])
    test = rule("CustomSql", query.sql, condition=condition(Operator.EQUAL, 0))
    return Candidate(test, None, f"counts {what}; check --by names them", Rank.VALUES, stops=Stops.NEVER, query=query)


def _can_list(by: SurveyedColumn, values: Sequence[object]) -> bool:
    return not by.identifying and all(map(can_be_listed, values))


def _claiming(function: Function, column: SurveyedColumn, claim: str, among: Sequence[Any] = ()) -> SegmentTest:
    """Return the test that the aggregate is as claimed, in these segments or else in any."""

    def is_odd(aggregate: str, segment: str) -> str:
        test = f"{aggregate} {claim}"
        return f"({test} and {segment} in ({sql_list(sorted(among))}))" if among else test

    return SegmentTest(function, column, is_odd)


def _is_blank(by: SurveyedColumn, column: SurveyedColumn) -> SegmentTest | None:
    exempt = segments.may_be_blank(by, column)
    if not exempt and 2 * column.nulls < column.rows:
        return _claiming("count", column, "= 0")
    watched = [
        value for value, rows in by.counts.items() if value not in exempt and rows >= FEWEST_ROWS * len(by.parts)
    ]
    if not watched or not _can_list(by, watched := watched[:_MOST_LISTED]):
        return None
    return _claiming("count", column, "= 0", watched)


def _has_shifted(by: SurveyedColumn, levels: Levels) -> SegmentTest | None:
    column, means, covers_all = levels
    if not means:
        return None
    function: Function = "mean" if column.ends[0] >= 0 else "mean size"
    lowest, highest = min(means.values()), max(means.values())
    values = list(means)[:_MOST_LISTED]
    if highest <= _ALIKE * lowest:
        low, high = lowest / LEVEL_FACTOR, highest * LEVEL_FACTOR
        claim = f"not between {round_numbers.down(low, low / 5):f} and {round_numbers.up(high, high / 8):f}"
        if covers_all:
            return _claiming(function, column, claim)
        return _claiming(function, column, claim, values) if _can_list(by, values) else None
    if not _can_list(by, values):
        return None
    usual = (f"when {sql_list([each])} then {round_numbers.up(means[each], means[each] / 10):f}" for each in values)
    cases = f"{' '.join(usual)} end not between {1 / LEVEL_FACTOR} and {LEVEL_FACTOR}"
    return SegmentTest(function, column, lambda mean, segment: f"{mean} / case {segment} {cases}")
