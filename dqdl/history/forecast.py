"""The range in which a metric's next value is expected."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime

from dqdl.history.records import Expectation, Point, Value

POINTS_NEEDED = 3
WINDOW = 700
"""How many points a forecast can use: four weeks of hourly runs."""

_SECONDS_A_DAY = 86_400
_SAMPLING_DEVIATIONS = 3.3
_STRAY_ROWS = 2
_STRAY_SHARE = 0.005


def forecast(
    points: Sequence[Point],
    at: datetime,
    *,
    lowest: float | None = None,
    highest: float | None = None,
    whole: bool = False,
    rows: int | None = None,
    fixed: bool = False,
) -> Expectation | None:
    """What to expect at `at`, from earlier points given newest first; None with too few finite ones.

    `lowest` and `highest` bound what the metric can be, and `whole` says that it is a count. For a share (from 0 to 1),
    `rows` is how many rows it is a share of in this run. `fixed` treats runs as evenly spaced, with no trend or season.
    """
    usable = [(_days(time), number) for time, value, _ in points[:WINDOW] if math.isfinite(number := _number(value))]
    if len(usable) < POINTS_NEEDED:
        return None
    from dqdl.history.model import predict  # NumPy is slow to import

    usable = sorted(reversed(usable), key=lambda point: point[0])
    values = [value for _, value in usable]
    times = [time for time, _ in usable] + [max(_days(at), usable[-1][0])]
    if fixed:
        times = list(map(float, range(len(times))))
    is_share = lowest == 0 and highest == 1
    grain = 1.0 if whole else max(1 / (rows or math.inf), 1e-3) if is_share else 0.0

    # The models measure up from zero, so a share near 1 is read as its shortfall, and a negative series as its size.
    ordered = sorted(values)
    ceiling = 1.0 if is_share and ordered[len(ordered) // 2] > 0.5 else 0.0 if ordered[0] < 0 >= ordered[-1] else None
    if ceiling is None:
        expectation = predict(times, values, grain, fixed=fixed)
    else:
        expected, lower, upper = predict(times, [ceiling - value for value in values], grain, fixed=fixed)
        expectation = Expectation(ceiling - expected, ceiling - upper, ceiling - lower)

    varies = not math.isclose(ordered[0], ordered[-1], abs_tol=1e-12)
    if is_share and rows:
        expectation = _with_sampled_rows(expectation, rows, varies)
    elif whole and varies and 0 <= round(expectation.expected) < max(1, ordered[len(ordered) * 3 // 4] / 10):
        expectation = _covering(expectation, *_chance_counts(max(expectation.expected, 0)))
    return _bounded(expectation, lowest, highest, whole)


def _days(time: datetime) -> float:
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp() / _SECONDS_A_DAY


def _number(value: Value | None) -> float:
    return math.nan if value is None else float(value)


def _chance_counts(mean: float) -> tuple[float, float]:
    """The counts that chance alone gives. A Poisson count's square root has a deviation of one half."""
    root, reach = math.sqrt(mean), _SAMPLING_DEVIATIONS / 2
    return max(root - reach, 0) ** 2, (root + reach) ** 2


def _with_sampled_rows(expectation: Expectation, rows: int, varies: bool) -> Expectation:
    """A share of few rows is noisy, whatever larger runs have shown. One that never moved allows only a stray row."""
    share = min(max(expectation.expected, 0), 1)
    stray = min(_STRAY_ROWS / rows, _STRAY_SHARE) + 1e-12
    expectation = _covering(expectation, share - stray, share + stray)
    if not varies:
        return expectation
    angle, reach = math.asin(math.sqrt(share)), _SAMPLING_DEVIATIONS / 2 / math.sqrt(rows)
    return _covering(expectation, math.sin(max(angle - reach, 0)) ** 2, math.sin(min(angle + reach, math.pi / 2)) ** 2)


def _covering(expectation: Expectation, lower: float, upper: float) -> Expectation:
    return Expectation(expectation.expected, min(expectation.lower, lower), max(expectation.upper, upper))


def _bounded(expectation: Expectation, lowest: float | None, highest: float | None, whole: bool) -> Expectation:
    expected, lower, upper = expectation
    if whole:
        expected, lower, upper = round(expected, 0), round(lower, 0), round(upper, 0)
    floor = -math.inf if lowest is None else lowest
    ceiling = math.inf if highest is None else highest
    return Expectation(*(float(min(max(number, floor), ceiling)) + 0.0 for number in (expected, lower, upper)))
