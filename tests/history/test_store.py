import math
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import pytest

from dqdl.errors import HistoryError
from dqdl.history.records import Expectation, Series, StoredMetric, Verdict
from tests.history.runs import ROWS, TOTAL, at, baseline, run


@pytest.mark.parametrize(
    "value",
    [0, 2**200, -(2**63) - 1, Decimal("1.10"), Decimal("1E+40"), 0.1, 3.0, -0.0, 5e-324, math.nan, -math.inf],
)
def test_a_value_comes_back_exactly_with_its_type(history, value):
    history.record(run(value))
    assert [repr(each) for each in baseline(history)] == [repr(value)]


def test_times_come_back_in_utc_to_the_microsecond(history):
    oslo = datetime(2025, 5, 5, 8, 0, 0, 123457, timezone(timedelta(hours=2)))
    assert history.run(history.record(run(1, oslo))).time == datetime(2025, 5, 5, 6, 0, 0, 123457, UTC)
    assert history.run(history.record(run(1, datetime(1950, 1, 1)))).time == datetime(1950, 1, 1, tzinfo=UTC)


def test_datasets_and_qualifiers_keep_their_own_series(history):
    filtered = Series(ROWS.metric, "state = 'new'")
    history.record(run(10, also={filtered: 4}))
    history.record(run(99, dataset="Orders"))
    assert baseline(history) == [10]
    assert baseline(history, series=filtered) == [4]
    assert history.series("orders") == [ROWS, filtered]
    assert [(each.name, each.runs) for each in history.datasets()] == [("Orders", 1), ("orders", 1)]


def test_a_series_measured_twice_is_one_point(history):
    history.record(run(1, measurements=[StoredMetric(ROWS, 1), StoredMetric(ROWS, 1, Expectation(1, 0, 2))]))
    assert baseline(history) == [1]
    assert history.readings("orders", ROWS)[0].expectation == (1, 0, 2)


def test_a_key_makes_recording_again_harmless(history):
    first = history.record(run(1, key="load/7"))
    assert history.record(run(1, key="load/7")) == first
    assert history.record(run(1, key="load/7", dataset="other")) != first
    assert baseline(history) == [1]


def test_a_run_that_cannot_be_stored_leaves_nothing(history):
    broken = Verdict("\ud800", "PASS", None, "halt", ())
    with pytest.raises(HistoryError, match="not valid Unicode"):
        history.record(run(1, verdicts=[broken]))
    assert (history.datasets(), history.series("orders")) == ([], [])


def test_runs_are_listed_by_time_with_their_tallies(history):
    verdicts = [Verdict("rule", outcome, None, "halt", ()) for outcome in ("PASS", "FAIL", "FAIL", "ERROR")]
    late, early = history.record(run(1, at(2), verdicts=verdicts)), history.record(run(1, at(1)))
    assert [each.id for each in history.runs("orders")] == [late, early]
    assert [each.id for each in history.runs("orders", 1, until=at(1))] == [early]
    latest = history.datasets()[0].latest
    assert (latest.id, latest.rules_passed, latest.rules_failed, latest.rules_in_error) == (late, 1, 2, 1)


def test_readings_carry_the_worst_outcome_and_whether_they_count(history):
    verdicts = [Verdict("rule", outcome, None, "halt", (ROWS,)) for outcome in ("PASS", "FAIL", "ERROR")]
    history.record(run(1, at(0), also={TOTAL: 5}))
    history.exclude(history.record(run(2, at(1), verdicts=verdicts)))
    history.record(run(3, at(2)))
    readings = history.readings("orders", ROWS, until=at(1))
    assert [(each.value, each.outcome, each.in_baseline) for each in readings] == [
        (2, "FAIL", False),
        (1, "PASS", True),
    ]
    assert [each.value for each in history.readings("orders", ROWS, 2)] == [3, 2]
    assert history.readings("orders", TOTAL)[0].outcome is None


@pytest.mark.parametrize("missing", [0, 2, 2**70])
def test_an_unknown_run_is_named_and_nothing_changes(history, missing):
    with pytest.raises(HistoryError, match=f"no run {missing}"):
        history.exclude(history.record(run(1)), missing)
    assert baseline(history) == [1]


@pytest.mark.parametrize(
    ("limits", "left"),
    [
        ({"keep": 2}, [4, 3]),
        ({"keep": 0}, []),
        ({"before": at(2)}, [4, 3, 2]),
        ({"before": at(4), "keep": 3}, [4, 3, 2]),
        ({"before": at(1), "keep": 1}, [4, 3, 2, 1]),
    ],
)
def test_prune_deletes_only_what_both_limits_allow(history, limits, left):
    for day in (4, 0, 3, 1, 2):
        history.record(run(day, at(day)))
    other = history.record(run(7, dataset="other"))
    planned = history.prune("orders", **limits, dry_run=True)
    assert len(baseline(history)) == 5
    assert history.prune("orders", **limits) == planned
    assert (len(planned), baseline(history)) == (5 - len(left), left)
    assert history.run(other) == run(7, dataset="other")


def test_prune_keeps_a_run_while_it_keeps_its_retry(history):
    history.record(run(1, at(0), fingerprint="a"))
    history.record(run(1, at(0, 30), fingerprint="a"))
    assert history.prune("orders", keep=1) == history.prune("orders", before=at(0, 10)) == []
    assert len(history.prune("orders", before=at(1))) == 2


def test_prune_leaves_no_trace_and_ids_are_not_used_again(history):
    pruned = history.record(run(1, ruleset="a secret ruleset", also={Series("x", "a secret filter"): 1}))
    history.prune("orders", keep=0)
    assert b"secret" not in history.path.read_bytes()
    assert history.record(run(1)) > pruned


@pytest.mark.parametrize("limits", [{}, {"keep": -1}])
def test_prune_needs_a_sensible_limit(history, limits):
    history.record(run(1))
    with pytest.raises(HistoryError):
        history.prune("orders", **limits)
    assert baseline(history) == [1]
