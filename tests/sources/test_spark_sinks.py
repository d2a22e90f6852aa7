"""A folder that a Spark stream writes to holds the files in its log, and no others."""

import json

import pytest

from dqdl.storage.listing import listing
from tests.sources.helpers import parquet, refusal, values, write


def log(*paths):
    entries = ({"path": f"file:///where/it/was/{path}", "isDir": False, "action": "add"} for path in paths)
    return "\n".join(["v1", *map(json.dumps, entries)]).encode()


FILES = {
    "k=a b/1.parquet": parquet({"n": [1]}),
    "k=a b/failed.parquet": parquet({"n": [-1]}),
    "k=c/2.parquet": parquet({"n": [2]}),
    "k=c/half-written.parquet": b"PAR1",
    "_spark_metadata/9.compact": log("k=a%20b/1.parquet"),
    "_spark_metadata/10": log("k=c/2.parquet"),
    "_spark_metadata/.11.tmp": log("k=a%20b/failed.parquet"),
}


@pytest.fixture(params=["disk", "s3"])
def root(request, tmp_path):
    if request.param == "disk":
        for name, content in FILES.items():
            write(tmp_path / "out" / name, content)
        return str(tmp_path)
    bucket = request.getfixturevalue("bucket")
    for name, content in FILES.items():
        bucket.put_object(Key=f"out/{name}", Body=content)
    return f"s3://{bucket.name}"


@pytest.mark.parametrize(
    ("place", "expected"),
    [("out", [1, 2]), ("", [1, 2]), ("out/*/*.parquet", [1, 2]), ("out/k=a b", [1]), ("out/k=c/*", [2])],
)
def test_only_committed_files_are_read(root, place, expected):
    assert values(f"{root}/{place}")["n"] == expected
    assert listing(f"{root}/{place}").uncommitted == len(expected)


@pytest.mark.parametrize(
    ("lost", "message"),
    [("k=c/2.parquet", "is missing, though Spark's log"), ("_spark_metadata/9.compact", "lacks batch 0")],
)
def test_a_table_that_would_be_short_is_refused(tmp_path, lost, message):
    for name in FILES.keys() - {lost}:
        write(tmp_path / name, FILES[name])
    assert message in refusal(tmp_path)


def test_the_folder_itself_may_be_named_like_a_partition(tmp_path):
    write(tmp_path / "source=web/k=1/a.parquet", parquet({"n": [1]}))
    write(tmp_path / "source=web/_spark_metadata/0", log("source=web/k=1/a.parquet"))
    assert values(tmp_path) == {"n": [1], "source": ["web"], "k": [1]}
