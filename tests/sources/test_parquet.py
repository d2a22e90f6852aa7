"""Parquet files that are damaged, or that hold what Polars would refuse or misread."""

import io
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dqdl
from dqdl.errors import SourceError
from dqdl.sources.reader import read
from tests.sources.helpers import refusal, values, write

FAR = datetime(9999, 12, 31)
SIX = b"\x16\x06"  # a Thrift field that holds the number 3


def saved(table, metadata=None, **settings):
    buffer = io.BytesIO()
    pq.write_table(table.replace_schema_metadata(metadata), buffer, **settings)
    return buffer.getvalue()


def with_count(content, place, rows):
    """Of a file of three rows and one column, the footer counts them in all, in the column and in the row group."""
    start = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    parts = content[start:].split(SIX)
    footer = SIX.join(parts[: place + 1]) + bytes([SIX[0], 2 * rows]) + SIX.join(parts[place + 1 :])
    return content[:start] + footer


THREE = saved(pa.table({"qty": [4, -5, 6]}), write_statistics=False, store_schema=False)


@pytest.mark.parametrize("stated", [0, 2])
def test_the_row_groups_count_and_not_the_footers_total(tmp_path, stated):
    path = write(tmp_path / "t/a.parquet", with_count(THREE, 0, stated))
    write(tmp_path / "t/b.parquet", THREE)
    assert (read(path).count(), values(path)) == (3, {"qty": [4, -5, 6]})
    rules = 'Rules = [RowCount = 6, CustomSql "select count(*) from primary where qty < 0" = 2]'
    assert dqdl.evaluate(tmp_path / "t", rules).passed


@pytest.mark.parametrize("counts", [{0: 5}, {1: 2}, {2: 2, 0: 2}, {2: 4, 0: 4}, {2: 0, 0: 0}])
def test_counts_that_disagree_are_damage(tmp_path, counts):
    content = THREE
    for place, rows in counts.items():
        content = with_count(content, place, rows)
    assert refusal(write(tmp_path / "t.parquet", content)).endswith("so it is damaged")


def damaged(**settings):
    table = pa.table({"id": [1, 2, 3], "word": ["apple", "berry", "cherry"]})
    content = saved(table, compression="none", write_statistics=False, write_page_checksum=True, **settings)
    return content.replace(b"berry", b"merry")


@pytest.mark.parametrize("settings", [{}, {"use_dictionary": False}, {"data_page_version": "2.0", "row_group_size": 1}])
@pytest.mark.parametrize(
    "rule",
    ['IsComplete "word"', "CustomSql \"select max(word) = 'x' from primary\" = 1", "RowCount > 0 where \"word > 'a'\""],
)
def test_a_page_that_fails_its_checksum_stops_what_uses_its_column(tmp_path, settings, rule):
    path = write(tmp_path / "k=1/b.parquet", damaged(**settings))
    write(tmp_path / "k=0/a.parquet", saved(pa.table({"id": [0], "word": ["fig"]})))
    for data in (path, tmp_path):
        with pytest.raises(SourceError) as caught:
            dqdl.evaluate(data, f"Rules = [{rule}]")
        assert str(caught.value) == (
            f'cannot read {path}: a page of column "word" does not match its checksum, so it is damaged'
        )
        assert dqdl.evaluate(data, 'Rules = [Sum "id" = 6]').passed


def test_checksums_are_verified_in_s3(bucket):
    bucket.put_object(Key="t.parquet", Body=damaged())
    with pytest.raises(SourceError, match="checksum"):
        dqdl.evaluate(f"s3://{bucket.name}/t.parquet", 'Rules = [IsComplete "word"]')


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "lz4", "zstd"])
def test_sound_checksums_pass_under_every_codec(tmp_path, codec):
    columns = {"n": list(range(40_000)), "words": [["a", None]] * 40_000}
    content = saved(pa.table(columns), compression=codec, write_page_checksum=True, data_page_size=1000)
    assert values(write(tmp_path / "t.parquet", content)) == columns


def test_wrong_statistics_skip_no_row(tmp_path):
    content = saved(pa.table({"qty": [4, -5, 6]}), compression="zstd")
    least, wrong = (number.to_bytes(8, "little", signed=True) for number in (-5, 4))
    start = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    path = write(tmp_path / "t.parquet", content[:start] + content[start:].replace(least, wrong))
    assert read(path).frame.filter(pl.col("qty") < 0).collect().height == 1


@pytest.mark.parametrize("value", ["interval 1 day", "{'a': 1}::variant", "'POINT(1 2)'::geometry"])
def test_a_type_that_polars_lacks_does_not_refuse_the_file(tmp_path, value):
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.execute(f"copy (select 7 as id, {value} as odd) to '{tmp_path}/t.parquet'")
    assert dqdl.evaluate(tmp_path, 'Rules = [Sum "id" = 7, IsComplete "odd"]').passed


@pytest.mark.parametrize("store_schema", [True, False])
@pytest.mark.parametrize(
    ("column", "expected", "settings"),
    [
        (pa.array([Decimal(10**45)], pa.decimal256(50, 0)), str(10**45), {}),
        (pa.array([[Decimal(10**45)]], pa.list_(pa.decimal256(50, 0))), [str(10**45)], {}),
        (
            pa.array([Decimal("1.5")]),
            Decimal("1.5"),
            {"use_dictionary": False, "column_encoding": {"v": "DELTA_BYTE_ARRAY"}},
        ),
        (pa.array([Decimal("1.5")]), Decimal("1.5"), {"use_dictionary": False, "use_byte_stream_split": True}),
        (pa.array([0], pa.timestamp("ms", "+05:30")), datetime(1970, 1, 1, tzinfo=UTC), {}),
        (pa.array(['{"a": 1}'], pa.json_()), '{"a": 1}', {}),
        (pa.array([date(2024, 2, 29)], pa.date64()), date(2024, 2, 29), {}),
        (pa.array([[1]], pa.list_view(pa.int8())), [1], {}),
        (pa.StructArray.from_arrays([pa.array([1]), pa.array([2])], ["a", "a"]), {"a": 1, "a_2": 2}, {}),
        (
            pa.array([[("k", FAR)]], pa.map_(pa.string(), pa.timestamp("us"))),
            {"k": FAR},
            {"use_deprecated_int96_timestamps": True},
        ),
    ],
    ids=lambda value: str(value.type) if isinstance(value, pa.Array) else "",
)
def test_rare_types_and_encodings_keep_their_values(tmp_path, column, expected, settings, store_schema):
    content = saved(pa.table({"id": [7], "v": column}), store_schema=store_schema, **settings)
    assert values(write(tmp_path / "t.parquet", content)) == {"id": [7], "v": [expected]}


def test_repeated_and_blank_names_are_told_apart(tmp_path):
    content = saved(pa.table([[1], [2], [3]], names=["qty", "qty", ""]))
    assert values(write(tmp_path / "t.parquet", content)) == {"qty": [1], "qty_2": [2], "col2": [3]}


JULIAN_DAYS = {-719_164: date(1, 1, 1), -354_280: date(1000, 1, 1), -141_428: date(1582, 10, 4), 0: date(1970, 1, 1)}


@pytest.mark.parametrize(
    "marks", [{"version": "2.4.8"}, {"version": "3.5.1", "legacyDateTime": ""}], ids=["Spark 2", "legacy mode"]
)
def test_sparks_julian_dates_are_rebased_file_by_file(tmp_path, marks):
    days = pa.array(list(JULIAN_DAYS), pa.int32()).cast(pa.date32())
    inner = pa.ListArray.from_arrays([0, 1, 2, 3, 4], pa.StructArray.from_arrays([days], ["day"]))
    by_key = pa.MapArray.from_arrays([0, 1, 2, 3, 4], pa.array(["k"] * 4), days)
    metadata = {f"org.apache.spark.{key}": value for key, value in marks.items()}
    dates = list(JULIAN_DAYS.values())
    expected = {"day": dates, "inner": [[{"day": day}] for day in dates], "by_key": [{"k": day} for day in dates]}
    old = pa.table({"day": days, "inner": inner, "by_key": by_key})
    write(tmp_path / "a.parquet", saved(old, metadata))
    write(tmp_path / "b.parquet", saved(pa.table(expected, old.schema), {"org.apache.spark.version": "3.5.1"}))
    assert values(tmp_path) == {name: column * 2 for name, column in expected.items()}
