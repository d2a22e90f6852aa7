"""What a lone batch cannot prove gets room, and what it can gets none."""

import calendar

import numpy as np
import polars as pl
import pytest

import recommender
from tests.recommender.tables import failing, in_some, orders, rules_of


def with_one(data, name, value):
    return data.with_columns(in_some(name, pl.lit(value), data.height))


@pytest.mark.parametrize("name", ["a", "ratio"])
def test_two_stray_nulls_pass_and_a_third_does_not(name):
    random = np.random.default_rng(0)
    counts = pl.DataFrame({name: random.integers(1, 90, 600) for name in "abcde"})
    data = counts.with_columns(ratio=pl.col("a") / pl.col("b"))
    ruleset = recommender.recommend(data)
    assert failing(data.with_columns(in_some(name, None, 300)), ruleset) == []
    assert failing(data.with_columns(in_some(name, None, 200)), ruleset)


@pytest.mark.parametrize(("days", "rows"), [(1, 40), (1, 20_000), (4, 1_000)], ids=["tiny", "large", "history"])
def test_one_null_is_news_in_a_tiny_batch_or_where_enough_rows_had_none(days, rows):
    batches = [orders(day, rows).select("order_id", "status") for day in range(days)]
    assert 'IsComplete "status"' in failing(with_one(batches[0], "status", None), recommender.recommend(batches))


def test_a_stray_layout_passes_unless_it_is_the_keys():
    data = orders().select("sku", ticket=pl.format("T{}", pl.col("order_id") + 10_000))
    ruleset = recommender.recommend(data)
    assert failing(with_one(data, "sku", "SKU 00001"), ruleset) == []
    assert failing(data.with_columns(in_some("sku", pl.lit("SKU 00001"), 200)), ruleset)
    assert failing(with_one(data, "ticket", "T 1"), ruleset)


def test_yes_or_no_has_no_room_for_a_third_value():
    data = orders().select("order_id", paid=pl.when(pl.col("amount") > 20).then(pl.lit("Y")).otherwise(pl.lit("N")))
    listed = 'ColumnValues "paid" in ["N","Y"] where "`paid` is not null"'
    assert failing(with_one(data, "paid", "X"), recommender.recommend(data)) == [listed]


def test_unpadded_numbers_in_a_code_may_all_change_length():
    def cases(office):
        return pl.DataFrame({"case": [f"{office}:{number}:{number % 3}" for number in range(400)] * 2})

    ruleset = recommender.recommend(cases(12))
    assert failing(cases(7), ruleset) == []
    assert failing(cases("x"), ruleset)


def test_negative_values_that_come_near_zero_may_cross_it():
    data = pl.DataFrame({"longitude": np.random.default_rng(0).uniform(-90, -5, 500)})
    assert failing(with_one(data, "longitude", 3.0), recommender.recommend(data)) == []
    far = data - 200
    assert failing(with_one(far, "longitude", 3.0), recommender.recommend(far))


def test_a_few_events_say_little_of_the_next_batchs():
    def season(names):
        return pl.DataFrame({"storm": [name for place, name in enumerate(names) for _ in range(10 + 5 * place)]})

    names = [f"Storm {letter}x" for letter in "ABCDEFGHIJKL"]
    ruleset = recommender.recommend(season(names))
    assert failing(season(["AL01", *names[:7]]), ruleset) == []
    assert failing(season(map(str.upper, names)), ruleset)


def test_numbers_that_each_fill_a_stretch_of_the_batch_are_not_listed():
    def batch(*periods):
        return pl.DataFrame({"period": np.repeat(periods, 400), "grade": np.tile([3, 7], 400)})

    ruleset = recommender.recommend(batch(13, 14))
    assert failing(batch(15, 16), ruleset) == []
    assert failing(with_one(batch(13, 14), "grade", 5), ruleset)


@pytest.mark.parametrize(("gappy", "with_room"), [([], []), (["weight"], ["email", "status"])])
def test_with_history_nulls_elsewhere_excuse_a_first_one_but_not_in_an_id(gappy, with_room):
    batches = [orders(day).select("order_id", "email", "sku", "status", *gappy) for day in range(4)]
    proposals = recommender.propose(batches).proposals
    assert [each.column for each in proposals if "leaves room for strays" in each.evidence] == with_room


def test_an_optional_answer_may_take_a_rare_new_value_and_the_comment_says_so():
    data = pl.DataFrame({"answer": np.random.default_rng(0).choice(["yes", "no"], 200).tolist() + [None] * 200})
    ruleset = recommender.recommend(data)
    assert "leaves room for new ones" in str(ruleset)
    assert failing(with_one(data, "answer", "unsure"), ruleset) == []
    assert failing(data.with_columns(in_some("answer", pl.lit("unsure"), 20)), ruleset)


def test_words_of_any_length_may_meet_another_form():
    words = ["".join(np.random.default_rng(at).choice(list("aeklmnor"), 3 + at)).title() for at in range(150)]
    data = pl.DataFrame({"given": words[:100] * 3 + words[100:]})
    ruleset = recommender.recommend(data)
    assert failing(with_one(data, "given", "Jo Ann"), ruleset) == []
    assert failing(data.with_columns(in_some("given", pl.lit("Jo Ann"), 10)), ruleset)


def test_a_level_that_moves_within_the_batch_may_go_on_rising_but_not_change_its_unit():
    data = pl.DataFrame({"visits": np.linspace(100, 110, 500) + np.random.default_rng(0).normal(0, 10, 500)})
    ruleset = recommender.recommend(data)
    assert failing(data * 1.6, ruleset) == []
    assert failing(data * 2.5, ruleset)
    assert failing(data / 1.6, ruleset)


def test_three_columns_are_a_key_only_where_chance_would_give_many_repeats():
    def batch(shops):
        cells = [(f"S{shop}", aisle, shelf) for shop in range(shops) for aisle in "ABCDE" for shelf in "VWXYZ"]
        return pl.DataFrame(cells, ["shop", "aisle", "shelf"], orient="row")

    key = 'IsPrimaryKey "shop" "aisle" "shelf"'
    assert key not in rules_of(recommender.propose(batch(4)))
    assert key in rules_of(recommender.propose([batch(70)] * 3))


def test_calendar_names_are_listed_only_once_all_have_come():
    def batch(names):
        return pl.DataFrame({"on": list(names) * 100})

    week = recommender.recommend(batch(calendar.day_name))
    assert failing(with_one(batch(calendar.day_name), "on", "Mondey"), week)
    assert failing(batch(calendar.day_name[:6]), week)
    assert failing(batch(calendar.month_abbr[6:]), recommender.recommend(batch(calendar.month_abbr[1:8]))) == []


@pytest.mark.parametrize("case", [str.lower, str.title, str.upper])
def test_one_weekday_may_be_followed_by_a_longer_one(case):
    ruleset = recommender.recommend(pl.DataFrame({"on": [case("friday")] * 100}))
    assert failing(pl.DataFrame({"on": [case("wednesday")] * 100}), ruleset) == []


@pytest.mark.parametrize(
    ("name", "seen", "later", "wrong"),
    [("day", "monday", "wednesday", "tvukhf"), ("month", "Jan", "Feb", "Fbe"), ("order_month", "JULY", "MAY", "May")],
)
def test_a_day_or_month_may_be_any_other_and_nothing_else(name, seen, later, wrong):
    def batch(value):
        return orders().select("order_id", pl.lit(value).alias(name))

    ruleset = recommender.recommend(batch(seen))
    assert failing(batch(later), ruleset) == []
    assert failing(batch(wrong), ruleset)


def test_a_large_member_of_a_long_list_has_to_return():
    def batch(day):
        random = np.random.default_rng(day)
        return pl.DataFrame({"department": random.choice([f"D{at:02}" for at in range(14)], 1_400)})

    ruleset = recommender.recommend(batch(0))
    assert failing(batch(1), ruleset) == []
    assert any("DistinctValuesCount" in each for each in failing(batch(1).filter(pl.all() != "D03"), ruleset))
