"""The range in which a metric's next value is expected."""

import math
from collections.abc import Sequence
from datetime import datetime
from statistics import median

from dqdl.history.records import Expectation, Point

POINTS_NEEDED = 3
WINDOW = 700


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
    """What to expect at `at`, from points given newest first; None with too few finite ones."""
    values = [float(point.value) for point in points if point.value is not None and math.isfinite(point.value)][:28]
    if len(values) < POINTS_NEEDED:
        return None
    expected = median(values)
    reach = max(7 * median(abs(value - expected) for value in values), 1e-9 * abs(expected))
    lower = expected - reach if lowest is None else max(expected - reach, lowest)
    upper = expected + reach if highest is None else min(expected + reach, highest)
    return Expectation(expected, lower, upper)
