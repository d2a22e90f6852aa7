from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

import recommender
from recommender.data import scan
from recommender.records import ColumnRole
from tests.recommender.tables import orders

RANDOM = np.random.default_rng(0)
DAYS = [date(2023, 12, 1) + timedelta(n) for n in range(200)]


def column_of(values, name="x"):
    return recommender.profile(pl.DataFrame({name: values})).columns[0]


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("x", range(200), ColumnRole.RISING_ID),
        ("x", 10**9 + RANDOM.integers(0, 10**5, 200), ColumnRole.RISING_ID),
        ("x", RANDOM.permutation(200), ColumnRole.KEY),
        ("x", [f"K{n}" for n in range(200)], ColumnRole.KEY),
        ("shopId", RANDOM.integers(0, 90, 200), ColumnRole.CODE),
        ("paid", RANDOM.integers(0, 90, 200), ColumnRole.MEASURE),
        ("x", np.sort(RANDOM.lognormal(8, 2, 200)).astype(int), ColumnRole.MEASURE),
        ("x", [f"0{n % 100:04}" for n in range(200)], ColumnRole.CODE),
        ("x", ["a", "b"] * 100, ColumnRole.CATEGORY),
        ("x", [f"note number {n}" for n in range(200)], ColumnRole.TEXT),
        ("x", DAYS, ColumnRole.TIME),
        ("x", ["5/31/2011", "6/1/2011"] * 100, ColumnRole.TIME),
        ("x", ["May", "June"] * 100, ColumnRole.TIME),
        ("birth_month", [4, 5] * 100, ColumnRole.TIME),
        ("x", [None] * 3, ColumnRole.EMPTY),
        ("x", [[1], [2]], ColumnRole.OTHER),
    ],
)
def test_kinds(name, values, kind):
    assert column_of(values, name).kind is kind


def test_figures_of_numbers():
    column = column_of([*range(101), None])
    assert (column.nulls, column.distinct, column.minimum, column.maximum, column.mean) == (1, 101, 0, 100, 50)
    assert column.deviation == pytest.approx(np.std(range(101)))
    assert dict(column.quantiles)[0.25] == 25
    assert (column.histogram[0], sum(each.rows for each in column.histogram)) == ((0, 6, 6), 101)


def test_figures_of_text():
    column = column_of(["AB-1", "AB-1", "C-22", "n/a", "Åsa"])
    assert (column.commonest[0], column.lengths, column.placeholders) == (("AB-1", 2), (3, 4), (("n/a", 1),))
    assert [each.value for each in column.patterns] == ["AA-9", "A-99", "a/a", "Aaa"]


def test_totals_are_exact_when_the_rest_is_sampled(monkeypatch, tmp_path):
    monkeypatch.setattr(scan, "SAMPLE_ROWS", 1_000)
    data = orders(rows=5_000)
    data.write_parquet(tmp_path / "t.parquet", row_group_size=1_100)
    profile = recommender.profile(tmp_path / "t.parquet")
    assert profile.columns[0].quantiles == recommender.profile(data).columns[0].quantiles
    weight = profile.columns[6]
    assert (profile.rows, profile.sampled_rows, weight.nulls) == (5_000, 1_000, data["weight"].null_count())
    assert (weight.maximum, weight.deviation) == (data["weight"].max(), pytest.approx(data["weight"].std(ddof=0)))
    assert "1,000 rows picked at random" in profile.notes[-1]


@pytest.mark.parametrize("start", [2**63 - 3, -(2**63), Decimal("1e25"), 1e15])
def test_values_far_from_zero_keep_their_spread(start):
    assert column_of([start, start + 1, start + 2]).deviation == pytest.approx((2 / 3) ** 0.5)


def test_a_value_that_differs_by_a_word_is_no_typo():
    table = pl.DataFrame({"state": ["Married-civ-spouse", "Never-married"] * 100 + ["Married-AF-spouse"]})
    assert recommender.profile(table).findings == ()


@pytest.mark.parametrize(
    ("columns", "message", "values"),
    [
        ({"x": [*range(20, 60), -999]}, "likely placeholders", [-999]),
        ({"x": [*DAYS, date(9999, 12, 31)]}, "likely placeholders", [date(9999, 12, 31)]),
        ({"x": [*map(str, range(0, 900, 7)), "ten"]}, "mixed types, text among numbers", ["ten"]),
        ({"x": [*range(200), 7]}, "nearly a key", []),
        ({"x": ["open", "shut"] * 50 + ["Open"]}, "but for letter case", ["Open"]),
        ({"x": ["open", "shut"] * 50 + ["shut "]}, "blanks at an end", ["shut "]),
        ({"x": ["GB", "FR", "DE"] * 50 + ["USA"]}, "unlike the rest", ["USA"]),
        ({"x": [1.5, 2.5, float("nan")]}, "NaN or an infinity", []),
        ({"x": [*RANDOM.lognormal(3, 1, 500), -20.0]}, "negative among positive", [-20]),
        ({"on": DAYS, "year": [2000, *(day.year for day in DAYS[1:])]}, "not that of the date", [2000]),
        ({"a": DAYS, "b": [DAYS[0] - timedelta(1), *(day + timedelta(2) for day in DAYS[1:])]}, "but for 0.5%", []),
    ],
)
def test_findings(columns, message, values):
    (finding,) = recommender.profile(pl.DataFrame(columns)).findings
    assert message in finding.message
    assert [each.value for each in finding.values] == values


def test_clean_data_has_no_findings():
    assert recommender.profile(orders()).findings == ()
    assert column_of([*range(90, 100), 99]).placeholders == column_of(["NA", "EU", "AS"]).placeholders == ()
