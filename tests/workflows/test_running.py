import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from catalog_adapter.jobs import JobError
from catalog_adapter.jobs.state.home import Home
from catalog_adapter.workflows import run_workflow
from catalog_adapter.workflows.state import WorkflowHome
from dqdl.errors import DataQualityError
from tests.helpers import wait_until
from tests.workflows.project import GOOD, SECRET, shows_bad_value

HERE = Path(__file__).parent


def test_conditions(flows, started):
    flows.workflow("""
        tasks:
          later: {GOOD, after: ok}
          ok: {GOOD}
          bad: {BAD}
          both: {GOOD, after: [ok, bad]}
          either: {GOOD, after: [ok, bad], wait_for: any}
          neither: {GOOD, after: {ok: failed, bad: succeeded}, wait_for: any}
          below_skipped: {GOOD, after: both}
          skipped_is_no_failure: {GOOD, after: {both: failed}}
          on_failure: {GOOD, after: {bad: failed}}
          on_halt: {GOOD, after: {bad: halted}}
          always: {GOOD, after: {both: done, bad: done}}
        """)
    status, states = flows.outcome()
    assert status == 1
    assert sorted(started) == ["always", "bad", "either", "later", "ok", "on_failure", "on_halt"]
    assert started.index("ok") < started.index("later")
    assert {state for name, state in states.items() if name not in started} == {"skipped"}
    with pytest.raises(DataQualityError, match="bad: 0 passed, 1 failed"):
        run_workflow(flows.flow).raise_if_failed()


def test_each_outcome_is_told_once_and_runs_are_found_by_name(flows, started):
    flows.workflow("name: nightly\ntasks: {bad: {BAD}}")
    _, output, errors = flows.dqdl("workflow", "run", flows.flow)
    assert (errors + output).count("bad halted: ") == 1
    assert "task bad\n  FAIL " in output
    assert "halted" in flows.dqdl("workflow", "runs", "nightly")[1]


def test_a_fault_outranks_bad_data_and_a_failure_branch_hides_neither(flows, started):
    flows.workflow("tasks: {a: {BAD}, b: {BROKEN}, c: {GOOD, after: {b: failed}}, d: {GOOD, after: {b: halted}}}")
    assert flows.outcome() == (2, {"a": "halted", "b": "failed", "c": "succeeded", "d": "skipped"})
    with pytest.raises(JobError, match="does not exist"):
        run_workflow(flows.flow).raise_if_failed()


def test_resume_repeats_nothing_that_succeeded(flows, started):
    flows.workflow("tasks: {a: {GOOD}, b: {BAD, after: a}, c: {GOOD, after: b}, tidy: {GOOD, after: {b: failed}}}")
    assert [flows.outcome()[0], flows.outcome("resume")[0]] == [1, 1]
    flows.write("bad.csv", GOOD)
    assert flows.outcome("resume") == (0, dict.fromkeys(["a", "b", "c", "tidy"], "succeeded"))
    assert started == ["a", "b", "tidy", "b", "b", "c"]
    assert [run["attempts"] for run in flows.runs()] == [3]
    assert "nothing to resume" in flows.dqdl("workflow", "resume", flows.flow)[2]


def test_parameters_pass_down_and_a_resume_recalls_all_but_passwords(flows, started):
    job = "parameters: {day: null, to: o, db: y}\nsources: {a: '${day}.csv'}\ntargets: {t: {input: a, path: '${to}'}}"
    flows.write("load.yaml", job)
    flows.workflow("parameters: {day: mon, db: x}\ntasks: {load: {job: load.yaml, parameters: {to: 'out/${day}'}}}")
    uri = f"db=postgresql://me:{SECRET}@127.0.0.1/shop"
    assert flows.outcome("run", "-p", "day=tue", "-p", uri)[0] == 2
    assert SECRET.encode() not in flows.stored_bytes()
    flows.write("tue.csv", GOOD)
    assert 'the parameter "db" held a password' in flows.dqdl("workflow", "resume", flows.flow)[2]
    assert flows.outcome("resume", "-p", uri)[0] == 0
    assert flows.ids("out/tue") == [1]


def test_the_note_of_a_rule_that_passed_is_told_and_kept(flows, started):
    flows.write("rules.dqdl", 'Rules = [IsComplete "id" where "id > 9"]')
    flows.write("load.yaml", "sources: {a: good.csv}\nsteps: {g: {input: a, check: rules.dqdl}}")
    status, out, _ = flows.dqdl("workflow", "run", flows.workflow("tasks: {a: {GOOD}, b: {job: load.yaml}}"))
    assert (status, out.count("checked 0 rows"), str(flows.runs()).count("checked 0 rows")) == (0, 2, 2)


def test_a_check_reads_with_its_options_and_references(flows, started):
    flows.write("plain.txt", "1|5\n")
    flows.write("ref.dqdl", 'Rules = [RowCountMatch "other" = 1, ColumnCount = 2]')
    check = "{path: plain.txt, header: false, separator: '|', rules: ref.dqdl, references: {other: good.csv}}"
    flows.workflow(f"tasks: {{a: {{check: {check}}}}}")
    assert flows.outcome() == (0, {"a": "succeeded"})
    assert [each.name for each in flows.history.datasets()] == ["flow.a"]


def test_values_are_on_the_terminal_and_nowhere_else(flows, started):
    flows.workflow("tasks: {a: {BAD}}")
    assert shows_bad_value(flows.dqdl("workflow", "run", flows.flow)[1])
    assert not shows_bad_value(flows.dqdl("workflow", "run", flows.flow, "--no-values"))
    assert not shows_bad_value(flows.dqdl("workflow", "run", flows.flow, "--format", "json"))
    stored = [path.read_text() for path in flows.workspace.glob("workflows/*/runs/*/*.json")]
    assert (bool(stored), shows_bad_value(stored)) == (True, False)


def test_runs_do_not_overlap_and_old_ones_are_pruned(flows, started):
    flows.workflow("keep_runs: 2\ntasks: {a: {GOOD}}")
    with WorkflowHome("flow", flows.folder).locked():
        assert "already running" in flows.dqdl("workflow", "run", flows.flow)[2]
    assert [flows.outcome()[0] for _ in range(3)] == [0, 0, 0]
    assert len(flows.runs()) == 2


def test_no_more_tasks_run_at_once_than_the_limit(flows, started):
    flows.workflow("max_parallel: 2\ntasks: {a: {GOOD}, b: {GOOD}, c: {GOOD}}")
    heard = []
    run_workflow(flows.flow, listener=lambda task: heard.append(task.state))
    assert heard == ["running", "running", "succeeded", "succeeded", "running", "succeeded"]


def test_a_crash_or_a_timeout_ends_only_its_task(flows, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    flows.python_job("crash", "pathlib.Path(os.environ['TMPDIR'], 'litter').touch(); os.kill(os.getpid(), 9)")
    flows.python_job("hang", "time.sleep(600)")
    flows.workflow("""
        tasks:
          crash: {job: crash.yaml}
          hang: {job: hang.yaml, timeout: 0.3s}
          tidy: {GOOD, after: {crash: failed, hang: failed}}
        """)
    assert flows.outcome() == (2, {"crash": "failed", "hang": "timeout", "tidy": "succeeded"})
    assert list(scratch.iterdir()) == []


def test_a_thread_that_a_step_leaves_running_holds_nothing_up(flows):
    flows.python_job("litter", "import threading; threading.Timer(600, print).start()")
    flows.workflow("tasks: {a: {job: litter.yaml, timeout: 2m}}")
    run = run_workflow(flows.flow).record
    assert (run.state, run.seconds < 120) == ("succeeded", True)


def test_tasks_run_side_by_side(flows):
    for own, other in ("ab", "ba"):
        flows.python_job(
            own, f"pathlib.Path('{own}').touch()\n    while not os.path.exists('{other}'): time.sleep(0.05)"
        )
    flows.workflow("tasks: {a: {job: a.yaml, timeout: 2m}, b: {job: b.yaml, timeout: 2m}}")
    assert flows.outcome() == (0, {"a": "succeeded", "b": "succeeded"})


def test_a_run_in_format_1_can_be_resumed_and_a_newer_format_is_refused(flows, started):
    shutil.copytree(HERE / "stored" / "format_1", home := flows.workspace / "workflows" / "flow")
    daily = "check: {path: good.csv, rules: rules.dqdl, dataset: '${day}'}"
    flows.workflow(f"parameters: {{day: mon}}\ntasks: {{a: {{GOOD}}, b: {{{daily}, after: a}}}}")
    assert [(run["state"], run["tasks"][1]["state"]) for run in flows.runs()] == [("stopped", "stopped")]
    assert (flows.outcome("resume")[0], started) == (0, ["b"])
    next(home.glob("runs/*/run.json")).write_text('{"format": 99}')
    assert "newer dqdl" in flows.dqdl("workflow", "runs", flows.flow)[2]


def test_a_killed_run_does_not_seem_to_go_on_during_the_next(flows, started):
    shutil.copytree(HERE / "stored" / "format_1", flows.workspace / "workflows" / "flow")
    seen = []
    run_workflow(flows.workflow("tasks: {a: {GOOD}}"), listener=lambda task: seen.append(flows.runs()))
    assert [run["state"] for run in seen[0]] == ["running", "stopped"]


def test_the_example_crawls_halts_alerts_and_recovers():
    demo = HERE.parents[1] / "examples" / "nightly" / "demo.py"
    printed = subprocess.run([sys.executable, demo], capture_output=True, text=True, check=True).stdout
    steps = ["workflow nightly failed", "exit status 1", "workflow nightly recovered", "4 rows loaded", "exit status 0"]
    assert (places := list(map(printed.index, steps))) == sorted(places)


def test_a_task_ends_with_a_parent_that_is_killed(flows, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    flows.python_job("hang", "os.system('mkdir busy; exec sleep 90')")
    flows.workflow("tasks: {hang: {job: hang.yaml}}")
    with subprocess.Popen(
        [sys.executable, "-m", "dqdl_cli", "workflow", "run", flows.flow], stderr=subprocess.PIPE
    ) as parent:
        wait_until((flows.folder / "busy").exists)
        parent.kill()
        parent.communicate(timeout=60)  # the pipe stays open while any process of the task lives
    wait_until(lambda: not Home("hang", flows.folder).is_running())
    assert (list(scratch.iterdir()), flows.runs()[0]["state"]) == ([], "stopped")


def test_jobs_and_checks_see_the_time_that_is_given(flows, started):
    flows.write("good.csv", "id,day\n1,2025-03-01\n")
    flows.write("rules.dqdl", 'Rules = [DataFreshness "day" < 2 days]')
    steps = "steps: {g: {input: a, check: {rules: rules.dqdl}}}"
    flows.define(f"sources: {{a: good.csv}}\n{steps}\ntargets: {{t: {{input: g, path: out}}}}")
    flows.workflow("tasks: {audit: {GOOD}, load: {job: job.yaml}}")
    assert flows.outcome("run", "--now", "2025-03-09") == (1, {"audit": "halted", "load": "halted"})
    assert flows.outcome("resume", "--now", "2025-03-02") == (0, {"audit": "succeeded", "load": "succeeded"})
