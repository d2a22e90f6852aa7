"""Faults that spoil a whole column, and the ordinary changes that resemble them."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import recommender
from tests.recommender.tables import failing, in_some

ROWS = 1_200
WORDS = ["the", "parcel", "came", "late", "and", "well", "packed", "but", "too", "small"]


def reviews(day):
    random = np.random.default_rng(day)
    placed = [datetime(2024, 3, 1 + day) + timedelta(seconds=int(at)) for at in random.integers(0, 86_400, ROWS)]
    return pl.DataFrame(
        {
            "customer_id": random.integers(12_000, 18_000, ROWS // 10).repeat(10),
            "country": random.choice(["France", "Spain", "Italy"], ROWS // 10, p=[0.8, 0.1, 0.1]).repeat(10),
            "born": [date(1950, 1, 1) + timedelta(int(age)) for age in random.integers(0, 18_000, ROWS)],
            "placed": placed,
            "shipped": [at + timedelta(hours=int(random.integers(24, 120))) for at in placed],
            "price": random.lognormal(1, 1, ROWS).round(2),
            "quantity": random.integers(1, 30, ROWS) * random.choice([1, -1], ROWS, p=[0.96, 0.04]),
            "stars": random.choice([1, 2, 3, 4, 5], ROWS, p=[0.1, 0.1, 0.1, 0.15, 0.55]),
            "paid": random.random(ROWS) < 0.9,
            "longitude": random.normal(-0.12, 0.1, ROWS),
            "body": [" ".join(random.choice(WORDS, random.integers(6, 40))) for _ in range(ROWS)],
        }
    )


FAULTS = {
    "one customer": [pl.lit(1).alias("customer_id")],
    "one country": [pl.lit("France").alias("country")],
    "renamed country": [pl.col("country").replace("France", "Gaul")],
    "born at the epoch": [pl.date(1970, 1, 1).alias("born")],
    "the end of time": [in_some("shipped", pl.datetime(9999, 12, 31), 999)],
    "swapped times": [pl.col("shipped").alias("placed"), pl.col("placed").alias("shipped")],
    "one price": [pl.lit(1.0).alias("price")],
    "many returns": [in_some("quantity", -pl.col("quantity").abs(), 3)],
    "one rating": [pl.lit(4).alias("stars")],
    "inverted flag": [~pl.col("paid")],
    "moved": [pl.col("longitude") + 0.4],
    "cut text": [pl.col("body").str.head(20).str.strip_chars()],
}


@pytest.fixture(scope="module", params=[1, 4], ids=["one batch", "history"])
def ruleset(request):
    return recommender.recommend([reviews(day) for day in range(request.param)])


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_fails(ruleset, fault):
    assert failing(reviews(5).with_columns(FAULTS[fault]), ruleset)


def test_a_review_may_shout(ruleset):
    assert failing(reviews(5).with_columns(in_some("body", pl.lit("GREAT!!!"), ROWS)), ruleset) == []


def test_the_quarter_and_the_fiscal_year_may_turn():
    def day(quarter, year):
        return pl.DataFrame({"a": [quarter] * 200, "b": [year] * 200})

    assert failing(day("Q1", "FY27"), recommender.recommend([day("Q4", "FY26")] * 5)) == []


def test_invoice_numbers_that_are_running_out_may_gain_a_digit():
    def invoices(first):
        return pl.DataFrame({"invoice": [f"{'C' * (n % 40 == 0)}{first + n}" for n in range(500)]})

    assert failing(invoices(999_800), recommender.recommend(invoices(999_300))) == []


def test_no_comment_gives_one_rows_own_amount():
    salaries = np.random.default_rng(0).permutation(30_003 + np.arange(500) ** 2)
    text = recommender.propose(pl.DataFrame({"salary": salaries})).text
    assert "most were about 30,000 to 280,000" in text
    assert not [each for each in salaries if f"{each:,}" in text or str(each) in text]


@pytest.mark.parametrize("name", ["Complaint Year Number", "fiscal_year_no"])
def test_a_year_that_is_named_like_an_id_may_turn_too(name):
    *earlier, later = (pl.DataFrame({name: [2019 + quarter // 4] * 100 + [2019] * 3}) for quarter in range(13))
    assert failing(later, recommender.recommend(earlier)) == []
