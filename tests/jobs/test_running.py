import json
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from catalog_adapter import jobs
from catalog_adapter.jobs.state.home import Home
from tests.helpers import is_gone, wait_until
from tests.jobs.project import Project
from tests.workflows.project import Receiver

ROOT = Path(__file__).parents[2]
STEPS = """
    import subprocess, sys
    from pathlib import Path

    HERE = Path(__file__).parent

    def flaky(rows):
        if not (HERE / "tried").exists():
            (HERE / "tried").touch()
            raise ValueError("a secret value")
        return rows

    def leaves(rows):
        sys.exit(0)

    def stuck(rows):
        print("working")
        child = subprocess.Popen(["sleep", "600"])
        (HERE / "draft").write_text(str(child.pid))
        (HERE / "draft").rename(HERE / "pid")
        child.wait()
    """


def with_function(project, name, extra=""):
    project.write("steps.py", STEPS)
    project.deliver("a", 1, 2)
    project.define(f"""
        sources: {{rows: in}}
        steps: {{own: {{input: rows, python: "steps.py:{name}"}}}}
        targets: {{clean: {{input: own, path: out/clean}}}}
        {extra}
        """)


def test_a_fault_is_retried(project):
    with_function(project, "flaky", "retries: 1\n        retry_delay: 0s")
    assert project.load().record.attempts == 2
    assert "ValueError at steps.py:9; trying again" in project.command("logs")[1]
    assert project.ids() == [1, 2]


def test_a_faults_own_words_are_shown_and_not_stored(project):
    with_function(project, "flaky")
    status, _, errors = project.command("run")
    assert (status, "a secret value" in errors) == (2, True)
    assert b"secret" not in project.stored_bytes()


def test_a_function_cannot_set_the_exit_status(project):
    with_function(project, "leaves")
    assert project.command("run")[0] == 2


def test_a_timeout_stops_the_work_and_is_not_retried(project, monkeypatch):
    """Its time is up once the step is at work, however long a process takes to start."""
    pid, timer, waits = project.folder / "pid", threading.Timer, []

    def when_at_work(seconds, stop):
        waits.append(seconds)
        return timer(0, lambda: (wait_until(pid.exists), stop()))

    monkeypatch.setattr(threading, "Timer", when_at_work)
    with_function(project, "stuck", "timeout: 6s\n        retries: 2")
    run = project.run()
    assert (run.record.state, run.exit_status, run.record.attempts, project.files()) == ("timeout", 2, 1, [])
    assert waits == [6]
    wait_until(lambda: is_gone(pid.read_text()))
    project.copying("path: out/clean", "in")
    project.load()


def test_a_run_within_its_timeout_reports_as_any_other(project):
    project.gated(extra="timeout: 5m")
    project.deliver("a", 1, 2, 3, bad=[3])
    status, output, _ = project.command("run")
    assert (status, "2 rows loaded, 1 quarantined" in output, "values: " in output) == (0, True, True)


def test_runs_cannot_overlap_and_a_kill_takes_the_worker_too(project):
    with_function(project, "stuck", "timeout: 5m")
    with subprocess.Popen([sys.executable, "-m", "dqdl_cli", "job", "run", project.file]) as first:
        try:
            wait_until((project.folder / "pid").exists)
            project.copying("path: out/clean", "in")
            with pytest.raises(jobs.JobError, match="already running"):
                project.run()
            assert "running" in project.command("runs")[1]
        finally:
            first.kill()
    wait_until(lambda: is_gone((project.folder / "pid").read_text()))
    wait_until(lambda: not Home("job", project.folder).is_running())
    project.load()
    assert [run["state"] for run in json.loads(project.command("runs", "--format", "json")[1])] == [
        "succeeded",
        "killed",
    ]


def test_a_run_leaves_its_record_pages_and_log_and_no_data_value(project):
    project.gated(rules='Rules = [ColumnValues "part" matches "[ab]" labels=["on_fail"="quarantine"], IsUnique "id"]')
    project.write("in/a.csv", "id,part\n1,a\n2,b\n3,confidential\n")
    run = project.load()
    assert {node.name: node.rows for node in run.record.nodes} == {
        "inbox": 3,
        "checked": 2,
        "clean": 2,
        "checked.quarantine": 1,
    }
    page = (run.folder / "index.html").read_text()
    assert all(part in page for part in ("<svg width", "3 rows", ">quarantined<", 'href="gate-checked.html"'))
    assert json.loads((run.folder / "gate-checked.json").read_text())["Score"] == 0.5
    assert "checked: quarantined" in project.command("logs", run.record.id[-6:])[1]
    assert b"confidential" not in project.stored_bytes()


def test_old_runs_are_pruned(project):
    project.gated(extra="keep_runs: 2")
    project.deliver("a", 1)
    for _ in range(3):
        project.load()
    assert project.command("prune", "--keep", "1")[1] == "deleted 1 run\n"
    assert (project.load().record.message, project.ids()) == ("nothing new", [1])


def test_a_preview_writes_nothing(project):
    project.gated("path: out/clean, table: shop.clean")
    project.deliver("a", 1, 2, 3, bad=[1])
    status, output, _ = project.command("preview", "--limit", "1")
    assert (status, "total   double" in output, "clean: 1 of 2 rows" in output) == (0, True, True)
    project.deliver("a", 1, 2, 3, bad=[1, 2])
    assert [project.command("preview", node)[0] for node in ("inbox", "checked", "nothing")] == [0, 1, 2]
    assert not project.workspace.exists()
    assert not (project.folder / "out").exists()


def example(name, tmp_path, capsys):
    ignored = shutil.ignore_patterns("out", ".dqdl")
    return Project(shutil.copytree(ROOT / "examples" / name, tmp_path / name, ignore=ignored), capsys)


def test_the_example_to_parquet(tmp_path, capsys):
    project = example("to_parquet", tmp_path, capsys)
    assert [project.command("run")[0] for _ in range(2)] == [0, 0]
    rows = project.read("out/readings")
    assert (rows.height, rows["station"][0], rows["loaded_at"].n_unique()) == (30, "0412", 1)
    assert sorted(
        each.values for each in project.catalog.partitions(project.catalog.table("weather.readings").name)
    ) == [
        ("2024",),
        ("2025",),
    ]


def test_the_example_sales_by_region(tmp_path, capsys):
    project = example("sales_by_region", tmp_path, capsys)
    receipts = (project.folder / "data/receipts.csv").read_text()
    for since, count in [("2025-01-01", 40), ("2025-02-01", receipts.count(".02.2025"))]:
        assert project.command("run", "-p", f"since={since}")[0] == 0
        totals = project.read("out/by_region")
        assert (totals["region"].to_list(), totals["receipts"].sum()) == (["north", "south", "west"], count)


def test_the_example_daily_load(tmp_path, capsys):
    shown = subprocess.check_output([sys.executable, ROOT / "examples/daily_load/demo.py", tmp_path], text=True)
    assert ("where: status = 'shipped'" in shown, "1 row released, 3 still waiting" in shown) == (True, True)
    project = Project(tmp_path, capsys)
    orders = project.read("out/orders")["order_id"]
    assert (orders.len(), orders.n_unique(), project.read("out/rejected").height) == (100, 100, 4)


def test_the_manuals_job_is_valid_and_its_python_runs(project, monkeypatch):
    manual = (ROOT / "docs/guides/jobs.md").read_text()
    project.write("orders.dqdl", "Rules = [RowCount > 0]")
    project.define(re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)[0])
    assert project.command("validate")[0] == 0
    project.write("orders.csv", "id,total\n1,2.5\n2,-1\n")
    monkeypatch.chdir(project.folder)
    exec(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)[0], {})
    assert project.ids("out/orders") == [1]


def test_a_job_that_is_not_valid_tells_its_alerts_once(project, monkeypatch):
    with Receiver() as receiver:
        monkeypatch.setenv("HOOK", receiver.address)
        project.gated(extra="alerts: {webhook_env: HOOK}", rules="Rules = [IsComplet]")
        assert [project.command(action)[0] for action in ("validate", "run", "run")] == [2, 2, 2]
        project.gated(extra="alerts: {webhook_env: HOOK}")
        project.deliver("a", 1)
        project.load()
    refusal, recovery = receiver.texts
    assert refusal.startswith("dqdl job load failed: it could not run")
    assert "rules.dqdl:1" in refusal
    assert "load recovered" in recovery


def test_a_job_refuses_to_run_on_windows(project, monkeypatch):
    project.gated()
    project.deliver("a", 1)
    monkeypatch.setattr("catalog_adapter.runtime.homes.sys", SimpleNamespace(platform="win32"))
    status, _, errors = project.command("run")
    assert (status, "use WSL" in errors, project.files()) == (2, True, [])
