"""Where things go in a chart. Places are percentages of its box, so that it fits any width with its text unscaled."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import groupby
from typing import NamedTuple

from dqdl.common.numbers import format_number
from reports.outcomes import Figure
from reports.past import Moment
from reports.phrases import as_percentages, day, measure, moment, span

_LARGEST = 1e300
_MARGIN = 0.1
_TICKS = 4


class Dot(NamedTuple):
    x: float
    y: float
    failed: bool
    title: str


class Level(NamedTuple):
    y: float
    label: str


class LineChart(NamedTuple):
    line: str
    spark: str  # the line alone, stretched to the full height
    band: str
    dots: Sequence[Dot]
    ticks: Sequence[Level]
    limits: Sequence[Level]
    first: str
    last: str
    expected: str  # the range of the latest run, in words
    errors: Sequence[tuple[float, str]] = ()  # where the rule could not run, and when


class Bar(NamedTuple):
    x: float
    width: float
    height: float


def line_chart(
    figure: Figure, moments: Sequence[Moment], failed: Callable[[Moment], bool], errors: Sequence[datetime] = ()
) -> LineChart | None:
    """None with fewer than two values to join."""
    latest, moments = moments[-1:], [each for each in moments if abs(each.value) < _LARGEST]
    if len(moments) < 2:
        return None
    values = [each.value for each in moments]
    low, high = _extent(figure, moments, with_limits=failed(moments[-1]))
    y, xs = _scale(low, high), _places([each.time for each in moments])
    flat = math.isclose(min(values), max(values), rel_tol=1e-9)
    stretched = (lambda _: 50.0) if flat else _scale(min(values), max(values))
    name = day if moments[-1].time - moments[0].time >= timedelta(days=len(moments) - 1) / 2 else moment

    def said(value: float) -> str:
        return measure(value, is_share=figure.is_share, apart_from=figure.limits)

    forecast = latest[0].expectation
    return LineChart(
        line=_path(zip(xs, map(y, values), strict=True)),
        spark=_path(zip(xs, map(stretched, values), strict=True)),
        band=_band(xs, moments, y),
        dots=[
            Dot(x, y(each.value), failed(each), f"{name(each.time)}: {said(each.value)}")
            for x, each in zip(xs, moments, strict=True)
        ],
        ticks=_ticks(figure, low, high),
        limits=[Level(y(limit), said(limit)) for limit in figure.limits if low <= limit <= high],
        first=name(moments[0].time),
        last=name(moments[-1].time),
        expected=span(forecast, latest[0].value, is_share=figure.is_share) if forecast else "",
        errors=[(_place(time, moments), name(time)) for time in errors if time >= moments[0].time],
    )


def bars(counts: Sequence[int]) -> list[Bar]:
    """A count that is not zero is never too low to see."""
    step, tallest = 100 / (len(counts) or 1), max(counts, default=0)
    return [
        Bar(round((place + 0.06) * step, 2), round(0.88 * step, 2), length(count, tallest))
        for place, count in enumerate(counts)
    ]


def length(part: float, whole: float) -> float:
    return round(max(100 * part / whole, 1.5), 1) if part and whole else 0


def _extent(figure: Figure, moments: Sequence[Moment], *, with_limits: bool) -> tuple[float, float]:
    """Every value, with as much of the expected range and the limits as does not flatten the line."""
    values = [each.value for each in moments]
    low, high = min(values), max(values)
    reach = 2 * (high - low) or abs(high) / 10 or 1
    # Scaled to its own hairline of a range, a metric that never moved would look restless.
    ranges = [each.expectation for each in moments[len(moments) // 2 :] if each.expectation and low < high]
    near = [min(max(end, low - reach), high + reach) for each in ranges for end in each[1:]]
    near += [
        each for each in figure.limits if abs(each) < _LARGEST and (with_limits or low - reach <= each <= high + reach)
    ]
    low, high = min([low, *near]), max([high, *near])
    margin = reach if math.isclose(low, high, rel_tol=1e-6, abs_tol=1e-8) else _MARGIN * (high - low)
    return low - margin, high + margin


def _scale(low: float, high: float) -> Callable[[float], float]:
    return lambda value: round(100 * (high - min(max(value, low), high)) / (high - low), 1)


def _places(times: Sequence[datetime]) -> list[float]:
    span = times[-1] - times[0]
    shares = [(time - times[0]) / span if span else place / (len(times) - 1) for place, time in enumerate(times)]
    return [round(100 * share, 1) for share in shares]


def _place(time: datetime, moments: Sequence[Moment]) -> float:
    return _places([moments[0].time, time, moments[-1].time])[1]


def _path(points: Iterable[tuple[float, float]]) -> str:
    return "M" + " ".join(f"{x:g},{y:g}" for x, y in points)


def _band(xs: Sequence[float], moments: Sequence[Moment], y: Callable[[float], float]) -> str:
    """A shape for each unbroken stretch of runs that have a range. A run on its own gets a narrow one."""
    shapes = []
    for _, stretch in groupby(zip(xs, moments, strict=True), key=lambda each: each[1].expectation is None):
        ranges = [(x, each.expectation) for x, each in stretch if each.expectation]
        if len(ranges) == 1:
            ranges = [(ranges[0][0] + offset, ranges[0][1]) for offset in (-1, 1)]
        if ranges:
            outline = [*((x, y(each.upper)) for x, each in ranges), *((x, y(each.lower)) for x, each in ranges[::-1])]
            shapes.append(f"{_path(outline)}Z")
    return "".join(shapes)


def _ticks(figure: Figure, low: float, high: float) -> list[Level]:
    """At round numbers that the metric can be."""
    lowest, highest, whole = figure.bounds
    rough = Decimal(max((high - low) / _TICKS, 1 if whole else 0))
    step = next(size for factor in (1, 2, 5, 10) if (size := Decimal(factor).scaleb(rough.adjusted())) >= rough)
    start, stop = max(low, -math.inf if lowest is None else lowest), min(high, math.inf if highest is None else highest)
    ticks = [step * count for count in range(math.ceil(Decimal(start) / step), math.floor(Decimal(stop) / step) + 1)]
    labels = [format_number(tick if abs(tick) < 10**15 else float(tick)) for tick in ticks]
    y = _scale(low, high)
    return [
        Level(y(float(tick)), as_percentages(label) if figure.is_share else label)
        for tick, label in zip(ticks, labels, strict=True)
    ]
