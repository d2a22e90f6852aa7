"""A keyed append on Spark opens only the target's files that may have its keys, and shares its index with Polars."""

from pathlib import Path
from unittest import mock

import polars as pl
import pytest

from catalog_adapter.jobs.backends.spark.engine import SparkRowEngine
from catalog_adapter.jobs.targets import file_sets, key_index
from dqdl.engines.spark.tables import Executors
from tests.jobs.project import Project


@pytest.fixture
def project(spark, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(file_sets, "_BYTES_WORTH_AN_INDEX", 0)
    (folder := tmp_path / "project").mkdir()
    return Project(folder, capsys)


def run(project, engine, settings, *ids):
    """Deliver the ids. Return the run, and the target's files that the executors hashed and that they searched."""
    project.define(f"""
        engine: {engine}
        sources: {{rows: {{path: in, bookmark: true}}}}
        targets: {{copy: {{input: rows, path: out/clean, {settings}}}}}
        """)
    project.deliver(f"from{ids[0]}", *ids)
    with (
        mock.patch.object(SparkRowEngine, "each_file", autospec=True, side_effect=SparkRowEngine.each_file) as hashed,
        mock.patch.object(Executors, "identify", autospec=True, side_effect=Executors.identify) as read,
    ):
        outcome = project.run()
    searched = {Path(file.uri) for call in read.call_args_list for file in call.args[2].files}
    return (
        outcome,
        {Path(file.uri) for call in hashed.call_args_list for file in call.args[3]},
        searched.intersection(project.files()),
    )


def parts(project):
    return sorted(project.folder.glob("out/clean/**/part-*"), key=lambda path: path.name)


@pytest.mark.parametrize("format", ["parquet", "csv", "jsonl"])
def test_an_append_searches_only_the_file_that_has_its_key(project, format):
    settings = f"format: {format}, key: [part, id], partition_by: part"
    for ids in ((1, 9), (3, 11), (2, 8)):
        assert run(project, "polars", settings, *ids)[0].succeeded
    _, second, third = parts(project)
    outcome, hashed, searched = run(project, "spark", settings, 5, 7)
    assert (outcome.record.loaded, hashed, searched) == (2, {third}, set())
    settings += ", on_duplicate: quarantine, quarantine: {path: out/again}, max_quarantine: 100%"
    outcome, hashed, searched = run(project, "spark", settings, 4, 11)
    assert (outcome.record.quarantined, hashed, searched) == (1, {parts(project)[3]}, {second})
    assert run(project, "polars", settings, 6, 8, 7)[0].record.quarantined == 2  # by the executors' hashes
    assert project.ids() == [1, 2, 3, 4, 5, 6, 7, 8, 9, 11]


def test_an_overwrite_of_partitions_needs_no_file_that_lacks_its_keys(project):
    settings = "key: id, partition_by: part, mode: overwrite_partitions"
    run(project, "polars", settings, 1, 2)
    outcome, _, searched = run(project, "spark", settings, 3)
    assert (outcome.record.loaded, searched, project.ids()) == (1, set(), [2, 3])


def test_the_hashes_of_a_huge_delivery_stay_off_the_driver(project, monkeypatch):
    monkeypatch.setattr(key_index, "_MOST_SHARDED_KEYS", 1)
    run(project, "polars", "key: id", 1, 2)
    outcome, hashed, searched = run(project, "spark", "key: id", 3, 2)
    assert (outcome.exit_status, hashed, searched) == (1, set(), set(parts(project)))


def test_files_that_spell_their_keys_differently_are_read_apart(project):
    for number, day in enumerate(("13/04/2021", "2020-01-02")):
        project.write(f"out/clean/part-{number}.csv", f"id,total\n{day},1\n")
    project.write("in.parquet", pl.DataFrame({"id": ["13/04/2021", "2020-01-02", "x"], "total": 1}))
    project.copying("path: out/clean, format: csv, key: id")
    project.define("engine: spark\n" + project.file.read_text())
    assert "already loaded for 2 of 3 rows" in project.run().record.message
