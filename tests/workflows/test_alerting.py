import json
import re
from datetime import UTC, datetime

import pytest

from catalog_adapter.workflows import load_workflow, run_workflow
from catalog_adapter.workflows.execution import Stop
from catalog_adapter.workflows.overview import stored_pipelines
from catalog_adapter.workflows.runner import carry_out
from catalog_adapter.workflows.state import WorkflowFolder, WorkflowHome
from catalog_adapter.workflows.triggers import Triggers
from tests.workflows.project import BAD, GOOD

ALERTED = "name: nightly\nalerts: {webhook_env: HOOK}\non_files: {path: good.csv, settle: 0}\n"


def test_a_refusal_is_told_once_for_each_cause_and_so_is_the_recovery(flows, started, receiver):
    for task in ("job: gone.yaml", "job: gone.yaml", "jbo: gone.yaml", "GOOD"):
        flows.workflow(ALERTED + f"tasks: {{a: {{{task}}}}}")
        assert flows.dqdl("workflow", "run", flows.flow)[0] == (0 if task == "GOOD" else 2)
    gone, misspelt, recovery = receiver.texts
    assert gone.startswith("dqdl workflow nightly failed: it could not run")
    assert "flow.yaml:4: there is no file" in gone
    assert 'unknown key "jbo"' in misspelt
    assert "nightly recovered" in recovery


def test_a_refusal_that_was_not_delivered_is_told_again(flows, receiver):
    receiver.answers.append(404)
    flows.workflow(ALERTED)
    assert [flows.dqdl("scheduler", "run", "--once", flows.flow)[0] for _ in range(3)] == [2, 2, 2]
    assert len(receiver.texts) == 2


def test_a_workflow_hears_that_another_ones_mistake_keeps_the_scheduler_down(flows, receiver):
    flows.workflow(ALERTED + "tasks: {a: {GOOD}}")
    status, _, err = flows.dqdl("scheduler", "run", flows.write("other.yaml", "tasks: ["), flows.flow)
    assert (status, "not valid YAML" in err) == (2, True)
    assert ["other.yaml:1: this is not valid YAML" in text for text in receiver.texts] == [True]


def test_a_run_that_finds_the_last_one_still_going_is_told(flows, receiver):
    flows.workflow(ALERTED + "tasks: {a: {GOOD}}")
    with WorkflowHome("nightly", flows.folder).locked():
        assert flows.dqdl("workflow", "run", flows.flow)[0] == 2
    assert ["already running" in text for text in receiver.texts] == [True]


def test_a_stopped_run_is_told_unless_a_scheduler_will_resume_it(flows, receiver):
    flows.workflow(ALERTED + "tasks: {a: {GOOD}}")
    (stop := Stop()).request()
    assert (Triggers(load_workflow(flows.flow)).poll(datetime.now(UTC), stop).record.state, receiver.texts) == (
        "stopped",
        [],
    )
    assert run_workflow(flows.flow, stop=stop).record.state == "stopped"
    assert ["failed: 1 not started" in text for text in receiver.texts] == [True]


def test_a_fault_while_the_scheduler_is_stopping_is_still_a_fault(flows, started, receiver):
    workflow, stop = load_workflow(flows.workflow(ALERTED + "tasks: {a: {BROKEN}}")), Stop()
    (home := WorkflowHome("nightly", flows.folder)).runs.mkdir(parents=True)
    run = carry_out(workflow, WorkflowFolder.create(home), "schedule", stop, lambda task: stop.request(60))
    assert run.record.state == "failed"
    assert ["does not exist" in text for text in receiver.texts] == [True]


def test_a_mistake_in_the_rules_is_told_without_their_text(flows, started, receiver):
    flows.write("rules.dqdl", "Rules = [RowCuont > 0]")
    run_workflow(flows.workflow(ALERTED + "tasks: {a: {GOOD}}"))
    assert receiver.texts[0].splitlines()[1] == 'a: rules.dqdl:1: unknown rule type "RowCuont"'


def test_the_scheduler_names_options_as_the_command_does(flows, started, receiver):
    flows.gated()
    flows.deliver("1", 1)
    flows.load()
    flows.deliver("1", 2)
    flows.dqdl("scheduler", "run", "--once", flows.workflow(ALERTED + "tasks: {a: {job: job.yaml}}"))
    assert "Run with --on-change replace to load the new rows" in receiver.texts[0]


def test_a_workflow_tells_how_many_rows_it_quarantined(flows, started, receiver):
    flows.gated()
    flows.deliver("1", *range(7), bad=(1, 2, 3))
    run_workflow(flows.workflow("alerts: {webhook_env: HOOK, on: [quarantine]}\ntasks: {a: {job: job.yaml}}"))
    assert receiver.texts[0].splitlines()[0].endswith("quarantined rows: 3 rows quarantined; tasks: 1 succeeded")


def told(flows, receiver, *words):
    """Run the workflow, or else a command, and return the verb of its alert."""
    before = len(receiver.texts)
    flows.dqdl(*(words if words[:1] == ("check",) else ("workflow", "run", flows.flow, *words)))
    return "".join(text.partition(":")[0].split()[-1] for text in receiver.texts[before:])


def test_a_job_that_halted_recovers_by_passing_and_not_by_another_tasks_pass(flows, started, receiver):
    flows.gated()
    flows.workflow(ALERTED + "tasks: {load: {job: job.yaml}, audit: {GOOD}}")
    flows.deliver("1", 1)
    assert told(flows, receiver) == ""
    flows.deliver("2", 2, bad=[2])
    assert told(flows, receiver) == "failed"
    next(flows.folder.glob("*/2.csv")).unlink()
    assert (told(flows, receiver), flows.runs()[-1]["state"]) == ("", "succeeded")
    flows.deliver("3", 3)
    assert told(flows, receiver) == "recovered"


@pytest.mark.parametrize("mended", ["a: {GOOD}, b: {BROKEN, after: {a: failed}}", "other: {GOOD}"])
def test_a_task_that_is_gone_or_no_longer_needed_holds_up_no_recovery(flows, started, receiver, mended):
    flows.workflow(ALERTED + "tasks: {a: {BAD}, b: {BROKEN, after: {a: failed}}}")
    assert told(flows, receiver) == "failed"
    flows.workflow(ALERTED + f"tasks: {{{mended}}}")
    assert told(flows, receiver) == "recovered"


def test_a_workflow_recovers_in_the_same_region_on_a_day_that_is_no_older(flows, started, receiver):
    check = "{check: {path: '${region}-${day}.csv', rules: rules.dqdl}}"
    flows.workflow(ALERTED + f"parameters: {{region: eu, day: null}}\ntasks: {{a: {check}}}")

    def night(region, day, content=GOOD):
        flows.write(f"{region or 'eu'}-2025-01-0{day}.csv", content)
        verb = told(flows, receiver, f"--param=day=2025-01-0{day}", *([f"--param=region={region}"] if region else []))
        return verb, stored_pipelines(flows.folder, 40).listed()[0].is_failing

    assert [night("eu", 2, BAD), night("us", 2), night("eu", 1)] == [("failed", True), ("", True), ("", True)]
    assert [night("us", 3, BAD), night(None, 3)] == [("failed", True), ("recovered", True)]
    assert night("us", 4) == ("recovered", False)
    assert "with day=2025-01-04, region=us\nhad failed: with day=2025-01-03, region=us" in receiver.texts[-1]


def test_a_failure_that_an_older_version_noted_recovers(flows, started, receiver):
    flows.workflow(ALERTED + "parameters: {n: null}\ntasks: {a: {check: {path: '${n}.csv', rules: rules.dqdl}}}")
    assert told(flows, receiver, "--param=n=bad") == "failed"
    workspace = WorkflowHome("nightly", flows.folder).workspace.path
    for path in (*workspace.glob("alerts/*.json"), *workspace.rglob("run.json")):
        stored = json.loads(path.read_text())
        path.write_text(json.dumps({key: stored[key] for key in stored.keys() - {"open", "variant", "period"}}))
    assert told(flows, receiver, "--param=n=good") == "recovered"
    assert not stored_pipelines(flows.folder, 40).listed()[0].is_failing


@pytest.fixture
def shop(flows, monkeypatch):
    monkeypatch.chdir(flows.folder)
    for place, content in {
        "orders/day=2025-01-01": GOOD,
        "orders/day=2025-01-02": BAD,
        "orders/day=2025-01-03": GOOD,
        "shops": "town\nx\n",
    }.items():
        (flows.folder / "lake" / place).mkdir(parents=True)
        flows.write(f"lake/{place}/a.csv", content)
    assert flows.dqdl("catalog", "crawl", "lake", "--database", "shop")[0] == 0


@pytest.mark.parametrize("part", ["--partition=day=2025-01-0{}", "--where=day = '2025-01-0{}'"])
def test_an_older_partition_is_no_recovery(flows, shop, receiver, part):
    command = "check", "shop.orders", "--rules=rules.dqdl", "--webhook-env=HOOK"
    assert [told(flows, receiver, *command, part.format(day)) for day in (2, 1, 3)] == ["failed", "", "recovered"]
    assert re.search(r"2025-?01-?03\nhad failed: .*2025-?01-?02", receiver.texts[1])


def test_other_rows_are_no_recovery(flows, shop, receiver):
    command = "check", "shop.orders", "--rules=rules.dqdl", "--webhook-env=HOOK", "--where"
    assert [told(flows, receiver, *command, rows) for rows in ("id = 1", "total = 5")] == ["failed", ""]


def test_a_later_number_is_a_recovery_and_a_persons_date_is_not_told(flows, shop, receiver):
    command = "check", "shop.orders", "--rules=rules.dqdl", "--webhook-env=HOOK", "--where"
    filters = [f"abs(total) = {each} and day != '1984-03-07'" for each in (777, 5)]
    assert [told(flows, receiver, *command, rows) for rows in filters] == ["failed", "recovered"]
    assert "1984" not in "".join(text.partition("\n")[2] for text in receiver.texts)


def test_a_database_that_cannot_be_checked_is_told_and_recovers_when_its_failed_table_passes(flows, shop, receiver):
    def night():
        return told(flows, receiver, "check", "shop", "--rules=rules", "--webhook-env=HOOK")

    assert (night(), "could not run" in receiver.texts[0]) == ("failed", True)
    (flows.folder / "rules").mkdir()
    assert night() == "failed"
    flows.write("rules/shops.dqdl", "Rules = [RowCount > 0]")
    assert night() == "recovered"
    orders = flows.write("rules/orders.dqdl", "Rules = [RowCount = 0]")
    assert night() == "failed"
    orders.unlink()
    assert night() == ""
    orders.write_text("Rules = [RowCount > 0]")
    assert night() == "recovered"
