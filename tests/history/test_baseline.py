from dqdl.history.baseline import Baseline
from dqdl.history.database import FILE
from dqdl.history.records import Point, StoredMetric
from tests.history.runs import ROWS, TOTAL, at, baseline, run


def standings(history):
    return [summary.standing for summary in reversed(history.runs("orders"))]


def test_points_go_by_run_time_then_id_and_never_show_the_future(history):
    for value, day in [(30, 3), (10, 1), (20, 2), (21, 2)]:
        history.record(run(value, at(day)))
    assert baseline(history) == baseline(history, limit=10**30) == [30, 21, 20, 10]
    assert baseline(history, at(2), limit=2) == [21, 20]
    assert baseline(history, at(0)) == baseline(history, series=TOTAL) == []


def test_a_metric_that_was_not_measured_is_no_point_but_a_distribution_is(history):
    history.record(run(None, at(0)))
    history.record(run(None, at(1), measurements=[StoredMetric(ROWS, None, detail={"counts": [1]})]))
    with history.baseline("orders", at(2)) as past:
        assert past.points(ROWS, 5) == [Point(at(1), None, {"counts": [1]})]


def test_an_open_baseline_blocks_no_writer_and_does_not_see_its_run(history):
    history.record(run(1))
    with history.baseline("orders", at(5)) as past:
        assert len(past.points(ROWS, 5)) == 1
        history.record(run(2))
        assert len(past.points(ROWS, 5)) == 1


def test_a_failed_run_counts_until_it_is_excluded(history):
    history.record(run(1, at(0)))
    bad = history.record(run(2, at(1), passed=False))
    assert baseline(history) == [2, 1]
    assert (history.exclude(bad), baseline(history)) == ([bad], [1])
    assert (history.include(bad), baseline(history)) == ([bad], [2, 1])


def test_a_halted_run_is_left_out_unless_it_is_the_first_or_is_included(history):
    history.record(run(1, at(0), halted=True))
    second = history.record(run(2, at(1), halted=True))
    assert (baseline(history), standings(history)) == ([1], ["included", "halted"])
    history.include(second)
    assert (baseline(history), standings(history)) == ([2, 1], ["included", "included"])


def test_a_halted_run_starts_a_series_that_has_no_baseline(history):
    history.record(run(1, at(0)))
    history.record(run(2, at(1), also={TOTAL: 50}, halted=True))
    history.record(run(3, at(2), also={TOTAL: 60}, halted=True))
    assert (baseline(history), baseline(history, series=TOTAL)) == ([1], [50])


def test_a_retry_is_not_compared_with_the_first_and_counts_once(history):
    history.record(run(100, at(-1), fingerprint="old"))
    first = history.record(run(5, at(0), fingerprint="new"))
    assert baseline(history, at(0, 59), "new") == [100]
    assert baseline(history, at(0, 59), "changed") == baseline(history, at(0, 59)) == [5, 100]
    assert baseline(history, at(0, 60), "new") == [5, 100]
    with history.baseline("orders", at(0, 59), "new") as past:
        assert past.retry_of == first
    retry = history.record(run(5, at(0, 59), fingerprint="new"))
    assert baseline(history) == [5, 100]
    assert (history.summary(retry).retry_of, history.summary(retry).standing) == (first, "retry")


def test_runs_without_a_fingerprint_or_of_another_dataset_are_no_retries(history):
    history.record(run(9, dataset="other", fingerprint="a"))
    for value, fingerprint in [(1, None), (2, None), (3, "a")]:
        history.record(run(value, fingerprint=fingerprint))
    assert baseline(history) == [3, 2, 1]


def test_a_retry_counts_for_metrics_that_the_first_attempt_lacked(history):
    history.record(run(5, at(0), also={TOTAL: None}, fingerprint="a"))
    history.record(run(5, at(0, 10), also={TOTAL: 70}, fingerprint="a"))
    assert baseline(history, at(0, 20), "a", TOTAL) == []
    history.record(run(5, at(0, 20), also={TOTAL: 70}, fingerprint="a"))
    assert (baseline(history), baseline(history, series=TOTAL)) == ([5], [70])


def test_bad_data_cannot_pass_by_being_retried_for_hours(history):
    history.record(run(100, at(-1)))
    for minutes in range(0, 300, 50):
        assert baseline(history, at(0, minutes), "bad") == [100]
        history.record(run(5, at(0, minutes), fingerprint="bad", passed=False))
    assert baseline(history) == [5, 100]


def test_frequent_checks_notice_files_that_stopped_changing(history):
    for minutes in (0, 30):
        history.record(run(5, at(0, minutes), fingerprint="stale"))
    assert baseline(history, at(0, 60), "stale") == [5]


def test_attempts_at_the_same_data_are_excluded_and_included_together(history):
    first, second = (history.record(run(5, at(0, minutes), fingerprint="a")) for minutes in (0, 10))
    assert history.exclude(first) == [first, second]
    third = history.record(run(5, at(0, 20), fingerprint="a"))
    assert (baseline(history), standings(history)) == ([], ["excluded"] * 3)
    assert history.include(third) == [first, second, third]
    assert (baseline(history), standings(history)) == ([5], ["included", "retry", "retry"])


def test_a_retry_that_loads_what_had_halted_counts(history):
    history.record(run(100, at(-1)))
    history.record(run(5, at(0), fingerprint="a", passed=False, halted=True))
    history.record(run(5, at(0, 10), fingerprint="a"))
    assert (baseline(history), standings(history)) == ([5, 100], ["included", "halted", "included"])


def test_reading_a_baseline_takes_no_more_steps_when_more_is_stored(history):
    def steps():
        taken = []
        with FILE.connection(history.path) as db:
            db.set_progress_handler(lambda: taken.append(1), 1)
            assert len(Baseline(db, "orders", at(999), "new").points(ROWS, 3)) == 3
        return len(taken)

    for day in range(5):
        history.record(run(day, at(day), fingerprint=str(day)))
    few = steps()
    for day in range(5, 60):
        history.record(run(day, at(day), fingerprint=str(day), halted=day > 30))
    assert steps() == few
