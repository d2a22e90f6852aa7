"""A few rows in a new form warn, many stop, and what can only be a fault stops at once."""

import numpy as np
import polars as pl
import pytest

import recommender
from tests.recommender.tables import in_some, orders, outcome


@pytest.fixture(scope="module", params=[1, 6], ids=["one batch", "history"])
def ruleset(request):
    return recommender.recommend([orders(day) for day in range(6 - request.param, 6)])


@pytest.mark.parametrize(
    ("name", "change"),
    [("amount", None), ("status", pl.lit("lost")), ("shipped", pl.col("placed").dt.offset_by("-1h"))],
    ids=["first nulls", "new category", "out of order"],
)
def test_a_few_rows_warn_and_many_stop(ruleset, name, change):
    outcomes = [outcome(orders(6).with_columns(in_some(name, change, every)), ruleset) for every in (200, 10)]
    assert outcomes == ["warns", "stops"]


def test_one_name_in_capitals_is_no_news_and_a_tenth_stops(ruleset):
    shouted = [orders(6).with_columns(in_some("email", pl.col("email").str.to_uppercase(), n)) for n in (999, 5)]
    assert [outcome(each, ruleset) for each in shouted] == ["passes", "stops"]


def test_what_can_only_be_a_fault_stops_in_one_row(ruleset):
    data = orders(6)
    faults = [pl.concat([data, data.head(1)]), data.with_columns(in_some("amount", -999, 9_999)), data.clear()]
    assert [outcome(each, ruleset) for each in faults] == ["stops"] * 3


def test_a_large_file_cut_to_three_fifths_does_not_pass():
    ruleset = recommender.recommend(orders(rows=5_000))
    assert [outcome(orders(1, 5_000).head(rows), ruleset) for rows in (4_500, 3_000, 1_000)] == [
        "passes",
        "warns",
        "stops",
    ]


def test_there_are_at_most_six_rules_a_column(ruleset):
    assert len(ruleset.rules) <= 6 * orders().width


def test_enough_batches_are_back_tested():
    days = [orders(day, 300) for day in range(8)]
    assert "would have" not in recommender.propose(days[:7]).basis
    days[-1] = days[-1].with_columns(in_some("amount", None, 2))
    assert "from the 5 before them would have passed 2, warned on 0 and stopped 1." in recommender.propose(days).basis


def test_a_small_file_cut_to_three_fifths_does_not_pass_either():
    ruleset = recommender.recommend(orders(rows=500))
    assert [outcome(orders(1, rows), ruleset) for rows in (400, 300, 200)] == ["passes", "warns", "stops"]


def test_fifty_rows_loaded_twice_stop_a_table_without_a_key():
    def batch(day):
        return orders(day).select("status", "amount", "weight", "sku")

    ruleset = recommender.recommend(batch(0))
    assert [outcome(pl.concat([batch(1), batch(1).head(rows)]), ruleset) for rows in (2, 50)] == ["passes", "stops"]


def test_a_stray_zero_in_a_small_amount_warns_and_a_default_of_zero_stops():
    def batch(day, *zeros):
        return orders(day, 2_000).select("amount").with_columns(*(in_some("amount", 0.0, every) for every in zeros))

    ruleset = recommender.recommend([batch(day) for day in range(5)])
    assert [outcome(batch(5, every), ruleset) for every in (1_000, 4)] == ["warns", "stops"]


def test_a_rate_that_each_batch_has_its_own_of_may_move_on():
    def batch(day, rate):
        return orders(day, 400).select(rate=pl.when(pl.col("amount") > 20).then(rate).otherwise(rate + 0.013))

    ruleset = recommender.recommend([batch(day, 7.8 + day * 7 % 10 / 50) for day in range(10)])
    assert [outcome(batch(10, rate), ruleset) for rate in (7.0, 780.0)] == ["warns", "stops"]


def test_a_noisy_reading_may_stray_below_zero_and_an_amount_may_not():
    def batch(day):
        return orders(day).select("amount", dose=np.abs(np.random.default_rng(day).normal(20, 6, 1_000)))

    ruleset = recommender.recommend(batch(0))
    changes = ("dose", -0.4, 1_000), ("dose", -999.0, 1_000), ("dose", -4.0, 10), ("amount", -0.4, 1_000)
    found = [outcome(batch(1).with_columns(in_some(*each)), ruleset) for each in changes]
    assert found == ["warns", "stops", "stops", "stops"]


def test_weekends_do_not_excuse_a_weekday_cut_to_three_fifths():
    sizes = [980, 965, 975, 760, 905, 978, 970, 982, 975, 770]
    ruleset = recommender.recommend([orders(day, rows) for day, rows in enumerate(sizes[:-1])])
    outcomes = [outcome(orders(9, rows), ruleset) for rows in (770, 690, 585, 200)]
    assert outcomes == ["passes", "passes", "warns", "stops"]


def test_one_small_batch_excuses_no_smaller_one_nor_a_threefold_load():
    ruleset = recommender.recommend([orders(day, 430 if day == 3 else 1_000 + day) for day in range(10)])
    assert [outcome(orders(10, rows), ruleset) for rows in (450, 330, 1_800, 3_000)] == ["passes", "warns"] * 2


def test_one_outage_does_not_excuse_two_fifths_of_nulls():
    def missing(day, share):
        return orders(day).with_columns(amount=pl.when(pl.int_range(pl.len()) >= share * pl.len()).then("amount"))

    ruleset = recommender.recommend([missing(day, 0.18 if day == 4 else 0.02) for day in range(10)])
    assert [outcome(missing(10, share), ruleset) for share in (0.25, 0.4, 0.8)] == ["passes", "warns", "stops"]
    assert "one batch is only" not in str(ruleset)
    gapped = recommender.recommend([missing(day, 0.5 if day == 2 else 0.02) for day in range(5)])
    assert '"amount": one batch is only 50% filled, where 98% is usual' in str(gapped)


def test_a_level_that_has_crossed_zero_may_stay_below_it():
    def readings(day, level):
        steps = np.random.default_rng(day).normal(0, 0.02, 1_440).cumsum()
        return pl.DataFrame({"outdoor": (level + 4 * np.sin(np.linspace(0, 6.28, 1_440)) + steps).round(2)})

    ruleset = recommender.recommend([readings(day, 3.5 if day == 2 else 7 + day % 3) for day in range(10)])
    assert 'ColumnValues "outdoor" >=' not in str(ruleset)
    assert outcome(readings(10, 6).with_columns(in_some("outdoor", -999.0, 100)), ruleset) == "stops"


def test_a_repeat_in_a_second_unique_column_warns_and_a_repeated_row_stops():
    def rentals(day):
        copies = np.random.default_rng(day).permutation(5_000)[:1_500] + 1
        return orders(day, 1_500).with_columns(copy_id=copies)

    ruleset, data = recommender.recommend(rentals(0)), rentals(1)
    rented_twice = data.with_columns(data["copy_id"].scatter(9, data["copy_id"][0]))
    assert [outcome(each, ruleset) for each in (rented_twice, pl.concat([data, data.head(1)]))] == ["warns", "stops"]


def test_a_batch_may_lie_within_one_month():
    def calls(day, months):
        return orders(day).with_columns(month=pl.Series(np.repeat(months, 1_000 // len(months))))

    assert outcome(calls(1, ["jun"]), recommender.recommend(calls(0, ["may", "jun"]))) == "passes"
