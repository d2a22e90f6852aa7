"""Jobs that share a target, and not a workspace."""

import shutil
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


@pytest.fixture
def copies(pair):
    """A workspace that has loaded a delivery, and a copy of it."""
    one, other = pair("mode: append", name="load")
    one.deliver("a", 1)
    one.load()
    shutil.rmtree(other.folder)
    shutil.copytree(one.folder, other.folder)
    return one, other


@pytest.mark.parametrize("target", ["postgres", "s3 parquet"], indirect=True)
def test_a_workspace_that_was_taken_for_lost_does_not_finish_its_commit(pair, target):
    lost, again = pair("mode: append", name="load")
    lost.deliver("a", 1)
    again.deliver("a", 1)
    kill(lost, f"{COMMIT}Commit.decide after 1")
    again.load()
    assert "taken over, so it is undone" in lost.refusal()
    assert "that this workspace does not know" in lost.refusal()
    assert lost.ids(target[1]) == [1]


@pytest.mark.parametrize("target", ["parquet"], indirect=True)
def test_a_commit_whose_claim_was_deleted_checks_its_keys_again(pair, target):
    one, other = pair("key: id")
    one.deliver("a", 1, 2)
    other.deliver("b", 2, 3)
    kill(one, f"{COMMIT}Commit.decide after 1")
    next(one.folder.rglob("_claim*")).unlink()
    other.load()
    assert "so it is undone" in one.refusal()
    assert (one.run().record.state, one.ids(target[1])) == ("halted", [2, 3])


@pytest.mark.parametrize("target", ["delta", "postgres"], indirect=True)
def test_a_copys_commit_does_not_pass_for_the_originals(copies, target):
    one, other = copies
    one.deliver("b", 2)
    other.deliver("c", 3)
    kill(one, f"{COMMIT}Commit.decide after 1")
    other.load()
    assert "taken over, so it is undone" in one.refusal()
    assert "that this workspace does not know" in one.refusal()
    assert (one.states()[-1], one.ids(target[1])) == (("waiting", "b"), [1, 3])


@pytest.mark.parametrize("target", ["postgres"], indirect=True)
def test_copies_that_append_at_once_load_a_file_once(copies, target):
    one, other = copies
    for each in copies:
        each.deliver("b", 2)
    kills = []

    def progress(stage, rows):
        if stage == "committing" and not kills:
            kills.append(kill(other, f"{COMMIT}Commit.decide after 1"))

    assert one.load(progress=progress).record.attempts == 2
    assert (other.run().record.state, one.ids(target[1])) == ("failed", [1, 2])


@pytest.mark.parametrize(
    ("target", "carry", "point"),
    [("parquet", shutil.move, "publish"), ("delta", shutil.move, "decide"), ("parquet", shutil.copytree, "decide")],
    indirect=["target"],
)
def test_a_commit_is_finished_where_its_project_has_gone(project, target, carry, point, capsys, monkeypatch):
    monkeypatch.delenv("DQDL_HOME")
    (project.folder / ".dqdl").mkdir()
    project.gated(f"{target[0]}, mode: merge, key: id")
    project.deliver("a", 1, 2)
    project.load()
    project.deliver("b", 2, 3, 4, bad=[4])
    kill(project, f"{COMMIT}Commit.{point} after 1")
    carry(project.folder, folder := project.folder.with_name("moved"))
    for each in [Project(folder, capsys), *[project] * project.folder.exists()]:
        assert each.load().record.message == "nothing new"
        assert (each.ids(target[1]), each.ids("out/rejected")) == ([1, 2, 3], [4])
        assert not list(each.folder.rglob("_claim*"))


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
