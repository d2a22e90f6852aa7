"""Stand-ins for a missing value: those that occur may not grow, and the usual ones may not appear."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from dqdl.syntax.tree import Operator, Rule
from recommender.building import can_be_listed, condition, rule
from recommender.candidates import Brief, Candidate
from recommender.heuristics.patterns import has_form
from recommender.heuristics.ranges import lowest_allowed
from recommender.intervals import share_scatter
from recommender.records import Kind
from recommender.survey import layouts
from recommender.survey.column import Column
from recommender.survey.placeholders import USUAL_NUMBERS, USUAL_WORDS

BETWEEN = 0.3
LEAST = 0.05


def candidates(brief: Brief) -> Iterator[Candidate]:
    for column in brief.columns:
        if not column.type.is_time and (found := sorted(filter(can_be_listed, column.placeholders))):
            scatter = share_scatter(column.placeholders.total() / column.size, column.usual_size, BETWEEN, LEAST)
            yield Candidate(_without(column, found), column, "{} are not a placeholder", scatter=scatter, useless=0.1)
        elif admitted := _admitted(column):
            yield Candidate(_without(column, admitted), column, "no such placeholder was seen")


def _without(column: Column, values: Sequence[object]) -> Rule:
    return rule("ColumnValues", column, condition=condition(Operator.NOT_IN, *values))


def _admitted(column: Column) -> Sequence[object]:
    """The usual placeholders, if the column's other rules would let some in and they cannot pass for real values."""
    if column.kind is Kind.MEASURE:
        floor = lowest_allowed(column)
        is_likely = column.is_whole and column.quantile(0.05) < -100
        return [] if is_likely else [number for number in USUAL_NUMBERS if floor is None or number >= floor]
    if not column.is_text or not has_form(column):
        return []
    fitted = layouts.fit(column)
    if fitted and fitted.is_sure and not any(re.fullmatch(fitted.regex, word) for word in ("N/A", "NULL", "null")):
        return []
    return [word for word in USUAL_WORDS if word not in column.counts]
