import json
import struct
import time
import zlib
from dataclasses import replace
from datetime import UTC, date, datetime

import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest
from deltalake import DeltaTable, write_deltalake
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat, ManifestContent
from pyiceberg.typedef import Record
from pyiceberg.types import LongType
from pyroaring import BitMap

import dqdl
from dqdl.errors import SourceError
from dqdl.sources.options import ReadOptions
from dqdl.sources.reader import read, read_listing
from dqdl.sources.table import Caveat
from dqdl.storage import s3
from dqdl.storage.listing import list_files, listing
from tests.sources.helpers import parquet, refusal, values, write

OLD = pa.table({"n": [0], "k": ["old"]})
NEW = pa.table({"n": [1, 2, 3], "k": ["a b%", "01", "01"]})


@pytest.fixture(params=["disk", "s3"])
def root(request, tmp_path):
    return str(tmp_path / "lake") if request.param == "disk" else f"s3://{request.getfixturevalue('bucket').name}/lake"


@pytest.fixture
def delta(root):
    options = {"aws_allow_http": "true"} if root.startswith("s3") else None
    for rows in (OLD, NEW):
        write_deltalake(f"{root}/t", rows, mode="overwrite", partition_by=["k"], storage_options=options)
    return f"{root}/t"


def iceberg_table(root, tmp_path, schema=NEW.schema, **settings):
    catalog = SqlCatalog("test", uri=f"sqlite:///{tmp_path}/catalog.db", warehouse=root, **settings)
    catalog.create_namespace("db")
    return catalog.create_table("db.t", schema, location=f"{root}/t")


@pytest.fixture
def iceberg(root, tmp_path, request):
    if root.startswith("s3"):
        settings = {"s3.endpoint": request.getfixturevalue("moto_endpoint"), "s3.region": "us-east-1"}
        table = iceberg_table(root, tmp_path, **settings)
    else:
        table = iceberg_table(f"file://{root}", tmp_path)
    table.append(OLD)
    table.overwrite(NEW)
    return table


def rows(data):
    columns = values(data)
    return sorted(zip(columns["n"], columns["k"], strict=True))


def test_delta_gives_its_latest_version(delta):
    table = read(delta)
    assert rows(table) == [(1, "a b%"), (2, "01"), (3, "01")]
    assert table.notes == ("read version 1 of a Delta table",)
    assert [file.uri for file in table.files] == [file.uri for file in list_files(delta) if "k=old" not in file.uri]


def test_delta_is_never_read_as_plain_parquet(delta, root):
    for part in (root, f"{delta}/k=old", f"{delta}/**/*.parquet", f"{root}/*/*/*.parquet"):
        assert f"belong to the Delta table at {delta}," in refusal(part)
    assert len(rows(read(delta, format="parquet"))) == 3


def test_a_delta_table_stays_at_the_version_that_was_opened(tmp_path):
    write_deltalake(tmp_path, NEW)
    table = read(tmp_path)
    write_deltalake(tmp_path, OLD, mode="append")
    assert values(table)["n"] == [1, 2, 3]


@pytest.mark.parametrize("name", ["my lake", "v[1]", "v*"])
def test_a_lake_may_have_any_name(tmp_path, name):
    write_deltalake(tmp_path / "delta/v1", OLD)
    write_deltalake(tmp_path / "staged", NEW)
    (tmp_path / "staged").rename(tmp_path / "delta" / name)
    assert values(tmp_path / "delta" / name)["n"] == [1, 2, 3]
    iceberg_table(str(tmp_path / name), tmp_path).append(NEW)
    assert values(tmp_path / name / "t")["n"] == [1, 2, 3]


def test_an_empty_delta_table_has_its_columns(tmp_path):
    DeltaTable.create(tmp_path, NEW.schema)
    assert values(tmp_path) == {"n": [], "k": []}


def commit(folder, version, *actions):
    write(folder / f"_delta_log/{version:020}.json", "\n".join(map(json.dumps, actions)))


def protocol(feature):
    features = {"readerFeatures": [feature], "writerFeatures": [feature]}
    return {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}}


def test_delta_deletion_vectors_are_honoured(tmp_path):
    write_deltalake(tmp_path, NEW)
    log = (tmp_path / f"_delta_log/{0:020}.json").read_text().splitlines()
    added = next(action["add"] for action in map(json.loads, log) if "add" in action)
    vector = struct.pack("<IQI", 1681511377, 1, 0) + BitMap([1]).serialize()
    path = write(
        tmp_path / "vector.bin", b"\1" + struct.pack(">I", len(vector)) + vector + struct.pack(">I", zlib.crc32(vector))
    )
    descriptor = {
        "storageType": "p",
        "pathOrInlineDv": path.as_uri(),
        "offset": 1,
        "sizeInBytes": len(vector),
        "cardinality": 1,
    }
    removal = {"remove": {"path": added["path"], "dataChange": True, "deletionTimestamp": 1}}
    commit(tmp_path, 1, protocol("deletionVectors"), removal, {"add": added | {"deletionVector": descriptor}})
    assert values(tmp_path)["n"] == [1, 3]
    assert read(tmp_path).frame.count().collect()["n"].item() == 2


def test_a_delta_feature_that_cannot_be_honoured_is_refused(tmp_path):
    write_deltalake(tmp_path, NEW)
    commit(tmp_path, 1, protocol("columnMapping"))
    assert "columnMapping" in refusal(tmp_path)


def test_iceberg_from_its_folder_or_a_metadata_file(iceberg, root):
    expected = [(1, "a b%"), (2, "01"), (3, "01")]
    assert rows(f"{root}/t") == rows(iceberg.metadata_location) == expected
    assert rows(iceberg.metadata.metadata_log[-1].metadata_file) == [(0, "old")]
    assert len(read(f"{root}/t").files) == 1
    for part in (root, f"{root}/t/data", f"{root}/t/*/*.parquet"):
        assert "belong to the Iceberg table" in refusal(part)


def test_iceberg_says_where_nothing_confirms_its_version(tmp_path):
    table = iceberg_table(tmp_path.as_uri(), tmp_path)
    table.append(NEW)
    name = table.metadata_location.rpartition("/")[2]
    plain = f"read an Iceberg table as of {name}"
    assert read(table.metadata_location).notes == (plain,)
    for hint in (None, "00000", name.removesuffix(".metadata.json")):
        if hint:
            write(tmp_path / "t/metadata/version-hint.text", hint + "\n")
        (note,) = read(tmp_path / "t").notes
        assert note.startswith(plain)
        assert isinstance(note, Caveat) == ("give the path" in note) == (hint in (None, "00000"))


def add_delete_file(table, path, content, columns, **details):
    """PyIceberg writes no delete files, so one is made and entered in a manifest by hand."""
    schema = pa.schema(
        pa.field(name, kind, False, {"PARQUET:field_id": str(field_id)}) for name, kind, field_id, _ in columns
    )
    pyarrow.parquet.write_table(pa.table([[value] for *_, value in columns], schema=schema), path)
    size = path.stat().st_size
    file = DataFile.from_args(
        content=content,
        file_path=path.as_uri(),
        file_format=FileFormat.PARQUET,
        partition=Record(),
        record_count=1,
        file_size_in_bytes=size,
        **details,
    )
    file.spec_id = 0
    with table.transaction() as transaction, transaction.update_snapshot().fast_append() as append:
        append.append_data_file(file)


@pytest.fixture
def iceberg_on_disk(tmp_path, monkeypatch):
    table = iceberg_table(tmp_path.as_uri(), tmp_path)
    table.append(NEW)
    monkeypatch.setattr("pyiceberg.manifest.ManifestWriterV2.content", lambda _: ManifestContent.DELETES)
    return table


def test_iceberg_position_deletes_are_honoured(iceberg_on_disk, tmp_path):
    (task,) = iceberg_on_disk.scan().plan_files()
    columns = [("file_path", pa.string(), 2147483546, task.file.file_path), ("pos", pa.int64(), 2147483545, 1)]
    add_delete_file(iceberg_on_disk, tmp_path / "t/data/deletes.parquet", DataFileContent.POSITION_DELETES, columns)
    assert values(tmp_path / "t")["n"] == [1, 3]
    assert read(tmp_path / "t").frame.select(pl.len()).collect().item() == 2


def test_iceberg_equality_deletes_are_refused(iceberg_on_disk, tmp_path):
    path = tmp_path / "t/data/deletes.parquet"
    add_delete_file(
        iceberg_on_disk, path, DataFileContent.EQUALITY_DELETES, [("n", pa.int64(), 1, 2)], equality_ids=[1]
    )
    assert "equality deletes" in refusal(tmp_path / "t")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["_delta_log/00000000000000000000.json"], "cannot read"),
        (["metadata/v1.metadata.json"], "cannot read"),
        (["metadata/00001-a.metadata.json", "metadata/00001-b.metadata.json"], "give the path of the .metadata.json"),
        ([".hoodie/hoodie.properties"], "is a Hudi table"),
    ],
)
def test_a_log_that_cannot_be_used_is_refused(tmp_path, files, message):
    write(tmp_path / "a.parquet", parquet({"n": [1]}))
    for name in files:
        write(tmp_path / name, "junk")
    assert message in refusal(tmp_path)


def test_a_far_date_that_spark_wrote_is_kept_in_either_lake(tmp_path):
    far = datetime(9999, 12, 31, tzinfo=UTC)
    rows = pa.table({"at": [far], "inner": [{"at": [far]}]})
    write_deltalake(tmp_path / "delta", rows)
    iceberg_table(str(tmp_path), tmp_path, rows.schema).append(rows)
    for folder in (tmp_path / "delta", tmp_path / "t"):
        (path,) = folder.rglob("*.parquet")
        stored = pyarrow.parquet.read_table(path)
        pyarrow.parquet.write_table(stored, path, use_deprecated_int96_timestamps=True, store_schema=False)
        assert values(folder) == rows.to_pydict()


@pytest.mark.parametrize(
    ("replacement", "message"),
    [
        (NEW.slice(1), "it has 2 rows, and the table's log says 3"),
        (NEW.cast(pa.schema({"n": "double", "k": "string"})), "holds Float64"),
    ],
)
def test_a_file_must_be_what_the_log_says(tmp_path, replacement, message):
    write_deltalake(tmp_path / "delta", NEW)
    iceberg_table(str(tmp_path), tmp_path).append(NEW)
    for folder in (tmp_path / "delta", tmp_path / "t"):
        (path,) = folder.rglob("*.parquet")
        pyarrow.parquet.write_table(replacement, path)
        assert message in refusal(folder)


def test_a_lakes_checksums_are_verified(tmp_path):
    write_deltalake(tmp_path, NEW)
    (path,) = tmp_path.glob("*.parquet")
    pyarrow.parquet.write_table(NEW, path, compression="none", write_statistics=False, write_page_checksum=True)
    path.write_bytes(path.read_bytes().replace(b"a b%", b"a c%"))
    with pytest.raises(SourceError, match="checksum"):
        dqdl.evaluate(tmp_path, 'Rules = [IsComplete "k"]')


def test_delta_files_of_an_older_schema_or_another_case_fit_the_table(tmp_path):
    write_deltalake(tmp_path, pa.table({"id": [1], "place": [{"city": "Oslo"}]}))
    (path,) = tmp_path.glob("*.parquet")
    pyarrow.parquet.write_table(pa.table({"ID": pa.array([1], pa.int32()), "place": [{"City": "Oslo"}]}), path)
    later = pa.table({"id": [2], "place": [{"city": "Rome", "zip": "00100"}], "note": ["new"]})
    write_deltalake(tmp_path, later, mode="append", schema_mode="merge")
    first = {"id": 1, "place": {"city": "Oslo", "zip": None}, "note": None}
    assert read(tmp_path).frame.sort("id").collect().to_dicts() == [first, *later.to_pylist()]


def test_deltas_partition_values_keep_their_types(tmp_path):
    keys = {"day": [date(2024, 2, 29), None], "at": [datetime(2024, 1, 1, 5, tzinfo=UTC), None], "ok": [True, None]}
    rows = pa.table({"n": [1, 2], **keys})
    write_deltalake(tmp_path, rows, partition_by=list(keys))
    assert read(tmp_path).frame.sort("n").collect().to_dicts() == rows.to_pylist()


def test_iceberg_pairs_columns_by_number_and_not_by_name(tmp_path):
    rows = pa.table({"a": [1], "b": [2], "gone": [3], "items": [[{"x": 4, "y": 5}]]})
    table = iceberg_table(str(tmp_path), tmp_path, rows.schema)
    table.append(rows)
    for old, new in (("a", "c"), ("b", "a"), ("items.x", "z")):
        table.update_schema().rename_column(old, new).commit()
    table.update_schema().delete_column("gone").commit()
    table.update_schema().add_column("gone", LongType()).commit()
    assert values(tmp_path / "t") == {"c": [1], "a": [2], "items": [[{"z": 4, "y": 5}]], "gone": [None]}


def test_files_that_were_added_to_iceberg_go_by_its_mapping_and_partitions(tmp_path):
    rows = pa.table({"n": [1], "day": [date(2024, 2, 29)]})
    table = iceberg_table(str(tmp_path), tmp_path, rows.schema)
    table.update_spec().add_identity("day").commit()
    pyarrow.parquet.write_table(rows, tmp_path / "hive.parquet")
    table.add_files([str(tmp_path / "hive.parquet")])
    pyarrow.parquet.write_table(rows.select(["n"]), tmp_path / "hive.parquet")  # as Hive's files lack their keys
    table.update_schema().rename_column("n", "number").commit()
    assert values(tmp_path / "t") == {"number": [1], "day": [date(2024, 2, 29)]}


@pytest.mark.parametrize("root", ["s3"], indirect=True)
@pytest.mark.parametrize("lake", ["delta", "iceberg"])
def test_a_lake_asks_for_credentials_as_it_scans(root, lake, request, monkeypatch):
    request.getfixturevalue(lake)
    asked = []
    monkeypatch.setattr(s3, "expiring_credentials", lambda: asked.append(True) or (s3.credentials(), int(time.time())))
    table = read(f"{root}/t")
    asked.clear()
    assert len(rows(table)) == 3
    assert asked


def test_the_files_of_partitions_that_are_not_picked_are_never_opened(tmp_path):
    write_deltalake(tmp_path / "delta", NEW, partition_by=["k"])
    table = iceberg_table(str(tmp_path), tmp_path)
    table.update_spec().add_identity("k").commit()
    for part in (NEW.slice(0, 1), NEW.slice(1)):
        path = write(tmp_path / f"t/data/k={part['k'][0]}/part.parquet", b"")
        pyarrow.parquet.write_table(part, path)
        table.add_files([str(path)])
    for folder in (tmp_path / "delta", tmp_path / "t"):
        next(folder.rglob("k=a*/*.parquet")).write_text("damaged")
        found = replace(listing(str(folder)), pick=lambda keys: pl.col("k") == "01")
        picked = read_listing("t", found, ReadOptions())
        assert (rows(picked), len(picked.files)) == ([(2, "01"), (3, "01")], 1)


def test_a_folder_named_metadata_is_no_lake(tmp_path):
    write(tmp_path / "metadata/a.parquet", parquet({"n": [1]}))
    assert values(tmp_path) == {"n": [1]}
