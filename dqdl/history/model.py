"""Choose the model that would have forecast the recent runs best, and take the range from its errors.

A model reads `scale(value) = season + trend + level + noise`. Values are divided by their typical size first.

season   None, daily, weekly or both, by median polish (`seasons`).
scale    The values, their square roots or their logarithms. A share near 1 is read as its shortfall.
trend    None, linear or by a percentage, per unit of time or per run, from the median slope.
level    A Kalman filter that is steady, drifts or keeps every change (`level`).

Each choice is judged by its forecasts one run ahead. The range is Student's t interval for the chosen model's errors,
adjusted by the constants below and by `forecast`.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from dqdl.history.level import follow
from dqdl.history.records import Expectation
from dqdl.history.seasons import Floats, Season, idle_times, middle, possible_seasons, seasonal_effects, summer_clocks
from dqdl.history.tolerances import FLOAT_NOISE, RARE, RECENT_RUNS

UNUSUAL = 2.3
"""One in fifty. After a short history, a change of over `GROSS` need only be this unlikely, rather than `RARE`."""
GROSS = 0.25
PATTERN_SLACK = 0.25
"""No trend or season holds exactly: this share of its movement is always allowed, up to `SLIGHT` of the value."""
SLIGHT = 0.05

RUNS_FOR_TREND = 5
RUNS_FOR_SCALE = 8
RECENT_DAYS, MOST_RUNS = 8, 192
"""Frequent runs are judged over a whole week and a day, up to this many."""
WANDERS = (0.01, 0.3, 30.0)
"""A level that is steady, one that drifts, and one that keeps every change, as a growing table's size does."""
OUTLIER_SHARE = 0.15
"""Outliers that are commoner than this are the series' ordinary noise."""
OUTLIER_LOSS = 7.0
"""The most that one value can cost. More would favour loose models, in which nothing is an outlier."""
TERM_LOSS = 2.0
"""What a trend or a cycle must gain in log-likelihood to earn its place."""
_LARGEST = 1e100


class PowerScale(NamedTuple):
    """The power that makes noise even: 1 if it has a fixed size, 0.5 as for counts, 0 (the log) for a percentage."""

    power: float
    offset: float = 0.0

    def apply(self, values: Floats) -> Floats:
        return (values + self.offset) ** self.power if self.power else np.log(values + self.offset)

    def undo(self, scaled: Floats) -> Floats:
        if self.power == 1:
            return scaled
        unscaled = np.maximum(scaled, 0) ** (1 / self.power) if self.power else np.exp(np.minimum(scaled, 250))
        return unscaled - self.offset

    def stretch(self, scaled: Floats) -> Floats:
        """Return how much of a value one unit of the scale is worth, at each of these places on it."""
        return (np.maximum(self.undo(scaled), 0) + self.offset) ** (1 - self.power) / (self.power or 1)


class Adjusted(NamedTuple):
    """A series' recent values on one scale, less one season."""

    scale: PowerScale
    season: Season
    effects: Floats
    values: Floats


class ModelFit(NamedTuple):
    """How badly a model did, and what it says of the next run, on its scale."""

    loss: float
    adjusted: Adjusted
    centre: float
    deviation: float
    freedom: int
    growth: float


def predict(times: list[float], values: list[float], grain: float, *, fixed: bool) -> Expectation:
    """Forecast the last of `times` (in days) from the `values` at the others. A change of one `grain` is noise."""
    days, series = np.array(times), np.array(values)
    unit = middle(np.abs(series[series != 0])) if series.any() else 1.0
    with np.errstate(over="ignore"):
        series = (series / unit).clip(-_LARGEST, _LARGEST)
    if not fixed and (idle := idle_times(days, series)) is not None:
        if idle[-1]:
            return Expectation(0.0, -FLOAT_NOISE * unit, FLOAT_NOISE * unit)
        days, series = days[~idle], series[~idle[:-1]]
    expected, lower, upper = _range(_Contest(days, series, min(grain / unit, _LARGEST), fixed).winner())
    return Expectation(round(expected, 14) * unit, lower * unit, upper * unit)


def _range(fit: ModelFit) -> Expectation:
    def band(reach: float) -> list[float]:
        return list(fit.adjusted.scale.undo(fit.centre + np.array([-reach, reach])).tolist())

    expected, _ = band(0)
    lower, upper = band(_student(RARE, fit.freedom) * fit.deviation)

    gross = GROSS * abs(expected)
    near_lower, near_upper = band(max(_student(UNUSUAL, fit.freedom), RARE) * fit.deviation)
    lower, upper = max(lower, min(near_lower, expected - gross)), min(upper, max(near_upper, expected + gross))

    _, moved = band(PATTERN_SLACK * (float(np.ptp(fit.adjusted.effects)) + abs(fit.growth)))
    slack = min(moved - expected, SLIGHT * abs(expected)) + FLOAT_NOISE * max(1, abs(expected))
    return Expectation(expected, min(lower, expected - slack), max(upper, expected + slack))


def _student(deviations: float, freedom: float) -> float:
    """Return the quantile of Student's t that is as rare as `deviations` of a normal, by Wallace's approximation."""
    return math.sqrt(freedom * math.expm1((deviations * (8 * freedom + 3) / (8 * freedom + 1)) ** 2 / freedom))


class _Contest:
    """The season is chosen first, then the scale, the clock, and last the trend and wander."""

    def __init__(self, times: Floats, values: Floats, grain: float, fixed: bool) -> None:
        self.times, self.values, self.grain, self.fixed = times, values, grain, fixed
        last_days = int((times[:-1] > times[-2] - RECENT_DAYS).sum())
        self.recent = min(len(values), max(RECENT_RUNS, min(last_days, MOST_RUNS)))
        self.clock = times[-self.recent - 1 :] - times[-2]
        if not self.clock[0]:  # every run was given the same time
            self.clock = np.arange(1.0 - self.recent, 2)
        self.clock[-1] = min(self.clock[-1], -2 * self.clock[0])  # seconds of history say nothing about tomorrow
        gaps = np.diff(self.clock)
        self.steps = (gaps / max(middle(gaps), -self.clock[0] / self.recent)).clip(1, self.recent)

    def winner(self) -> ModelFit:
        seasons = [()] if self.fixed else possible_seasons(self.times)
        scale, *other_scales = self._scales()
        best = _best(self._audition(scale, season, self.times) for season in seasons)
        season = best.adjusted.season
        best = _best([best, *(self._audition(other, season, self.times) for other in other_scales)])
        if any(cycle.slots_a_day > 1 for cycle in season):
            clocks = summer_clocks(self.times)
            best = _best([best, *(self._audition(best.adjusted.scale, season, clock) for clock in clocks)])
        trends = [None, *self._trends(best.adjusted)]
        return _best(self._fit(best.adjusted, trend, wander) for trend in trends for wander in WANDERS)

    def _scales(self) -> list[PowerScale]:
        """Return the scales that are worth a model.

        The logarithm's long upper tail would hide spikes, so it needs enough runs, and more than small counts.
        """
        offset = max(self.grain / 2, 1e-3)  # keeps zero on the scale
        if self.values.min() < 0:
            return [PowerScale(1)]
        if self.recent < RUNS_FOR_SCALE or middle(self.values) < 20 * self.grain:
            return [PowerScale(0.5, offset), PowerScale(1)]
        return [PowerScale(0, offset), PowerScale(0.5, offset), PowerScale(1)]

    def _audition(self, scale: PowerScale, season: Season, times: Floats) -> ModelFit:
        scaled = scale.apply(self.values)
        effects = seasonal_effects(season, times, scaled)[-self.recent - 1 :]
        adjusted = Adjusted(scale, season, effects, scaled[-self.recent :] - effects[:-1])
        return self._fit(adjusted, next(self._trends(adjusted), None), WANDERS[1])

    def _trends(self, adjusted: Adjusted) -> Iterator[Floats]:
        """Steady growth on the scale, by time or by run, and steady growth of the values themselves."""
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

    def _fit(self, adjusted: Adjusted, trend: Floats | None, wander: float) -> ModelFit:
        slopes = int(trend is not None)
        trend = np.zeros(self.recent + 1) if trend is None else trend
        values = adjusted.values - trend[:-1]
        track = follow(values, self.steps, wander, self._gate(adjusted, values, wander))
        errors = (values - track.levels[:-1]) / track.spreads[:-1]

        allowance = min(max(2, int(OUTLIER_SHARE * self.recent)), self.recent - 2)
        outliers = sorted(track.outliers, key=lambda index: -abs(errors[index]))[:allowance]
        ordinary = np.delete(errors, [track.start, *outliers])
        freedom = max(len(ordinary) - slopes, 1)
        deviation = math.sqrt(ordinary @ ordinary / freedom)

        # The negative log-likelihood of the values themselves, so that scales can be compared.
        centres = track.levels + trend + adjusted.effects
        widths = np.maximum(deviation * track.spreads * adjusted.scale.stretch(centres), FLOAT_NOISE)[:-1]
        surprises = np.minimum((errors / max(deviation, FLOAT_NOISE)) ** 2 / 2, OUTLIER_LOSS)
        complexity = TERM_LOSS * (len(adjusted.season) + slopes + WANDERS.index(wander) / 4)
        restlessness = max(track.shifts - 1, 0) * self.recent / 2  # a level that keeps shifting is a missed season
        loss = float((np.log(widths) + surprises).sum()) + restlessness + complexity

        slope_error = slopes * 2 * self.steps[-1] / self.recent
        spread = math.hypot(track.spreads[-1], slope_error)
        return ModelFit(loss, adjusted, centres[-1], deviation * spread, freedom, trend[-1] - trend[-2])

    def _gate(self, adjusted: Adjusted, values: Floats, wander: float) -> float:
        """Return the error past which an earlier value was an outlier.

        It comes from medians, which outliers do not move.
        """
        typical = np.array([middle(adjusted.values)])
        stretch = adjusted.scale.stretch(typical)[0]
        by_steps = middle(np.abs(values[1:] - values[:-1])) / math.sqrt(1 + 1 / (1 + wander))
        by_spread = middle(np.abs(values - middle(values)))
        deviation = max(1.48 * min(by_steps, 1.3 * by_spread), self.grain / 2 / stretch, FLOAT_NOISE)
        gross = GROSS * abs(adjusted.scale.undo(typical)[0]) / stretch
        return float(min(_student(3.7, self.recent / 2) * deviation, max(gross, 5 * deviation)))


def _slope(axis: Floats, values: Floats) -> float:
    """Return the median slope between runs a few apart: near enough that few pairs straddle a change of level."""
    lag = min(7, max(1, len(values) // 4))
    spans = axis[lag:-1] - axis[: -lag - 1]
    rises = values[lag:] - values[:-lag]
    return middle(rises[spans > 0] / spans[spans > 0])


def _best(fits: Iterable[ModelFit]) -> ModelFit:
    return min(fits, key=lambda fit: fit.loss)
