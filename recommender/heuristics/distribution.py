"""Rules on where a measure's values lie, to catch a change of unit, an offset, or zeros in place of values."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dqdl.syntax.tree import Operator
from recommender import round_numbers
from recommender.candidates import Brief, Candidate, Rank
from recommender.heuristics.ranges import is_positive
from recommender.heuristics.value_sets import is_closed
from recommender.intervals import ARCSINE, LARGEST, LINEAR, LOG, Prior, Scatter
from recommender.nodes import real_values, rule, values_rule
from recommender.records import ColumnRole
from recommender.survey import names
from recommender.survey.column import SurveyedColumn
from recommender.tiers import TELLING_BATCHES, Stops

# A mean's priors are in standard deviations of the column, and the deviation's on a log scale.
_MEAN_PRIOR = Prior(between=0.02, from_order=0.12, least=0.65)
_SKEWED_MEAN_PRIOR = Prior(between=0.2, least=2.2)
_GROSS_SHIFT = 2.5
_DEVIATION_PRIOR = Prior(between=0.2, least=1.5)
_SHARE_PRIOR = Prior(between=0.15, from_order=0.2)
_FROM_SMALLNESS = 1.4  # times the sampling noise, as rows are never quite independent
_HARMLESS_CHANGE = 0.08  # of the level itself, until batches have shown that it keeps still
_WANDER = 0.12  # of the level itself, for a column that moves like a clock or a season
_GROWTH, _MOST_GROWTH = 3, math.log(2)  # a level that moves within a batch may go on, and most that do go up
_DEEPEST_FALL = 10  # times; a mean that falls further has changed its unit
_HARMLESS_ZEROS = 0.2  # of the values that were not 0
_ROOM_FOR_CEILING, _NEARLY_ALL = 0.75, 0.99
_STEADY = 0.1
_FEEBLE = 0.35  # on the arcsine scale
_SKEWED = 0.455  # the deviation over the span of the middle 80%, which is 0.39 for a bell curve
_UNSURE_MEAN = 0.25  # a relative standard error; above it a few large values make the mean
_FEWEST_VALUES = 15
_ROUNDING_NOISE = 1e-9  # a smaller spread, relative to the values, is that of a constant


def candidates(brief: Brief) -> Iterator[Candidate]:
    for column in filter(is_quantity, brief.columns):
        if brief.dynamic and not column.placeholders:
            watch = rule("DetectAnomalies", "Mean", column)
            yield Candidate(
                watch, column, "learns the usual mean from earlier runs", Rank.SHAPE, tried_on="none", stops=Stops.NEVER
            )
        else:
            yield from _level(column)
        yield from _zeros(column)


def is_quantity(column: SurveyedColumn) -> bool:
    is_scale = column.kind is ColumnRole.CATEGORY and column.is_numeric and len(column.counts) > 2
    is_scale &= not column.is_text and not names.suggests_label(column.name)
    if not (column.kind is ColumnRole.MEASURE or is_scale) or column.usual_size < _FEWEST_VALUES:
        return False
    return _ROUNDING_NOISE * max(map(abs, column.ends)) < column.deviation < LARGEST


def _level(column: SurveyedColumn) -> Iterator[Candidate]:
    """Yield rules on a column's level. A skewed mean jumps with outliers, so it is held loosely, beside a quantile."""
    where = real_values(column) if column.placeholders or column.is_text else None
    is_skewed = column.deviation > _SKEWED * (column.quantile(0.9) - column.quantile(0.1))
    is_centred = column.quantile(0.02) < 0 and abs(column.ordered.mean()) < 2 * column.deviation
    bulk = list(_bulk(column)) if (is_skewed or is_centred) and column.drift < 0.8 else []
    if is_centred:  # a change of unit may leave such a mean where it was
        scatter = Scatter(LOG, _DEVIATION_PRIOR.between, 1 / math.sqrt(column.usual_size), _DEVIATION_PRIOR.least)
        yield Candidate(
            rule("StandardDeviation", column, where=where),
            column,
            "it was {}",
            Rank.SHAPE,
            scatter,
            "both",
            stops=Stops.WITH_HISTORY,
        )
    if not (is_centred and bulk):
        is_sparse = column.quantile(0.8) == 0 == column.ends[0]  # the next batch may well be all zeros
        mean, scatter = rule("Mean", column, where=where), _scatter_of_mean(column, is_skewed=is_skewed)
        limits = column.interval[1:3] if column.interval else (0 if column.ends[0] >= 0 else -math.inf, math.inf)
        yield Candidate(
            mean,
            column,
            "the mean was {}",
            Rank.VALUES,
            scatter,
            "ceiling" if is_sparse else "both",
            limits=limits,
            stops=_when_mean_stops(column, scatter, is_skewed=is_skewed),
            is_irregular=column.wanders,
        )
    yield from bulk


def _when_mean_stops(column: SurveyedColumn, scatter: Scatter, *, is_skewed: bool) -> Stops:
    if scatter.scale is LOG and scatter.sampling > _UNSURE_MEAN:
        return Stops.WITH_HISTORY
    is_gross = is_skewed and not column.wanders and len(column.parts) < TELLING_BATCHES  # its bounds are, already
    return Stops.ALWAYS if is_gross else Stops.IN_BULK


def _scatter_of_mean(column: SurveyedColumn, *, is_skewed: bool) -> Scatter:
    mean, deviation, noise = float(column.ordered.mean()), column.deviation, 1 / math.sqrt(column.usual_size)
    prior = _SKEWED_MEAN_PRIOR if is_skewed else _MEAN_PRIOR
    between = prior.spread(math.sqrt(column.drift)) + (0 if is_skewed else _FROM_SMALLNESS * noise)
    wander = _WANDER * max(column.drift, column.persistence) ** 2 / len(column.parts)
    if mean <= 0 or column.quantile(0.02) < 0:
        scatter = Scatter(LINEAR, between * deviation + wander * abs(mean), deviation * noise, prior.least * deviation)
        return replace(scatter, most=_GROSS_SHIFT * deviation)
    relative = deviation / mean
    return Scatter(
        LOG,
        between * min(math.log1p(relative), 1) + wander,
        relative * noise,
        least=max(_HARMLESS_CHANGE / (1 if column.wanders else len(column.parts)), math.log1p(prior.least * relative)),
        # On this scale the floor would lie the nearer, though a fall is no more suspect than a rise.
        least_fall=-math.log(max(1 - prior.least * relative, 1 / _DEEPEST_FALL)),
        least_rise=min(_HARMLESS_CHANGE + _GROWTH * math.sqrt(column.drift), _MOST_GROWTH) / len(column.parts),
        most=math.log1p(_GROSS_SHIFT * relative),
    )


def _bulk(column: SurveyedColumn) -> Iterator[Candidate]:
    """Yield a rule that enough values stay below a mark, as few would if all rose by most of a standard deviation."""
    mark = min(max(column.quantile(0.5), column.quantile(0.01) + 0.4 * column.deviation), column.quantile(0.9))
    rounded = round_numbers.up(mark, column.deviation / 10)
    share, shifted = (float(np.mean(column.ordered + rise <= float(rounded))) for rise in (0, 0.8 * column.deviation))
    fall = ARCSINE.forward(share) - ARCSINE.forward(shifted)
    if fall < _FEEBLE:  # few values lie just below the mark, so the share would tell of the mix and not of a shift
        return
    prior = _SHARE_PRIOR._replace(least=0.7 * fall)
    scatter = prior.of_share(share, column.usual_size, math.sqrt(column.drift))
    test = values_rule(column, Operator.AT_MOST, rounded, where=real_values(column))
    bulk = Candidate(
        test,
        column,
        "{} were this low; a large change means a shift",
        Rank.SHAPE,
        scatter,
        useless=0.005,
        stops=Stops.WITH_HISTORY,
    )
    if share < _ROOM_FOR_CEILING and column.drift < _STEADY:  # only a default would put all below the mark
        scatter = replace(scatter, least_rise=ARCSINE.forward(_NEARLY_ALL) - ARCSINE.forward(share))
        bulk = replace(bulk, scatter=scatter, sides="both")
    yield bulk


def _zeros(column: SurveyedColumn) -> Iterator[Candidate]:
    share = float(np.mean(column.ordered != 0))
    is_barred = is_positive(column) or column.ends[1] < 0 or (is_closed(column) and 0 not in column.counts)
    if share > 0.15 and not is_barred:
        scatter = _SHARE_PRIOR.of_share(share, column.usual_size, math.sqrt(column.drift))
        scatter = scatter.allowing(share, share * (1 - _HARMLESS_ZEROS))
        test = values_rule(column, Operator.NOT_EQUAL, 0, where=real_values(column) if column.is_text else None)
        yield Candidate(
            test,
            column,
            "{} were not 0; far fewer suggests a default",
            Rank.VALUES,
            scatter,
            useless=0.01,
            stops=Stops.WITH_HISTORY,
        )
