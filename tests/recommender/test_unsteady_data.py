"""Small, wide and moving batches raise no alarm, and the incidents that matter still do."""

import numpy as np
import polars as pl

import recommender
from tests.recommender.tables import failing, in_some


def test_many_means_of_small_skewed_batches():
    def batch(seed):
        random = np.random.default_rng(seed)
        return pl.DataFrame({f"c{place}": random.gamma(1 + place % 4, 10, 150).round(1) for place in range(40)})

    ruleset = recommender.recommend(batch(0))
    assert [failing(batch(seed), ruleset) for seed in range(1, 6)] == [[]] * 5
    assert failing(batch(1).with_columns(pl.col("c0") / 100), ruleset)


def test_a_level_that_wanders_gets_more_room_than_one_that_is_well_mixed():
    prices = pl.DataFrame({"price": 100 + np.random.default_rng(0).normal(0, 0.3, 500).cumsum()})
    mixed = prices.sample(fraction=1, shuffle=True, seed=0)
    assert failing(prices * 1.25, recommender.recommend(prices)) == []
    assert failing(mixed * 1.25, recommender.recommend(mixed))


def test_free_text_may_come_in_a_smaller_batch_but_not_be_filled_in():
    def titles(rows):
        return pl.DataFrame({"title": [f"Study number {'i' * (at % 9)} {at}" for at in range(rows)]})

    ruleset = recommender.recommend(titles(600))
    assert {each.split()[0] for each in failing(titles(290), ruleset)} == {"RowCount"}
    assert failing(titles(600).with_columns(in_some("title", pl.lit("No title"), 2)), ruleset)


def test_uneven_volume_is_no_licence_for_a_collapse():
    def batch(rows):
        return pl.DataFrame({"flag": [True] * rows})

    ruleset = recommender.recommend([batch(rows) for rows in (900, 1_500, 700, 1_300, 1_000, 1_600, 800, 1_200)])
    assert failing(batch(600), ruleset) == []
    assert failing(batch(120), ruleset)


def test_an_hour_may_come_round_to_zero():
    ruleset = recommender.recommend(pl.DataFrame({"hour": list(range(5, 24)) * 50}))
    assert failing(pl.DataFrame({"hour": list(range(24)) * 40}), ruleset) == []
    assert failing(pl.DataFrame({"hour": list(range(-1, 23)) * 40}), ruleset)


def test_amounts_that_kept_their_order_may_have_a_stray_but_not_swap():
    random = np.random.default_rng(0)
    data = pl.DataFrame({"gross": random.uniform(10, 90, 1_000)}).with_columns(
        net=pl.col("gross") * random.uniform(0.8, 0.95, 1_000)
    )
    ruleset = recommender.recommend(data)
    assert failing(data.with_columns(in_some("net", pl.col("gross") + 1, 999)), ruleset) == []
    assert failing(data.with_columns(in_some("net", pl.col("gross") + 1, 20)), ruleset)


def test_values_that_come_in_clumps_are_listed_once_each_has_come_many_times():
    def visits(seed):
        shops = np.random.default_rng(seed).choice(["north", "south", "east"], 400)
        return pl.DataFrame({"region": shops.repeat(3)})

    ruleset = recommender.recommend(visits(0))
    assert failing(visits(1), ruleset) == []
    assert failing(visits(1).with_columns(in_some("region", pl.lit("west"), 10)), ruleset)


def test_wildly_uneven_volume_still_has_bounds():
    batches = [pl.DataFrame({"flag": [True] * rows}) for rows in (200, 9_000, 150, 7_000, 180, 8_000)]
    ruleset = recommender.recommend(batches)
    assert failing(batches[0].head(3), ruleset)
    assert failing(pl.concat([batches[1]] * 30), ruleset)
