import json
import subprocess
import sys

import pytest

from catalog_adapter.workflows import execution
from catalog_adapter.workflows.tasks import TaskOutcome, perform
from dqdl import History
from dqdl.storage.workspace import Workspace
from tests.helpers import wait_until
from tests.workflows.project import BAD

APPEND = "sources: {a: new.csv}\ntargets: {t: {input: a, path: out/load, format: csv}}\n"


def test_a_job_whose_workflow_is_killed_after_its_commit_is_not_loaded_again(flows, receiver, started):
    receiver.answers.append(None)  # which keeps the task's process alive after the commit
    flows.write("new.csv", BAD)
    flows.write("load.yaml", APPEND + "alerts: {webhook_env: HOOK, on: success}")
    flows.workflow("tasks: {load: {job: load.yaml}, audit: {GOOD, after: load}}")
    with subprocess.Popen([sys.executable, "-m", "dqdl_cli", "workflow", "run", flows.flow]) as parent:
        wait_until(lambda: receiver.bodies)
        parent.kill()
    assert flows.runs()[0]["tasks"][0]["state"] == "stopped"
    assert (flows.outcome("resume"), started) == ((0, {"load": "succeeded", "audit": "succeeded"}), ["audit"])
    assert len(list(flows.folder.glob("out/load/*.csv"))) == 1


@pytest.mark.parametrize(("has_data", "expected"), [(True, (0, "succeeded")), (False, (2, "timeout"))])
def test_a_timeout_that_comes_after_the_commit_does_not_fail_the_job(flows, monkeypatch, has_data, expected):
    class KilledLate:
        def __init__(self, task, folder):
            perform(task, folder)

        def poll(self):
            return TaskOutcome("timeout", "it was stopped")

    monkeypatch.setattr(execution, "TaskProcess", KilledLate)
    flows.write("new.csv" if has_data else "other.csv", BAD)
    flows.write("load.yaml", APPEND)
    flows.workflow("tasks: {load: {job: load.yaml}}")
    status, states = flows.outcome()
    assert (status, states["load"]) == expected
    (job_run,) = json.loads(flows.dqdl("job", "runs", flows.folder / "load.yaml", "--format", "json")[1])
    assert flows.runs()[0]["tasks"][0]["job_run"] == job_run["id"]


def test_a_resumed_job_gets_no_data_that_its_check_has_not_seen(flows, started):
    flows.write("load.yaml", APPEND)
    flows.python_job("first", "pass")
    flows.workflow("""
        tasks:
          spent: {GOOD}
          first: {job: first.yaml, after: spent}
          gate: {GOOD}
          crawl: {crawl: {path: good.csv}, after: gate}
          load: {job: load.yaml, after: [first, crawl]}
        """)
    assert flows.outcome()[1]["load"] == "failed"
    flows.write("new.csv", BAD)
    flows.write("good.csv", BAD)
    started.clear()
    status, states = flows.outcome("resume")
    assert (status, states["gate"], states["load"], started) == (1, "halted", "skipped", ["gate"])


def test_a_check_looks_again_at_what_a_resumed_job_has_loaded(flows, started):
    flows.write("out/load/old.csv", "id,total\n1,5\n")
    flows.write("load.yaml", APPEND)
    flows.python_job("note", "pass")
    flows.workflow("""
        tasks:
          load: {job: load.yaml}
          audit: {check: {path: out/load, rules: rules.dqdl}, after: {load: done}}
          note: {job: note.yaml, after: {load: done}}
        """)
    assert flows.outcome() == (2, {"load": "failed", "audit": "succeeded", "note": "succeeded"})
    flows.write("new.csv", BAD)
    assert flows.outcome("resume") == (1, {"load": "succeeded", "audit": "halted", "note": "succeeded"})
    assert started.count("note") == 1


def deliver(flows, rows):
    flows.write("in.csv", "id\n" + "".join(f"{each}\n" for each in range(rows)))


def halted_by_a_short_file(flows, more=""):
    flows.write("size.dqdl", "Rules = [RowCount > last() * 0.5]")
    flows.workflow(f"tasks: {{{more}gate: {{check: {{path: in.csv, rules: size.dqdl, dataset: in}}}}}}")
    for day, rows, status in ((1, 100, 0), (2, 10, 1)):
        deliver(flows, rows)
        assert flows.outcome("run", "--now", f"2025-01-0{day}T03:00")[0] == status


@pytest.mark.parametrize("more", ["", "any: {check: {path: in.csv, rules: any.dqdl, dataset: in}}, "])
@pytest.mark.parametrize("rows", [None, 11])
def test_a_resumed_check_is_not_compared_with_its_own_attempts(flows, started, rows, more):
    flows.write("any.dqdl", "Rules = [RowCount > 0]")
    halted_by_a_short_file(flows, more)
    if rows:
        deliver(flows, rows)
    assert [flows.outcome("resume", "--now", f"2025-01-0{day}T09:00")[0] for day in (2, 5)] == [1, 1]


def test_a_resumed_check_is_not_compared_with_a_look_at_the_same_data_since(flows, started, monkeypatch):
    monkeypatch.chdir(flows.folder)
    halted_by_a_short_file(flows)
    flows.dqdl("check", "in.csv", "--rules", "size.dqdl", "--dataset", "in", "--now", "2025-01-02T06:00")
    assert flows.outcome("resume", "--now", "2025-01-02T09:00")[0] == 1


def test_unchanged_data_counts_once_however_often_it_is_resumed_and_mended_data_counts(flows, started):
    halted_by_a_short_file(flows)
    flows.outcome("resume", "--now", "2025-01-02T09:00")
    deliver(flows, 90)
    assert flows.outcome("resume", "--now", "2025-01-02T12:00")[0] == 0
    runs = History(Workspace.find(flows.folder).history_path).runs("in")
    assert [run.rows for run in runs if run.standing == "included"] == [90, 10, 100]
