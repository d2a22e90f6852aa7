"""Comparing a journal with its target, as a job does weekly and after a kill, drops nothing that is still needed."""

import pytest


@pytest.mark.parametrize("format", ["parquet", "delta"])
def test_what_a_replaced_load_overwrote_can_still_come_back(project, format):
    project.gated(f"path: out/clean, format: {format}, partition_by: part, mode: overwrite_partitions")
    for name, id in (("a", 2), ("b", 4), ("b", 6)):
        project.deliver(name, id)
        project.load(on_change="replace")
    (project.workspace / "jobs/load/journals.json").unlink()
    project.deliver("b", 7)
    project.load(on_change="replace")
    assert project.ids() == [2, 7]
