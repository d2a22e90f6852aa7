"""A pandas user gets their own frame back."""

import pandas as pd
import polars as pl
import pytest

import dqdl

RULES = 'Rules = [ColumnValues "n" > 0 labels=["on_fail"="quarantine"]]'


@pytest.fixture
def frame():
    columns = {"n": pd.array([1, None, 2**60 + 1, -4], "Int64"), "kind": pd.Categorical(list("abab"))}
    return pd.DataFrame(columns, index=pd.Index([30, 10, 10, 20]))


def test_rows_keep_their_index_and_types(frame):
    rows = dqdl.evaluate(frame, RULES).rows(as_pandas=True)
    pd.testing.assert_frame_equal(rows[["n", "kind"]], frame)
    assert list(rows["DataQualityEvaluationResult"]) == ["Passed", "Failed", "Passed", "Failed"]
    assert list(map(len, rows["DataQualityRulesFail"])) == [0, 1, 0, 1]


def test_a_split_parts_the_frame_as_it_was_checked(frame):
    result, before = dqdl.evaluate(frame, RULES), frame.copy()
    frame.sort_index(inplace=True)
    kept, rejected = result.split(as_pandas=True)
    pd.testing.assert_frame_equal(kept, before.iloc[[0, 2]])
    pd.testing.assert_frame_equal(rejected[["n", "kind"]], before.iloc[[1, 3]])


def test_other_data_comes_back_with_its_nulls_and_digits():
    rows = dqdl.evaluate(pl.DataFrame({"n": [2**60 + 1, None]}), RULES).rows(as_pandas=True)
    assert (rows["n"][0], rows["n"].isna().tolist()) == (2**60 + 1, [False, True])


def test_assert_shows_the_failing_rules(frame):
    with pytest.raises(AssertionError, match='FAIL IsComplete "n"'):
        assert dqdl.evaluate(frame, 'Rules = [RowCount > 0, IsComplete "n"]')
