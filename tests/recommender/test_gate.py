"""Recommended rules stay quiet on later clean batches, and fail damaged ones."""

import polars as pl
import pytest

import recommender
from tests.recommender.tables import failing, in_some, orders

DAMAGE = {
    "nulls": lambda rows: rows.with_columns(in_some("amount", None, 100)),
    "more nulls": lambda rows: rows.with_columns(in_some("weight", None, 2)),
    "cents": lambda rows: rows.with_columns(pl.col("amount") * 100),
    "offset": lambda rows: rows.with_columns(pl.col("weight") + 6),
    "sentinel": lambda rows: rows.with_columns(in_some("amount", -999, 500)),
    "zeros": lambda rows: rows.with_columns(in_some("amount", 0, 3)),
    "placeholder": lambda rows: rows.with_columns(in_some("packer", pl.lit("N/A"), 100)),
    "capitals": lambda rows: rows.with_columns(in_some("email", pl.col("email").str.to_uppercase())),
    "padding": lambda rows: rows.with_columns(in_some("sku", pl.col("sku") + " ", 20)),
    "layout": lambda rows: rows.with_columns(in_some("sku", pl.col("sku").str.replace("-", ""))),
    "new value": lambda rows: rows.with_columns(in_some("status", pl.lit("lost"), 100)),
    "lost value": lambda rows: rows.filter(pl.col("status") != "new"),
    "default": lambda rows: rows.with_columns(in_some("status", pl.lit("shipped"), 2)),
    "epoch": lambda rows: rows.with_columns(in_some("placed", pl.datetime(1970, 1, 1), 500)),
    "out of order": lambda rows: rows.with_columns(in_some("shipped", pl.col("placed").dt.offset_by("-1h"), 500)),
    "repeated row": lambda rows: pl.concat([rows, rows.head(1)]),
    "short load": lambda rows: rows.head(300),
    "dropped column": lambda rows: rows.drop("weight"),
    "swapped columns": lambda rows: rows.rename({"amount": "weight", "weight": "amount"}),
}


@pytest.fixture(scope="module", params=[1, 8], ids=["one batch", "history"])
def ruleset(request):
    return recommender.recommend([orders(day) for day in range(8 - request.param, 8)])


def test_quiet_on_later_batches(ruleset):
    assert [failing(orders(day), ruleset) for day in (8, 9, 10, 400)] == [[]] * 4


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_fails(ruleset, damage):
    assert failing(DAMAGE[damage](orders(8)), ruleset)
