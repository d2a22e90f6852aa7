"""Flat Avro records decoded by Polars, beside the general reader."""

import io
from unittest import mock

import fastavro
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dqdl
from dqdl.sources.formats import avro, avro_flat
from tests.sources.helpers import write
from tests.sources.test_avro import container

VALUES = {
    "boolean": st.booleans(),
    "int": st.integers(-(2**31), 2**31 - 1),
    "long": st.integers(-(2**63), 2**63 - 1),
    "float": st.floats(width=32),
    "double": st.floats(),
    "string": st.text(max_size=20),
    "bytes": st.binary(max_size=20),
}
MARKS = {"int": "date", "long": "timestamp-millis"}


@st.composite
def files(draw):
    fields, values = [], {}
    for name in draw(st.lists(st.sampled_from(["a", "B", "f0", "_"]), min_size=1, unique=True)):
        plain = draw(st.sampled_from(list(VALUES)))
        kind = {"type": plain, "logicalType": MARKS[plain]} if plain in MARKS and draw(st.booleans()) else plain
        kind = draw(st.sampled_from([kind, ["null", kind], [kind, "null"]]))
        fields.append({"name": name, "type": kind})
        values[name] = VALUES[plain] | st.none() if isinstance(kind, list) else VALUES[plain]
    records = draw(st.lists(st.fixed_dictionaries(values), max_size=9))
    schema, codec = {"type": "record", "name": "r", "fields": fields}, draw(st.sampled_from(["null", "deflate"]))
    fastavro.writer(file := io.BytesIO(), schema, records, codec, sync_interval=10)
    return file.getvalue()


def outcome(path, least_bytes):
    with mock.patch.multiple(avro_flat, _WORTH_TRYING_BYTES=least_bytes, _BATCH_BYTES=30):
        try:
            rows = dqdl.read(path).frame.collect()
        except dqdl.SourceError as error:
            return str(error)
    return rows.schema, repr([column.to_physical().to_list() for column in rows])


@settings(max_examples=60)
@given(files())
def test_flat_records_are_read_as_the_general_reader_would(tmp_path_factory, content):
    expected = outcome(path := write(tmp_path_factory.mktemp("avro") / "t.avro", content), 10**9)
    with mock.patch.object(avro, "_tabulated", side_effect=AssertionError):
        assert outcome(path, 0) == expected


@pytest.mark.parametrize(
    "arguments",
    [
        *({"kind": "int", "stored": "int", "items": [1, 0, 3], "count": count} for count in (0, 2, 4, 10**6)),
        {"kind": "int", "stored": "long", "items": [1, 2**40]},
        {"kind": "string", "stored": "bytes", "items": [b"caf\xe9"]},
        {"kind": ["null", "long"], "stored": ["null", "long", "string"], "items": [1, "two"]},
    ],
)
def test_damage_is_left_to_the_general_reader(tmp_path, arguments):
    kind, stored, items, *count = arguments.values()
    path = write(tmp_path / "t.avro", container(kind, stored, items, count=count[0] if count else None))
    assert outcome(path, 0) == outcome(path, 10**9)
