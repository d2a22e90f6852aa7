"""Files that Spark has written give the values that Spark was given, on both engines."""

from datetime import date

import pyarrow as pa
import pyarrow.parquet
import pytest

import dqdl
from dqdl.engines.spark.tables import executors
from dqdl.errors import SourceError
from tests.sources.helpers import values

DAYS = ["0001-01-01", "0300-03-01", "1000-02-28", "1582-10-04", "1582-10-15", "1850-06-01", "1900-01-02", "9999-12-30"]


@pytest.fixture(autouse=True)
def on_the_executors(monkeypatch):
    monkeypatch.setattr(executors, "SAMPLE_BYTES", 0)


def session_with(spark, settings):
    session = spark.newSession()
    for name, value in settings.items():
        session.conf.set(f"spark.sql.{name}", value)
    return session


def old_days(session):
    listed = ", ".join(f"('{day}')" for day in DAYS)
    columns = "date(text) AS day, timestamp(text || ' 23:30:00') AS at"
    rows = session.sql(f"SELECT {columns} FROM VALUES {listed} AS days(text)").coalesce(1)
    return rows.selectExpr("*", "array(named_struct('day', day)) AS inside", "unix_micros(at) AS micros")


@pytest.mark.parametrize(
    ("zone", "stored_as", "is_old_layout"),
    [
        ("UTC", "INT96", "true"),
        ("America/Los_Angeles", "TIMESTAMP_MICROS", "false"),
        ("Asia/Kolkata", "INT96", "false"),
    ],
)
def test_the_legacy_calendar(spark, tmp_path, zone, stored_as, is_old_layout):
    legacy = {f"parquet.{kind}RebaseModeInWrite": "LEGACY" for kind in ("datetime", "int96")}
    layout = {"parquet.outputTimestampType": stored_as, "parquet.writeLegacyFormat": is_old_layout}
    old_days(session_with(spark, legacy | layout | {"session.timeZone": zone})).write.parquet(str(tmp_path / "t"))
    rows = dqdl.read(tmp_path / "t").frame.collect()
    assert rows["day"].to_list() == list(map(date.fromisoformat, DAYS))
    assert rows["inside"].to_list() == [[{"day": day}] for day in rows["day"]]
    assert rows["at"].to_physical().to_list() == rows["micros"].to_list()
    rules = """Rules = [RowCount = 1 where "day = date '0001-01-01'",
        RowCount = 8 where "unix_micros(timestamp(at)) = micros"]"""
    assert dqdl.evaluate(tmp_path / "t", rules, engine="spark").passed


def test_orc_dates(spark, tmp_path):
    old_days(spark).select("day").write.orc(str(tmp_path / "t"))
    assert values(tmp_path / "t") == {"day": list(map(date.fromisoformat, DAYS))}


@pytest.mark.parametrize(
    "kind", ["json snappy", "json lz4", "json deflate", "json bzip2", "parquet lz4", "orc lzo", "orc lz4"]
)
def test_hadoops_codecs(spark, tmp_path, kind):
    file_format, codec = kind.split()
    spark.range(60_000).coalesce(1).write.save(str(tmp_path / "t"), file_format, compression=codec)
    assert values(tmp_path / "t") == {"id": list(range(60_000))}


def test_a_streams_uncommitted_file_is_left_out(spark, tmp_path):
    spark.range(3).selectExpr("id", "'a b:c' AS k").write.parquet(str(tmp_path / "in"))
    stream = spark.readStream.schema("id long, k string").parquet(str(tmp_path / "in")).writeStream.partitionBy("k")
    query = stream.trigger(availableNow=True).start(str(tmp_path / "out"), checkpointLocation=str(tmp_path / "state"))
    query.awaitTermination()
    committed = next((tmp_path / "out").rglob("part-*.parquet"))
    committed.with_name("part-retried.parquet").write_bytes(committed.read_bytes())
    assert sorted(values(tmp_path / "out")["id"]) == [0, 1, 2]


def test_sparks_own_scan_verifies_checksums(spark, tmp_path):
    path = tmp_path / "t.parquet"
    settings = {"compression": "none", "write_statistics": False, "write_page_checksum": True, "use_dictionary": False}
    pyarrow.parquet.write_table(pa.table({"word": ["apple", "berry"]}), path, **settings)
    path.write_bytes(path.read_bytes().replace(b"berry", b"merry"))
    with pytest.raises(SourceError, match="checksum"):
        dqdl.evaluate(path, 'Rules = [IsComplete "word"]', engine="spark")
