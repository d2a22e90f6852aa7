"""Rules that one column is never below another, as in `shipped >= placed`."""

from __future__ import annotations

from collections.abc import Iterator

from recommender.candidates import BreachCount, Brief, Candidate
from recommender.nodes import rule, sql_name
from recommender.survey.identities import DATE_OF
from recommender.survey.orderings import orderings
from recommender.tiers import FEW_ROWS, STRAY_SHARE, TELLING_ROWS, Stops

_FEW_ORDERS = 3


def candidates(brief: Brief) -> Iterator[Candidate]:
    dated = {(each.target, each.terms) for each in brief.identities if each.formula == DATE_OF and not each.broken}
    found = list(orderings(brief.columns))
    for lower, upper, compared, _, is_telling in found:
        if (lower, (upper,)) in dated:  # the rule on that relation says more
            continue
        if not (upper.is_temporal or brief.has_history) and lower.wanders and upper.wanders:
            continue  # two levels that move may cross on any other day
        test = rule("RowCount", where=f"{sql_name(upper)} < {sql_name(lower)}")
        # Amounts of different sizes keep their order by luck, until one row is far out in a tail. Among
        # many orders of times, some have held by luck too.
        is_sure = is_telling and ((upper.is_temporal and len(found) <= _FEW_ORDERS) or compared >= TELLING_ROWS)
        strays = 0 if is_sure else FEW_ROWS + STRAY_SHARE * max(upper.filled)
        evidence = "rows with these two the other way round: {}"
        stops = Stops.IN_BULK if upper.is_temporal else Stops.WITH_HISTORY
        yield BreachCount(test, upper, evidence, stops=stops, strays=strays)
