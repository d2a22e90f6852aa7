"""Rules with bounds that no value should cross, set far outside the extremes seen, which the next batch will beat."""

from __future__ import annotations

import math
from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal

import numpy as np

from dqdl.syntax.tree import Operator
from recommender import round_numbers
from recommender.candidates import Brief, Candidate
from recommender.data.batch import DAY, moment
from recommender.heuristics.placeholders import ban
from recommender.heuristics.value_sets import is_closed, is_listed
from recommender.intervals import LARGEST, Prior
from recommender.nodes import real_values, values_rule
from recommender.records import ColumnRole
from recommender.survey.column import SurveyedColumn
from recommender.survey.placeholders import USUAL_NUMBERS

_NEGATIVES_PRIOR = Prior(between=0.3, least=0.1)
_FEW_NEGATIVES, _WANDERING = 0.1, 0.5
_REACH = 10  # times the way from the median to the extreme
_HEAVIEST_TAIL = 6  # that way, over the way to the tenth or ninetieth percentile; a heavier tail has no safe fence
_FEWEST_VALUES = 100
_TELLING_VALUES = 5_000
_FEWEST_POSITIVE = 500
_LAST_MINUTE = 60
_YEAR = 365 * DAY
_YEARS_AHEAD, _ROUND_YEARS = 50, 25


def candidates(brief: Brief) -> Iterator[Candidate]:
    for column in brief.columns:
        is_pinned = is_listed(column) if column.is_text else is_closed(column)
        if len(column.ordered) and not is_pinned and max(map(abs, column.ends)) < LARGEST:
            yield from _times(column, brief.now) if column.is_temporal else _numbers(column)


def is_positive(column: SurveyedColumn) -> bool:
    """Whether zero is unlikely: the lower tail ends well short of it, or a great many values have missed it."""
    low = column.ends[0]
    if column.kind is ColumnRole.TIME:  # the hour and the minute will come round to it
        return low > _LAST_MINUTE
    if low <= 0 or column.kind not in (ColumnRole.MEASURE, ColumnRole.CATEGORY):
        return low > 0
    is_clear = len(column.ordered) >= _FEWEST_POSITIVE and low > 1
    is_clear &= _ends_short_of_zero(low, column.quantile(0.1), column.quantile(0.5))
    return is_clear or len(column.ordered) >= _TELLING_VALUES


def _ends_short_of_zero(extreme: float, shoulder: float, middle: float) -> bool:
    return abs(extreme) > max(2 * abs(shoulder - extreme), abs(middle) / 2)


def _numbers(column: SurveyedColumn) -> Iterator[Candidate]:
    low, high = column.ends
    floor, ceiling = Decimal(0) if low >= 0 else _fence(column, low, 0.1), _fence(column, high, 0.9)
    if ceiling is not None and high < 0 and _ends_short_of_zero(high, column.quantile(0.9), column.quantile(0.5)):
        ceiling = min(ceiling, Decimal(0))
    seen = f"saw about {round_numbers.vaguely(low)} to {round_numbers.vaguely(high)}"
    if column.kind not in (ColumnRole.MEASURE, ColumnRole.CATEGORY) or column.identifying:
        seen = "none was negative" if not is_positive(column) else "all were positive"
        floor, ceiling = floor if low >= 0 else None, None
    bounds: list[tuple[Operator, tuple[Decimal, ...]]] = []
    includes_floor = floor == 0 and not is_positive(column)
    if floor is not None and ceiling is not None and (column.is_whole or not includes_floor):
        bounds.append((Operator.BETWEEN, (floor - includes_floor, ceiling)))
    else:
        bounds += [] if floor is None else [(Operator.AT_LEAST if includes_floor else Operator.GREATER, (floor,))]
        bounds += [] if ceiling is None else [(Operator.LESS, (ceiling,))]
    for operator, ends in bounds:
        yield Candidate(values_rule(column, operator, *ends, where=real_values(column)), column, seen)
    if low < 0 and column.kind is ColumnRole.MEASURE:
        yield from _negatives(column, floor)


def _negatives(column: SurveyedColumn, floor: Decimal | None) -> Iterator[Candidate]:
    """Yield rules on negative values. A few of them are no reason to allow many, nor -999."""
    if column.quantile(0.01 if column.persistence > _WANDERING else _FEW_NEGATIVES) > 0:
        scatter = _NEGATIVES_PRIOR.of_share(float(np.mean(column.ordered >= 0)), column.usual_size)
        test = values_rule(column, Operator.AT_LEAST, 0, where=real_values(column))
        yield Candidate(test, column, "{} were not negative", scatter=scatter)
    if column.quantile(0.05) > -100:  # or else they could be real
        yield from ban(column, [number for number in USUAL_NUMBERS if floor is None or number > floor])


def _fence(column: SurveyedColumn, extreme: float, shoulder: float) -> Decimal | None:
    """Return a bound past the extreme. The further that lies beyond the shoulder, the further the next one may."""
    middle = column.quantile(0.5)
    extent, body = extreme - middle, column.quantile(shoulder) - middle
    if len(column.ordered) < _FEWEST_VALUES or not body or extent / body > _HEAVIEST_TAIL:
        return None
    reach = extent * (_REACH + extent / body)
    if extreme * reach > 0:  # a level can wander further than one batch spreads
        reach = math.copysign(max(abs(reach), 2 * abs(extreme)), reach)
    return (round_numbers.up if shoulder > 0.5 else round_numbers.down)(middle + reach, abs(reach) / 2)


def _times(column: SurveyedColumn, now: datetime) -> Iterator[Candidate]:
    """Yield bounds on times.

    The floor allows late rows but not a default of 1970; the ceiling bars the likes of 9999.
    """
    low, high = column.ends
    floor = low - max(high - low, _YEAR)
    if column.placeholders or not -1_000 * _YEAR < floor <= high < 1_000 * _YEAR:
        return
    ceiling = (max(moment(high).year, now.year) + _YEARS_AHEAD) // _ROUND_YEARS * _ROUND_YEARS
    test = values_rule(column, Operator.BETWEEN, date(moment(floor).year, 1, 1), date(ceiling, 1, 1))
    yield Candidate(test, column, f"the earliest was in {moment(low).year}")
