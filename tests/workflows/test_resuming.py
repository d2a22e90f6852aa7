import json
import subprocess
import sys

import pytest

from catalog_adapter.workflows import execution
from catalog_adapter.workflows.tasks import TaskOutcome, perform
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
