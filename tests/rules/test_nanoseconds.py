"""A time matches another only if it does to the nanosecond."""

import polars as pl
import pytest

import dqdl
from tests.helpers import write
from tests.rules.nanoseconds import REFERENCES, RULES, TRADES, reference
from tests.twins import ruleset


def shares(ours, theirs):
    result = dqdl.evaluate(ours, ruleset(RULES, ()), references={"other": theirs})
    return [float(metric.value) for rule in result.rules for metric in rule.metrics]


@pytest.mark.parametrize(("times", "matching"), REFERENCES.values(), ids=REFERENCES)
def test_a_time_is_found_only_as_it_is(times, matching):
    assert shares(TRADES, reference(times)) == [matching / 3] * 2


def test_a_null_time_equals_only_null():
    ours = reference(pl.Series([None, None, 5], dtype=pl.Datetime("ns")))
    assert shares(ours, reference(pl.Series([None, "never", "1970-01-01 00:00:00.000000005"]))) == [1 / 3, 2 / 3]


def test_times_before_1970_and_in_a_file_of_text(tmp_path):
    ours = reference(pl.Series([-1, -1000, -1999]).cast(pl.Datetime("ns")))
    ours.write_csv(tmp_path / "t.csv")
    assert shares(ours, tmp_path / "t.csv") == shares(tmp_path / "t.csv", ours) == [1, 1]
    assert shares(tmp_path / "t.csv", ours.cast({"at": pl.Datetime("us")})) == [1 / 3] * 2


def test_a_file_with_an_odd_value_among_its_times(tmp_path):
    rows = "".join(f"{id},2023-11-14 22:13:20.123456\n" for id in range(1, 300))
    assert shares(TRADES, write(tmp_path, "t.csv", f"id,at\n{rows}300,pending\n")) == [1 / 3] * 2
