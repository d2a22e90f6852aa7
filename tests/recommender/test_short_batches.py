"""One broken batch among those given does not cost the rules their strength."""

import polars as pl
import pytest

import recommender
from dqdl.lint import lint
from tests.recommender.tables import failing, in_some, orders, outcome


def days(*sizes):
    return [orders(day, 300).head(rows) for day, rows in enumerate(sizes)]


@pytest.mark.parametrize(
    ("sizes", "named"),
    [
        ((300, 0, 300, 0, 300), "batch 2, 4 of 5 is empty"),
        ((300, 300, 300, 300, 7), "batch 5 of 5 has only 7 rows"),
        ((9, 300, 11, 300, 300, 7), "batch 3 of 6 has only 11 rows"),
    ],
)
def test_a_short_batch_passes_and_is_named_but_sets_no_bound(sizes, named):
    batches = days(*sizes)
    recommendation = recommender.propose(batches)
    ruleset, later = recommendation.ruleset, orders(9, 300)
    assert [outcome(batch, ruleset) for batch in batches] == ["passes" if rows else "stops" for rows in sizes]
    assert failing(later, ruleset) == []
    assert lint(recommendation.text) == []
    assert any(each.message.startswith(named) for each in recommendation.findings)
    assert failing(later.head(60), ruleset)
    assert failing(later.with_columns(in_some("status", None, 100)), ruleset)


def test_small_batches_that_recur_are_a_rhythm():
    ruleset = recommender.recommend(days(300, 40, 30, 300, 300, 35, 45, 300))
    assert failing(orders(9, 300).head(38), ruleset) == []


def test_two_small_batches_at_the_end_are_a_new_level():
    ruleset = recommender.recommend(days(300, 300, 300, 300, 60, 55))
    assert failing(orders(9, 300).head(58), ruleset) == []


def test_a_column_that_one_batch_left_blank_is_pointed_out():
    batches = days(300, 300, 300)
    batches[1] = batches[1].with_columns(amount=pl.lit(None, pl.Float64))
    assert '"amount": every value is null in 1 of 3 batches' in recommender.propose(batches).text
