import subprocess
import sys

import pytest

from catalog_adapter.alerts import webhook
from catalog_adapter.alerts.dispatch import send_alerts
from catalog_adapter.alerts.notices import Findings, Incident, Notice
from catalog_adapter.alerts.settings import Alert
from tests.workflows.project import BAD, GOOD, SECRET, shows_bad_value

FAILURE, SUCCESS = Notice("job", "load", False, "halted"), Notice("job", "load", True, "loaded")


def send(notice, **settings):
    send_alerts([Alert("HOOK", **settings)], notice, None)


def check(flows, content, *flags, name="today.csv"):
    if content:
        flows.write(name, content)
    return flows.dqdl(
        "check", flows.folder / name, "--rules", flows.folder / "rules.dqdl", "--webhook-env=HOOK", *flags
    )


def verbs(receiver):
    return [text.partition(":")[0].split()[-1] for text in receiver.texts]


def test_a_check_tells_each_failure_and_the_recovery(flows, receiver):
    assert [check(flows, content)[0] for content in (GOOD, BAD, BAD, GOOD, GOOD)] == [0, 1, 1, 0, 0]
    assert verbs(receiver) == ["failed", "failed", "recovered"]
    assert 'FAIL ColumnValues "total" &gt; 0: 1 of 1 row' in receiver.texts[0]


def test_a_check_that_cannot_run_is_a_failure_and_a_dataset_spans_files(flows, receiver):
    assert check(flows, None, "--dataset", "orders")[0] == 2
    assert check(flows, GOOD, "--dataset", "orders", name="tomorrow.csv")[0] == 0
    assert verbs(receiver) == ["failed", "recovered"]
    assert "does not exist" in receiver.texts[0]


def test_values_are_sent_only_on_request(flows, receiver):
    check(flows, BAD)
    check(flows, BAD, "--webhook-format", "glue")
    check(flows, BAD, "--values")
    assert list(map(shows_bad_value, receiver.bodies)) == [False, False, True]


def test_glues_event(flows, receiver):
    flows.write("rules.dqdl", 'Rules = [ColumnValues "total" > 0, RowCount > 0, ColumnCount = 2, Mean "nope" > 0]')
    flows.write("lake/orders/a.csv", BAD)
    flows.dqdl("catalog", "crawl", flows.folder / "lake" / "orders", "--database", "raw")
    flows.dqdl(
        "check", "raw.orders", f"--rules={flows.folder}/rules.dqdl", "--webhook-env=HOOK", "--webhook-format=glue"
    )
    ((event, detail),) = [(body, body["detail"]) for body in receiver.bodies]
    assert (event["source"], event["detail-type"]) == (
        "aws.glue-dataquality",
        "Data Quality Evaluation Results Available",
    )
    assert (detail["state"], detail["score"], detail["resultId"]) == ("FAILED", 0.5, detail["resultID"])
    assert [detail[f"{p}{o}"] for p in ("rules", "numRules") for o in ("Succeeded", "Failed", "Skipped")] == [
        2,
        1,
        1,
    ] * 2
    assert [detail["context"][key] for key in ("contextType", "databaseName", "tableName")] == [
        "GLUE_DATA_CATALOG",
        "raw",
        "orders",
    ]


def test_users_text_stays_text_and_short(receiver):
    troubles = (Incident("<!channel> <https://a.invalid|b> & @here\nforged"), *[Incident("x" * 9000)] * 50)
    send(Notice("check", "*a*", False, "no", Findings(troubles=troubles)))
    lines = receiver.texts[0].splitlines()
    assert lines[1] == "&lt;!channel&gt; &lt;https://a.invalid|b&gt; &amp; @\N{ZERO WIDTH SPACE}here\\nforged"
    assert (lines[-1], max(map(len, lines)), receiver.bodies[0]["mrkdwn"]) == ("and 41 more", 300, False)


@pytest.mark.parametrize(
    ("answers", "attempts", "warning"),
    [
        ([503, 429], 3, ""),
        ([500] * 9, 3, "answered 500"),
        ([404], 1, "answered 404"),
        ([302], 1, "redirects"),
        ([307], 1, "redirects"),
    ],
)
def test_retries_are_bounded_and_redirects_are_not_followed(receiver, caplog, answers, attempts, warning):
    receiver.answers += answers
    send(FAILURE)
    assert receiver.paths == [f"/{SECRET}"] * attempts
    assert warning in caplog.text if warning else not caplog.text
    assert SECRET not in caplog.text


def test_an_answer_without_end_is_given_up(receiver, caplog, monkeypatch):
    monkeypatch.setattr(webhook, "TOTAL_SECONDS", 0.3)
    receiver.answers.append(None)
    send(FAILURE)
    assert "did not answer in time" in caplog.text


@pytest.mark.parametrize(
    ("address", "warning"),
    [
        ("", "is not set"),
        (SECRET, "does not hold an http"),
        (f"http://127.0.0.1:PORT/{SECRET} x", "does not hold an http"),
        (f"http://127.0.0.1:PORT/{SECRET}", "cannot be reached"),
    ],
)
def test_a_dead_receiver_costs_a_load_nothing(flows, caplog, monkeypatch, closed_port, address, warning):
    monkeypatch.setenv("HOOK", address.replace("PORT", str(closed_port)))
    flows.gated(extra="alerts: {webhook_env: HOOK, on: success}")
    flows.deliver("a", 1, 2)
    status, *printed = flows.command("run")
    assert (status, flows.ids()) == (0, [1, 2])
    assert warning in caplog.text
    assert SECRET not in caplog.text + str(printed) + str(flows.stored_bytes())


def test_a_recovery_that_was_not_delivered_is_told_later(receiver):
    receiver.answers += [200, 404]
    for notice in (FAILURE, SUCCESS, SUCCESS, SUCCESS):
        send(notice)
    assert verbs(receiver) == ["failed", "recovered", "recovered"]


def test_a_job_tells_what_it_is_asked_to(flows, receiver):
    flows.gated(extra="alerts: [{webhook_env: HOOK, on: [failure, recovery, quarantine]}]")
    for name, ids, bad in [("a", [1], []), ("b", [2, 3, 4], [2]), ("c", [5], [5]), ("c", [5], [])]:
        flows.deliver(name, *ids, bad=bad)
        flows.run()
    assert verbs(receiver) == ["rows", "failed", "recovered"]
    assert SECRET.encode() not in flows.stored_bytes()


def test_an_address_in_place_of_a_variable_is_refused_and_not_repeated(flows, capsys):
    with pytest.raises(SystemExit):
        flows.dqdl("check", "good.csv", "--webhook-env", f"https://hooks.invalid/{SECRET}")
    assert "not the address itself" in (err := capsys.readouterr().err)
    assert SECRET not in err


def test_a_plain_check_imports_nothing_for_alerts(flows):
    script = (
        "import sys, dqdl_cli.main as m; m.main(['check', 'good.csv', '--rules', 'rules.dqdl']); print(*sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", script], cwd=flows.folder, capture_output=True, text=True).stdout
    assert "dqdl_cli.check_alerts" in printed
    assert "catalog_adapter.alerts" not in printed


def test_glues_event_names_the_ruleset_and_not_the_dataset(flows, receiver):
    flows.write("lake/orders/a.csv", BAD)
    flows.dqdl("catalog", "crawl", flows.folder / "lake" / "orders", "--database", "raw")
    flows.dqdl("catalog", "rules", "raw.orders", "--save", flows.folder / "rules.dqdl", "--ruleset", "nightly")
    flows.dqdl("check", "raw.orders", "--webhook-env=HOOK", "--webhook-format=glue")
    check(flows, BAD, "--dataset", "orders", "--webhook-format=glue")
    assert [body["detail"]["rulesetNames"] for body in receiver.bodies] == [["nightly"], ["rules"]]
