"""Profiles and recommendations of rows that stay on the executors."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest

import recommender
from dqdl.engines.spark import tables
from recommender.data import scan
from tests.spark.readings import use_executors

NOW = datetime(2024, 2, 1, tzinfo=UTC)
ORDERS = pl.DataFrame(
    {
        "id": range(3000),
        "day": [date(2024, 1, 1) + timedelta(n // 1000) for n in range(3000)],
        "shop": [None if n % 50 == 0 else n % 7 for n in range(3000)],
        "state": ["open", "paid", "sent as one parcel"] * 1000,
    }
)


def comparable(profile):
    """Sums in another order end in other digits."""
    rounded = (
        replace(each, mean=pytest.approx(each.mean), deviation=pytest.approx(each.deviation))
        for each in profile.columns
    )
    return profile.rows, profile.sampled_rows, list(rounded), profile.findings, profile.notes


def test_a_sliced_file_gives_the_same_sample(spark, tmp_path, monkeypatch):
    use_executors(monkeypatch)
    monkeypatch.setattr(scan, "SAMPLE_ROWS", 1000)
    ORDERS.write_csv(path := tmp_path / "orders.csv")
    table = tables.read(path, spark)
    assert len(table.table.shards.pieces) > 1
    profile = recommender.profile(table)
    assert (profile.rows, profile.sampled_rows) == (3000, 1000)
    assert comparable(profile) == comparable(recommender.profile(path))


def test_a_frame_of_sparks_own_types(spark):
    frame = spark.range(0, 6, 1, 3).selectExpr(
        "timestamp_seconds(id) AS at",
        "if(id > 0, named_struct('n', id, 'months', INTERVAL 1 MONTH), null) AS s",
        "map('a', id) AS m",
        "null AS nothing",
    )
    columns = {each.name: each for each in recommender.profile(frame).columns}
    assert {name: each.nulls for name, each in columns.items()} == {
        "at": 0,
        "m": 0,
        "nothing": 6,
        "s": 1,
        "s.n": 1,
        "s.months": 1,
    }
    assert (columns["s.n"].minimum, columns["s.n"].maximum) == (1, 5)
    assert str(columns["at"].maximum).startswith("1970-01-01 00:00:05")


def test_the_same_rules_by_batch_and_with_a_reference(spark):
    shops = pl.DataFrame({"shop": range(7)})
    options = {"batch_by": "day", "latest": 2, "now": NOW}
    frame, reference = (tables.read(each, spark).typed() for each in (ORDERS, shops))
    on_spark = recommender.recommend(frame, references={"shops": reference}, **options)
    assert str(on_spark) == str(recommender.recommend(ORDERS, references={"shops": shops}, **options))
    assert "latest 2 of 3 batches" in str(on_spark).replace("\n#", "")
    assert "values are in shops" in str(on_spark)
