"""Jobs that share a target, and not a workspace."""

import subprocess
import sys

import pytest

from catalog_adapter.jobs.run import sharing
from tests.jobs.project import Project
from tests.jobs.test_recovery import COMMIT, kill

KINDS = pytest.mark.parametrize("target", ["parquet", "delta", "postgres", "s3 parquet"], indirect=True)


@pytest.fixture
def pair(project, target, tmp_path, capsys, monkeypatch):
    """Define two jobs with one target, each in a workspace of its own."""
    monkeypatch.delenv("DQDL_HOME")
    monkeypatch.setattr(sharing, "PATIENCE_SECONDS", 0.3)
    (folder := tmp_path / "other").mkdir()

    def define(settings, name="other"):
        both = project, Project(folder, capsys)
        for each, own in zip(both, ("load", name), strict=True):
            (each.folder / ".dqdl").mkdir()
            each.gated(f"{target[0].replace('out/t', str(project.folder / 'out/t'))}, {settings}")
            each.file.write_text(each.file.read_text().replace("name: load", f"name: {own}"))
        return both

    return define


def interrupted(one, other):
    """Run one job, and the whole of the other just before its first commit."""
    runs = []

    def progress(stage, rows):
        if stage == "committing" and not runs:
            runs.append(other.load())

    return one.run(progress=progress)


@KINDS
def test_a_key_that_the_other_loads_meanwhile_is_not_doubled(pair, target):
    one, other = pair("key: id")
    one.deliver("a", 1, 2)
    other.deliver("b", 2, 3)
    assert interrupted(one, other).record.state == "halted"
    assert one.ids(target[1]) == [2, 3]


@KINDS
def test_a_merge_starts_again_and_takes_in_the_others_rows(pair, target):
    one, other = pair("mode: merge, key: id")
    one.deliver("a", 1, 2)
    other.deliver("b", 2, 3)
    record = interrupted(one, other).record
    assert (record.state, record.attempts, record.updated, one.ids(target[1])) == ("succeeded", 2, 1, [1, 2, 3])


@pytest.mark.parametrize("target", ["parquet", "postgres"], indirect=True)
@pytest.mark.parametrize("point", ["Commit.prepare after 1", "Commit.decide after 1"])
def test_a_killed_commit_holds_up_the_other_until_its_job_runs(pair, target, point):
    one, other = pair("mode: merge, key: id")
    one.deliver("a", 1, 2)
    other.deliver("b", 2, 3)
    kill(one, COMMIT + point)
    assert "the job load of another workspace has an unfinished commit" in other.refusal()
    one.load()
    other.load()
    assert one.ids(target[1]) == [1, 2, 3]
    assert not list(one.folder.rglob("_claim*"))


@pytest.mark.parametrize("target", ["parquet"], indirect=True)
def test_plain_appends_never_wait(pair, target):
    one, other = pair("mode: append")
    one.deliver("a", 1)
    other.deliver("b", 2)
    kill(one, f"{COMMIT}Commit.decide after 1")
    other.load()
    one.load()
    assert one.ids(target[1]) == [1, 2]


@pytest.mark.parametrize("target", ["parquet"], indirect=True)
def test_a_job_outlives_the_claim_of_its_lost_workspace(pair, target):
    lost, again = pair("mode: overwrite", name="load")
    lost.deliver("a", 1)
    again.deliver("b", 2)
    kill(lost, f"{COMMIT}Commit.decide after 1")
    again.load()
    assert (lost.ids(target[1]), list(lost.folder.rglob("_claim*"))) == ([2], [])


@pytest.mark.soak
@KINDS
def test_two_jobs_race(pair, target):
    both = pair("mode: merge, key: id")
    for each in both:
        each.file.write_text(each.file.read_text().replace("bookmark: true", "bookmark: true, delivery: file"))
        for night in range(8):
            each.deliver(f"{night}", night, night + 1)
    for process in [subprocess.Popen([sys.executable, "-m", "dqdl_cli", "job", "run", each.file]) for each in both]:
        process.wait()
    for each in both:
        each.load()  # whatever one has left after losing three times
    assert both[0].ids(target[1]) == list(range(9))
