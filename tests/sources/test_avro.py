"""Avro's codecs, checksums and logical types."""

import io
import json
import zlib
from datetime import date
from decimal import Decimal

import fastavro
import polars as pl
import pyarrow as pa
import pytest

import dqdl
from dqdl.sources.reader import read
from tests.sources.helpers import refusal, values, write

SYNC = b"0123456789abcdef"
PACKERS = {
    "null": bytes,
    "deflate": lambda data: zlib.compress(data)[2:-4],
    "snappy": lambda data: pa.compress(data, "snappy", asbytes=True) + zlib.crc32(data).to_bytes(4, "big"),
    "zstandard": lambda data: pa.compress(data, "zstd", asbytes=True),
    "lz4": lambda data: len(data).to_bytes(4, "little") + pa.compress(data, "lz4_raw", asbytes=True),
}


def encoded(schema, *items):
    buffer = io.BytesIO()
    for item in items:
        fastavro.schemaless_writer(buffer, schema, item)
    return buffer.getvalue()


def container(kind, stored_as, items, codec="null", count=None, metadata=None):
    """A file of one column, made by hand, since fastavro would mend or refuse these values."""
    schema = {"type": "record", "name": "r", "fields": [{"name": "v", "type": kind}]}
    header = {"avro.schema": json.dumps(schema), "avro.codec": codec} | (metadata or {})
    block = encoded("long", len(items) if count is None else count)
    block += encoded("bytes", PACKERS[codec](encoded(stored_as, *items)))
    return b"Obj\1" + encoded({"type": "map", "values": "string"}, header) + SYNC + block + SYNC


@pytest.mark.parametrize("codec", PACKERS)
def test_every_codec_is_read(tmp_path, codec):
    assert values(write(tmp_path / "t.avro", container("int", "int", [1, 2, 3], codec))) == {"v": [1, 2, 3]}


def test_a_block_that_fails_its_checksum_is_refused(tmp_path):
    content = container("string", "string", ["berry"], "snappy").replace(b"berry", b"merry")
    assert "checksum" in refusal(write(tmp_path / "t.avro", content))


@pytest.mark.parametrize("count", [0, 2, 4, -3])
def test_a_block_must_hold_the_records_that_it_counts(tmp_path, count):
    assert "damaged" in refusal(write(tmp_path / "t.avro", container("int", "int", [1, 0, 3], count=count)))


def test_a_uuid_is_the_text_that_was_written(tmp_path):
    texts = ["{0A1B2C3D-0000-0000-0000-000000000000}", "0a1b2c3d000000000000000000000000", "junk"]
    kind = {"type": "string", "logicalType": "uuid"}
    assert values(write(tmp_path / "t.avro", container(kind, "string", texts))) == {"v": texts}
    lists = container({"type": "array", "items": kind}, {"type": "array", "items": "string"}, [texts])
    assert values(write(tmp_path / "t.avro", lists)) == {"v": [texts]}


@pytest.mark.parametrize(
    ("kind", "mark", "item"),
    [
        ("double", {"logicalType": "decimal", "precision": 4, "scale": 1}, -0.04),
        ("string", {"logicalType": "decimal", "precision": 4, "scale": 1}, "1.25"),
        ("bytes", {"logicalType": "decimal", "precision": 1, "scale": 2}, b"\1"),
        ("string", {"logicalType": "date"}, "soon"),
        ("int", {"logicalType": "timestamp-millis"}, 5),
    ],
)
def test_a_logical_type_that_does_not_fit_its_type_is_ignored(tmp_path, kind, mark, item):
    assert values(write(tmp_path / "t.avro", container({"type": kind} | mark, kind, [item]))) == {"v": [item]}


def test_a_decimal_past_its_precision_is_never_rounded(tmp_path):
    kind = {"type": "bytes", "logicalType": "decimal", "precision": 3, "scale": 2}
    path = write(tmp_path / "t.avro", container(kind, "bytes", [(12345).to_bytes(2, "big"), b"\xff"]))
    assert values(path) == {"v": [Decimal("123.45"), Decimal("-0.01")]}


@pytest.mark.parametrize(("kind", "mark", "far"), [("int", "date", 2**22), ("long", "timestamp-millis", 2**62)])
def test_a_date_past_the_year_9999_fails_its_own_row(tmp_path, kind, mark, far):
    content = container(["null", {"type": kind, "logicalType": mark}], ["null", kind], [0, far])
    result = dqdl.evaluate(write(tmp_path / "t.avro", content), 'Rules = [ColumnValues "v" < "3000-01-01"]')
    assert result.rows().collect()["DataQualityEvaluationResult"].to_list() == ["Passed", "Failed"]


def test_sparks_julian_dates_are_rebased(tmp_path):
    marks = {"org.apache.spark.version": "3.5.1", "org.apache.spark.legacyDateTime": ""}
    content = container({"type": "int", "logicalType": "date"}, "int", [-719_164], metadata=marks)
    table = read(write(tmp_path / "t.avro", content))
    assert (table.dtype("v"), values(table)) == (pl.Date, {"v": [date(1, 1, 1)]})
