"""Dynamic rules, analyzers and anomalies, on a real history."""

from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

import dqdl
from tests.helpers import metrics, write

START = datetime(2025, 3, 3, 6, tzinfo=UTC)


@pytest.fixture
def daily(tmp_path):
    """Checks each table given as the next day's."""
    history, days = dqdl.History(tmp_path / "history.db"), iter(range(1000))

    def check(rules, *tables, **options):
        for table in tables:
            now = START + timedelta(days=next(days))
            result = dqdl.evaluate(pl.DataFrame(table), rules, history=history, dataset="d", now=now, **options)
        return result

    return check


def rows(count):
    return {"n": range(count)}


def test_the_evaluated_rule_shows_the_numbers(daily):
    rules = (
        'Rules = [RowCount > last(), (RowCount < avg(last(2)) * 0.5) or (ColumnValues "n" > 0 with threshold > last())]'
    )
    first, second = daily(rules, rows(4), rows(95), rows(40)).to_dict()["RuleResults"]
    assert (first["Description"], first["EvaluatedRule"]) == ("RowCount > last()", "RowCount > 95.0")
    assert first["EvaluationMessage"] == "observed 40, expected > 95"
    assert "RowCount < 24.75" in second["EvaluatedRule"]
    assert "threshold > 0.98947368" in second["EvaluatedRule"]


def test_a_first_run_says_that_last_is_zero(daily):
    rule = daily("Rules = [RowCount > last()]", rows(1)).rules[0]
    assert (rule.outcome, rule.message) == ("PASS", "there is no earlier run, so last() is 0")


def test_the_value_is_recorded_even_if_the_comparison_is_an_error(daily):
    assert daily("Rules = [RowCount > last(3)]", rows(7)).rules[0].outcome == "ERROR"
    assert daily("Rules = [RowCount = last()]", rows(7)).passed


def test_large_sums_compare_exactly_with_earlier_ones(daily):
    assert not daily('Rules = [Sum "n" = last()]', {"n": [2**60]}, {"n": [2**60 + 1]}).passed


def test_the_bound_is_not_part_of_a_series_but_the_tested_values_are(daily):
    data = {"s": ["a", "b", "c", "c"]}
    daily('Rules = [ColumnValues "s" in ["a", "b"] with threshold > 0.1, ColumnValues "s" in ["a"]]', data)
    same, other = (f'ColumnValues "s" in {values} with threshold = last()' for values in ('["b", "a"]', '["c"]'))
    rules = f"Rules = [{same}, {other}]"
    assert [str(rule.evaluated.threshold) for rule in daily(rules, data).rules] == ["= 0.5", "= 0.0"]


def test_a_second_check_of_the_same_file_is_not_compared_with_the_first(tmp_path):
    history = dqdl.History(tmp_path / "history.db")

    def check(path, minutes):
        now = START + timedelta(minutes=minutes)
        return dqdl.evaluate(path, "Rules = [RowCount >= last()]", history=history, dataset="d", now=now).passed

    good, bad = write(tmp_path, "good.csv", "n\n1\n2\n"), write(tmp_path, "bad.csv", "n\n1\n")
    assert [check(good, 0), check(bad, 5), check(bad, 10)] == [True, False, False]


def test_an_anomaly_fails_and_suggests_a_rule_that_would_catch_it(daily):
    rules = 'Rules = [DetectAnomalies "RowCount"]'
    assert daily(rules, *(rows(count) for count in (100, 103, 98, 101, 99, 102, 100))).passed
    result = daily(rules, rows(40))
    (observation,) = result.to_dict()["Observations"]
    found = observation["MetricBasedObservation"]
    values = found["MetricValues"]
    assert not result.passed
    assert values["ActualValue"] == 40 < values["LowerLimit"] < values["ExpectedValue"] < values["UpperLimit"]
    suggested = f"Rules = [{found['NewRules'][0]}]"
    assert [dqdl.evaluate(pl.DataFrame(rows(count)), suggested).passed for count in (40, 100)] == [False, True]


def test_analyzers_observe_without_touching_the_score(daily):
    result = daily('Analyzers = [AllStatistics "n"]', *[{"n": [1, 2, 3]}] * 6, {"n": [1, None, 900]})
    suggested = {each.metric: each.suggested_rules for each in result.observations}
    assert (result.passed, result.score) == (True, 1)
    assert suggested["Column.n.Maximum"][0].startswith('ColumnValues "n" <= ')
    assert suggested["Column.n.Completeness"][0].startswith('Completeness "n" >= ')


def test_rules_observe_only_when_asked(daily):
    rules = "Rules = [RowCount > 0]"
    assert not daily(rules, *[rows(100)] * 9, rows(5)).observations
    assert daily(rules, rows(900), observe_rules=True).observations


def analyzed(data, analyzers):
    return dqdl.evaluate(pl.DataFrame(data), f"Analyzers = [{analyzers}]")


def test_all_columns_passes_over_those_that_do_not_fit():
    data = {"n": [1, 3], "s": ["a", "bc"], "tags": [[1], None]}
    mean, values, complete = analyzed(
        data, "Mean AllColumns, ColumnValues AllColumns, Completeness of AllColumns"
    ).analyzers
    assert metrics(mean) == {"Column.n.Mean": 2}
    assert metrics(values) == {
        "Column.n.Minimum": 1,
        "Column.n.Maximum": 3,
        "Column.s.MinimumLength": 1,
        "Column.s.MaximumLength": 2,
    }
    assert len(complete.metrics) == 3


def test_all_statistics():
    numbers, text = analyzed({"n": [1, 3], "s": ["a", "bc"]}, 'AllStatistics "n", AllStatistics "s"').analyzers
    always = {"RowCount", "ColumnCount", "Completeness", "Uniqueness"}
    assert {name.split(".")[-1] for name in metrics(text)} == always | {"MinimumLength", "MaximumLength"}
    assert {name.split(".")[-1] for name in metrics(numbers)} - always == {
        *("Minimum", "Maximum", "Entropy", "Mean", "StandardDeviation", "Sum")
    }


def test_an_analyzer_that_cannot_run_says_why():
    (analyzer,) = analyzed({"n": [1]}, 'Mean "m"').to_dict()["AnalyzerResults"]
    assert 'no column "m"' in analyzer["EvaluationMessage"]


def test_distributions_hold_categories_only_when_asked():
    result = analyzed(
        {"n": [0, 1, 4, None], "s": ["b", "a", "b", None]}, 'Distribution "n" with bins = 2, Distribution "s"'
    )

    def shown(**options):
        return [each["EvaluatedDistributions"].popitem()[1] for each in result.to_dict(**options)["AnalyzerResults"]]

    assert shown(values=True) == [
        {"BinEdges": [0, 2, 4], "Count": [2, 1], "DataType": "bigint", "NullCount": 1},
        {"BinEdges": ["b", "a"], "Count": [2, 1], "DataType": "string", "NullCount": 1, "TailCount": 0},
    ]
    assert shown()[1]["BinEdges"] == []


@pytest.mark.parametrize(("tag", "last_edge"), [("", 199), (", rebin = false", 99)])
def test_a_distribution_keeps_its_edges_until_three_runs_have_left_them(daily, tag, last_edge):
    rules = f'Analyzers = [Distribution "n" with bins = 3{tag}]'
    assert not daily(rules, rows(100), rows(101)).observations
    assert "is drifting" in daily(rules, rows(104)).observations[0].description
    moved = daily(rules, rows(200), rows(200), rows(200))
    assert "moved sharply" in moved.observations[0].description
    assert moved.analyzers[0].distributions[0].counts == (33, 33, 134)
    assert daily(rules, rows(200)).analyzers[0].distributions[0].edges[-1] == last_edge


def test_a_series_outlives_a_change_of_case_or_layout(daily):
    daily("""Rules = [Sum "v" > 0 where "v > 0", CustomSql "select sum(v) from primary" > 0]""", {"v": [9]})
    rules = """Rules = [Sum "v" > last() where " v  > 0", CustomSql "select sum(v) -- all\n  from primary" > last()]"""
    assert [rule.outcome for rule in daily(rules, {"V": [5]}).rules] == ["FAIL", "FAIL"]


def test_spaces_in_quotes_make_another_series(daily):
    rules = """Rules = [RowCount = last() where "s = 'a b'", RowCount = last() where "s = 'a  b'"]"""
    assert daily(rules, *[{"s": ["a b", "a  b", "a  b"]}] * 2).passed


def test_a_mistyped_dataset_is_pointed_out(tmp_path):
    history = dqdl.History(tmp_path / "history.db")
    notes = [
        dqdl.evaluate(pl.DataFrame(rows(1)), "Rules = [RowCount > 0]", history=history, dataset=name).notes
        for name in ("orders", "orders", "ordrs")
    ]
    assert notes[1:] == [[], ['This is the first run of the dataset "ordrs"; did you mean "orders"?']]


def test_a_watched_column_that_turns_to_text_is_an_anomaly(daily):
    rule = daily('Rules = [DetectAnomalies "ColumnValues" "a"]', *[{"a": [1, 2]}] * 5, {"a": ["1", "n/a"]}).rules[0]
    assert (rule.outcome, rule.message) == ("FAIL", "the column held numbers in earlier runs, and no longer does")


def test_infinities_fall_in_the_end_bins(daily):
    result = daily('Analyzers = [Distribution "n" with bins = 2]', {"n": [1.0, 2.0]}, {"n": [1.0, float("inf")]})
    assert (result.analyzers[0].distributions[0].counts, len(result.observations)) == ((1, 1), 1)
