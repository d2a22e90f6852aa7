"""A rule on how recent the data is, by the column of dates that reaches closest to now. It is made on request."""

from __future__ import annotations

import math
from collections.abc import Iterator

from dqdl.syntax.tree import Duration, Operator
from recommender.candidates import Brief, Candidate
from recommender.data.batch import DAY
from recommender.nodes import condition, rule, sql_name
from recommender.records import DataFinding
from recommender.tiers import Stops

_LONGEST_LOAD = 31 * DAY  # a table that spans more is not replaced by each load, so only its newest rows are fresh


def candidates(brief: Brief) -> Iterator[Candidate | DataFinding]:
    if not brief.freshness:
        return
    now = brief.now.timestamp()
    clocks = [each for each in brief.columns if each.is_temporal and len(each.ordered) and each.ends[1] <= now + DAY]
    if not clocks:
        yield DataFinding((), "no column holds past dates, so there is no rule on freshness")
        return
    column = max(clocks, key=lambda each: (each.ends[1], -each.nulls))
    newest, latest = column.ends[1], column.parts[-1].totals
    evidence = f"the newest row was {max(0, now - newest) / DAY:,.1f} days old"
    if now - newest > 2 * _LONGEST_LOAD:
        yield DataFinding((column.name,), f"{evidence}, so tighten the rule on freshness")
    if latest and not column.nulls and newest - latest.minimum <= _LONGEST_LOAD:
        age = condition(Operator.AT_MOST, Duration(_allowed_days(now - latest.minimum), "days"))
        yield Candidate(
            rule("DataFreshness", column, condition=age), column, evidence, tried_on="latest", stops=Stops.ALWAYS
        )
    else:
        where = f"{sql_name(column)} >= date_sub(current_date, {_allowed_days(now - newest)})"
        some = rule("RowCount", condition=condition(Operator.GREATER, 0), where=where)
        yield Candidate(some, column, evidence, tried_on="latest", stops=Stops.ALWAYS)


def _allowed_days(age: float) -> int:
    """Return the age to allow: half as much again, and a day for a run that starts late."""
    return math.ceil(1.5 * max(0, age) / DAY) + 1
