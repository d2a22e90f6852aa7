"""The executors count the rows below a bookmark, and leave out a large file's totals."""

from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from tests.jobs.project import Project
from tests.spark.readings import use_executors


@pytest.fixture
def project(spark, tmp_path, capsys, monkeypatch):
    use_executors(monkeypatch)
    return Project(tmp_path, capsys)


def define(project, source, target=""):
    project.define(f"engine: spark\nsources: {{a: {source}}}\ntargets: {{t: {{input: a, path: out/clean{target}}}}}")


def test_a_late_row_stops_the_run_until_a_lookback_reaches_it(project):
    def hold(ids):
        times = [datetime(2025, 1, 1, tzinfo=UTC) + timedelta(hours=each) for each in ids]
        project.write("d.parquet", pl.DataFrame({"id": ids, "at": times}))

    define(project, "{path: d.parquet, bookmark_keys: at}", ", key: id")
    for start in (0, 100):
        hold(range(start, start + 1000, 2))
        project.load()
    hold([*range(200, 1100, 2), 1051])
    assert "at least 1 row came late" in project.refusal()
    define(project, "{path: d.parquet, bookmark_keys: at, lookback: 3d}", ", key: id")
    assert project.load().record.loaded == 1


def test_a_row_that_leaves_does_not_hide_a_late_one(project):
    define(project, "{path: d.parquet, bookmark_keys: at}", ", key: id")
    rows = pl.DataFrame({"id": range(1000), "at": range(1000)})
    project.write("d.parquet", rows)
    project.load()
    project.write("d.parquet", rows.with_columns(pl.col("id").replace(5, -1)))
    assert "at least 1 row came late" in project.refusal()


def test_totals_stay_a_row_of_a_file_that_would_be_sliced(project):
    project.write("d.csv", "id,kg\n" + "".join(f"{each},2\n" for each in range(30_000)) + "Total,60000\n")
    define(project, "d.csv")
    assert project.load().record.loaded == 30_001
