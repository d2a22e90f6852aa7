"""Rules on the number of rows and of columns."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from statistics import median

from dqdl.syntax import tree
from dqdl.syntax.tree import Operator
from recommender.candidates import Brief, Candidate, Rank
from recommender.intervals import LOG, Prior, Scatter
from recommender.nodes import condition, rule
from recommender.options import FALSE_ALARMS
from recommender.records import DataFinding
from recommender.tiers import Stops

_PRIOR = Prior(between=0.055, least=0.3)
_MOST_FROM_SMALLNESS = 0.09
_BEYOND_CHANCE = 4  # times Poisson's noise
_COLLAPSE = math.log(3)
_THIRD_LOST = math.log(1.5)
_STEADY_ROWS = 2_000  # a smaller batch may be a few events, and the next a few fewer
_STEADY, _STEADY_BUT_FOR_DAYS_OFF = 2, 1.5  # the largest batch over the smallest
_DAYS_OFF = 2 / 7
_DOUBLED = math.log(2)
_CUT, _BELOW_SMALLEST = 0.7, -math.log(0.85)
_ABSURD = math.log(20)
_UNEVEN = 20
_RECENT_RUNS = 7


def candidates(brief: Brief) -> Iterator[Candidate | DataFinding]:
    batches = brief.survey.batches
    yield from _dynamic_volume() if brief.dynamic else _volume(brief)
    sizes = [batch.rows for batch in batches]
    if max(sizes) > _UNEVEN * min(sizes):
        yield DataFinding((), f"batches have from {min(sizes):,} to {max(sizes):,} rows, so some may be incomplete")
    widths = {batch.width for batch in batches}
    count = condition(Operator.EQUAL if len(widths) == 1 else Operator.AT_LEAST, min(widths))
    yield Candidate(rule("ColumnCount", condition=count), None, "saw {}", Rank.TABLE, stops=Stops.ALWAYS)


def _volume(brief: Brief) -> Iterator[Candidate]:
    if all(batch.rows for batch in brief.survey.batches):
        noise = 1 / math.sqrt(brief.survey.usual_rows)
        between = _PRIOR.between + min(_MOST_FROM_SMALLNESS, _BEYOND_CHANCE * noise)
        scatter = Scatter(LOG, between, noise, _PRIOR.least, most=_COLLAPSE, absurd=_ABSURD, headroom=1.5)
        is_few_events = brief.survey.usual_rows < _STEADY_ROWS and any(each.holds_events for each in brief.columns)
        if brief.has_history:
            is_affordable = brief.false_alarms >= FALSE_ALARMS  # near bounds would overdraw a small budget
            scatter = _held_near(scatter, [batch.rows for batch in brief.survey.batches]) if is_affordable else scatter
        elif not is_few_events:
            scatter = replace(scatter, deepest=max(_THIRD_LOST, _BEYOND_CHANCE * noise))
        yield Candidate(rule("RowCount"), None, "saw {}", Rank.TABLE, scatter, "both")
    else:
        some = rule("RowCount", condition=condition(Operator.GREATER, 0))
        yield Candidate(some, None, "an empty load is a fault", Rank.TABLE, tried_on="none", stops=Stops.ALWAYS)


def _held_near(scatter: Scatter, sizes: Sequence[int]) -> Scatter:
    """Return the scatter with a limit on how far from the batches a warning lies, if they are steady.

    Weekends widen the spread without making smaller or larger days any likelier. So these bounds are set from the usual
    size and the extremes, and not from the spread.
    """
    smallest, largest, usual = min(sizes), max(sizes), min(median(sizes), sizes[-1])
    working_day = sorted(sizes)[math.ceil(_DAYS_OFF * len(sizes))]
    if largest > max(_STEADY * smallest, _STEADY_BUT_FOR_DAYS_OFF * working_day):
        return scatter
    deepest = max(math.log(smallest / (_CUT * usual)), _BELOW_SMALLEST, 3 / math.sqrt(smallest))
    return replace(scatter, deepest=deepest, highest=max(_DOUBLED, 3 / math.sqrt(largest)))


def _dynamic_volume() -> Iterator[Candidate]:
    """Yield a dynamic rule on the row count. With no earlier run `last` is 0, so it starts as a test for any rows."""
    lowest = tree.Call("min", (tree.Call("last", (tree.Number(Decimal(_RECENT_RUNS)),)),))
    floor = condition(Operator.GREATER, tree.Arithmetic("*", lowest, tree.Number(Decimal("0.6"))))
    evidence = f"follows the smallest of the last {_RECENT_RUNS} runs"
    yield Candidate(rule("RowCount", condition=floor), None, evidence, Rank.TABLE, tried_on="none", stops=Stops.ALWAYS)
