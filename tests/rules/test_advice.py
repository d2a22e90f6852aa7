"""What a rule says beyond its verdict."""

import os
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

import dqdl
from dqdl.lint import lint

FLIGHTS = pl.DataFrame({"origin": ["JFK", "JFK"], "dest": ["JFK", "LAX"], "via point": ["ORD", None], "n": [1, 2]})


def judged(data, rule, **options):
    return dqdl.evaluate(data, f"Rules = [{rule}]", **options).rules[0]


@pytest.mark.parametrize(
    ("condition", "outcome", "bad_rows"),
    [
        ('!= "dest"', "PASS", 1),
        ('!= "DEST" where "n > 1"', "PASS", 0),
        ('not in ["dest", "via point"]', "PASS", 1),
        ('= "via point"', "FAIL", 2),
    ],
)
def test_text_that_names_a_column_is_told_with_the_rule_that_compares_them(condition, outcome, bad_rows):
    rule = f'ColumnValues "origin" {condition}'
    result = judged(FLIGHTS, rule)
    (warning,) = lint(f"Rules = [{rule}]", data=dqdl.read(FLIGHTS))
    assert (result.outcome, warning.severity) == (outcome, "warning")
    assert "the name of a column" in warning.message
    assert result.message.endswith(f"{warning.message}; {warning.help}")
    assert judged(FLIGHTS, warning.help.partition("write ")[2]).metrics[0].value == bad_rows


@pytest.mark.parametrize("condition", ['!= "origin"', '!= "LAX"', 'in ["JFK", "dest"]', 'not in ["dest", "LAX"]'])
def test_other_text_is_just_text(condition):
    rule = f'ColumnValues "origin" {condition}'
    assert (judged(FLIGHTS, rule).message, lint(f"Rules = [{rule}]", data=dqdl.read(FLIGHTS))) == ("", [])


@pytest.mark.parametrize("rule", ["ColumnCount = 4", "ColumnCount = last()", 'DetectAnomalies "ColumnCount"'])
def test_a_failed_column_count_names_what_came_and_went(tmp_path, rule):
    history, start = dqdl.History(tmp_path / "h.db"), datetime(2025, 3, 1, tzinfo=UTC)
    for day in range(4):
        judged(FLIGHTS, rule, history=history, now=start + timedelta(day))
    changed = FLIGHTS.drop("n", "dest").rename({"origin": "ORIGIN"}).with_columns(fare=1)
    message = judged(changed, rule, history=history, now=start + timedelta(4)).message
    assert message.endswith('since the run of 2025-03-04 00:00: new "fare"; gone "dest", "n"')


def test_a_column_count_that_fails_again_still_names_them(tmp_path):
    history = dqdl.History(tmp_path / "h.db")
    batches = (FLIGHTS, FLIGHTS.drop("n"), FLIGHTS.drop("n"))
    messages = [judged(batch, "ColumnCount = 4", history=history).message for batch in batches]
    assert [message.endswith('gone "n"') for message in messages] == [False, True, True]


@pytest.mark.parametrize(
    ("zone", "local"),
    [("+05:30", "17:30"), ("UTC+2", "14:00"), ("Z", "12:00"), ("GMT-0330", "08:30"), ("-08", "04:00")],
)
def test_a_time_zone_may_be_an_offset(tmp_path, zone, local):
    noon = datetime(2025, 3, 9, 12, tzinfo=UTC)
    (file := tmp_path / "a.csv").write_text("id\n1\n")
    os.utime(file, (noon.timestamp(), noon.timestamp()))
    assert judged(file, f'FileFreshness = "{local}" with timeZone = "{zone}"', now=noon).passed


@pytest.mark.parametrize("zone", ["+19:00", "UTC+", "+5:30", "+05:60", "z"])
def test_an_offset_that_java_refuses_is_a_mistake(zone):
    (error,) = lint(f'Rules = [FileFreshness > "09:00" with timeZone = "{zone}"]')
    assert "unknown time zone" in error.message


@pytest.mark.parametrize(
    "rule", [r'FileSize > 0 B with uriRegex = "{}(?!.*\.tmp$).*"', 'ColumnNamesMatchPattern "{}(?!tmp_)[a-z_]+"']
)
def test_a_searched_regex_that_starts_with_an_exclusion_needs_an_anchor(rule):
    (warning,) = lint(f"Rules = [{rule.format('')}]")
    assert "excludes nothing" in warning.message
    assert lint(f"Rules = [{rule.format('^')}]") == []


@pytest.mark.parametrize(
    ("rules", "failed"),
    [
        ("RowCount > 9", 0),
        ('IsComplete "a", IsUnique "b"', 1),
        ('IsComplete "a", ColumnValues "b" < 3, ColumnValues "b" > 1 where "a = 1"', 3),
        ('IsUnique "a", ColumnValues "b" > 1 with threshold > 0.5', 2),
    ],
)
def test_the_json_counts_the_rows_that_fail_any_rule(rules, failed):
    result = dqdl.evaluate(pl.DataFrame({"a": [1, 1, None, 2], "b": [1, 2, 3, 4]}), f"Rules = [{rules}]")
    totals = result.to_dict()["AggregatedMetrics"]
    assert (totals["TotalRowsPassed"], totals["TotalRowsFailed"]) == (4 - failed, failed)
    assert result.rows().collect()["DataQualityEvaluationResult"].to_list().count("Failed") == failed


def test_a_distribution_counts_its_nulls_and_its_tail():
    data = pl.DataFrame({"kind": ["a", "a", "b", "c", None], "n": [1, 2, 3, None, None]})
    result = dqdl.evaluate(data, 'Analyzers = [Distribution "kind" with bins = 1, Distribution "n"]')
    kinds, numbers = (
        next(iter(each["EvaluatedDistributions"].values())) for each in result.to_dict()["AnalyzerResults"]
    )
    assert (kinds["Count"], kinds["NullCount"], kinds["TailCount"]) == ([2], 1, 2)
    assert (numbers["NullCount"], "TailCount" in numbers) == (2, False)


def test_a_match_names_the_columns_that_a_copy_has_lost():
    source = pl.DataFrame({"id": [1], "total": [2]})
    rules = 'Rules = [DatasetMatch "source" "id" = 1, DatasetMatch "source" "id" "id" = 1]'
    found = dqdl.evaluate(source.select("id"), rules, references={"source": source}).rules
    assert [each.message for each in found] == ['not compared, as only source has them: "total"', ""]
