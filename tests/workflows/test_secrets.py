"""A workflow keeps only those values for a resume that cannot be secrets, or that its records show anyway."""

import pytest

from tests.workflows.project import GOOD, SECRET

JOB = """
parameters: {pepper: null, day: null, since: null, least: 0}
sources: {a: '${day}.csv'}  # ${pepper} is no part of it
steps: {s: {input: a, filter: "total > :least and :pepper <> :since"}}
targets: {t: {input: s, path: out}}
"""


@pytest.mark.parametrize(("name", "passed"), [("pepper", ""), ("spice", ", parameters: {pepper: 'x${spice}'}")])
def test_a_secret_that_nothing_marks_is_not_stored(flows, started, name, passed):
    flows.write("load.yaml", JOB)
    declared = f"{name}: null, day: null, since: null, least: 0"
    flows.workflow(f"parameters: {{{declared}}}\ntasks: {{load: {{job: load.yaml{passed}}}}}")
    secret, others = ("-p", f"{name}={SECRET}"), ("-p", "day=tue", "-p", "since=2025-03-01", "-p", "least=2")
    assert flows.outcome("run", *secret, *others)[0] == 2
    flows.write("tue.csv", GOOD)
    status, _, err = flows.dqdl("workflow", "resume", flows.flow)
    assert (status, err.strip().endswith(f"resume with --param {name}=VALUE")) == (2, True)
    assert flows.outcome("resume", *secret)[0] == 0
    assert (flows.ids("out"), SECRET.encode() in flows.stored_bytes()) == ([1], False)
