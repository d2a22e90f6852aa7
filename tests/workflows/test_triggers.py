import json
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from uuid import uuid4

import pytest

from catalog_adapter.workflows import load_workflow
from catalog_adapter.workflows.scheduler import Scheduler
from catalog_adapter.workflows.state import WorkflowHome
from catalog_adapter.workflows.triggers import Triggers
from tests.helpers import wait_until

START = datetime(2025, 3, 3, 6, tzinfo=UTC)
DAILY = "schedule: 30 6 * * *"
DAY = 24 * 60


@pytest.fixture
def poll(flows, started):
    """Gives the cause of the run, if one started. Each poll is a new scheduler's, as after a restart."""

    def at(minutes, start=START):
        run = Triggers(load_workflow(flows.flow)).poll(start + timedelta(minutes=minutes))
        return None if run is None else run.record.trigger

    return at


def define(flows, triggers, task="GOOD"):
    flows.workflow(f"{triggers}\ntasks: {{a: {{{task}}}}}")


@pytest.mark.parametrize("task", ["GOOD", "BROKEN"])
def test_a_firing_runs_once_even_if_it_fails_or_the_clock_is_set_back(flows, poll, task):
    define(flows, DAILY, task)
    causes = [poll(minutes) for minutes in (0, 29.9, 30, 30, 31, 20, 30, DAY + 31)]
    assert causes[2::5] == ["schedule, for 2025-03-03 06:30 UTC", "schedule, for 2025-03-04 06:30 UTC"]
    assert causes.count(None) == 6


@pytest.mark.parametrize(("night", "fired"), [("2025-03-30T00:00Z", 60), ("2025-10-26T00:00Z", 30)])
def test_a_night_when_the_clocks_change_has_one_run(flows, poll, night, fired):
    define(flows, "schedule: 30 2 * * *\ntimezone: Europe/Berlin")
    assert [minutes for minutes in range(0, 180, 15) if poll(minutes, datetime.fromisoformat(night))] == [fired]


def test_a_poll_with_the_clock_far_ahead_stops_no_later_firing(flows, poll, caplog):
    define(flows, DAILY)
    fired = [minutes for minutes in (0, 365 * DAY, 10, 30, 31, DAY + 30) if poll(minutes)]
    assert (fired, caplog.text.count("the clock has gone back")) == ([365 * DAY, 30, DAY + 30], 1)


def test_a_file_that_was_seen_with_the_clock_far_ahead_still_arrives(flows, poll):
    define(flows, "on_files: {path: good.csv, settle: 30s}")
    assert [poll(365 * DAY), poll(0), poll(1)] == [None, None, "1 new file"]


def test_missed_firings_make_one_run_or_none(flows, poll):
    define(flows, DAILY)
    assert [poll(0), poll(3 * DAY), poll(3 * DAY + 1)] == [None, "schedule, missed since 2025-03-03 06:30 UTC", None]
    define(flows, DAILY + "\nmissed: skip")
    assert [poll(6 * DAY), poll(9 * DAY + 33)] == [None, "schedule, for 2025-03-12 06:30 UTC"]


def test_a_new_or_changed_schedule_has_missed_nothing(flows, poll):
    define(flows, DAILY)
    assert poll(60) is None
    define(flows, "schedule: 0 8 * * *")
    assert poll(600) is None


@contextmanager
def scheduler_process(flows):
    log = flows.folder / f"{uuid4()}.log"
    command = [sys.executable, "-m", "dqdl_cli", "scheduler", "run", flows.flow, "--poll", "0.02s"]
    with log.open("w") as stream, subprocess.Popen(command, stderr=stream) as process:
        try:
            wait_until(lambda: "watching" in log.read_text())
            yield process
        finally:
            process.kill()


def test_two_scheduler_processes_share_each_firing(flows):
    flows.python_job("load", "pass")
    flows.workflow(DAILY + "\non_files: {path: in, settle: 0}\ntasks: {a: {job: load.yaml}}")
    Triggers(load_workflow(flows.flow)).poll(START)
    with scheduler_process(flows) as first, scheduler_process(flows) as second:
        wait_until(lambda: [run["state"] for run in flows.runs()] == ["succeeded"])
        flows.write("new.csv", "1").rename(flows.folder / "in")
        wait_until(lambda: [run["state"] for run in flows.runs()] == ["succeeded"] * 2)
        for each in (first, second):
            each.terminate()
        assert [first.wait(60), second.wait(60)] == [0, 0]
    assert [run["trigger"].partition(",")[0] for run in flows.runs()] == ["1 new file", "schedule"]
    assert flows.ids("out/load") == [1, 1]


@pytest.mark.soak
def test_a_second_scheduler_takes_over_the_run_of_one_that_is_killed(flows):
    flows.python_job("load", "if not os.path.exists('busy'): os.mkdir('busy'); time.sleep(600)")
    flows.workflow("on_files: {path: good.csv, settle: 0}\ntasks: {a: {job: load.yaml}}")
    with scheduler_process(flows) as first:
        wait_until((flows.folder / "busy").exists)
        with scheduler_process(flows):
            first.kill()
            wait_until(lambda: flows.runs()[0]["state"] == "succeeded")
    assert ([run["attempts"] for run in flows.runs()], flows.ids("out/load")) == ([2], [1])


def test_schedulers_that_started_before_and_after_an_edit_lose_no_firing(flows, started):
    schedulers = []
    for schedule in ("schedule: 0 8 * * *", DAILY):
        define(flows, schedule)
        schedulers.append(Scheduler([load_workflow(flows.flow)], clock=lambda: now))
    for minutes in (0, 29, 31, 32):
        now = START + timedelta(minutes=minutes)
        assert [each.run_once() for each in schedulers] == [0, 0]
    assert started == ["a"]


def test_a_bad_edit_is_told_and_the_firing_waits_until_it_is_mended(flows, started, receiver):
    define(flows, triggers := "on_files: {path: good.csv, settle: 0}\nalerts: {webhook_env: HOOK}")
    scheduler = Scheduler([load_workflow(flows.flow)])
    flows.workflow("tasks: [")
    assert [scheduler.run_once(), scheduler.run_once(), started] == [2, 2, []]
    define(flows, triggers)
    assert (scheduler.run_once(), started) == (0, ["a"])
    refusal, recovery = receiver.texts
    assert ("flow.yaml:1: this is not valid YAML" in refusal, "recovered" in recovery) == (True, True)


def test_a_firing_waits_for_a_run_that_was_started_by_hand(flows, poll):
    define(flows, DAILY)
    poll(0)
    with WorkflowHome("flow", flows.folder).locked():
        assert poll(30) is None
    assert [poll(31), poll(32)] == ["schedule, for 2025-03-03 06:30 UTC", None]


def test_a_run_that_lost_its_scheduler_is_resumed_from_format_1(flows, poll, started):
    shutil.copytree(Path(__file__).parent / "stored" / "format_1", flows.workspace / "workflows" / "flow")
    flows.workflow(DAILY + "\ntasks: {a: {GOOD}, b: {GOOD, after: a}}")
    assert [poll(31), poll(32)] == ["schedule, for 2025-03-03 06:30 UTC", None]
    assert (started, len(flows.runs())) == (["b"], 1)


def test_a_file_arrives_once_it_has_stopped_growing_and_again_if_it_changes(flows, poll):
    define(flows, "on_files: {path: in, settle: 1m}")
    assert poll(0) is None
    flows.write("in/a.csv", "1")
    flows.write("in/.hidden", "1")
    assert poll(1) is None
    flows.write("in/a.csv", "12")
    assert [poll(2), poll(2.9), poll(3), poll(9)] == [None, None, "1 new file", None]
    flows.write("in/a.csv", "123")
    assert [poll(10), poll(11)] == [None, "1 new file"]


def test_a_batch_ends_by_count_or_by_window(flows, poll):
    define(flows, "on_files: {path: in/*.csv, settle: 0, count: 3, window: 10m}")

    def deliver(name, minutes):
        flows.write(f"in/{name}", "1")
        return poll(minutes)

    causes = [deliver(name, minutes) for minutes, name in enumerate(["a.csv", "b.txt", "c.csv", "d.csv", "e.csv"])]
    assert causes == [None, None, None, "3 new files", None]
    assert [deliver("f.csv", 13), poll(14), poll(60)] == [None, "2 new files", None]


def test_a_growing_file_holds_up_the_batch(flows, poll):
    define(flows, "on_files: {path: in, settle: 1m}")
    flows.write("in/whole.csv", "1")
    for minutes in (0, 1, 60):
        flows.write("in/growing.csv", "1" * (minutes + 1))
        assert poll(minutes) is None
    assert poll(61) == "2 new files"


def test_a_steady_stream_does_not_hold_it_up_for_ever(flows, poll):
    define(flows, "on_files: {path: in, settle: 1m, window: 0}")
    causes = []
    for minutes in (0, 8, 16):
        flows.write(f"in/{minutes}.csv", "1")
        causes.append(poll(minutes))
    assert [*causes, poll(17)] == [None, None, "2 new files", "1 new file"]


def test_files_arrive_in_s3(flows, poll, bucket):
    define(flows, f"on_files: {{path: 's3://{bucket.name}/in', settle: 0}}")
    assert poll(0) is None
    bucket.put_object(Key="in/a.csv", Body=b"1")
    assert [poll(1), poll(2)] == ["1 new file", None]


def test_damaged_state_is_told_once_and_stops_no_other_workflow(flows, started, receiver):
    define(flows, DAILY + "\nalerts: {webhook_env: HOOK}")
    flows.write(flows.workspace / "workflows" / "flow" / "triggers.json", "{")
    other = flows.write("other.yaml", "on_files: {path: good.csv, settle: 0}\ntasks: {b: {crawl: {path: good.csv}}}")
    scheduler = Scheduler([load_workflow(flows.flow), load_workflow(other)])
    assert [scheduler.run_once(), scheduler.run_once(), started] == [2, 2, ["b"]]
    assert ["is damaged" in text for text in receiver.texts] == [True]


def test_the_next_firings_are_listed_in_the_workflows_zone(flows):
    define(flows, DAILY + "\ntimezone: America/New_York")
    out = flows.dqdl("scheduler", "next", flows.flow, "--now", "2025-03-08", "--count", 2, "--format", "json")[1]
    assert [each["time"] for each in json.loads(out)] == ["2025-03-08T06:30:00-05:00", "2025-03-09T06:30:00-04:00"]


def test_the_scheduler_refuses_what_it_could_not_tell_apart_or_start(flows):
    define(flows, DAILY)
    assert "two workflows" in flows.dqdl("scheduler", "run", flows.flow, flows.flow)[2]
    define(flows, "")
    assert 'neither "schedule" nor "on_files"' in flows.dqdl("scheduler", "run", flows.flow)[2]


@pytest.mark.parametrize(("grace", "state", "resumed"), [("2m", "succeeded", ["b"]), ("0.1s", "stopped", ["a", "b"])])
@pytest.mark.soak
def test_sigterm_stops_it_cleanly_and_the_next_one_goes_on(flows, started, grace, state, resumed):
    go = flows.folder / "go"
    flows.python_job(
        "slow", f"os.mkdir(f'busy{{os.getpid()}}')\n    while not os.path.exists(r'{go}'): time.sleep(0.05)"
    )
    flows.workflow("on_files: {path: good.csv, settle: 0}\ntasks: {a: {job: slow.yaml}, b: {GOOD, after: a}}")
    command = [sys.executable, "-m", "dqdl_cli", "scheduler", "run", flows.flow, "--grace", grace]
    with subprocess.Popen(command) as scheduler:
        try:
            wait_until(lambda: any(flows.folder.glob("busy*")))
            scheduler.send_signal(signal.SIGTERM)
            if state == "succeeded":
                go.touch()
            assert scheduler.wait(60) == 0
        finally:
            scheduler.kill()
    assert [task["state"] for task in flows.runs()[0]["tasks"]] == [state, "waiting"]
    flows.python_job("slow", "pass")
    assert flows.dqdl("scheduler", "run", "--once", flows.flow)[0] == 0
    assert (started, [run["state"] for run in flows.runs()]) == (resumed, ["succeeded"])


def test_the_scheduler_says_how_often_it_looks(flows, monkeypatch, caplog):
    define(flows, DAILY)
    monkeypatch.setattr(Scheduler, "run", lambda self, poll_seconds: None)
    flows.dqdl("scheduler", "run", flows.flow, "--poll", "1")
    assert "watching flow, every 60 s" in caplog.messages
