"""Where a measure's values lie, as a whole: a change of unit, an offset, or zeros in place of values."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from dqdl.syntax.tree import Operator
from recommender import rounding
from recommender.building import real_values, rule, values_rule
from recommender.candidates import Brief, Candidate, Rank
from recommender.heuristics.ranges import is_positive
from recommender.intervals import LINEAR, LOG, Scatter, share_scatter
from recommender.records import Kind
from recommender.survey.column import Column

MEAN_BETWEEN = 0.04
MEAN_FROM_SIZE = 1.0
MEAN_FROM_DRIFT = 0.08
MEAN_LEAST = 0.6
SKEWED_BETWEEN = 0.2
SKEWED = 0.91
SKEWED_LEAST = 1.5
SPREAD_BETWEEN = 0.2
SPREAD_LEAST = 1.5
WANDER = 0.15
MIDDLE = 0.5
LOW_BETWEEN = 0.15
LOW_FROM_DRIFT = 0.2
LOW_LEAST = 0.25
ZERO_BETWEEN = 0.15
ZERO_FROM_DRIFT = 0.2
ZERO_LEAST = 0.15
_FEWEST_VALUES = 15
_ROUNDING_NOISE = 1e-9  # a smaller spread, relative to the values, is that of a constant


def candidates(brief: Brief) -> Iterator[Candidate]:
    for column in filter(_is_quantity, brief.columns):
        if brief.dynamic and not column.placeholders:
            watch = rule("DetectAnomalies", "Mean", column)
            yield Candidate(watch, column, "learns the usual mean from earlier runs", Rank.SHAPE, tried_on="none")
        else:
            yield from _level(column)
        yield from _zeros(column)


def _is_quantity(column: Column) -> bool:
    is_scale = column.kind is Kind.CATEGORY and column.is_numeric and len(column.counts) > 2
    if not (column.kind is Kind.MEASURE or is_scale) or column.usual_size < _FEWEST_VALUES:
        return False
    return _ROUNDING_NOISE * max(map(abs, column.ends)) < column.deviation < 1e100


def _level(column: Column) -> Iterator[Candidate]:
    """A skewed column's mean jumps with its outliers, so it is held loosely, and its bulk is held by a quantile."""
    mean, deviation, noise = float(column.ordered.mean()), column.deviation, 1 / math.sqrt(column.usual_size)
    where = real_values(column) if column.placeholders else None
    is_skewed = deviation > SKEWED * (column.quantile(0.9) - column.quantile(0.1)) / 2
    is_centred = column.quantile(0.02) < 0 and abs(mean) < 2 * deviation
    if is_centred:  # a change of unit may leave such a mean where it was
        scatter = Scatter(LOG, SPREAD_BETWEEN, noise, SPREAD_LEAST)
        yield Candidate(rule("StandardDeviation", column, where=where), column, "saw {}", Rank.SHAPE, scatter, "both")
    else:
        between = (
            SKEWED_BETWEEN
            if is_skewed
            else MEAN_BETWEEN + MEAN_FROM_SIZE * noise + MEAN_FROM_DRIFT * math.sqrt(column.drift)
        )
        least, wander = SKEWED_LEAST if is_skewed else MEAN_LEAST, WANDER * column.drift**4
        if mean > 0 and column.quantile(0.02) >= 0:
            unit = math.log1p(deviation / mean)
            scatter = Scatter(LOG, between * min(unit, 1) + wander, deviation / mean * noise, least * unit)
        else:
            scatter = Scatter(LINEAR, between * deviation + wander * abs(mean), deviation * noise, least * deviation)
        is_sparse = column.quantile(0.8) == 0 == column.ends[0]  # the next batch may well be all zeros
        mean_rule = rule("Mean", column, where=where)
        yield Candidate(mean_rule, column, "saw {}", Rank.SHAPE, scatter, "ceiling" if is_sparse else "both")
    if (is_skewed or is_centred) and column.drift < 0.8:
        yield from _bulk(column)


def _bulk(column: Column) -> Iterator[Candidate]:
    middle = column.quantile(MIDDLE)
    mark = rounding.up(middle, column.quantile(MIDDLE + 0.05) - middle)
    share = float(np.mean(column.ordered <= float(mark)))
    between = LOW_BETWEEN + LOW_FROM_DRIFT * math.sqrt(column.drift)
    scatter = share_scatter(share, column.usual_size, between, LOW_LEAST)
    test = values_rule(column, Operator.AT_MOST, mark, where=real_values(column))
    yield Candidate(test, column, "{} were this low; far fewer means a shift", Rank.SHAPE, scatter, useless=0.005)


def _zeros(column: Column) -> Iterator[Candidate]:
    share = float(np.mean(column.ordered != 0))
    if share > 0.15 and not is_positive(column) and column.ends[1] >= 0:
        scatter = share_scatter(
            share, column.usual_size, ZERO_BETWEEN + ZERO_FROM_DRIFT * math.sqrt(column.drift), ZERO_LEAST
        )
        test = values_rule(column, Operator.NOT_EQUAL, 0)
        yield Candidate(test, column, "{} were not 0; far fewer suggests a default", Rank.SHAPE, scatter, useless=0.01)
