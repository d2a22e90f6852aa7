from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest

from dqdl.errors import UsageError
from dqdl.sources.reader import read
from tests.sources.helpers import refusal, values

COLUMNS = {"id": [1, 2, 3], "name": ["a", None, ""]}
ARROW = pa.table(COLUMNS)


@pytest.mark.parametrize(
    "make",
    [
        lambda: pl.DataFrame(COLUMNS),
        lambda: pl.LazyFrame(COLUMNS),
        lambda: ARROW,
        lambda: ARROW.to_batches()[0],
        lambda: ARROW.to_reader(max_chunksize=1),
        lambda: pyarrow.dataset.dataset(ARROW),
        lambda: pd.DataFrame(COLUMNS),
        lambda: pd.DataFrame(COLUMNS, dtype=object),
        lambda: pd.DataFrame(COLUMNS).convert_dtypes(),
        lambda: pd.DataFrame(COLUMNS).convert_dtypes(dtype_backend="pyarrow"),
    ],
)
def test_every_kind_of_frame(make):
    table = read(make())
    assert values(table) == COLUMNS
    assert read(table) is table
    assert table.files == ()


@pytest.mark.parametrize(
    "step",
    [
        lambda rows: rows.select(pl.col("n").shuffle()),
        lambda rows: rows.select(pl.col("n").sample(fraction=1.0, shuffle=True)),
        lambda rows: rows.select(pl.col("n").unique()),
        lambda rows: rows.select(pl.col("n").map_batches(lambda numbers: numbers, pl.Int64)),
        lambda rows: rows.unique(),
        lambda rows: rows.sort(pl.col("n") % 2),
        lambda rows: rows.group_by("n").len(),
        lambda rows: rows.join(rows, on="n"),
    ],
)
def test_a_query_with_no_set_order_is_run_once(step):
    query = step(pl.LazyFrame({"n": range(1000)}))
    assert read(query).frame is not query
    assert sorted(values(query)["n"]) == list(range(1000))


def test_a_plain_query_stays_lazy():
    query = pl.LazyFrame(COLUMNS).filter(pl.col("id") > 1)
    assert read(query).frame is query


def test_arrow_that_polars_has_no_place_for():
    long = pa.array([Decimal(10**45)], pa.decimal256(50, 0))
    assert values(pa.table([[1], [2], long], names=["a", "a", "a_2"])) == {"a": [1], "a_3": [2], "a_2": [str(10**45)]}


def test_nan_is_missing_in_pandas_alone():
    assert values(pd.DataFrame({"x": [1.5, np.nan], "t": [pd.NaT, pd.Timestamp("2024-01-01")]})) == {
        "x": [1.5, None],
        "t": [None, datetime(2024, 1, 1)],
    }
    assert read(pa.table({"x": [float("nan")]})).frame.collect()["x"].is_nan().all()


def test_an_index_that_holds_data_is_a_column():
    frame = pd.DataFrame({"k": ["a", "b"], "j": [1, 2], "n": [3, 4]})
    assert values(frame.set_index(["k", "j"])) == values(frame.set_index("k", drop=False)) == values(frame)
    assert list(values(frame[frame.n > 3])) == ["k", "j", "n"]
    assert values(frame[["n"]].set_axis(["x", "y"])) == {"index": ["x", "y"], "n": [3, 4]}
    assert values(frame[["n"]].rename_axis("n")) == {"n_2": [0, 1], "n": [3, 4]}


def test_pandas_column_labels_become_distinct_names():
    assert values(pd.DataFrame([[1, 2, 3, 4]], columns=[0, "0", "a", "a"])) == {
        "0": [1],
        "0_2": [2],
        "a": [3],
        "a_2": [4],
    }
    levels = pd.MultiIndex.from_tuples([("id", ""), ("cost", "sum")])
    assert values(pd.DataFrame([[1, 2]], columns=levels)) == {"id": [1], "cost_sum": [2]}


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pd.Series([1, "x", None, np.nan, 2.5]), ["1", "x", None, None, "2.5"]),
        (pd.Series([True, 1], dtype=object), ["true", "1"]),
        (pd.Series([True, None]), [True, None]),
        (pd.Series([np.int32(1), 2**70, pd.NA]), [Decimal(1), Decimal(2**70), None]),
        (pd.Series([Decimal("1.5"), Decimal("0.001"), 2]), [Decimal("1.5"), Decimal("0.001"), Decimal(2)]),
        (pd.Series([Decimal("NaN"), Decimal(1)]), ["NaN", "1"]),
        (pd.Series([date(2024, 1, 1), datetime(2024, 1, 1, 8)]), ["2024-01-01", "2024-01-01 08:00:00"]),
        (pd.Series([{"a": 1}, {2: np.array([1.5])}]), [{"a": 1, "2": None}, {"a": None, "2": [1.5]}]),
        (pd.Series([b"x", "y"]), ["\\x78", "y"]),
        (pd.Series([1, 2, None], dtype="category"), [1, 2, None]),
        (pd.Series(["a", None], dtype="category"), ["a", None]),
        (pd.Series(pd.period_range("2024-01", periods=1, freq="M")), ["2024-01"]),
        (pd.cut(pd.Series([1]), [0, 5]), ["(0, 5]"]),
        (pd.Series([1 + 2j]), ["(1+2j)"]),
        (pd.Series([None, None]), [None, None]),
    ],
)
def test_pandas_objects_lose_nothing(column, expected):
    assert values(pd.DataFrame({"v": column})) == {"v": expected}


def test_what_is_no_frame_is_refused():
    assert refusal(42).startswith("cannot read the int: give a path")
    assert "missing" in refusal(pl.LazyFrame(COLUMNS).select("missing"))


def test_options_are_not_ignored_on_a_table_that_has_been_read():
    with pytest.raises(UsageError, match='give "null_values" to the first read'):
        read(read(ARROW), null_values=["a"])


def test_a_spark_frame_is_not_pulled_to_the_driver():
    from pyspark.sql import DataFrame

    with pytest.raises(UsageError, match=r"pass it to dqdl\.evaluate"):
        read(object.__new__(DataFrame))


def test_pandas_objects_are_dates_only_if_none_has_a_time():
    days, moment = [date(1, 1, 1), None, date(2024, 3, 10)], datetime(2024, 3, 10, 2, 30)
    columns = {"days": days, "mixed": [days[2], None, moment], "flags": [True, None, False]}
    rows = read(pd.DataFrame(columns, dtype=object)).frame.collect()
    assert (rows["days"].to_list(), rows["flags"].to_list()) == (days, [True, None, False])
    assert "02:30" in str(rows["mixed"][2])


@pytest.mark.parametrize("other", [None, float("nan"), pd.NaT])
def test_dates_held_as_objects_keep_their_places_and_their_nulls(other):
    days = [other, date(2024, 1, 2), date(1, 1, 1), other, date(2024, 1, 2)]
    found = read(pd.DataFrame({"day": pd.Series(days, dtype=object)})).typed().collect()["day"]
    assert (found.dtype, found.to_list()) == (pl.Date, [None, date(2024, 1, 2), date(1, 1, 1), None, date(2024, 1, 2)])
