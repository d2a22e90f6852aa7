"""Where the next batch's metric will lie, going by the batches so far.

The interval is Student's prediction interval, on a scale where the metric's scatter is roughly even. Its spread is
shrunk towards a prior, which is all there is for a lone batch. Real batches have tails so heavy that no useful bound
covers them, so the interval also stays between a change too small to matter and one too large to let pass.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import NormalDist, fmean, linear_regression
from typing import NamedTuple

from dqdl.common.immutables import frozen

PRIOR_BATCHES = 4  # the prior counts for as much as this many
RECENT_BATCHES = 12  # older ones must pass, but say little about tomorrow
LARGEST = 1e100  # beyond it a variance overflows
_UNUSUAL = 1.6  # times the reach that a bell curve would have
_FIVEFOLD = math.log(5)
_BATCHES_AHEAD = 3
_CLEAR_TREND = 0.85  # a slope of over 3.6 standard errors
_SMALL_BATCH = 2_000


class Scale(NamedTuple):
    forward: Callable[[float], float]
    back: Callable[[float], float]


LINEAR = Scale(float, float)
LOG = Scale(lambda value: math.log(max(value, 1e-300)), lambda point: math.exp(min(point, 700)))
ARCSINE = Scale(lambda share: math.asin(math.sqrt(share)), lambda point: math.sin(min(max(point, 0), math.pi / 2)) ** 2)


@frozen
class Scatter:
    """What is known, before measuring, of how a metric varies. Spreads are standard deviations on its scale."""

    scale: Scale
    between: float  # the prior for how much batches really differ
    sampling: float = 0.0  # what chance adds in a batch of the usual size
    least: float = 0.0  # a change smaller than this is never worth an alarm
    least_fall: float = 0.0  # nor is a fall smaller than this
    least_rise: float = 0.0  # nor a rise smaller than this
    most: float = math.inf  # a change larger than this is worth one even if it proves real, so long as it is unusual
    absurd: float = math.inf  # no bound lies further than this beyond every batch, however much they vary
    deepest: float = math.inf  # nor a floor further than this below them
    highest: float = math.inf  # nor a ceiling further than this above them
    headroom: float = 1.0  # widens the upper side, where growth is more often real than a fault
    expected: Sequence[float] = ()  # held-out values, where the rule was fitted to the very rows that it measures

    def interval(self, values: Sequence[float], risk: float, times: float = 1) -> tuple[float, float]:
        """Return bounds that hold all the `values`. The next value falls outside each with a chance of `risk`.

        They are then put so many `times` as far from the values, though a fivefold change is far enough.
        """
        points = [self.scale.forward(value) for value in (self.expected or values)[-RECENT_BATCHES:]]
        count, centre = len(points), fmean(points)
        freedom = PRIOR_BATCHES + count - 1
        seen = max(0.0, sum((point - centre) ** 2 for point in points) - (count - 1) * self.sampling**2)
        between = math.sqrt((PRIOR_BATCHES * self.between**2 + seen) / freedom)
        # The size of sampling noise is known, so only the part between batches has Student's tails.
        normal = -NormalDist().inv_cdf(risk)
        reach = math.hypot(student_reach(risk) * between, normal * self.sampling)
        spread = math.hypot(between, self.sampling)
        furthest = max(self.most, _UNUSUAL * normal * spread)
        margin = max(self.least, min(reach * math.sqrt(1 + 1 / count), furthest))
        centres = (centre, _trend(points), points[-1])
        measured = [self.scale.forward(value) for value in values]
        low = min(min(centres) - max(margin, self.least_fall), min(measured) - spread / 2)
        high = max(max(centres) + max(margin * self.headroom, self.least_rise), max(measured) + spread / 2)
        fall = min(min(measured) - low, self.absurd, self.deepest)
        rise = min(high - max(measured), self.absurd, self.highest)
        enough = _FIVEFOLD if self.scale is LOG else math.inf
        fall, rise = (max(way, min(times * way, enough)) for way in (fall, rise))
        low, high = min(measured) - fall, max(measured) + rise
        return min(self.scale.back(low), *values), max(self.scale.back(high), *values)

    def trends(self, values: Sequence[float]) -> bool:
        """Whether the metric has been moving one way, so that it may well move on past its bound."""
        return _slope([self.scale.forward(value) for value in values[-RECENT_BATCHES:]])[1] > _CLEAR_TREND

    def allowing(self, usual: float, harmless: float) -> Scatter:
        """Return the scatter widened so that a change from `usual` to `harmless` raises no alarm."""
        return replace(self, least=max(self.least, abs(self.scale.forward(usual) - self.scale.forward(harmless))))


class Prior(NamedTuple):
    """How much one sort of metric differs between clean batches, as found on public tables."""

    between: float
    from_order: float = 0.0  # added in full where the rows of one batch already drift or clump as much as they can
    least: float = 0.0

    def spread(self, order: float) -> float:
        return self.between + self.from_order * order

    def of_share(self, share: float, rows: float, order: float = 0.0) -> Scatter:
        """Return a share's scatter. It is in log odds, so a share near 0 or 1 moves less than one near a half."""
        slope, ease = math.sqrt(share * (1 - share)) / 2, unsteadiness(rows)
        return Scatter(ARCSINE, self.spread(order) * slope * ease, 1 / math.sqrt(4 * max(1, rows)), self.least * ease)


def unsteadiness(rows: float) -> float:
    """Return a factor from 1 down to 0.4 for how far shares move. A large batch averages over more, and moves less."""
    return 0.4 + 0.6 * math.sqrt(_SMALL_BATCH / max(_SMALL_BATCH, rows))


def student_reach(risk: float) -> float:
    """Return the point that Student's t passes with this chance, on four degrees of freedom, where it has a formula.

    It never gets more: however many batches were calm, the next may follow a storm or a change of source.
    """
    root = 2 * math.sqrt(risk * (1 - risk))
    return 2 * math.sqrt(math.cos(math.acos(root) / 3) / root - 1)


def _trend(points: Sequence[float]) -> float:
    """Return where a line through the points leads, with its slope shrunk as far as noise could explain it."""
    if len(points) < 3:
        return points[-1]
    slope, trust = _slope(points)
    return fmean(points) + trust * slope * ((len(points) - 1) / 2 + _BATCHES_AHEAD)


def _slope(points: Sequence[float]) -> tuple[float, float]:
    """Return the slope of a line through the points, and the share of it that noise cannot explain."""
    if (count := len(points)) < 3:
        return 0.0, 0.0
    slope, start = linear_regression(range(count), points)
    noise = sum((point - start - slope * at) ** 2 for at, point in enumerate(points)) / (count - 2)
    signal = slope**2 * count * (count**2 - 1) / 12
    return slope, max(0.0, 1 - 2 * noise / signal) if signal else 0.0
