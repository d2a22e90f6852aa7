"""The range in which a metric's next value is expected.

`model` makes the forecast. This module adds what is known of the metric: its bounds, and how counts and shares vary.
"""

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import islice, pairwise

from dqdl.history.records import Expectation, Point
from dqdl.history.tolerances import FLOAT_NOISE, RARE, RECENT_RUNS

POINTS_NEEDED = 3
WINDOW = 700
"""How many points a forecast can use: four weeks of hourly runs."""

_SEASON_DAYS = 56
_SECONDS_A_DAY = 86_400
_LARGEST = 1e300
_SHARE_GRAIN = 0.001
_STRAY_ROWS = 2
_CLEAR_OF_ZERO = 20
_STRAY_SHARE = 0.005
_CHANCE_REACH = RARE / 2
"""For the square root of a count, whose deviation by chance is one half."""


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
    """Return what to expect at `at`, from earlier points given newest first; None with too few finite ones.

    `lowest` and `highest` bound what the metric can be, and `whole` says that it is a count. For a share (from 0 to 1),
    `rows` is how many rows it is a share of in this run. `fixed` treats runs as evenly spaced, with no trend or season.
    """
    times, values = _recent(points)
    if len(values) < POINTS_NEEDED:
        return None
    times = [float(run) for run in range(len(times) + 1)] if fixed else [*times, max(_days(at), times[-1])]
    is_share = lowest == 0 and highest == 1
    # A value that otherwise stands still is not made noisy by one incident, or by one step to a new level.
    forgiven = 2 if len(values) > 2 * POINTS_NEEDED else 0
    moves = (pair for pair in pairwise(values) if not math.isclose(*pair, rel_tol=FLOAT_NOISE))
    changes = len(list(islice(moves, forgiven + 1)))
    noisy = changes > forgiven

    if changes:
        grain = 1.0 if whole else max(1 / (rows or math.inf), _SHARE_GRAIN) if is_share else 0.0
        expectation = _modelled(times, values, grain if noisy else 0.0, is_share=is_share, fixed=fixed)
    else:
        slack = 0 if whole else FLOAT_NOISE * (abs(values[-1]) or 1)
        expectation = Expectation(values[-1], values[-1] - slack, values[-1] + slack)

    if is_share and rows:
        expectation = _allow_for_sampling(expectation, rows, noisy)
    if whole:
        expectation = _in_whole_numbers(_allow_for_small_counts(expectation, values) if changes else expectation)
        # A few uneven runs give a range that reaches 0, though nothing suggests that the count can be that.
        if min(values) >= _CLEAR_OF_ZERO and expectation.lower < 1 <= expectation.expected:
            expectation = expectation._replace(lower=1)
    floor, ceiling = -math.inf if lowest is None else lowest, math.inf if highest is None else highest
    return Expectation(*(float(min(max(number, floor), ceiling)) + 0.0 for number in expectation))


def _recent(points: Sequence[Point]) -> tuple[list[float], list[float]]:
    """Return the times (in days) and finite values that still say something, oldest first."""
    times: list[float] = []
    values: list[float] = []
    for time, value, _ in points[:WINDOW]:
        if value is None or not -_LARGEST < (number := float(value)) < _LARGEST:
            continue
        day = _days(time)
        if len(times) >= RECENT_RUNS and day < times[0] - _SEASON_DAYS:
            break
        times.append(day)
        values.append(number)
    return times[::-1], values[::-1]


def _days(time: datetime) -> float:
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp() / _SECONDS_A_DAY


def _modelled(times: list[float], values: list[float], grain: float, *, is_share: bool, fixed: bool) -> Expectation:
    """Return the forecast of the best model.

    Models measure up from zero, so a share near 1 is read as its shortfall, and a negative series as its size.
    """
    from dqdl.history.model import predict  # NumPy is slow to import

    if is_share and sorted(values)[len(values) // 2] > 0.5:
        top = 1.0
    elif max(values) <= 0:
        top = 0.0
    else:
        return predict(times, values, grain, fixed=fixed)
    expected, lower, upper = predict(times, [top - value for value in values], grain, fixed=fixed)
    slack = FLOAT_NOISE * top
    return Expectation(top - expected, top - upper - slack, top - lower + slack)


def _allow_for_sampling(expectation: Expectation, rows: int, noisy: bool) -> Expectation:
    """Widen the range of a share.

    A share of few rows is noisy, whatever larger runs have shown. One that stands still allows a stray row.
    """
    share = min(max(expectation.expected, 0), 1)
    stray = min(_STRAY_ROWS / rows, _STRAY_SHARE) + FLOAT_NOISE
    expectation = _covering(expectation, share - stray, share + stray)
    if not noisy:
        return expectation
    angle, reach = math.asin(math.sqrt(share)), _CHANCE_REACH / math.sqrt(rows)
    return _covering(expectation, math.sin(max(angle - reach, 0)) ** 2, math.sin(min(angle + reach, math.pi / 2)) ** 2)


def _allow_for_small_counts(expectation: Expectation, values: list[float]) -> Expectation:
    """Widen the range of a count.

    A count near zero, or in a quiet hour, varies by chance far more than the busy runs suggest.
    """
    busy = sorted(values)[len(values) * 3 // 4]
    if min(values) < 0 or expectation.expected >= max(0.5, busy / 10):
        return expectation
    root = math.sqrt(max(expectation.expected, 0))
    return _covering(expectation, max(root - _CHANCE_REACH, 0) ** 2, (root + _CHANCE_REACH) ** 2)


def _in_whole_numbers(expectation: Expectation) -> Expectation:
    expected, lower, upper = expectation
    if math.isinf(upper - lower):
        return expectation
    nearest = round(expected)
    return Expectation(nearest, min(math.ceil(lower), nearest), max(math.floor(upper), nearest))


def _covering(expectation: Expectation, lower: float, upper: float) -> Expectation:
    return Expectation(expectation.expected, min(expectation.lower, lower), max(expectation.upper, upper))
