"""What a job on Spark refuses, or settles, with no Spark session."""

import polars as pl
import pytest

from catalog_adapter import jobs

CHECK = "steps: {c: {input: a, check: {rules: 'Rules = [RowCount > 0]', quarantine: 'postgresql://db/x?table=t'}}}"


@pytest.fixture(autouse=True)
def _no_session(monkeypatch):
    monkeypatch.setattr("catalog_adapter.jobs.backends.spark.session.session", lambda **_: pytest.fail("it started"))


@pytest.mark.parametrize(
    ("source", "rest", "place", "problem"),
    [
        ("'sqlite:///shop.db?table=t'", "targets: {t: {input: a, path: out}}", "2:14", "reads only plain files"),
        ("{connection: shop, table: t}", "targets: {t: {input: a, path: out}}", "2:27", "this is a database"),
        ("in", "targets: {t: {input: a, path: out, format: delta}}", "3:44", "this is a lake table"),
        ("in", CHECK, "3:76", "writes only plain files"),
    ],
)
def test_validation_refuses_what_spark_cannot_do(project, source, rest, place, problem):
    project.define(f"engine: spark\nsources: {{a: {source}}}\n{rest}")
    status, _, errors = project.command("validate")
    assert status == 2
    assert all(part in errors for part in (problem, f"job.yaml:{place}", "use engine: polars"))


def test_a_master_needs_spark(project):
    project.define("master: yarn\nsources: {a: in}\ntargets: {t: {input: a, path: out}}")
    with pytest.raises(jobs.DefinitionError, match="goes with engine: spark"):
        jobs.load_job(project.file)


@pytest.mark.parametrize(("source", "target", "named"), [("lake", "out", "source"), ("in.parquet", "lake", "target")])
def test_a_folder_that_turns_out_to_be_a_lake_table(project, source, target, named):
    project.write("in.parquet", rows := pl.DataFrame({"id": [1]}))
    rows.write_delta(project.folder / "lake")
    project.define(f"engine: spark\nsources: {{a: {source}}}\ntargets: {{t: {{input: a, path: {target}}}}}")
    assert project.refusal().startswith(f"the {named}")
    assert "use engine: polars" in project.refusal()


def test_a_run_with_nothing_new_needs_no_session(project):
    project.gated()
    project.deliver("a", 1)
    project.load()
    project.gated(extra="engine: spark")
    assert project.load().record.message == "nothing new"
