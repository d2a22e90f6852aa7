"""A job that starts its own Spark, in a real process that is then stopped."""

import signal
import subprocess
import sys

import pytest

from catalog_adapter.jobs.state.home import Home
from catalog_adapter.jobs.state.runs import list_runs
from tests.helpers import is_gone, wait_until
from tests.jobs.project import Project
from tests.jobs.test_recovery import kill

ENDLESS = """
    import os, pathlib, time

    def endless(rows):
        note = pathlib.Path(__file__).with_name("pids")
        jvm = rows.sparkSession.sparkContext._gateway.proc.pid

        def stay(batches):
            note.with_suffix(".draft").write_text(f"{jvm} {os.getpid()}")
            note.with_suffix(".draft").rename(note)
            time.sleep(3600)
            yield from batches

        return rows.coalesce(1).mapInArrow(stay, rows.schema)
    """


@pytest.fixture
def project(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")
    return Project(tmp_path, capsys)


def test_a_commit_that_a_kill_cut_short_is_finished_once(project):
    project.define("""
        engine: spark
        master: local[1]
        sources: {inbox: {path: in, bookmark: true}}
        targets: {clean: {input: inbox, path: out/clean, partition_by: part, table: shop.clean}}
        """)
    project.deliver("a", 1, 2, 3)
    kill(project, "pathlib:Path.rename after 1")
    assert len(project.ids()) < 3
    assert project.load().record.message == "nothing new"
    assert project.ids() == [1, 2, 3]
    assert len(project.catalog.partitions(project.catalog.table("shop.clean").name)) == 2
    assert not (project.folder / "out/clean/_incoming.job").exists()


def test_ctrl_c_ends_the_work_and_the_jvm(project):
    project.write("steps.py", ENDLESS)
    project.define("""
        engine: spark
        master: local[1]
        retries: 2
        sources: {inbox: in}
        steps: {slow: {input: inbox, python: "steps.py:endless"}}
        targets: {clean: {input: slow, path: out/clean}}
        """)
    project.deliver("a", 1)
    pids = project.folder / "pids"
    with subprocess.Popen(
        [sys.executable, "-m", "dqdl_cli", "job", "run", project.file], stderr=subprocess.PIPE
    ) as run:
        try:
            wait_until(lambda: pids.exists() or run.poll() is not None)
            run.send_signal(signal.SIGINT)
            assert b"Traceback" not in run.communicate(timeout=60)[1]
        finally:
            run.kill()
    wait_until(lambda: all(map(is_gone, pids.read_text().split())))
    (record,) = list_runs(Home("job", project.folder), 5)
    assert (record.state, record.attempts, project.files()) == ("killed", 1, [])
