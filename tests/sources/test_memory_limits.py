"""Small files that would fill the memory."""

import json

import fastavro
import polars as pl
import pyarrow
import pyarrow.ipc
import pytest

from dqdl.sources.compression import streams
from dqdl.sources.formats import avro, json_blocks
from dqdl.sources.formats import json as json_format
from dqdl.sources.formats.avro_blocks import Container
from dqdl.sources.inference import value_shapes
from tests.sources.helpers import refusal, values, write

LONG = "0" * 2**21


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    monkeypatch.setattr(streams, "FREE_BYTES", 2**20)
    monkeypatch.setattr(value_shapes, "MAX_SPARSE_CELLS", 10_000)
    monkeypatch.setattr(json_blocks, "MAX_SPARSE_CELLS", 10_000)


@pytest.mark.parametrize("codec", ["deflate", "bzip2", "xz"])
def test_an_avro_block_is_measured_before_it_is_held(tmp_path, codec):
    def saved(texts):
        return avro_file(tmp_path, "string", texts, codec=codec, sync_interval=1)

    assert values(saved(["a", "b"])) == {"a": ["a", "b"]}
    assert "smaller blocks" in refusal(saved(["a", LONG]))


def avro_file(folder, kind, items, **options):
    schema = {"type": "record", "name": "row", "fields": [{"name": "a", "type": kind}]}
    with (folder / "data.avro").open("wb") as file:
        fastavro.writer(file, schema, ({"a": item} for item in items), **options)
    return folder / "data.avro"


def test_large_avro_blocks_are_not_held_together(tmp_path, monkeypatch):
    monkeypatch.setattr(avro, "_BATCH_BYTES", 1500)
    texts = [letter * 1000 for letter in "abcde"]
    path = avro_file(tmp_path, "string", texts, codec="deflate", sync_interval=1)
    with path.open("rb") as file:
        container = Container(file)
        blocks = container.blocks(container.schema)
        assert [len(batch) for batch in avro._batches(blocks)] == [2, 2, 1]
    assert values(path) == {"a": texts}


def test_avro_records_that_take_no_bytes_count_too(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "FREE_BYTES", 1000)
    assert values(avro_file(tmp_path, "null", [None] * 2)) == {"a": [None] * 2}
    assert "smaller blocks" in refusal(avro_file(tmp_path, "null", [None] * 10_000))


@pytest.mark.parametrize("new_writer", [pyarrow.ipc.new_file, pyarrow.ipc.new_stream])
@pytest.mark.parametrize("kind", [pyarrow.string(), pyarrow.dictionary(pyarrow.int32(), pyarrow.string())])
def test_an_arrow_batch_is_measured_before_it_is_held(tmp_path, new_writer, kind):
    def saved(texts):
        table = pyarrow.table({"text": pyarrow.array(texts, kind)})
        options = pyarrow.ipc.IpcWriteOptions(compression="zstd")
        with new_writer(tmp_path / "data.arrow", table.schema, options=options) as writer:
            writer.write_table(table, max_chunksize=1)
        return tmp_path / "data.arrow"

    assert values(saved(["a", "b"])) == {"text": ["a", "b"]}
    assert "smaller batches" in refusal(saved(["a", LONG]))


@pytest.mark.parametrize("save", [pl.DataFrame.write_ipc, pl.DataFrame.write_ipc_stream])
def test_compressed_arrow_from_polars_is_read(tmp_path, save):
    save(pl.DataFrame({"text": ["a" * 40, None]}), tmp_path / "data.arrow", compression="lz4")
    assert values(tmp_path / "data.arrow") == {"text": ["a" * 40, None]}


def lines(tmp_path, records):
    return write(tmp_path / "data.jsonl", "".join(json.dumps(record) + "\n" for record in records))


def test_records_with_a_key_each_are_refused(tmp_path):
    assert "200 fields between them" in refusal(lines(tmp_path, ({f"k{at}": 1} for at in range(200))))


def test_nested_objects_with_a_key_each_are_text(tmp_path):
    assert values(lines(tmp_path, ({"by": {f"k{at}": 1}} for at in range(200))))["by"][7] == '{"k7":1}'


@pytest.mark.parametrize("nest", [dict, lambda record: {"all": record}])
def test_empty_records_after_a_wide_one_are_refused(tmp_path, monkeypatch, nest):
    monkeypatch.setattr(json_format, "BATCH_CHARACTERS", 1000)
    wide = nest({f"k{at}": 1 for at in range(200)})
    assert "limit" in refusal(lines(tmp_path, [wide, *[{}] * 2000]))


def test_wide_records_that_are_full_are_read(tmp_path):
    assert len(values(lines(tmp_path, [{f"k{at}": 1 for at in range(200)}] * 60))) == 200
