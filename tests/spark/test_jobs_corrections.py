"""Merges and corrections on Spark, which must end and count as they do on Polars."""

import pytest

from tests.jobs.project import Project
from tests.spark.test_jobs import assert_same_rows, run_both

NIGHTS = [
    ("a", "1,x,1\n2,x,1\n3,y,1\n"),
    ("b", "4,x,2\n5,z,2\n"),
    ("c", "6,z,3\n"),
    ("b", "7,y,4\n8,z,4\n"),  # x comes back, and z stays as c left it
    ("c", "9,w,5\n"),  # and now b's z comes into its own
]
MERGES = [
    ("a", "1,x,1\n2,x,5\n3,y,1\n"),
    ("b", "1,y,2\n1,z,3\n2,y,2\n4,x,2\n"),
    ("c", "3,x,3\n"),
    ("b", "3,z,2\n5,x,2\n"),
]


@pytest.mark.parametrize(
    ("target", "nights", "expected"),
    [
        ("format: jsonl, key: id", NIGHTS, "1x 2x 3y 7y 8z 9w"),
        ("format: csv, key: id, mode: overwrite_partitions", NIGHTS, "1x 2x 7y 8z 9w"),
        ("mode: merge, key: id, newer_by: v", MERGES, "1x 2x 3x 5x"),
    ],
)
def test_corrections(spark, tmp_path, capsys, target, nights, expected):
    project, twin = projects = [Project(tmp_path / name, capsys) for name in ("spark", "polars")]
    for name, lines in nights:
        for each in projects:
            each.write(f"in/{name}.csv", f"id,part,v\n{lines}")
            each.define(f"""
                sources: {{s: {{path: in, bookmark: true, on_change: replace}}}}
                targets: {{t: {{input: s, path: out, partition_by: part, {target}}}}}
                """)
        run = run_both(project, twin)
        assert run.succeeded, run.record.message
        assert_same_rows(project, twin, "out")
    assert [
        f"{id}{part}" for id, part in project.read("out").select("id", "part").sort("id").rows()
    ] == expected.split()
    assert not [*project.folder.rglob("_incoming*")]
