import math
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from benchmarks.anomalies import COUNT, SEEDED, SHARE, detector, measure
from dqdl.history.forecast import forecast
from dqdl.history.records import Point
from tests.history.runs import at

STEADY = [1000, 1010, 990, 1005, 995, 1012, 988, 1003, 993, 1007, 1001, 985]


def expect(values, step=1, day=None, **options):
    points = [Point(at(index * step), value) for index, value in enumerate(values)]
    return forecast(points[::-1], at(len(values) * step if day is None else day), **options)


@pytest.mark.parametrize("kind", SEEDED)
def test_few_false_alarms_and_most_damage_caught(kind):
    """The target's own limits, but for the day on which clocks change, which takes a run or two to notice."""
    cases = [SEEDED[kind](np.random.default_rng(seed)) for seed in range(3 if "hourly" in kind else 15)]
    false_alarms, caught, _, _ = measure(detector, cases)
    assert false_alarms <= (0.06 if "clocks change" in kind else 0.02)
    assert caught >= 0.9


def test_three_finite_points_are_needed():
    assert expect([1, 2]) is None
    assert expect([1, math.nan, 2, math.inf, None]) is None
    assert expect([5, math.nan, Decimal(5), 5.0], whole=True) == (5, 5, 5)


@pytest.mark.parametrize(
    ("values", "options", "normal", "anomalous"),
    [
        pytest.param([14] * 3, COUNT, [14], [13, 15], id="constant"),
        pytest.param([1000, 1200, 850], COUNT, [600], [0], id="few and uneven"),
        pytest.param([10**12] * 5, COUNT, [10**12], [10**12 - 1], id="large constant"),
        pytest.param([14] * 5 + [13] + [14] * 4, COUNT, [14], [13], id="constant but for an incident"),
        pytest.param([14] * 9 + [15] * 3, COUNT, [15], [14], id="a new constant"),
        pytest.param([0.3] * 5, {}, [0.1 + 0.2], [0.301], id="float noise"),
        pytest.param([0.0] * 5, {}, [1e-13], [0.01], id="float noise at zero"),
        pytest.param([1.0] * 5, SHARE | {"rows": 10}, [1], [0.9], id="complete, few rows"),
        pytest.param([1.0] * 5, SHARE | {"rows": 10_000}, [1, 0.9999], [0.999], id="complete, a stray row"),
        pytest.param([1.0] * 5 + [0.5] + [1.0] * 5, SHARE | {"rows": 20}, [1], [0.9], id="complete but once"),
        pytest.param([0.9, 0.901, 0.899, 0.9] * 3, SHARE | {"rows": 50}, [0.82], [0.5], id="a small batch"),
        pytest.param([0, 0, 0, 1, 0, 0, 0, 0], COUNT, [0, 1, 2], [8], id="rare events"),
        pytest.param([100, 103, 98], COUNT, [92, 108], [50, 200], id="three runs"),
        pytest.param([5000, 101, 100], COUNT, [100], [10, 5000], id="an outlier first"),
        pytest.param([*STEADY, 0, 0], COUNT, [1000], [0, 700], id="two outliers last"),
        pytest.param([*STEADY[:5], 9000, *STEADY[6:]], COUNT, [1000], [9000, 700], id="an outlier a week ago"),
        pytest.param([*STEADY, 500, 505, 495], COUNT, [500], [1000, 350], id="a new level"),
        pytest.param([*STEADY, 0, 0, 0, 1000], COUNT, [1000], [0], id="an outage that ended"),
        pytest.param(range(100, 300, 10), COUNT, [300, 301], [290], id="exact growth"),
        pytest.param([100 * 2**day for day in range(8)], COUNT, [25_600], [19_200], id="doubling"),
        pytest.param(range(50, -20, -5), {}, [-20], [-10], id="through zero"),
        pytest.param([9, 9, 9, 9, 9, 0, 0] * 3 + [9] * 5, COUNT, [0], [9], id="a closed Saturday"),
        pytest.param([9, 9, 9, 9, 9, 0, 0] * 3, COUNT, [9], [0], id="an open Monday"),
    ],
)
def test_what_is_normal(values, options, normal, anomalous):
    _, lower, upper = expect(values, **options)
    assert [value for value in normal + anomalous if lower <= value <= upper] == normal


def test_a_trend_goes_by_real_time_unless_runs_are_fixed():
    assert expect(range(100, 300, 10), day=30).expected == pytest.approx(400)
    assert expect(range(100, 300, 10), day=30, fixed=True).expected == pytest.approx(290, abs=1)


@pytest.mark.parametrize("step", [0, 1e-5])
def test_runs_at_one_moment_are_not_projected_into_tomorrow(step):
    assert expect(range(100, 300, 10), step=step, day=1).expected == pytest.approx(300)


@settings(max_examples=300)
@example([(0, 0), (0, 0), (0, 5e-324)], COUNT, 0)
@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(
    st.lists(
        st.tuples(
            st.one_of(st.integers(0, 30), st.floats(0, 30), st.floats(0, 1e5)),
            st.one_of(st.integers(0, 3), st.floats(0, 1), st.floats(-1e299, 1e299)),
        ),
        min_size=3,
        max_size=40,
    ),
    st.sampled_from([{}, COUNT, SHARE, SHARE | {"rows": 7}, {"fixed": True}]),
    st.floats(0, 1e4),
)
def test_any_history_gives_an_ordered_range_within_bounds(history, options, later):
    points = [Point(at(day), value) for day, value in sorted(history, reverse=True)]
    expected, lower, upper = forecast(points, at(max(history)[0] + later), **options)
    assert options.get("lowest", -math.inf) <= lower <= expected <= upper <= options.get("highest", math.inf)
