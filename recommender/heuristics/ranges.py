"""Rules on the sign and the range of values. The extremes seen are no bounds, since the next batch will beat them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime

import numpy as np

from dqdl.syntax.tree import Operator
from recommender import round_numbers
from recommender.candidates import Brief, Candidate, Rank
from recommender.data.batch import DAY, moment
from recommender.heuristics.placeholders import ban
from recommender.heuristics.value_sets import is_closed, is_listed
from recommender.intervals import LARGEST, Prior
from recommender.nodes import condition, real_values, values_rule
from recommender.records import ColumnRole
from recommender.survey import names
from recommender.survey.column import WANDERING, SurveyedColumn
from recommender.survey.placeholders import USUAL_NUMBERS
from recommender.tiers import Stops

_NEGATIVES_PRIOR = Prior(between=0.3, least=0.1)
_FEW_NEGATIVES = 0.1
_LEAST_SYMMETRY, _THIN_TAIL = 0.7, 2.5  # a bell curve has 1 and 3.4, and an even spread 1 and 2
_STRAY_ROWS = 6
_TAIL = 0.005
_WIDEST = 8  # times the median
_FEWEST_VALUES = 100
_TELLING_VALUES = 5_000
_FEWEST_POSITIVE = 500
_LAST_MINUTE = 60
_YEAR = 365 * DAY
_DEFAULT_DAYS = (date(1900, 1, 1), date(1970, 1, 1), date(9999, 12, 31))
_YEARS_AHEAD, _ROUND_YEARS = 50, 25


def candidates(brief: Brief) -> Iterator[Candidate]:
    for column in brief.columns:
        is_pinned = is_listed(column) if column.is_text else is_closed(column) or column.interval
        if len(column.ordered) and not is_pinned and max(map(abs, column.ends)) < LARGEST:
            yield from _times(column, brief.now) if column.is_temporal else _numbers(column)


def is_positive(column: SurveyedColumn) -> bool:
    """Whether zero is unlikely: the lower tail ends well short of it, or a great many values have missed it."""
    low = column.ends[0]
    if column.interval:
        return column.interval.low > 0
    if column.kind is ColumnRole.TIME:  # the hour and the minute will come round to it
        return low > _LAST_MINUTE
    if low <= 0 or column.kind not in (ColumnRole.MEASURE, ColumnRole.CATEGORY):
        return low > 0
    return _is_clear_of_zero(column) or len(column.ordered) >= _TELLING_VALUES


def _is_clear_of_zero(column: SurveyedColumn) -> bool:
    is_large = len(column.ordered) >= _FEWEST_POSITIVE and column.ends[0] > 1
    return is_large and _ends_short_of_zero(column.ends[0], column.quantile(0.1), column.quantile(0.5))


def _ends_short_of_zero(extreme: float, shoulder: float, middle: float) -> bool:
    return abs(extreme) > max(2 * abs(shoulder - extreme), abs(middle) / 2)


def _numbers(column: SurveyedColumn) -> Iterator[Candidate]:
    low, high = column.ends
    if column.kind is ColumnRole.TIME and names.calendar_part(column.name) == "year" and 999 < low <= high < 9999:
        year = values_rule(column, Operator.BETWEEN, 999, 9999, where=real_values(column))
        yield Candidate(year, column, "a year has four digits, and 9999 is a default", stops=Stops.ALWAYS)
    elif low >= 0:
        yield from _not_negative(column)
    elif high < 0 and _ends_short_of_zero(high, column.quantile(0.9), column.quantile(0.5)):
        sign = values_rule(column, Operator.LESS, 0, where=real_values(column))
        yield Candidate(sign, column, "all were negative", stops=Stops.ALWAYS)
    if low < 0 and column.kind is ColumnRole.MEASURE:
        yield from _negatives(column)
    if column.kind is ColumnRole.MEASURE and not column.identifying and column.usual_size >= _FEWEST_VALUES:
        yield from _usual_range(column)


def _not_negative(column: SurveyedColumn) -> Iterator[Candidate]:
    """Yield rules on the sign.

    An amount whose tail comes near zero may reach it, and one that wanders may cross it. So may a stray value of one
    that reaches zero, until many rows have shown that none does, or of a bell curve whose tail runs on past it.
    """
    is_measure, where = column.kind is ColumnRole.MEASURE, real_values(column)
    wanders = is_measure and column.persistence > WANDERING and column.ends[0] > 0
    wanders &= len(column.parts) == 1 or not _is_clear_of_zero(column)
    is_untried = is_measure and column.ends[0] == 0 and len(column.ordered) < _TELLING_VALUES
    stops = Stops.NEVER if wanders else Stops.IN_BULK if is_untried or _tails_past_zero(column) else Stops.ALWAYS
    is_sure = is_positive(column) and (not is_measure or _is_clear_of_zero(column))
    if is_positive(column):
        positive = values_rule(column, Operator.GREATER, 0, where=where)
        yield Candidate(positive, column, "all were positive", stops=stops if is_sure or wanders else Stops.IN_BULK)
    if not is_sure and not (wanders and is_positive(column)):
        yield Candidate(
            values_rule(column, Operator.AT_LEAST, 0, where=where), column, "none was negative", stops=stops
        )
    if stops is not Stops.ALWAYS:
        yield from ban(column, USUAL_NUMBERS, Rank.SPARE if wanders else Rank.VALUES)


def _tails_past_zero(column: SurveyedColumn) -> bool:
    """Whether the values lie in a bell curve, as noisy readings do, whose lower tail has zero within its reach."""
    low, shoulder, middle, high = map(column.quantile, (0.01, 0.25, 0.5, 0.99))
    is_bell = middle - low > max(_LEAST_SYMMETRY * (high - middle), _THIN_TAIL * (middle - shoulder))
    return column.kind is ColumnRole.MEASURE and not column.is_whole and is_bell and 2 * low < middle


def _negatives(column: SurveyedColumn) -> Iterator[Candidate]:
    """Yield rules on negative values. A few of them are no reason to allow many, nor -999."""
    if column.quantile(_FEW_NEGATIVES) > 0 and not column.wanders:  # a level that has crossed zero may stay there
        scatter = _NEGATIVES_PRIOR.of_share(float(np.mean(column.ordered >= 0)), column.usual_size)
        test = values_rule(column, Operator.AT_LEAST, 0, where=real_values(column))
        yield Candidate(test, column, "{} were not negative", scatter=scatter, stops=Stops.WITH_HISTORY)
    if column.quantile(0.05) > -100:  # or else they could be real
        yield from ban(column, USUAL_NUMBERS)


def _usual_range(column: SurveyedColumn) -> Iterator[Candidate]:
    """Yield a rule that nearly all values stay within twice their usual ends, as those in another unit would not.

    A column that spans several powers of ten has no such range.
    """
    low, middle, high = column.quantile(_TAIL), column.quantile(0.5), column.quantile(1 - _TAIL)
    if low < 0 or not 0 < high < _WIDEST * middle or column.drift > WANDERING:
        return
    ceiling = round_numbers.up(2 * high, high / 2)
    ends = (round_numbers.down(low / 2, low / 8), ceiling) if low * _WIDEST > middle else (ceiling,)
    test = values_rule(column, Operator.BETWEEN if ends[1:] else Operator.LESS, *ends, where=real_values(column))
    strays = max(4 * _TAIL, _STRAY_ROWS / column.usual_size)
    test = replace(test, threshold=condition(Operator.AT_LEAST, round_numbers.down(1 - strays, strays / 4)))
    evidence = f"most were about {round_numbers.vaguely(low)} to {round_numbers.vaguely(high)}"
    yield Candidate(test, column, evidence, Rank.SPARE, stops=Stops.NEVER)


def _times(column: SurveyedColumn, now: datetime) -> Iterator[Candidate]:
    """Yield bounds on times.

    The floor allows late rows but not a default of 1970; the ceiling bars the likes of 9999. Times that span years, or
    trail off into the past, may go back so far that no floor could be defended, so only the defaults are barred.
    """
    low, high = column.ends
    floor = low - max(high - low, _YEAR)
    if column.placeholders or not -1_000 * _YEAR < floor <= high < 1_000 * _YEAR:
        return
    ceiling = (max(moment(high).year, now.year) + _YEARS_AHEAD) // _ROUND_YEARS * _ROUND_YEARS
    start, shoulder = date(moment(floor).year, 1, 1), column.quantile(0.1)
    if floor > 0 and (high - low > _YEAR or shoulder - low > high - shoulder):
        yield from ban(column, _DEFAULT_DAYS)
        return
    test = values_rule(column, Operator.BETWEEN, start, date(ceiling, 1, 1))
    yield Candidate(test, column, f"the earliest was in {moment(low).year}", stops=Stops.ALWAYS)
