"""Each segment has a past of its own."""

from datetime import datetime, timedelta
from itertools import count

import pytest

import dqdl
from catalog_adapter.catalog.datasets import without_times
from tests.helpers import run, write

BY = 'labels=["by"="store"]'


@pytest.fixture
def history(tmp_path):
    return dqdl.History(tmp_path / "history.db")


@pytest.fixture
def check(history):
    days = (datetime(2025, 3, 1) + timedelta(days=day) for day in count())

    def check(rows, *rules, **options):
        if isinstance(rows, dict):
            stores = [store for store, size in rows.items() for _ in range(size)]
            rows = {"store": stores, "total": [4321] * len(stores)}
        return run(rows, *rules, history=history, dataset="sales", now=next(days), **options)

    return check


def test_last_is_the_segments_own(check):
    rule = f"RowCount >= last() {BY}"
    check({"a": 9, "b": 2, None: 3}, rule)
    (found,) = check({"a": 9, "b": 5, None: 2}, rule).rules
    assert found.message.splitlines()[1:] == ["store=null: observed 2, expected >= 3"]


def test_an_anomaly_in_a_small_segment_is_found_while_the_total_is_as_usual(check, history):
    rules = (f'DetectAnomalies "RowCount" {BY}', 'DetectAnomalies "RowCount"')
    for _ in range(4):
        assert check({"a": 100, "b": 10}, *rules).passed
    result = check({"a": 100, "b": 1, "c": 9}, *rules)
    assert [rule.outcome for rule in result.rules] == ["FAIL", "PASS"]
    assert [each.name for each in result.rules[0].segments.failing] == ["store=b"]
    assert (result.notes, len(result.observations)) == (["1 new segment: store=c"], 1)
    assert result.observations[0].description.endswith(" in store=b")
    (series,) = (each for each in history.series("sales") if each.qualifier == "by store=b")
    assert [(each.value, each.outcome) for each in history.readings("sales", series, 2)] == [(1, "FAIL"), (10, "PASS")]


def test_a_regular_segment_that_vanishes_counts_0_until_it_is_taken_to_have_closed(check):
    rules = (f"RowCount > 0 {BY}", f'Mean "total" > 0 {BY}', f'((IsComplete "total") and (RowCount < 9)) {BY}')
    for _ in range(3):
        check({"a": 2, "b": 1}, *rules)
    results = [check({"a": 2}, *rules) for _ in range(4)]
    assert [[rule.outcome for rule in each.rules] for each in results] == [["FAIL", "PASS", "PASS"]] * 3 + [
        ["PASS"] * 3
    ]
    assert results[0].rules[0].message.splitlines()[1] == "store=b (vanished): observed 0, expected > 0"
    assert results[0].notes == ["1 vanished segment: store=b"]


def test_a_segment_that_comes_now_and_then_is_not_missed(check):
    for stores in ("ab", "ab", "a", "a", "ab", "a", "abc"):
        check(dict.fromkeys(stores, 1), f"RowCount > 0 {BY}")
    result = check({"a": 1}, f"RowCount > 0 {BY}")
    assert (result.passed, result.notes) == (True, [])


def test_a_segment_keeps_its_series_when_the_column_is_inferred_as_another_type(check, tmp_path):
    for day, others in enumerate(["", "2.5,1\n", "north,1\n"]):
        data = write(tmp_path, f"{day}.csv", f"store,total\n10,1\n10,1\n{others}")
        (rule,) = check(data, f"RowCount >= last() {BY}").rules
        assert {each.name: each.result.expected for each in rule.segments.results}["store=10"] == f">= {2 * (day > 0)}"


def test_rules_that_are_observed_are_observed_in_each_segment(check):
    for _ in range(3):
        check({"a": 50, "b": 5}, "RowCount > 0", by="store", observe_rules=True)
    (found,) = check({"a": 500, "b": 5}, "RowCount > 0", by="store", observe_rules=True).observations
    assert (found.actual, found.description.endswith("store=a")) == (500, True)


def test_the_history_holds_no_value_but_the_segments_names(check, history):
    check({"north": 2, "south": 1}, f'ColumnValues "total" < 5 {BY}')
    stored = history.path.read_bytes()
    assert (b"store=south" in stored, b"4321" in stored) == (True, False)


def test_anomalies_can_be_sought_in_the_rows_of_a_filter(check):
    rules = [f"""DetectAnomalies "RowCount" where "store = '{store}'\"""" for store in "ab"]
    for _ in range(3):
        check({"a": 50, "b": 5}, *rules)
    assert [rule.outcome for rule in check({"a": 50, "c": 5}, *rules).rules] == ["PASS", "FAIL"]
    with pytest.raises(dqdl.RulesetError, match='does not take "where"'):
        dqdl.parse('Rules = [DetectAnomalies "ColumnCount" where "a > 1"]')


@pytest.mark.parametrize(
    ("partitions", "shared"),
    [
        ("month=2025-03", "month=*"),
        ("year=2025/month=03/day=7", "year=*/month=*/day=*"),
        ("region=EU/day=2025-03-01", "region=EU/day=*"),
        ("store=2025/loaded=20250301", "store=2025/loaded=*"),
        ("partition_0=7/partition_1=2025/partition_2=03", "partition_0=7/partition_1=*/partition_2=*"),
        ("dt = '2025-03-01'", "dt=*"),
        ("order_date = date '2025-03-01' and store = 12", "order_date=* and store = 12"),
        ("day between '2025-03-01' and '2025-03-07'", "day between * and *"),
        ("day >= date_sub(current_date(), 7)", "day >= date_sub(current_date(), 7)"),
        ("day=monday", "day=monday"),
    ],
)
def test_partitions_that_differ_only_in_time_share_a_dataset(partitions, shared):
    assert without_times(partitions) == shared


def test_the_sum_of_a_vanished_segment_is_0(check):
    rules = (f'Sum "total" > 100 {BY}', f'Sum "total" > avg(last(3)) / 2 {BY}', f'DetectAnomalies "Sum" "total" {BY}')
    for _ in range(5):
        assert check({"a": 5, "b": 3}, *rules).passed
    result = check({"a": 5}, *rules)
    assert [[each.name for each in rule.segments.failing] for rule in result.rules] == [["store=b"]] * 3
