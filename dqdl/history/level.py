"""Follow the level of a series that has lost its trend and season: a Kalman filter that steps over outliers."""

from typing import NamedTuple

import numpy as np

from dqdl.history.seasons import Floats, middle

RUNS_TO_SETTLE = 3
"""This many outliers in a row, on one side, are a new level."""
RUNS_TO_FORGET = 7
"""Until then, one return to the former level is enough: the change was an incident."""


class Track(NamedTuple):
    """What was expected of each value before it was seen and, at the end, of the next."""

    levels: Floats
    spreads: Floats
    """How uncertain each level is as a forecast, in units of the noise."""
    outliers: list[int]
    shifts: int
    """How many of the outliers began a new level."""
    start: int
    """The first sound value, of which nothing could be expected."""


def follow(values: Floats, steps: Floats, wander: float, gate: float) -> Track:
    """Filter `values`, whose level gains `wander` times the noise's variance at each of the `steps` between them.

    A value further than `gate` spreads from the level is an outlier.
    """
    series = values.tolist()
    start = int(np.argmin(np.abs(values[:5] - middle(values[:5])) > gate))
    noise = 1 / (1 + wander)  # so that the noise and one step's wander add up to 1
    level, uncertainty = series[start], noise
    former, forgotten_at, shifts = level, 0, 0
    levels, variances, outliers = [level] * (start + 1), [1.0] * (start + 1), list(range(start))
    *growths, last_growth = (steps[start:] * wander * noise).tolist()
    squared_gate = gate * gate  # this loop is most of a forecast's time, so it takes no root for an ordinary value
    for index, growth in enumerate(growths, start + 1):
        uncertainty += growth
        variance = uncertainty + noise
        levels.append(level)
        variances.append(variance)
        error = series[index] - level
        if error * error <= squared_gate * variance:
            gain = uncertainty / variance
            level += gain * error
            uncertainty = gain * noise
            continue
        outliers.append(index)
        limit = gate * variance**0.5
        if index < forgotten_at and abs(series[index] - former) <= limit:
            level, uncertainty, forgotten_at = former, noise, 0
        elif _lasts(series[index : index + RUNS_TO_SETTLE], level, limit / 2):
            former, forgotten_at, shifts = level, index + RUNS_TO_FORGET, shifts + 1
            level, uncertainty = series[index], noise
    return Track(
        np.array([*levels, level]), np.sqrt([*variances, uncertainty + last_growth + noise]), outliers, shifts, start
    )


def _lasts(values: list[float], level: float, margin: float) -> bool:
    return len(values) == RUNS_TO_SETTLE and (min(values) > level + margin or max(values) < level - margin)
