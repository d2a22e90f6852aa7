"""A back-test equals one check for each batch, whichever way a request is measured."""

import tempfile
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dqdl
from tests.backtest.oracle import (
    ANALYZERS,
    NOW,
    RULES,
    SAMPLE,
    SHOPS,
    assert_equals_one_check_each,
    each_day,
    ruleset,
    table,
)

ROWS = st.lists(
    st.tuples(
        st.none() | st.integers(0, 6),
        st.none() | st.integers(1, 4),
        st.none() | st.sampled_from([-1.0, 0.5, 2.0, 8.0]),
        st.none() | st.sampled_from("abc"),
        st.integers(-30, 30),
    ),
    min_size=1,
    max_size=25,
)


@settings(max_examples=30)
@given(
    ROWS,
    st.lists(st.sampled_from(RULES), min_size=1, max_size=5, unique=True),
    st.lists(st.sampled_from(ANALYZERS), max_size=1),
    st.sampled_from(["day", "word"]),
)
def test_any_rules_on_any_table(rows, rules, analyzers, by):
    data, text = table(rows), ruleset(rules, analyzers)
    words = data["word"].unique().sort(nulls_last=True)
    batches = each_day(data) if by == "day" else [(data.filter(pl.col(by).eq_missing(each)), NOW) for each in words]
    found = dqdl.backtest(data, text, by, references=SHOPS, now=NOW)
    with tempfile.TemporaryDirectory() as folder:
        assert_equals_one_check_each(found, batches, text, dqdl.History(Path(folder, "history.db")), references=SHOPS)


@pytest.mark.parametrize("composite", ["column", "row"])
def test_all_the_rules_together(history, composite):
    text, options = ruleset(RULES, ANALYZERS), {"references": SHOPS, "composite": composite, "observe_rules": True}
    found = dqdl.backtest(SAMPLE, text, "day", now=NOW, **options)
    assert_equals_one_check_each(found, each_day(SAMPLE), text, history, **options)
    broken = [track for track in found.rules if all(each.status == "ERROR" for each in track.verdicts)]
    assert [track.description for track in broken] == ['IsComplete "absent"']


@pytest.mark.parametrize("rules", [RULES, RULES[15:17]], ids=["most columns are copied", "one column is copied"])
def test_a_text_file(tmp_path, history, rules):
    text, batches = ruleset(rules), []
    SAMPLE.write_csv(tmp_path / "all.csv")
    for number, (rows, end) in enumerate(each_day(SAMPLE)):
        rows.write_csv(path := tmp_path / f"{number}.csv")
        batches.append((path, end))
    found = dqdl.backtest(tmp_path / "all.csv", text, "day", references=SHOPS, now=NOW)
    assert_equals_one_check_each(found, batches, text, history, references=SHOPS)


@pytest.mark.parametrize(
    "query",
    [
        "select count(distinct WORD) from primary",
        "select count(distinct wrd) from primary",
        "select count(*) from (select distinct * from primary)",
        "select max(c) from primary t(a, b, c, d, e)",
        "select count(*) from primary natural join shops",
        "select max(1) from primary",
        "select max( from primary",
    ],
)
def test_a_query_is_given_the_columns_that_it_needs(history, query):
    text = ruleset([f'CustomSql "{query}" > 1'])
    found = dqdl.backtest(SAMPLE, text, "day", references=SHOPS, now=NOW)
    assert_equals_one_check_each(found, each_day(SAMPLE), text, history, references=SHOPS)


def test_the_compared_ruleset_is_played_as_if_alone(history):
    text = ruleset(["RowCount > last()", 'DataFreshness "seen" <= 30 hours'])
    found = dqdl.backtest(SAMPLE, "Rules = [RowCount >= last()]", "day", compare=text, now=NOW)
    assert_equals_one_check_each(found.compared, each_day(SAMPLE), text, history)


def test_a_fault_in_one_batch_leaves_the_others_their_verdicts():
    data = pl.DataFrame({"batch": [1, 2, 3], "text": ["5 May 2024", "5 May 2024 extra", "6 May 2024"]})
    rules = """Rules = [RowCount = 1 where "to_date(text, 'd MMM yyyy') is not null"]"""
    outcomes = [each.outcome for each in dqdl.backtest(data, rules, "batch").rules[0].verdicts]
    assert outcomes == [dqdl.evaluate(data[at : at + 1], rules).rules[0].outcome for at in range(3)]
    assert outcomes == ["PASS", "ERROR", "PASS"]


def test_odd_values_are_counted_for_their_own_batch(tmp_path):
    lines = [f"{at % 2},{'oops' if at == 3 else at}" for at in range(200)]
    (tmp_path / "rows.csv").write_text("\n".join(["batch,n", *lines]))
    found = dqdl.backtest(tmp_path / "rows.csv", 'Rules = [RowCount > 0 where "n >= 0"]', "batch")
    assert [each.message for each in found.rules[0].verdicts] == ["", 'SQL reads as null 1 odd value of "n"']


def test_text_that_a_cast_loses_is_counted_for_its_own_batch():
    data = pl.DataFrame({"batch": [0, 0, 1, 1], "n": ["1", "2", "3", "oops"]})
    found = dqdl.backtest(data, 'Rules = [RowCount > 0 where "n >= 0.5"]', "batch")
    note = 'SQL reads as null 1 value of "n" that it cannot cast to a number'
    assert [each.message for each in found.rules[0].verdicts] == ["", note]
