"""Rules that one column is never below another, as in `shipped >= placed`."""

from __future__ import annotations

from collections.abc import Iterator

from dqdl.syntax.tree import Operator
from recommender.candidates import Brief, Candidate
from recommender.nodes import condition, rule, sql_name
from recommender.survey.orderings import orderings

_SLACK = 3  # times the rows out of order that a batch is expected to have
_STRAYS = 0.002  # of the rows, to expect where none was seen
_TELLING_ROWS = 50_000


def candidates(brief: Brief) -> Iterator[Candidate]:
    for lower, upper, compared, broken, is_telling in orderings(brief.columns):
        where = f"{sql_name(upper)} < {sql_name(lower)}"
        # Amounts of different sizes keep their order by luck, until one row is far out in a tail.
        if is_telling and not broken and (upper.is_temporal or compared >= _TELLING_ROWS):
            test = rule("RowCount", condition=condition(Operator.EQUAL, 0), where=where)
            yield Candidate(test, upper, "no row has these two the other way round")
        else:
            most = round(_SLACK * ((broken / compared or _STRAYS) * max(upper.filled) + 1))
            test = rule("RowCount", condition=condition(Operator.AT_MOST, most), where=where)
            yield Candidate(test, upper, "rows with these two the other way round: {}")
