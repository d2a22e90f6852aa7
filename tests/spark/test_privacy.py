"""Spark's messages, and those of the readers on its executors, reach nothing that a job stores."""

import pytest

from tests.jobs.project import Project
from tests.privacy.test_canaries import prepare
from tests.spark.readings import use_executors

RAISING = 'CustomSql "select count(*) from primary where raise_error(word) is null" = 0, ColumnValues "n" > 0'


@pytest.mark.parametrize(
    ("kind", "step"),
    [
        ("sound", "check: {rules: rules.dqdl}"),
        ("sound", "derive: {m: cast(word as bigint)}"),
        ("headerless", "select: [name]"),
        ("json", "select: [word]"),
        ("xml", "select: [word]"),
    ],
)
def test_a_failed_job_stores_no_value(spark, tmp_path, capsys, monkeypatch, kind, step):
    use_executors(monkeypatch)
    project = Project(tmp_path, capsys)
    location = prepare(project, kind, RAISING, "Qzxabc", 70000123456789)
    nodes = f"sources: {{s: '{location}'}}\nsteps: {{x: {{input: s, {step}}}}}\ntargets: {{t: {{input: x, path: out}}}}"
    project.define(f"engine: spark\n{nodes}")
    run = project.run()
    assert not run.succeeded
    assert [value for value in (b"Qzxab", b"70000123456789") if value in project.stored_bytes()] == []
