"""A table gives the same rows by every way of reading it, alone or in a folder, in one batch or several."""

import gzip
import tempfile
from datetime import UTC, datetime
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from uuid import uuid4

import fastavro
import polars as pl
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyiceberg.catalog.sql import SqlCatalog

import dqdl
from catalog_adapter import crawl, open_catalog, open_table
from dqdl.frames.scans import scan_batches
from dqdl.sources.reader import read

MOMENT = pa.timestamp("us", "UTC")
SCHEMA = pa.schema(
    {
        "row": pa.int64(),
        "number": pa.int64(),
        "real": pa.float64(),
        "cost": pa.decimal128(20, 2),
        "word": pa.string(),
        "day": pa.date32(),
        "at": MOMENT,
        "inner": pa.struct({"flag": pa.bool_(), "times": pa.list_(MOMENT)}),
    }
)
AVRO_MOMENT = {"type": "long", "logicalType": "timestamp-micros"}
AVRO_INNER = [("flag", "boolean"), ("times", {"type": "array", "items": ["null", AVRO_MOMENT]})]
AVRO_TYPES = [
    "long",
    "long",
    "double",
    {"type": "bytes", "logicalType": "decimal", "precision": 20, "scale": 2},
    "string",
    {"type": "int", "logicalType": "date"},
    AVRO_MOMENT,
    {
        "type": "record",
        "name": "inner",
        "fields": [{"name": name, "type": ["null", kind]} for name, kind in AVRO_INNER],
    },
]


def tables(first_year, last_year):
    def maybe(values):
        return st.none() | values

    first, last = datetime(first_year, 1, 2), datetime(last_year, 12, 30)
    moments = maybe((st.datetimes(first, last) | st.sampled_from([first, last])).map(lambda at: at.replace(tzinfo=UTC)))
    row = {
        "number": maybe(st.integers(-(2**63), 2**63 - 1)),
        "real": maybe(st.floats()),
        "cost": maybe(st.integers(1 - 10**20, 10**20 - 1).map(lambda cents: Decimal(cents) / 100)),
        "word": maybe(st.text(max_size=5)),
        "day": maybe(st.dates()),
        "at": moments,
        "inner": maybe(
            st.fixed_dictionaries({"flag": maybe(st.booleans()), "times": maybe(st.lists(moments, max_size=2))})
        ),
    }
    rows = st.lists(st.fixed_dictionaries(row), min_size=1, max_size=8)
    return rows.map(lambda rows: pa.Table.from_pylist([row | {"row": at} for at, row in enumerate(rows)], SCHEMA))


def as_spark_writes(table, path, rows):
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False, "write_page_checksum": True}
    pq.write_table(table, path, row_group_size=rows, **options)


def with_a_rare_encoding(table, path, rows):
    pq.write_table(table, path, row_group_size=rows, use_dictionary=False, column_encoding={"cost": "DELTA_BYTE_ARRAY"})


def gzipped(table, path, rows):
    as_spark_writes(table, path, rows)
    path.write_bytes(gzip.compress(path.read_bytes()))


def arrow(new_writer):
    def save(table, path, rows):
        with new_writer(path, table.schema) as writer:
            writer.write_table(table, max_chunksize=rows)

    return save


def avro(table, path, rows):
    fields = [{"name": name, "type": ["null", kind]} for name, kind in zip(SCHEMA.names, AVRO_TYPES, strict=True)]
    with path.open("wb") as file:
        schema = {"type": "record", "name": "r", "fields": fields}
        fastavro.writer(file, schema, table.to_pylist(), codec="snappy", sync_interval=rows * 40)


FORMATS = {
    "parquet": lambda table, path, rows: pq.write_table(table, path, row_group_size=rows),
    "spark": as_spark_writes,
    "rare": with_a_rare_encoding,
    "gzip": gzipped,
    "arrow": arrow(pa.ipc.new_file),
    "arrows": arrow(pa.ipc.new_stream),
    "orc": lambda table, path, rows: pyarrow.orc.write_table(table, path, batch_size=rows),
    "avro": avro,
}
PARQUETS = ["parquet", "spark", "rare"]
FEW = settings(max_examples=12, deadline=None, suppress_health_check=list(HealthCheck))


def parts_of(table, data):
    cuts = data.draw(st.sets(st.integers(0, len(table)), max_size=2)) | {0, len(table)}
    return [table.slice(start, end - start) for start, end in pairwise(sorted(cuts))]


def assert_same_rows(place, table, data):
    expected, found = pl.DataFrame(table), read(place)
    batches = list(scan_batches(found.typed(SCHEMA.names), data.draw(st.integers(1, 9))))
    for rows in (found.typed(SCHEMA.names).collect(), pl.concat(batches)):
        assert rows.cast(expected.schema).sort("row").equals(expected)  # INT96 has no zone, and ORC nanoseconds
    far = sum(at is not None and at.year >= 3000 for at in table["at"].to_pylist())
    rules = f"""RowCount = {len(table)}, Sum "row" = {sum(range(len(table)))},
        CustomSql "select count(*) from primary where year(at) >= 3000" = {far}"""
    assert dqdl.evaluate(found, f"Rules = [{rules}]").passed


@pytest.mark.parametrize("name", FORMATS)
@FEW
@given(data=st.data())
def test_alone_or_in_a_folder(name, data):
    table = data.draw(tables(1971, 2261) if name == "orc" else tables(1, 9999))
    with tempfile.TemporaryDirectory() as folder:
        FORMATS[name](table, Path(folder, "alone"), data.draw(st.integers(1, 8)))
        assert_same_rows(Path(folder, "alone"), table, data)
        for number, part in enumerate(parts_of(table, data)):
            Path(folder, f"t/k={number}").mkdir(parents=True)
            FORMATS[name](part, Path(folder, f"t/k={number}/part"), 2)
        assert_same_rows(Path(folder, "t"), table, data)


@pytest.mark.parametrize("name", ["spark", "rare", "avro"])
@FEW
@given(table=tables(1, 9999), data=st.data())
def test_as_a_crawled_table(name, table, data, monkeypatch):
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("DQDL_HOME", f"{folder}/home")
        for number, part in enumerate(parts_of(table, data)):
            Path(folder, f"t/k={number}").mkdir(parents=True)
            FORMATS[name](part, Path(folder, f"t/k={number}/part"), 2)
        catalog = open_catalog("embedded")
        crawl(catalog, f"{folder}/t")
        assert_same_rows(open_table(catalog, "default.t"), table, data)


@FEW
@given(table=tables(1, 9999), data=st.data())
def test_in_s3_from_several_writers(bucket, table, data):
    prefix = uuid4().hex
    with tempfile.TemporaryDirectory() as folder:
        for number, part in enumerate(parts_of(table, data)):
            FORMATS[data.draw(st.sampled_from(PARQUETS))](part, Path(folder, "part"), 2)
            bucket.put_object(Key=f"{prefix}/{number}.parquet", Body=Path(folder, "part").read_bytes())
    assert_same_rows(f"s3://{bucket.name}/{prefix}", table, data)


@pytest.mark.parametrize("lake", ["delta", "iceberg"])
@FEW
@given(table=tables(1, 9999), data=st.data())
def test_in_a_lake_from_several_writers(lake, table, data):
    with tempfile.TemporaryDirectory() as folder:
        if lake == "iceberg":
            catalog = SqlCatalog("test", uri="sqlite:///:memory:", warehouse=folder)
            catalog.create_namespace("db")
            iceberg = catalog.create_table("db.t", SCHEMA, location=f"{folder}/t")
        for part in parts_of(table, data):
            iceberg.append(part) if lake == "iceberg" else write_deltalake(f"{folder}/t", part, mode="append")
        for path in Path(folder, "t").rglob("*.parquet"):
            FORMATS[data.draw(st.sampled_from(PARQUETS))](pq.read_table(path), path, 2)
        assert_same_rows(f"{folder}/t", table, data)
