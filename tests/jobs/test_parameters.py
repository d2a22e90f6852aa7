"""A delivery keeps the parameters of its run, and no secret or data value among them."""

import pytest

from catalog_adapter import jobs, workflows
from catalog_adapter.runtime.parameters import secret_parameters

LIVE = {"to": "live"}


@pytest.fixture
def halted(project):
    project.gated('path: "out/${to}"', extra="parameters: {to: test}")
    project.write("in/a.csv", "id,part,total\n,a,1.5\n")
    assert project.run(parameters=LIVE).record.state == "halted"
    project.deliver("a", 1, 2, 3, bad=[3])
    return project


def test_a_bare_rerun_is_refused_and_changes_nothing(halted):
    assert "came in a run with --param to=live" in halted.refusal()
    assert "--param to=live" in halted.command("deliveries", "--set-aside", "1")[2]
    assert not halted.files()
    assert halted.load(parameters=LIVE).record.parameters["to"].text == "live"
    assert halted.ids("out/live") == [1, 2]
    assert halted.load().record.message == "nothing new"


def test_another_value_may_be_given_even_the_default(halted):
    halted.load(parameters={"to": "test"})
    assert halted.ids("out/test") == [1, 2]
    assert halted.quarantine("release")[0] == 0


def test_a_bare_release_and_a_bare_correction_are_refused(halted):
    halted.load(parameters=LIVE)
    halted.write("rules.dqdl", 'Rules = [IsComplete "id"]')
    assert "--param to=live" in halted.quarantine("release")[2]
    assert jobs.release_quarantine(jobs.load_job(halted.file, LIVE)).succeeded
    halted.deliver("a", 4, 5)
    assert "--param to=live" in halted.refusal(on_change="replace")
    halted.load(parameters=LIVE, on_change="replace")
    assert (halted.ids("out/live"), (halted.folder / "out/test").exists()) == ([4, 5], False)


def test_a_workflows_default_is_a_default_too(halted):
    flow = halted.write("flow.yaml", "parameters: {env: test}\ntasks: {a: {job: job.yaml, parameters: {to: '${env}'}}}")
    assert "--param to=live" in workflows.run_workflow(flow).record.tasks[0].message
    assert workflows.run_workflow(flow, {"env": "live"})
    assert halted.ids("out/live") == [1, 2]


def backlog(project, target):
    """Two nights, each with its own day, of which the first halts. Then the rule is relaxed."""
    project.write("rules.dqdl", "Rules = [RowCount > 2]")
    project.define(f"""
        parameters: {{day: null}}
        sources: {{rows: {{path: in, bookmark: true}}}}
        steps:
          dated: {{input: rows, derive: {{day: ":day"}}}}
          checked: {{input: dated, check: {{rules: rules.dqdl}}}}
        targets: {{copy: {{input: checked, {target}}}}}
        """)
    for day, ids in {"mon": [1, 2], "tue": [3, 4]}.items():
        project.deliver(day, *ids)
        assert project.run(parameters={"day": day}).record.state == "halted"
    project.write("rules.dqdl", "Rules = [RowCount > 0]")


BY_DAY = "path: out, mode: overwrite_partitions, partition_by: day"


@pytest.mark.parametrize(("target", "shown"), [("path: 'out/${day}', mode: overwrite", "mon"), (BY_DAY, "VALUE")])
def test_a_backlog_does_not_overwrite_itself_under_the_last_nights_day(project, target, shown):
    backlog(project, target)
    assert f"came in a run with --param day={shown}" in project.refusal(parameters={"day": "tue"})
    for _ in range(2):
        assert "delivery 2" in project.refusal(parameters={"day": "mon"}, confirm_overwrite=not project.files())
    project.load(parameters={"day": "tue"})
    assert sorted(project.read("out").select("id", "day").rows()) == [(1, "mon"), (2, "mon"), (3, "tue"), (4, "tue")]


@pytest.mark.parametrize(("target", "ids"), [("path: out", [1, 2, 3, 4]), (BY_DAY, [3, 4])])
def test_a_delivery_that_takes_another_value_says_so(project, target, ids):
    backlog(project, target)
    run = project.load(parameters={"day": "tue"}, confirm_overwrite=target == BY_DAY)
    assert ["takes this run's value" in each for each in run.notes["job"]] == [True]
    assert (project.ids("out"), run.record.parameters["day"].digest) == (ids, None)


@pytest.fixture
def by_folder(project):
    """Monday's folder has halted, and Tuesday's run has come."""
    project.define("""
        parameters: {day: null}
        sources: {rows: {path: "in/${day}", bookmark: true}}
        steps: {checked: {input: rows, check: 'Rules = [RowCount > 1]'}}
        targets: {copy: {input: checked, path: out}}
        """)
    project.deliver("mon/a", 1)
    project.deliver("tue/a", 3, 4)
    assert project.run(parameters={"day": "mon"}).record.state == "halted"
    assert "Run with --param day=mon (parameters={'day': 'mon'}), or set it aside" in project.refusal(
        parameters={"day": "tue"}
    )
    return project


def test_a_halted_day_is_not_forgotten_when_the_next_days_folder_is_read(by_folder):
    by_folder.deliver("mon/a", 1, 2)
    assert "Run with --param day=tue" in by_folder.refusal(parameters={"day": "mon"})
    by_folder.load(parameters={"day": "tue"})
    assert by_folder.ids("out") == [1, 2, 3, 4]


@pytest.mark.parametrize("is_removed", [True, False])
def test_a_halted_day_in_another_folder_can_be_given_up(by_folder, is_removed):
    if is_removed:
        (by_folder.folder / "in/mon/a.csv").unlink()
    else:
        assert by_folder.command("deliveries", "--set-aside", "1", "-p", "day=tue")[0] == 0
    by_folder.load(parameters={"day": "tue"})
    assert by_folder.ids("out") == [3, 4]


def test_secrets_and_data_values_are_not_stored(project):
    project.write("in/a.csv", "id,who\n1,Bo\n")
    project.define("""
        parameters: {who: all, word: none}
        sources: {rows: {path: in, bookmark: true}}
        steps:
          theirs: {input: rows, filter: "who = :who"}
          checked: {input: theirs, check: 'Rules = [RowCount > 0]'}
        targets: {copy: {input: checked, path: out}}
        """)
    assert project.run(parameters={"who": "Lovelace"}).record.state == "halted"
    assert "--param who=VALUE" in project.refusal()
    project.file.write_text(project.file.read_text().replace("out", "'postgresql://me:${word}@127.0.0.1:1/a?table=b'"))
    flow = project.write(
        "flow.yaml", "parameters: {it: null}\ntasks: {a: {job: job.yaml, parameters: {word: '${it}'}}}"
    )
    assert not workflows.run_workflow(flow, {"it": "hunter2"})
    assert not any(each in project.stored_bytes() for each in (b"Lovelace", b"hunter2"))


@pytest.mark.parametrize(
    ("text", "values", "secrets"),
    [
        ("postgresql://${a}:${b}@host:${c}/db?table=${d}", {}, {"b"}),
        ("postgresql://${a}@host/db", {"a": "me:word"}, {"a"}),
        ("sc://${a}/;token=${b};user=${c}", {}, {"b"}),
        ("${a}", {"a": "mysql://me:word@host/db", "api_token": "x", "tokens_table": "x"}, {"a", "api_token"}),
    ],
)
def test_a_secret_is_known_by_its_place_or_name(text, values, secrets):
    assert secret_parameters(text, values) == secrets


@pytest.mark.parametrize("limit", [(), ("--timeout", "600")], ids=["in this process", "in a worker"])
def test_each_interface_names_a_runs_option_in_its_own_words(halted, limit):
    assert "with --param to=live, and a default" in "".join(halted.command("run", *limit)[1:])
    assert "(parameters={'to': 'live'}), and a default" in halted.refusal(timeout=600 if limit else None)
