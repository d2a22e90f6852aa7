import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from catalog_adapter import jobs
from dqdl import UsageError
from dqdl_cli.main import main

START = "sources: {a: a.csv}\n"
END = "targets: {t: {input: a, path: out}}\n"
BOMB = "a0: &a0 [x, x, x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}x]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("text", "line", "problem"),
    [
        (f"{START}retrys: 1\n{END}", 2, 'did you mean "retries"'),
        (f"{START}targets:\n  t:\n    input: a\n    path: out\n    partition: [x]", 6, 'did you mean "partition_by"'),
        (f"{START}targets:\n  t: {{input: a, path: out, format: parqet}}", 3, 'did you mean "parquet"'),
        (f"{START}{END}{END}", 3, '"targets" is given twice'),
        (f"{START}retries: 010\n{END}", 2, "expected a whole number"),
        (f"{START}retries: 11\n{END}", 2, "the most that this can be is 10"),
        (f"{START}timeout: soon\n{END}", 2, "a time such as"),
        (f"name: ../up\n{START}{END}", 1, "expected a name"),
        (f"{START}steps:\n\tx: 1", 3, "not valid YAML"),
        (f"{START}name: !!python/name:os.system x\n{END}", 2, "tags are not supported"),
        (f"{START}steps: &x\n  s: *x", 2, "too large or too deep"),
        (f"{START}targets:\n  t: {{path: out}}", 3, '"input" is missing'),
        (f"{START}steps:\n  A: {{input: a, select: x}}\n{END}", 3, "already the name"),
        (f"{START}targets:\n  t: {{input: a, path: 'out/${{day}}'}}", 3, 'unknown parameter "day"'),
        (f"{START}targets:\n  t: {{input: a, path: o, key: k, on_duplicate: quarantine}}", 3, "nowhere to go"),
        (f"{START}steps:\n  s: {{input: a, select: x, drop: y}}\n{END}", 3, "exactly one transform"),
        (f"{START}steps:\n  s: {{input: aa, select: x}}\n{END}", 3, 'no source or step "aa"'),
        (f"{START}steps:\n  s: {{sql: select * from b}}\n{END}", 3, 'no source or step "b"'),
        (f"{START}steps:\n  s: {{sql: select x, y from a}}\n{END}", 3, "needs quotes"),
        (f"{START}steps:\n  s:\n    sql: select '${{x}}' from a\n{END}", 4, "write :x"),
        (f"{START}steps:\n  s: {{sql: drop table a}}\n{END}", 3, "must be a query"),
        (f"{START}steps:\n  s: {{input: a, filter: 1=1) union (select 1}}\n{END}", 3, "syntax error"),
        (f"{START}steps:\n  s: {{input: s, select: x}}\n{END}", 3, "form a cycle"),
        (f"{START}steps:\n  s: {{input: a, check: none.dqdl}}\n{END}", 3, "cannot read"),
        (f"{START}steps:\n  s: {{input: a, check: q.dqdl}}\n{END}", 3, "nowhere to go"),
        (f"{START}steps:\n  s: {{input: a, apply_mapping: {{x: {{type: strng}}}}}}\n{END}", 3, '"string"'),
        (f"sources:\n  a: {{path: 'postgresql://me:hunter2@h/d?table=t', bookmark: true}}\n{END}", 2, "bookmark_keys"),
    ],
)
def test_a_mistake_is_shown_in_its_place_before_anything_runs(project, text, line, problem):
    project.write("q.dqdl", 'Rules = [IsComplete "x" labels=["on_fail"="quarantine"]]')
    project.file.write_text(text)
    status, _, errors = project.command("run")
    assert (status, problem in errors, f"job.yaml:{line}:" in errors) == (2, True, True), errors
    assert "hunter2" not in errors
    assert [path.name for path in project.workspace.glob("jobs/*/*.json")] == []
    assert "failed" in project.command("runs")[1]


def test_a_target_may_share_the_name_of_its_source(project):
    project.deliver("a", 1)
    project.define("sources: {clean: in}\nsteps:\ntargets: {clean: {input: clean, path: out/clean, partition_by: []}}")
    assert [node.name for node in project.load().record.nodes] == ["clean", "clean-target"]
    assert project.ids() == [1]


def test_mistakes_are_reported_together(project):
    project.define(f"nmae: x\n{START}retries: many\n{END}")
    with pytest.raises(jobs.DefinitionError) as raised:
        jobs.load_job(project.file)
    assert [each.line for each in raised.value.diagnostics] == [1, 3]


@pytest.mark.parametrize("content", [b"", b"\xff\x00", b"- a", b"a: \x01", b"[" * 5000, BOMB.encode()], ids=range(6))
def test_what_is_no_job_at_all(project, content):
    project.file.write_bytes(content)
    with pytest.raises(jobs.DefinitionError):
        jobs.load_job(project.file)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_words_stay_words(project, encoding):
    text = """
        parameters: {country: no, zip: 00501, version: 1.10, day: 2025-03-09, at: 12:30, dry: false}
        sources: {a: &shared {path: 2024, null_values: [null, NO], header: no}, b: {<<: *shared, path: é}}
        steps: {s: {input: a, select: [on, 007, null]}}
        targets: {t: {input: s, path: out}}
        """
    project.file.write_text(text, encoding=encoding, newline="\r\n")
    job = jobs.load_job(project.file)
    assert list(map(str, job.parameters.values())) == ["no", "00501", "1.10", "2025-03-09", "12:30", "False"]
    assert job.sources["b"].options == {"header": False, "null_values": ["null", "NO"]}
    assert job.steps["s"].settings == ["on", "007", "null"]


@pytest.mark.parametrize(
    ("given", "problem"),
    [({}, "has no default"), ({"dya": "1"}, 'no parameter "dya"'), ({"day": "1", "n": "x"}, "number")],
)
def test_parameters_are_checked(project, given, problem):
    project.define(f"parameters: {{day: null, n: 1}}\n{START}{END}")
    with pytest.raises(UsageError, match=problem):
        jobs.load_job(project.file, given)


def test_a_mistake_from_python_names_its_key():
    with pytest.raises(jobs.DefinitionError, match=r'sources\.a\.pth: unknown key "pth"; did you mean "path"'):
        jobs.define_job({"name": "x", "sources": {"a": {"pth": "a.csv"}}})


def test_editors_get_a_schema_that_accepts_the_examples(capsys):
    assert main(["job", "schema"]) == 0
    schema = json.loads(capsys.readouterr().out)
    examples = list(Path(__file__).parents[2].glob("examples/*/job.yaml"))
    assert len(examples) >= 3
    for example in examples:
        jsonschema.validate(json.loads(json.dumps(yaml.safe_load(example.read_text()), default=str)), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"sources": {"a": "a.csv"}, "retrys": 1}, schema)
