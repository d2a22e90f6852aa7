"""Rules on stand-ins for a missing value: those that occur may not grow, and the usual ones may not appear."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from dqdl.syntax.tree import Operator, Rule
from recommender.candidates import Brief, Candidate, Rank
from recommender.intervals import Prior
from recommender.nodes import can_be_listed, condition, rule
from recommender.survey.column import SurveyedColumn
from recommender.tiers import Stops

_PRIOR = Prior(between=0.3, least=0.05)


def candidates(brief: Brief) -> Iterator[Candidate]:
    for column in brief.columns:
        if not column.type.is_time and (found := sorted(filter(can_be_listed, column.placeholders))):
            scatter = _PRIOR.of_share(min(1, column.placeholders.total() / column.size), column.usual_size)
            yield Candidate(_without(column, found), column, "{} are not a placeholder", scatter=scatter, useless=0.1)


def ban(
    column: SurveyedColumn, usual: Sequence[object], rank: Rank = Rank.VALUES, stops: Stops = Stops.ALWAYS
) -> Iterator[Candidate]:
    """Yield a rule against placeholders, for the heuristics whose own rules would let them in."""
    if absent := [value for value in usual if value not in column.counts]:
        yield Candidate(_without(column, absent), column, "no such placeholder was seen", rank, stops=stops)


def _without(column: SurveyedColumn, values: Sequence[object]) -> Rule:
    return rule("ColumnValues", column, condition=condition(Operator.NOT_IN, *values))
