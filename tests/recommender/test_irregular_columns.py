"""Where clean batches may breach a rule widely, such a breach warns, and only a gross one stops the load."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import recommender
from tests.recommender.tables import failing, in_some, orders, outcome, rules_of


def outcomes(data, ruleset, name, change, shares):
    """The outcome with one row in so many changed, for each of the shares."""
    return [outcome(data.with_columns(in_some(name, change, every)), ruleset) for every in shares]


def forms(day=0):
    """Orders with five notes, each of which is left empty in half the rows."""
    random = np.random.default_rng(day)
    notes = {
        f"note_{n}": pl.Series(random.normal(9, 1, 1_000)).scatter(random.choice(1_000, 700), None) for n in range(5)
    }
    return orders(day).select("order_id", "email", "sku", "status", "amount").with_columns(**notes)


def readings(level=10, swing=1, day=0):
    """A temperature that rises and falls once in a day."""
    noise = np.random.default_rng(day).normal(0, 0.05, 1_000)
    return pl.DataFrame({"temperature": level + swing * np.sin(np.linspace(0, 2 * np.pi, 1_000)) + noise})


def test_first_nulls_in_a_table_of_optional_fields_stop_only_in_a_third_of_the_rows():
    ruleset = recommender.recommend(forms())
    assert outcomes(forms(1), ruleset, "amount", None, (10, 2)) == ["warns", "stops"]
    assert outcomes(forms(1), ruleset, "sku", None, (10,)) == ["stops"]


def test_a_placeholder_typed_in_an_optional_field_warns_and_many_stop():
    assert outcomes(forms(1), recommender.recommend(forms()), "email", pl.lit("N/A"), (999, 10)) == ["warns", "stops"]


def test_a_later_date_may_be_pending_in_a_stray_row_but_the_earliest_may_not():
    def dated(day):
        return orders(day).select("order_id", "weight", "shipped", "placed")

    ruleset = recommender.recommend([dated(day) for day in range(4)])
    assert outcomes(dated(4), ruleset, "shipped", None, (999, 50, 10)) == ["passes", "warns", "stops"]
    assert outcomes(dated(4), ruleset, "placed", None, (999,)) == ["warns"]


def test_a_hundred_rows_without_a_null_do_not_show_that_five_are_a_fault():
    ruleset = recommender.recommend(orders(rows=100))
    assert outcomes(orders(1, 100), ruleset, "amount", None, (20, 10)) == ["warns", "stops"]


def test_a_second_column_that_is_unique_in_few_rows_may_repeat_but_the_key_may_not():
    ruleset, data = recommender.recommend(orders(rows=100)), orders(1, 100)
    assert (failing(data, ruleset), outcome(data, ruleset)) == ([], "passes")
    assert outcomes(data, ruleset, "email", pl.col("email").last(), (2,)) == ["stops"]
    assert outcomes(data, ruleset, "order_id", pl.col("order_id").last(), (999,)) == ["stops"]


def test_text_that_already_has_stray_blanks_stops_only_when_they_take_over():
    padded = pl.col("title") + " "
    titles = pl.DataFrame({"title": [f"Order of {'very ' * (n % 3)}lot {n}" for n in range(1_000)]})
    ruleset = recommender.recommend(titles.with_columns(in_some("title", padded, 70)))
    assert outcomes(titles, ruleset, "title", padded, (70, 7, 2)) == ["passes", "warns", "stops"]


def test_a_level_that_wanders_warns_when_it_moves_on_and_stops_at_another_unit():
    ruleset = recommender.recommend([readings(day=day) for day in range(6)])
    assert [outcome(readings(level), ruleset) for level in (10, 20, 1_000)] == ["passes", "warns", "stops"]


def test_a_level_that_wanders_near_zero_may_cross_it_but_not_as_a_placeholder():
    ruleset = recommender.recommend([readings(5, 4, day) for day in range(6)])
    assert outcome(readings(3.5, 4), ruleset) == "warns"
    assert outcomes(readings(5, 4), ruleset, "temperature", -999, (9_999,)) == ["stops"]


def test_two_levels_that_wander_get_no_order_from_one_batch():
    data = readings().with_columns(outlet=pl.col("temperature") + 0.1 + pl.int_range(pl.len()) % 7 / 100)
    assert not [each for each in rules_of(recommender.propose(data)) if "`outlet` <" in each]


def test_a_mean_that_a_few_large_values_make_only_warns_from_one_batch():
    losses = pl.DataFrame({"loss": np.random.default_rng(0).lognormal(3, 2.5, 60)})
    assert outcome(losses.with_columns(pl.col("loss") * 50), recommender.recommend(losses)) == "warns"


def test_newcomers_to_a_long_list_stop_only_once_batches_have_shown_it_to_stay():
    def sales(day):
        weights = 0.75 ** np.arange(20)
        brands = [f"Brand {letter}" for letter in "ABCDEFGHIJKLMNOPQRST"]
        return pl.DataFrame({"brand": np.random.default_rng(day).choice(brands, 1_000, p=weights / weights.sum())})

    newcomers = sales(9).with_columns(in_some("brand", pl.lit("Brand Z"), 5))
    rulesets = [recommender.recommend([sales(day) for day in range(days)]) for days in (1, 6)]
    assert [outcome(newcomers, each) for each in rulesets] == ["warns", "stops"]


def test_a_relation_with_exceptions_warns_before_it_stops():
    def late(every):
        return orders().with_columns(in_some("shipped", pl.col("placed").dt.offset_by("-1h"), every))

    ruleset = recommender.recommend(late(110))
    assert [outcome(late(every), ruleset) for every in (110, 16, 5)] == ["passes", "warns", "stops"]


def test_one_of_two_columns_that_are_null_together_may_go_missing_in_a_stray_row():
    coupon = pl.when(pl.col("order_id") % 2 == 0).then(pl.col("sku"))
    data = orders().select("order_id", coupon=coupon, saving=pl.when(coupon.is_not_null()).then(pl.col("amount")))
    assert outcomes(data, recommender.recommend(data), "saving", None, (999, 25)) == ["passes", "warns"]


@pytest.mark.parametrize(("fraction", "fits"), [(".5", True), ("", True), (",500", False)])
def test_fractions_of_a_second_that_drop_their_last_zeros_may_have_any_length(fraction, fits):
    def stamps(fractions):
        return pl.DataFrame(
            {"at": [f"2024-03-01T10:{n % 60:02}:{n // 60:02}{each}Z" for n, each in enumerate(fractions)]}
        )

    ruleset = recommender.recommend(stamps([".123", ".45"] * 50))
    assert fits != any("matches" in each for each in failing(stamps([".123", fraction] * 50), ruleset))


def test_surnames_get_no_layout_of_the_ways_in_which_they_were_joined():
    stems = [first + last for first in ("Bar", "Cald", "Dun", "Fair", "Gold") for last in ("ton", "well", "ley", "by")]
    names = [*(stem + end for stem in stems for end in ("", "s", "son")), *(f"{stem}-Lee" for stem in stems[:5])]
    assert not [each for each in rules_of(recommender.propose(pl.DataFrame({"surname": names}))) if "[A-Z" in each]


def test_a_year_has_four_digits():
    data = pl.DataFrame({"year": [2011, 2012, 2013] * 100})
    ruleset = recommender.recommend(data)
    years = [outcomes(data, ruleset, "year", year, (999,)) for year in (2014, 14, 9999)]
    assert years == [["passes"], ["stops"], ["stops"]]


@pytest.mark.parametrize(("hours_ahead", "is_tied"), [(0, True), (5, False)])
def test_a_month_is_not_tied_to_a_timestamp_of_another_time_zone(hours_ahead, is_tied):
    local = pl.Series([datetime(2024, 3, 10) + timedelta(minutes=10 * n) for n in range(600)])
    data = pl.DataFrame({"month": local.dt.month(), "day": local.dt.day(), "at": local + timedelta(hours=hours_ahead)})
    assert any("month(`at`)" in each for each in rules_of(recommender.propose(data))) == is_tied


def test_a_ceiling_on_unlisted_values_is_at_most_about_twice_those_seen():
    packers = [f"Ada {name}" for name in ("Quill", "Ferris", "Mandel", "Okafor", "Lind", "Roux", "Amato", "Voss")]
    data = pl.DataFrame({"packer": [*packers * 50, "Bo Ferris"]})
    assert 'DistinctValuesCount "packer" <= 19' in rules_of(recommender.propose(data))


def cases(day=0):
    random = np.random.default_rng(day)
    opened = [datetime(2024, 3, 1 + day) + timedelta(minutes=int(at)) for at in random.integers(0, 1_440, 1_000)]
    waited = random.geometric(0.02, 1_000) - 1
    began = [at - timedelta(days=int(days)) for at, days in zip(opened, random.geometric(0.02, 1_000), strict=True)]
    return pl.DataFrame(
        {"opened": opened, "began": began, "days_waited": waited, "plan_id": random.integers(1, 3, 1_000)}
    )


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("opened", pl.datetime(2015, 6, 1), ["stops", "stops"]),
        ("began", pl.datetime(2015, 6, 1), ["passes", "passes"]),
        ("began", pl.datetime(1970, 1, 1), ["stops", "stops"]),
        ("began", pl.datetime(9999, 12, 31), ["stops", "stops"]),
        ("days_waited", pl.lit(-1), ["warns", "stops"]),
        ("days_waited", pl.lit(-999), ["stops", "stops"]),
        ("plan_id", pl.lit(3), ["warns", "warns"]),
    ],
)
def test_an_old_date_in_a_long_tail_a_stray_negative_span_and_a_new_id_stop_no_load(name, value, expected):
    assert outcomes(cases(1), recommender.recommend(cases()), name, value, (999, 10)) == expected


def test_dates_that_span_years_get_no_floor_but_a_ban_on_defaults():
    data = pl.DataFrame({"on": [datetime(2011, 1, 1) + timedelta(days) for days in range(1_000)] * 2})
    dated = [each for each in rules_of(recommender.propose(data)) if "-01-01" in each]
    assert dated == ['ColumnValues "on" not in ["1900-01-01","1970-01-01","9999-12-31"]']


@pytest.mark.parametrize(("step", "expected"), [(0, "stops"), (1, "warns")], ids=["steady", "falling"])
def test_a_mean_that_has_been_moving_one_way_stops_only_at_another_unit(step, expected):
    def waits(level):
        return pl.DataFrame({"wait": np.random.default_rng(level).normal(level, 5, 1_000)})

    ruleset = recommender.recommend([waits(60 - step * day) for day in range(8)])
    assert [outcome(each, ruleset) for each in (waits(30), waits(55) / 60)] == [expected, "stops"]


@pytest.mark.parametrize(
    ("name", "days", "expected"), [("line", 4, "stops"), ("van_id", 4, "warns"), ("van_id", 1, "passes")]
)
def test_what_an_id_names_may_go_without_stopping_a_load(name, days, expected):
    def trips(day):
        return pl.DataFrame({name: np.random.default_rng(day).choice([f"V{n}" for n in range(10)], 1_000)})

    ruleset = recommender.recommend([trips(day) for day in range(days)])
    assert outcome(trips(9).filter(pl.col(name) != "V3"), ruleset) == expected


def test_with_history_zeros_in_place_of_values_stop_the_load():
    def counts(day):
        return pl.DataFrame({"clicks": np.random.default_rng(day).geometric(0.1, 1_000) - 1})

    ruleset = recommender.recommend([counts(day) for day in range(4)])
    assert outcomes(counts(9), ruleset, "clicks", 0, (20, 2)) == ["passes", "stops"]


@pytest.mark.filterwarnings("error")
def test_a_measure_that_is_filled_only_outside_the_segments_has_no_level_in_them():
    zones = np.random.default_rng(0).choice(["north", "south", "east", "west", "central", ""], 1_000)
    data = pl.DataFrame(
        {"zone": pl.Series(zones).replace("", None), "depth": np.random.default_rng(1).normal(9, 1, 1_000)}
    )
    data = data.with_columns(pl.when(pl.col("zone").is_null()).then("depth").alias("depth"))
    assert not [each for each in rules_of(recommender.propose(data)) if "avg(" in each]
