"""Rules on each segment's nulls and level. One query watches all the segments of a column, and counts the odd ones."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from dqdl.syntax.tree import Operator
from recommender import round_numbers
from recommender.candidates import Brief, Candidate, Rank
from recommender.heuristics.distribution import is_quantity
from recommender.nodes import can_be_listed, condition, rule, sql_list, sql_name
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


def _watch(by: SurveyedColumn, tests: Sequence[str], what: str) -> Candidate:
    name, is_odd = sql_name(by), " or ".join(tests[:_MOST_WATCHED])
    judged = f"select {name} from primary where {name} is not null group by {name} having count(*) >= {FEWEST_ROWS}"
    test = rule("CustomSql", f"select count(*) from ({judged} and ({is_odd}))", condition=condition(Operator.EQUAL, 0))
    return Candidate(test, None, f"counts {what}; check --by names them", Rank.VALUES, stops=Stops.NEVER)


def _can_list(by: SurveyedColumn, values: Sequence[object]) -> bool:
    return not by.identifying and all(map(can_be_listed, values))


def _is_blank(by: SurveyedColumn, column: SurveyedColumn) -> str | None:
    test, exempt = f"count({sql_name(column)}) = 0", segments.may_be_blank(by, column)
    if not exempt and 2 * column.nulls < column.rows:
        return test
    watched = [
        value for value, rows in by.counts.items() if value not in exempt and rows >= FEWEST_ROWS * len(by.parts)
    ]
    if not watched or not _can_list(by, watched := watched[:_MOST_LISTED]):
        return None
    return f"({test} and {sql_name(by)} in ({sql_list(sorted(watched))}))"


def _has_shifted(by: SurveyedColumn, levels: Levels) -> str | None:
    column, means, covers_all = levels
    if not means:
        return None
    mean = f"avg({sql_name(column)})" if column.ends[0] >= 0 else f"avg(abs({sql_name(column)}))"
    lowest, highest = min(means.values()), max(means.values())
    values = list(means)[:_MOST_LISTED]
    if highest <= _ALIKE * lowest:
        low, high = lowest / LEVEL_FACTOR, highest * LEVEL_FACTOR
        test = f"{mean} not between {round_numbers.down(low, low / 5):f} and {round_numbers.up(high, high / 8):f}"
        if covers_all:
            return test
        return f"({test} and {sql_name(by)} in ({sql_list(sorted(values))}))" if _can_list(by, values) else None
    if not _can_list(by, values):
        return None
    usual = (f"when {sql_list([each])} then {round_numbers.up(means[each], means[each] / 10):f}" for each in values)
    return f"{mean} / case {sql_name(by)} {' '.join(usual)} end not between {1 / LEVEL_FACTOR} and {LEVEL_FACTOR}"
