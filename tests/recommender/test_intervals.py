from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import stdtr

from recommender import round_numbers
from recommender.intervals import LINEAR, PRIOR_BATCHES, Scatter, student_reach


@pytest.mark.parametrize("batches", [1, 2])
def test_the_risk_is_met_where_the_prior_is_true(batches):
    random, scatter, misses = np.random.default_rng(0), Scatter(LINEAR, between=1), 0
    for _ in range(4_000):
        *past, following = random.normal(0, np.sqrt(PRIOR_BATCHES / random.chisquare(PRIOR_BATCHES)), batches + 1)
        misses += following < scatter.interval(past, risk=0.05)[0]
    assert 0.03 < misses / 4_000 < 0.06


def test_steady_history_narrows_the_interval_and_a_trend_moves_it():
    scatter = Scatter(LINEAR, between=1)
    assert scatter.interval([5] * 10, 0.01)[1] < scatter.interval([5], 0.01)[1]
    assert scatter.interval(range(10), 0.2)[1] > 12


def test_an_old_outlier_stays_inside():
    assert Scatter(LINEAR, between=1).interval([-100] + [5] * 20, 0.01)[0] < -100


@given(st.floats(-1e100, 1e100), st.floats(0, 1e100))
def test_rounding_moves_outwards_and_no_further_than_allowed(value, slack):
    low, high = round_numbers.down(value, slack), round_numbers.up(value, slack)
    assert float(low) <= value <= float(high)
    assert max(Decimal(repr(value)) - low, high - Decimal(repr(value))) <= slack


def test_rounding_prefers_round_numbers():
    assert (round_numbers.down(1_234, 300), round_numbers.up(0.9312, 0.03)) == (1_000, Decimal("0.95"))
    assert round_numbers.percent(0.999996) == "99.9996%"


@pytest.mark.parametrize("risk", [1e-9, 1e-4, 0.05, 0.3, 0.5])
def test_the_reach_is_students(risk):
    assert stdtr(4, -student_reach(risk)) == pytest.approx(risk, rel=1e-11, abs=0)
