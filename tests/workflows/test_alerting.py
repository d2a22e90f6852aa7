from datetime import UTC, datetime

from catalog_adapter.workflows import load_workflow, run_workflow
from catalog_adapter.workflows.execution import Stop
from catalog_adapter.workflows.runner import carry_out
from catalog_adapter.workflows.state import WorkflowFolder, WorkflowHome
from catalog_adapter.workflows.triggers import Triggers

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
