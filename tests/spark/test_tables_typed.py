"""Frames and Parquet, on Spark as on Polars."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pyarrow.parquet
import pytest
from polars.testing import assert_frame_equal

import dqdl
from dqdl.engines.spark import tables
from dqdl.engines.spark.tables.frame_shards import FrameShards
from dqdl.engines.spark.tables.frames import FrameTable
from dqdl.errors import RuleError
from dqdl.frames.dtypes import from_polars
from dqdl.vocabulary.expressions import Field
from tests.spark.readings import assert_alike, collected, plan_of, use_executors

IN_A_GAP = datetime(2024, 3, 10, 2, 30)  # the session's zone has no such time
NATIVE = pl.DataFrame(
    {
        "a.b": pl.Series([255, None], dtype=pl.UInt8),
        "u16": pl.Series([2**16 - 1, 0], dtype=pl.UInt16),
        "u32": pl.Series([2**32 - 1, 0], dtype=pl.UInt32),
        "u64": pl.Series([2**64 - 1, 0], dtype=pl.UInt64),
        "`f`": pl.Series([float("nan"), -0.0], dtype=pl.Float32),
        "money": [Decimal("1.50"), None],
        "kind": pl.Series(["é", None], dtype=pl.Categorical),
        "bytes": [b"\xff", None],
        "day": [date(1, 1, 1), date(1582, 10, 10)],
        "naive": [IN_A_GAP, datetime(1000, 1, 1)],
        "zoned": pl.Series([IN_A_GAP, None], dtype=pl.Datetime("ms", "Asia/Tokyo")),
        "pairs": pl.Series([{"a": 200}, None], dtype=pl.Map(pl.String, pl.UInt8)),
        "nested": pl.Series(
            [{"a": [1], "t": IN_A_GAP}, None], dtype=pl.Struct({"a": pl.List(pl.UInt8), "t": pl.Datetime})
        ),
        "items": [[{"a.b": None, "x y": 1.5}, None, {"a.b": "z", "x y": None}], []],
        "fixed": pl.Series([[1, None], None], dtype=pl.Array(pl.Int16, 2)),
    }
)
EVERYTHING = NATIVE.with_columns(
    U16=pl.Series([1.5, None], dtype=pl.Float16),
    ns=pl.Series([1001, -1]).cast(pl.Datetime("ns")),
    clock=pl.Series([time(1, 2, 3, 4), None]),
    span=pl.Series([timedelta(1), None]),
    nothing=None,
    twins=pl.Series([{"k": 1, "K": 2}, None]),
    spans=pl.Series([[timedelta(1)], None]),
)


def is_native(scan):
    return "parquet" in plan_of(scan)


def test_a_local_frame_keeps_every_value(spark):
    frame = EVERYTHING.with_columns(wide=pl.Series([10**37, -1], dtype=pl.Int128))
    table = tables.read(frame, spark)
    scan = assert_alike(table, dqdl.read(frame))
    shown = scan.select(*(table.column(name).cast("string") for name in ("u64", "wide", "naive", "ns", "clock")))
    assert shown.first() == (
        *(str(2**64 - 1), str(10**37)),
        *("2024-03-10 02:30:00", "1970-01-01 00:00:00.000001", "01:02:03.000004"),
    )
    assert [row[0] for row in scan.select(table.nanoseconds("ns")).collect()] == [1, 999]
    assert tables.read(frame.clear(), spark).typed().schema == table.typed().schema


def test_rows_are_refused_where_their_times_would_be_cut(spark, tmp_path):
    times = pl.DataFrame({"at": pl.Series([1000, 3001]).cast(pl.Datetime("ns"))})
    whole, finer, nested = (
        dqdl.evaluate(tables.read(each, spark), "Rules = [RowCount > 0]")
        for each in (times.head(1), times, times.select(pl.struct("at")))
    )
    assert whole.rows().count() == 1
    for take in (finer.rows, finer.split, nested.rows, lambda: finer.write_rows(tmp_path / "rows.parquet")):
        with pytest.raises(dqdl.UsageError, match='Spark would drop the nanoseconds of "at"'):
            take()


def test_many_local_rows_stay_out_of_the_plan(spark):
    many, before = pl.concat([EVERYTHING] * 2600, rechunk=True), spark.sql("SET").collect()
    assert "LocalTableScan" not in plan_of(assert_alike(tables.read(many, spark), dqdl.read(many)))
    assert spark.sql("SET").collect() == before


def test_types_come_back_from_spark(spark):
    frame = EVERYTHING.drop("ns").with_columns(clocks=pl.concat_list("clock"), two=pl.concat_arr("u16", "u16"))
    shards = FrameShards(FrameTable(tables.read(frame, spark).typed()), frame.schema)
    assert_frame_equal(shards.head(frame.columns, 2), frame)


def test_an_integer_that_spark_cannot_hold_is_refused(spark):
    with pytest.raises(RuleError, match="more than 38 digits"):
        tables.read(pl.DataFrame({"n": [2**127 - 1]}, {"n": pl.Int128}), spark).typed()


def test_a_spark_frame(spark):
    frame = spark.range(0, 7, 1, 4).where("id != 2").selectExpr("id", "id + 1 AS id", "null AS `A.b`", "map(1, 2) AS m")
    table = tables.read(frame)
    assert {name: table.data_type(name).name for name in table.columns} == {
        "id": "bigint",
        "id_2": "bigint",
        "A.b": "string",
        "m": from_polars(pl.Map(pl.Int32, pl.Int32)).name,
    }
    rows = table.scan([Field("id_2")], numbered=True).select(tables.ROW, table.column("id_2")).collect()
    assert rows == list(enumerate([1, 2, 4, 5, 6, 7], start=1))
    with pytest.raises(dqdl.SourceError, match="is a stream"):
        tables.read(spark.readStream.format("rate").load())


def test_parquet_is_scanned_by_spark_where_that_gives_the_same(spark, tmp_path, monkeypatch):
    use_executors(monkeypatch)
    EVERYTHING.drop("U16").write_parquet(path := tmp_path / "a.parquet")
    table, local = tables.read(path, spark), dqdl.read(path)
    assert is_native(assert_alike(table, local, NATIVE.columns))
    assert not any(is_native(table.scan([Field(name)])) for name in ("ns", "twins", "spans"))
    assert_alike(table, local)


def test_frames_and_parquet_need_no_python_on_the_executors(spark, tmp_path, monkeypatch):
    use_executors(monkeypatch)
    monkeypatch.setattr(spark.sparkContext, "pythonExec", str(tmp_path / "absent"))
    for day in (1, 2):
        rows = pl.select(id=pl.int_range(1500), s=pl.struct(a=pl.lit(day)))
        rows.write_parquet(tmp_path / f"t/day=2024-01-0{day}/a.parquet", mkdir=True)
    rules = """Rules = [Sum "s.a" = 4500, ColumnValues "day" > "2024-01-01" labels=["on_fail"="quarantine"]]"""
    for data in (tmp_path / "t", spark.read.parquet(str(tmp_path / "t"))):
        assert [half.count() for half in dqdl.evaluate(data, rules, engine="spark").split()] == [1500, 1500]


def test_partitions_drift_and_order(spark, tmp_path, monkeypatch):
    use_executors(monkeypatch)
    files = {
        "d=2024-01-01/c=a%2Fb c/1.parquet": {"id": [1], "n": pl.Series([1], dtype=pl.Int32), "x": [1], "k": [1]},
        "d=2024-01-02/c=01/2.parquet": {"id": range(2, 30_000), "n": 2, "x": 0.5, "late": "z", "K": 2},
        "d=2024-01-03/c=/3.parquet": {"id": [0, 0], "n": [3, 4], "x": [2**53 + 1, 1]},
    }
    for name, values in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        pl.DataFrame(values).write_parquet(tmp_path / name, compression="uncompressed", row_group_size=10_000)
    root = tmp_path / ".." / tmp_path.name
    table, local = tables.read(root, spark), dqdl.read(root)
    assert len(table.table.shards.pieces) > len(files)
    assert is_native(assert_alike(table, local, ["id", "late", "d", "c"]))
    assert not any(is_native(table.scan([Field(name)])) for name in ("n", "x", "k"))
    assert_alike(table, local)
    assert table.data_type("x").name == "string"


def test_int96_whatever_the_zone(spark, tmp_path, monkeypatch):
    use_executors(monkeypatch)
    times = pyarrow.table({"t": [IN_A_GAP, datetime(9999, 12, 31), datetime(1500, 1, 1), None]})
    pyarrow.parquet.write_table(times, path := tmp_path / "a.parquet", use_deprecated_int96_timestamps=True)
    assert is_native(assert_alike(tables.read(path, spark), dqdl.read(path)))


@pytest.mark.parametrize(
    ("name", "codec"), [("_hidden.parquet", "zstd"), ("a[1]:.parquet", "zstd"), ("a.pq", "brotli")]
)
def test_files_that_hadoop_would_miss(spark, tmp_path, monkeypatch, name, codec):
    use_executors(monkeypatch)
    pl.DataFrame({"t": [datetime(2024, 1, 1, tzinfo=UTC)]}).write_parquet(tmp_path / name, compression=codec)
    assert collected(tables.read(tmp_path / name, spark).typed()).height == 1


def test_a_damaged_page_is_an_error_of_the_source(spark, tmp_path, monkeypatch):
    use_executors(monkeypatch)
    pl.DataFrame({"n": range(5000)}).write_parquet(path := tmp_path / "a.parquet")
    path.write_bytes(b"PAR1\x15" + b"\xff" * 200 + path.read_bytes()[205:])
    with pytest.raises(dqdl.SourceError, match=r"cannot read .*a\.parquet"):
        tables.read(path, spark).require_readable()


def test_a_lake_table_goes_through_the_driver_and_says_so(tmp_path):
    pl.DataFrame({"n": [1, 2]}).write_delta(tmp_path / "lake")
    table = dqdl.read(tmp_path / "lake", cluster=tables.Executors(takes_all=True))
    assert (table.shards, table.count()) == (None, 2)
    assert table.notes[-1] == "read on the driver, not on the executors"
