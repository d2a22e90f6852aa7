"""Which run says how a dataset stands."""

from datetime import UTC, datetime, timedelta

import pytest

from dqdl import History
from dqdl.history import scopes
from dqdl.history.database import encode_time
from dqdl.history.records import RunScope
from tests.history.runs import at, run


@pytest.fixture
def history(tmp_path):
    return History(tmp_path / "history.db")


def from_now(days):
    return datetime.now(UTC) + timedelta(days)


def set_clock(monkeypatch, days):
    monkeypatch.setattr(scopes, "_clock", lambda: encode_time(from_now(days)))


def standing(history):
    return history.datasets()[0].latest.id, history.deciding_run("orders").id


@pytest.mark.parametrize("passed", [True, False])
def test_a_run_dated_in_the_future_stands_where_it_was_recorded(history, monkeypatch, passed):
    ahead = history.record(run(1, from_now(365), passed=passed))
    history.record(run(1, from_now(-1), passed=not passed))
    assert standing(history) == (ahead, ahead)
    today = history.record(run(1, from_now(0), passed=not passed))
    assert standing(history) == (today, today)
    set_clock(monkeypatch, 400)
    assert standing(history) == (today, today)


def test_a_run_under_a_clock_that_was_ahead_hides_no_later_one(history, monkeypatch):
    history.record(run(1, from_now(-1)))
    set_clock(monkeypatch, 365)
    ahead = history.record(run(1, from_now(365)))
    set_clock(monkeypatch, 0)
    history.record(run(1, from_now(-2), passed=False))
    assert standing(history) == (ahead, ahead)
    today = history.record(run(1, from_now(0), passed=False))
    assert standing(history) == (today, today)


@pytest.mark.parametrize(
    ("failed", "passed", "is_well"),
    [
        ("20250502", "20250501", False),
        ("20250502", "20250502", True),
        ("20250502", "20250503", True),
        ("20250502", "", True),
        ("", "20250501", True),
        ("20520505", "20250504", False),
        ("20520505", "20250505", True),
        ("205205", "202505", True),
    ],
)
def test_a_pass_answers_a_failure_unless_its_period_is_older(history, failed, passed, is_well):
    history.for_check(RunScope(failed), None).record(run(1, at(0), passed=False))
    last = history.for_check(RunScope(passed), None).record(run(1, at(1)))
    assert (history.deciding_run("orders").passed, history.datasets()[0].latest.id) == (is_well, last)
