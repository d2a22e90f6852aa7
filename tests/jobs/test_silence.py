"""A delivery that never comes is a failure, and alerts tell only what is so."""

from datetime import datetime

import pytest

from tests.workflows.project import Receiver

ALERTS = "alerts: {webhook_env: HOOK}"


@pytest.fixture
def receiver(monkeypatch):
    with Receiver() as receiver:
        monkeypatch.setenv("HOOK", receiver.address)
        yield receiver


def at(day, hour=2):
    return datetime(2025, 3, day, hour)


def test_a_source_that_stays_silent_is_late_until_something_comes(project, receiver):
    project.gated(source="expect_within: 26h", extra=ALERTS)
    project.deliver("a", 1)
    assert [project.run(now=now).exit_status for now in (at(1), at(2), at(2, 4), at(2, 5))] == [0, 0, 0, 1]
    status, output, _ = project.command("run", "--now", "2025-03-03")
    assert (status, 'load late: nothing new has come in "inbox" since 2025-03-01 02:00 UTC' in output) == (1, True)
    project.deliver("b", 2)
    project.load(now=at(4))
    assert [text.split(":")[0] for text in receiver.texts] == ["dqdl job load failed"] * 2 + ["dqdl job load recovered"]


def test_a_source_that_never_delivers_is_late_from_the_first_run_on(project):
    project.gated(source="expect_within: 1d")
    assert [project.run(now=at(day)).record.state for day in (1, 2, 3)] == ["succeeded", "succeeded", "late"]


def test_one_source_is_loaded_while_another_is_late(project):
    project.define("""
        sources: {a: {path: in/a, bookmark: true}, b: {path: in/b, bookmark: true, expect_within: 1h}}
        targets: {one: {input: a, path: out/clean}, two: {input: b, path: out/b}}
        """)
    project.deliver("a/1", 1)
    project.deliver("b/1", 1)
    project.load(now=at(1))
    project.deliver("a/2", 2)
    run = project.run(now=at(2))
    assert (run.exit_status, run.record.loaded, project.ids()) == (1, 1, [1, 2])


def test_a_recovery_is_told_only_once_a_gate_has_passed(project, receiver):
    project.gated(extra=ALERTS)
    bad = project.write("in/mon.csv", "id,part,total\n,a,1\n")
    run = project.run()
    bad.unlink()
    project.load()
    (failure,) = receiver.texts
    assert 'delivery 1 halted: "in/mon.csv"' in failure
    assert "report: " in failure and f"{run.record.id}/index.html" in failure
    project.deliver("tue", 1)
    project.load()
    assert "recovered" in receiver.texts[1]


@pytest.mark.parametrize(("events", "told"), [("[failure, warn]", 1), ("[failure]", 0)])
def test_a_warning_can_alert(project, receiver, events, told):
    rules = 'Rules = [RowCount > 1 labels=["on_fail"="warn"]]'
    project.gated(rules=rules, extra=f"alerts: {{webhook_env: HOOK, on: {events}}}")
    for name, ids in (("a", [1]), ("b", [2, 3])):
        project.deliver(name, *ids)
        project.load()
    assert ["has warnings" in text and "WARN RowCount &gt; 1" in text for text in receiver.texts] == [True] * told


@pytest.mark.parametrize(("name", "text"), [("rules.dqdl", "Rules = [IsComplet]"), ("job.yaml", "name: [")])
def test_a_job_that_cannot_start_leaves_a_failed_run(loaded, name, text):
    loaded.write(name, text)
    assert loaded.command("run")[0] == 2
    first, second = loaded.command("runs")[1].splitlines()[1:]
    assert ("succeeded" in first, "failed" in second, "it could not start: " in second) == (True, True, True)


def test_files_with_no_rows_do_not_end_a_silence(project):
    project.copying("path: out/clean", source="{path: in, bookmark: true, expect_within: 26h}")
    statuses = []
    for day, ids in ((1, [1]), (2, []), (3, [])):
        project.deliver(f"d{day}", *ids)
        statuses.append(project.run(now=at(day)).exit_status)
    assert statuses == [0, 0, 1]
