"""One table in every format and compression, and what happens when a file is not what it seems."""

import bz2
import gzip
import io
import json
import lzma
import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import fastavro
import polars as pl
import pyarrow as pa
import pyarrow.compute
import pyarrow.orc
import pyarrow.parquet
import pytest
import xlsxwriter

import dqdl
from dqdl.errors import MissingExtraError, SourceError
from dqdl.sources.compression import streams
from dqdl.sources.options import ReadOptions
from dqdl.sources.reader import failure, read, read_file
from dqdl.storage.listing import list_files
from tests.sources.helpers import parquet, refusal, values, write

COLUMNS = {"id": [1, 2, 3], "name": ["Zoë", None, "a, b"], "price": [1.5, 2.25, None]}
FRAME = pl.DataFrame(COLUMNS)


def saved(save):
    buffer = io.BytesIO()
    save(buffer)
    return buffer.getvalue()


def avro(fields, records, **settings):
    fields = [{"name": name, "type": kind} for name, kind in fields.items()]
    return saved(
        lambda out: fastavro.writer(out, {"type": "record", "name": "r", "fields": fields}, records, **settings)
    )


def excel(out):
    with xlsxwriter.Workbook(out) as book:
        FRAME.write_excel(book)


def xml_row(row):
    return "<row>" + "".join(f"<{key}>{value}</{key}>" for key, value in row.items() if value is not None) + "</row>"


AVRO_FIELDS = {"id": "long", "name": ["null", "string"], "price": ["null", "double"]}
SAMPLES = {
    "csv": FRAME.write_csv().encode(),
    "json": json.dumps(FRAME.to_dicts(), indent=2).encode(),
    "jsonl": FRAME.write_ndjson().encode(),
    "xml": f"<rows>{''.join(map(xml_row, FRAME.to_dicts()))}</rows>".encode(),
    "parquet": parquet(COLUMNS),
    "arrow": saved(FRAME.write_ipc),
    "arrows": saved(FRAME.write_ipc_stream),
    "orc": saved(lambda out: pyarrow.orc.write_table(pa.table(COLUMNS), out)),
    "avro": avro(AVRO_FIELDS, FRAME.to_dicts(), codec="snappy"),
    "xlsx": saved(excel),
}
CODECS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


@pytest.mark.parametrize("suffix", SAMPLES)
@pytest.mark.parametrize("name", ["t.{}", "T.{}.gz", "no_suffix", "t[1]*.dat"])
def test_every_format_gives_the_same_table(tmp_path, suffix, name):
    content = gzip.compress(SAMPLES[suffix]) if name.endswith(".gz") else SAMPLES[suffix]
    path = write(tmp_path / name.format(suffix), content)
    assert values(path) == COLUMNS
    assert [file.uri for file in read(path).files] == [str(path)]


@pytest.mark.parametrize("suffix", SAMPLES)
def test_every_format_is_read_from_s3(bucket, suffix):
    for key in (f"t/k=a%2Fb c/x+[1].{suffix}", f"t/k=01/y.{suffix}"):
        bucket.put_object(Key=key, Body=SAMPLES[suffix])
    assert values(f"s3a://{bucket.name}/t/k=a%2Fb c/x+[1].{suffix}") == COLUMNS
    twice = {name: column * 2 for name, column in COLUMNS.items()}
    assert values(f"s3://{bucket.name}/t") == twice | {"k": ["01"] * 3 + ["a/b c"] * 3}


@pytest.mark.parametrize("suffix", [suffix for suffix in SAMPLES if suffix != "csv"])
@pytest.mark.parametrize("kept", [slice(-3), slice(-21), slice(12)])
def test_a_file_that_is_cut_short_is_refused(tmp_path, suffix, kept):
    path = write(tmp_path / f"t.{suffix}", SAMPLES[suffix][kept])
    assert str(path) in refusal(path)


@pytest.mark.parametrize("content", [b"", b" \r\n", b"\xef\xbb\xbf", gzip.compress(b"")])
@pytest.mark.parametrize("suffix", ["csv", "json", "parquet"])
def test_an_empty_file_is_refused(tmp_path, suffix, content):
    assert refusal(write(tmp_path / f"t.{suffix}", content)).endswith("is empty")


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("t.csv", SAMPLES["parquet"], {}, "its name says delimited text, but its content is Parquet"),
        ("t.csv", SAMPLES["jsonl"], {}, "its content is JSON; read it with --input-format json"),
        ("t.parquet", SAMPLES["csv"], {}, "its name says Parquet, but its content is not"),
        ("t.json", SAMPLES["csv"], {}, "line 1: it is not valid JSON"),
        ("t.json", SAMPLES["xml"], {}, "its content is XML"),
        ("t.dat", SAMPLES["avro"], {"format": "orc"}, "the options say ORC, but its content is Avro"),
        ("t.csv", b"<!DOCTYPE html>\n<html><p>Sign in, please</p></html>", {}, "it is a web page"),
        ("t.zip", SAMPLES["xlsx"], {}, "it is an archive"),
        ("t.csv", SAMPLES["csv"], {"format": "pdf"}, "takes one of csv"),
        ("t.csv", SAMPLES["csv"], {"format": "delta"}, "is not a Delta table"),
        ("t.csv", SAMPLES["csv"], {"seperator": ";"}, 'did you mean "separator"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mismatch_is_named(tmp_path, name, content, options, message):
    assert message in refusal(write(tmp_path / name, content), **options)


def test_the_format_option_overrules_the_name(tmp_path):
    assert values(write(tmp_path / "t.csv", SAMPLES["parquet"]), format="parquet") == COLUMNS
    assert values(write(tmp_path / "t.json", SAMPLES["csv"]), format="CSV") == COLUMNS


@pytest.mark.parametrize("first", ["PAR1", "ORC", "[id]", "{id}", "<5", "BZh"])
def test_text_that_starts_like_another_format_is_still_text(tmp_path, first):
    assert values(write(tmp_path / "t", f"{first},b\n1,2\n")) == {first: [1], "b": [2]}


def test_a_listed_file_says_which_format_it_is_in(tmp_path):
    write(tmp_path / "t", SAMPLES["orc"])
    assert read_file(list_files(str(tmp_path))[0], ReadOptions()).options.format == "orc"


@pytest.mark.parametrize("suffix", ["json", "xml", "parquet"])
def test_null_values_hold_for_every_format(tmp_path, suffix):
    assert values(write(tmp_path / f"t.{suffix}", SAMPLES[suffix]), null_values=["Zoë"])["name"] == [None, None, "a, b"]


@pytest.mark.parametrize("dtype", [pl.Categorical, pl.Enum(["NA", "fig"])], ids=["categorical", "enum"])
def test_null_values_hold_for_categories(tmp_path, dtype):
    path = write(tmp_path / "t.parquet", parquet({"kind": ["fig", "NA", None]}, {"kind": dtype}))
    assert values(path, null_values=["NA", "n/a"]) == {"kind": ["fig", None, None]}


@pytest.mark.parametrize("codec", CODECS)
def test_every_member_of_a_compressed_file_is_read(tmp_path, codec):
    content = CODECS[codec](SAMPLES["csv"][:20]) + CODECS[codec](SAMPLES["csv"][20:])
    assert values(write(tmp_path / f"t.csv.{codec}", content)) == COLUMNS


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("damage", [lambda m: m + m[:-5], lambda m: m + m[:11], lambda m: m + b"\x01" + m[1:]])
def test_a_damaged_last_member_is_refused(tmp_path, codec, damage):
    assert "cut short or damaged" in refusal(write(tmp_path / "t", damage(CODECS[codec](SAMPLES["jsonl"]))))


@pytest.mark.parametrize("codec", CODECS)
def test_a_compression_bomb_is_stopped(tmp_path, monkeypatch, codec):
    monkeypatch.setattr(streams, "FREE_BYTES", 2**22)
    member = CODECS[codec](b"1,2\n" * 2**19)
    assert "times its size, which is the limit" in refusal(write(tmp_path / "one/t", member * 500))
    for number in range(5):
        write(tmp_path / f"many/{number}", member)
    assert "times its size, which is the limit" in refusal(tmp_path / "many")


def test_plain_parquet_needs_only_polars_and_reads_only_the_columns_in_use(tmp_path):
    code = """
import sys, polars
before = set(sys.modules)
from dqdl.sources.reader import read
print(read(sys.argv[1]).frame.select("id").explain())
print({name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names - {"polars"})
"""
    path = write(tmp_path / "t.parquet", SAMPLES["parquet"])
    output = subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True, check=True).stdout
    assert "PROJECT 1/3 COLUMNS" in output
    assert output.endswith("{'dqdl'}\n")


def test_timestamps_written_by_spark_keep_their_far_years(tmp_path):
    moments = [datetime(9999, 12, 31), datetime(1, 1, 1), None]
    columns = {"at": moments, "inner": [{"at": [moment]} for moment in moments]}
    for name in "ab":
        pyarrow.parquet.write_table(pa.table(columns), tmp_path / name, use_deprecated_int96_timestamps=True)
    assert values(tmp_path / "a") == columns
    assert values(tmp_path)["at"] == moments * 2


def arrow_file(table, **options):
    def save(out):
        with pa.ipc.new_file(out, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
            writer.write_table(table)

    return saved(save)


@pytest.mark.parametrize("save", [arrow_file, lambda table: saved(lambda out: pyarrow.orc.write_table(table, out))])
def test_a_repeated_name_gains_a_number(tmp_path, save):
    path = write(tmp_path / "t", save(pa.table([[1], [2], [3]], names=["id", "qty", "qty"])))
    assert values(path) == {"id": [1], "qty": [2], "qty_2": [3]}


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pa.compute.run_end_encode(pa.array(["a", None])), ["a", None]),
        (pa.array([[Decimal(5)], None], pa.list_view(pa.decimal256(20, 0))), [[Decimal(5)], None]),
        (pa.array([[Decimal(5)], None], pa.list_(pa.decimal256(20, 0), 1)), [[Decimal(5)], None]),
        (pa.array([None, [("k", 0)]], pa.map_(pa.string(), pa.date64())), [None, {"k": date(1970, 1, 1)}]),
        (pa.array([Decimal(500), None], pa.decimal128(5, -2)), [Decimal(500), None]),
        (
            pa.UnionArray.from_sparse(pa.array([0, 1], pa.int8()), [pa.array([1, 2]), pa.array(["a", None])]),
            ["1", None],
        ),
        (pa.array(["{}", None], pa.json_()), ["{}", None]),
        (pa.DictionaryArray.from_arrays([0, 1], ["a", None]), ["a", None]),
        (pa.DictionaryArray.from_arrays([0, 1], ["a", "a"]), ["a", "a"]),
    ],
    ids=lambda value: str(value.type) if isinstance(value, pa.Array) else "",
)
def test_arrow_types_that_polars_lacks_keep_their_values(tmp_path, column, expected):
    table = pa.table({"v": column})
    assert values(write(tmp_path / "t.arrow", arrow_file(table))) == values(table) == {"v": expected}
    assert values(table.slice(1)) == {"v": expected[1:]}


def test_an_arrow_dictionary_may_grow(tmp_path):
    chunks = [pa.DictionaryArray.from_arrays([len(words) - 1], words) for words in (["a"], ["a", "b"])]
    content = arrow_file(pa.table({"v": pa.chunked_array(chunks)}), emit_dictionary_deltas=True)
    assert values(write(tmp_path / "t.arrow", content)) == {"v": ["a", "b"]}


@pytest.mark.parametrize("codec", ["uncompressed", "zlib", "snappy", "lz4", "zstd"])
def test_an_orc_column_that_cannot_be_read_stops_only_what_uses_it(tmp_path, codec):
    moments = [datetime(2024, 1, 1), datetime(9999, 12, 31)]
    table = pa.table({"id": [1, 2], "since": moments[:1] * 2, "until": moments})
    pyarrow.orc.write_table(table, tmp_path / "t.orc", compression=codec)
    assert dqdl.evaluate(tmp_path, 'Rules = [Sum "id" = 3, IsComplete "since"]').passed
    with pytest.raises(SourceError, match='column "until" has a timestamp outside'):
        dqdl.evaluate(tmp_path, 'Rules = [IsComplete "until"]')


def test_real_nanoseconds_are_kept(tmp_path):
    path = write(tmp_path / "t", parquet({"at": [1]}, {"at": pl.Datetime("ns")}))
    assert read(path).frame.cast(pl.Int64).collect().item() == 1


def test_a_corrupt_page_is_one_message_when_it_is_met(tmp_path):
    content = parquet({"a": [f"text {number}" for number in range(5000)]})
    table = read(write(tmp_path / "t.parquet", content[:200] + b"\xff" * 400 + content[600:]))
    with pytest.raises((OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException)) as caught:
        table.frame.collect()
    error = failure(table, caught.value)
    assert isinstance(error, SourceError)
    assert str(error).startswith(f"cannot read {tmp_path}/t.parquet (")
    assert error.detail
    assert "\n" not in error.in_full


def test_avro_keeps_its_types(tmp_path):
    fields = {
        "small": "int",
        "cost": {"type": "bytes", "logicalType": "decimal", "precision": 30, "scale": 12},
        "day": {"type": "int", "logicalType": "date"},
        "at": {"type": "long", "logicalType": "timestamp-millis"},
        "key": {"type": "string", "logicalType": "uuid"},
        "tags": {"type": "map", "values": {"type": "array", "items": "int"}},
        "place": ["null", {"type": "record", "name": "p", "fields": [{"name": "city", "type": "string"}]}],
        "either": ["int", "string"],
    }
    row = {
        "small": 1,
        "cost": Decimal("123456789012345678.123456789012"),
        "day": date(2024, 2, 29),
        "at": datetime(9999, 12, 31, tzinfo=UTC),
        "key": str(UUID(int=7)),
        "tags": {"a": [1]},
        "place": {"city": "Oslo"},
        "either": "x",
    }
    table = read(write(tmp_path / "t.avro", avro(fields, [row, row | {"place": None, "either": 5}])))
    assert table.frame.collect().to_dicts() == [row, row | {"place": None, "either": "5"}]
    assert table.dtype("small") == pl.Int32
    empty = read(write(tmp_path / "empty.avro", avro(fields, [])))
    assert (empty.columns, empty.dtype("cost"), empty.frame.collect().height) == (list(fields), pl.Decimal(30, 12), 0)


@pytest.mark.parametrize(
    ("module", "location", "extra"),
    [
        ("fastavro", "t.avro", "formats"),
        ("lxml", "t.xml", "formats"),
        ("boto3", "s3://bucket/t.csv", "aws"),
        ("psycopg", "postgresql://127.0.0.1:{port}/db?table=t", "postgres"),
        ("pymysql", "mysql://127.0.0.1:{port}/db?table=t", "mysql"),
        ("deltalake", "delta", "delta"),
        ("pyiceberg", "v1.metadata.json", "iceberg"),
    ],
)
def test_a_missing_extra_says_how_to_install_it(tmp_path, monkeypatch, closed_port, module, location, extra):
    monkeypatch.chdir(tmp_path)
    files = {
        "t.avro": SAMPLES["avro"],
        "t.xml": SAMPLES["xml"],
        "delta/_delta_log/0.json": "{}",
        "v1.metadata.json": "{}",
    }
    for name, content in files.items():
        write(tmp_path / name, content)
    readers = (
        "formats.avro",
        "formats.xml",
        "databases.postgres",
        "databases.mysql",
        "lakes.delta",
        "lakes.iceberg",
    )
    for reader in readers:
        monkeypatch.delitem(sys.modules, f"dqdl.sources.{reader}", raising=False)
    monkeypatch.delitem(sys.modules, "dqdl.storage.s3", raising=False)
    monkeypatch.delattr("dqdl.storage.s3", raising=False)
    for name in [module, *(name for name in sys.modules if name.startswith(module + "."))]:
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(MissingExtraError, match=rf"needs the {extra} extra: pip install '?\w"):
        read(location.format(port=closed_port))
