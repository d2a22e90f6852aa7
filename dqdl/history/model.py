"""Choose the model that would have forecast the recent runs best, and take the range from its errors.

A model reads `scale(value) = season + trend + level + noise`.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from dqdl.history.level import follow
from dqdl.history.records import Expectation
from dqdl.history.seasons import (
    Floats,
    Season,
    idle_times,
    middle,
    possible_seasons,
    seasonal_effects,
    summer_clocks,
)

RARE = 3.3
"""The range leaves out one value in a thousand, as this many deviations do under normal noise."""
UNUSUAL = 2.3
"""One in fifty. A short history holds a change of over `GROSS` to this weaker test."""
GROSS = 0.25
FLOAT_NOISE = 1e-9
RUNS_FOR_TREND = 6
WANDERS = (0.01, 0.3, 30.0)
"""A level that is steady, one that drifts, and one that keeps every change, as a growing table's size does."""
OUTLIER_SHARE = 0.15
"""Outliers that are commoner than this are the series' ordinary noise."""
OUTLIER_COST = 8.0


class Scale(NamedTuple):
    """The scale on which noise is even: 1 if it has a fixed size, 0.5 as for counts, 0 if it is a percentage."""

    power: float
    offset: float = 0.0

    def apply(self, values: Floats) -> Floats:
        return (values + self.offset) ** self.power if self.power else np.log(values + self.offset)

    def undo(self, scaled: Floats) -> Floats:
        if self.power == 1:
            return scaled
        return (scaled.clip(0) ** (1 / self.power) if self.power else np.exp(scaled.clip(max=250))) - self.offset

    def stretch(self, values: Floats) -> Floats:
        """How much of a value one unit of the scale is worth, at each of these values."""
        return (values.clip(0) + self.offset) ** (1 - self.power) / (self.power or 1)


class Adjusted(NamedTuple):
    """A series' recent values on one scale, less one season."""

    scale: Scale
    season: Season
    effects: Floats
    values: Floats


class Fit(NamedTuple):
    loss: float
    adjusted: Adjusted
    centre: float
    deviation: float
    freedom: int


def predict(times: list[float], values: list[float], grain: float, *, fixed: bool) -> Expectation:
    """Forecast the last of `times` (in days) from the `values` at the others. `grain` is the least real change."""
    unit = middle(np.abs([value for value in values if value] or [1.0]))
    with np.errstate(over="ignore"):
        days, series = np.array(times), (np.array(values) / unit).clip(-1e100, 1e100)
    if not fixed and (idle := idle_times(days, series)) is not None:
        alike = idle == idle[-1]
        if alike[:-1].sum() < 3:
            return Expectation(0.0, 0.0, 0.0)
        days, series = days[alike], series[alike[:-1]]
    expected, lower, upper = _range(_Contest(days, series, grain / unit, fixed).winner())
    return Expectation(expected * unit, (lower - FLOAT_NOISE) * unit, (upper + FLOAT_NOISE) * unit)


def _range(fit: Fit) -> Expectation:
    def band(deviations: float) -> list[float]:
        return list(fit.adjusted.scale.undo(fit.centre + np.array([0, -1, 1]) * deviations * fit.deviation).tolist())

    expected, lower, upper = band(_student(RARE, fit.freedom))
    _, near_lower, near_upper = band(max(_student(UNUSUAL, fit.freedom), RARE))
    gross = GROSS * abs(expected)
    return Expectation(
        expected, max(lower, min(near_lower, expected - gross)), min(upper, max(near_upper, expected + gross))
    )


def _student(deviations: float, freedom: float) -> float:
    """The quantile of Student's t that is as rare as `deviations` of a normal, by Wallace's approximation."""
    return math.sqrt(freedom * math.expm1((deviations * (8 * freedom + 3) / (8 * freedom + 1)) ** 2 / freedom))


class _Contest:
    """The season is chosen first, then the scale, the clock, and last the trend and wander."""

    def __init__(self, times: Floats, values: Floats, grain: float, fixed: bool) -> None:
        self.times, self.values, self.grain, self.fixed = times, values, grain, fixed
        last_week = int((times[:-1] > times[-2] - 7).sum())
        self.recent = min(len(values), max(56, min(last_week, 168)))
        self.clock = times[-self.recent - 1 :] - times[-2]
        self.clock[-1] = min(self.clock[-1], -2 * self.clock[0])  # seconds of history say nothing about tomorrow
        gaps = np.diff(self.clock)
        self.steps = (gaps / max(middle(gaps), -self.clock[0] / self.recent, 1e-9)).clip(1, self.recent)

    def winner(self) -> Fit:
        seasons = [()] if self.fixed else possible_seasons(self.times)
        scale, *other_scales = self._scales()
        best = _best(self._audition(scale, season, self.times) for season in seasons)
        season = best.adjusted.season
        best = _best([best, *(self._audition(scale, season, self.times) for scale in other_scales)])
        scale = best.adjusted.scale
        if any(cycle.slots_a_day > 1 for cycle in season):
            best = _best([best, *(self._audition(scale, season, clock) for clock in summer_clocks(self.times))])
        trends = [None, *self._trends(best.adjusted)]
        return _best(self._fit(best.adjusted, trend, wander) for trend in trends for wander in WANDERS)

    def _scales(self) -> list[Scale]:
        if self.values.min() < 0:
            return [Scale(1)]
        offset = max(self.grain / 2, 1e-3)  # keeps zero on the scale
        if middle(self.values) < 20 * self.grain:  # small counts, whose logarithms would have far too long a tail
            return [Scale(0.5, offset), Scale(1)]
        return [Scale(0, offset), Scale(0.5, offset), Scale(1)]

    def _audition(self, scale: Scale, season: Season, times: Floats) -> Fit:
        scaled = scale.apply(self.values)
        effects = seasonal_effects(season, times, scaled)[-self.recent - 1 :]
        adjusted = Adjusted(scale, season, effects, scaled[-self.recent :] - effects[:-1])
        return _best(self._fit(adjusted, trend, WANDERS[1]) for trend in [None, *islice(self._trends(adjusted), 1)])

    def _trends(self, adjusted: Adjusted) -> Iterator[Floats]:
        """Steady growth on the scale by time or else by run, and steady growth of the values themselves."""
        if self.fixed or self.recent < RUNS_FOR_TREND:
            return
        yield _slope(self.clock, adjusted.values) * self.clock
        if np.ptp(np.diff(self.clock)) > 1e-9:
            runs = np.arange(self.recent + 1.0)
            yield _slope(runs, adjusted.values) * runs
        if adjusted.scale.power != 1:
            values = adjusted.scale.undo(adjusted.values)
            line = _slope(self.clock, values) * self.clock
            line += middle(values - line[:-1])
            if line.min() > 0:
                yield adjusted.scale.apply(line)

    def _fit(self, adjusted: Adjusted, trend: Floats | None, wander: float) -> Fit:
        scale, known = adjusted.scale, adjusted.effects
        values = adjusted.values
        if trend is not None:
            values, known = values - trend[:-1], known + trend
        track = follow(values, self.steps, wander, self._gate(adjusted, values, wander))
        errors = (values - track.levels[:-1]) / track.spreads[:-1]

        ordinary = np.ones(self.recent, dtype=bool)
        worst_first = sorted(track.outliers, key=lambda index: -abs(errors[index]))
        ordinary[[track.start, *worst_first[: min(max(2, int(OUTLIER_SHARE * self.recent)), self.recent - 2)]]] = False
        freedom = max(int(ordinary.sum()) - (trend is not None), 1)
        deviation = math.sqrt(errors[ordinary] @ errors[ordinary] / freedom)

        centres = track.levels + known
        widths = np.maximum(deviation * track.spreads[:-1] * scale.stretch(scale.undo(centres[:-1])), FLOAT_NOISE)
        surprise = np.minimum((errors / max(deviation, FLOAT_NOISE)) ** 2 / 2, OUTLIER_COST)
        complexity = 2 * (len(adjusted.season) + (trend is not None)) + WANDERS.index(wander) / 2
        spread = track.spreads[-1]
        if trend is not None:
            spread = math.hypot(spread, 2 * self.steps[-1] / self.recent)  # the slope's own error
        return Fit(
            float((np.log(widths) + surprise).sum()) + complexity, adjusted, centres[-1], deviation * spread, freedom
        )

    def _gate(self, adjusted: Adjusted, values: Floats, wander: float) -> float:
        """The error past which an earlier value was an outlier, from medians, which outliers do not move."""
        typical = adjusted.scale.undo(np.array([middle(adjusted.values)]))
        stretch = float(adjusted.scale.stretch(typical)[0])
        by_steps = middle(np.abs(np.diff(values))) / math.sqrt(1 + 1 / (1 + wander))
        by_spread = middle(np.abs(values - middle(values)))
        deviation = max(1.48 * min(by_steps, 1.3 * by_spread), self.grain / 2 / stretch, FLOAT_NOISE)
        gross = GROSS * abs(typical[0]) / stretch
        return float(min(_student(3.7, self.recent / 2) * deviation, max(gross, 5 * deviation)))


def _slope(axis: Floats, values: Floats) -> float:
    """The median slope between runs a few apart: near enough that few pairs straddle a change of level."""
    lag = min(7, max(1, len(values) // 4))
    spans = axis[lag:-1] - axis[: -lag - 1]
    rises = values[lag:] - values[:-lag]
    return middle(rises[spans > 0] / spans[spans > 0]) if spans.any() else 0.0


def _best(fits: Iterable[Fit]) -> Fit:
    return min(fits, key=lambda fit: fit.loss)
