"""Whichever part of a run fails, no value of the data reaches a record, an alert or `--no-values` output."""

import io
import json
import shutil
import sqlite3
import string
from contextlib import closing

import polars as pl
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import dqdl
from catalog_adapter import jobs

ALERTS = "alerts: [{webhook_env: HOOK, on: [failure, success]}, {webhook_env: HOOK, format: glue}]"
WORDS = st.text(string.ascii_lowercase, min_size=3, max_size=6).map(lambda tail: f"Qzx{tail}")
NUMBERS = st.integers(10**8, 10**9 - 1).map(lambda number: 7 * 10**13 + number)
STEP = """
import polars as pl

def raises(frame):
    raise ValueError(frame.lazy().collect().rows())

def casts(frame):
    return frame.with_columns(pl.col("word").cast(pl.Int64))

def opens(frame):
    return frame.with_columns(pl.col("word").map_elements(lambda word: open(word).read(), pl.String))

def exits(frame):
    raise SystemExit(frame.lazy().collect()["word"][0])
"""


def damaged_parquet(word, number):
    pl.DataFrame({"word": [word] * 9, "n": [number] * 9}).write_parquet(
        stored := io.BytesIO(), compression="uncompressed"
    )
    return stored.getvalue().replace(word.encode(), word.encode()[:-1] + b"\xff")


def sqlite_view(word, number):
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(f"create view t as select json_extract('{{}}', '{word}') word, {number} n")
        return db.serialize()


SOURCES = {
    "sound": ("in.csv", "word,n\n{word},{number}\n{word}2,1\n{word}2,2\n"),
    "odd value": ("in.csv", "word,n\na,1\nb,2\nc,{word}\nd,{number}\n"),
    "headerless": ("in.csv", "{word} Doe,{word}itis\nJohn Roe,asthma\n"),
    "ragged": ("in.csv", "word,n\na,1\n{word},{number},{word}\nb,2\n"),
    "open quote": ("in.csv", 'word,n\na,1\n"{word},{number}\nb,2\n'),
    "json": ("in.jsonl", '{{"word": "a", "n": 1}}\n{{"word": {word}, "n": {number}}}\n'),
    "xml": ("in.xml", "<rows><row><word>&{word};</word><n>{number}</n></row></rows>"),
    "parquet": ("in.parquet", damaged_parquet),
    "sqlite": ("in.db", sqlite_view),
}
RULES = [
    'ColumnValues "n" > 0',
    'ColumnValues "n" < 5 labels=["on_fail"="quarantine"], IsUnique "word" labels=["on_fail"="warn"]',
    '(ColumnValues "n" < 5) or (Mean "word" > 0), ColumnDataType "word" = "DATE", DataFreshness "word" < 1 days',
    'CustomSql "select max(word) from primary" > 0, CustomSql "select n from primary where word = \'a\'"',
    'CustomSql "select count(*) from primary where raise_error(word) is null" = 0',
    'IsComplete "name", ColumnExists "name", ColumnNamesMatchPattern "^_", ColumnCount = 9, IsComplete "a" where "b"',
]
ANALYZERS = 'Analyzers = [Completeness AllColumns, Distribution "word"]'
STEPS = [
    "check: {rules: rules.dqdl, quarantine: {path: out/rejected}}",
    "select: [name]",
    "derive: {m: cast(word as bigint) + n}",
    "filter: n / 2 > 0",
    "apply_mapping: {word: {to: w, type: int}, n: {to: m, type: tinyint}}",
    'sql: "select cast(word as int) w, n * n * n m from s"',
    *(f"python: 'step.py:{name}'" for name in ("raises", "casts", "opens", "exits")),
]
TARGETS = ["", "key: [word]", "partition_by: [nope]", "format: delta, mode: merge, key: [word]", "format: csv"]

# Each example is a whole run, so shrinking one would take minutes.
canaries = settings(deadline=None, suppress_health_check=list(HealthCheck), phases=[Phase.explicit, Phase.generate])


def prepare(flows, kind, rules, word, number):
    """Return the data's location, in a project with no earlier runs."""
    for folder in (flows.workspace, flows.folder / "out"):
        shutil.rmtree(folder, ignore_errors=True)
    name, content = SOURCES[kind]
    path = flows.folder / name
    path.write_bytes(content(word, number) if callable(content) else content.format(word=word, number=number).encode())
    flows.write("rules.dqdl", f"Rules = [{rules}]\n{ANALYZERS}")
    flows.write("step.py", STEP)
    return f"sqlite:///{path}?table=t" if kind == "sqlite" else str(path)


def assert_absent(flows, receiver, printed, *values):
    places = {"output": str(printed).encode(), "alerts": json.dumps(receiver.bodies).encode()}
    places |= {str(path): path.read_bytes() for path in flows.workspace.rglob("*") if path.is_file()}
    marks = [str(value).lower().encode() for value in values]
    assert [place for place, held in places.items() if any(mark in held.lower() for mark in marks)] == []


@pytest.mark.parametrize("kind", SOURCES)
@settings(canaries, max_examples=12)
@given(st.sampled_from(RULES), st.sampled_from(STEPS), st.sampled_from(TARGETS), st.booleans(), WORDS, NUMBERS)
def test_a_job(flows, receiver, kind, rules, step, target, bookmark, word, number):
    location = prepare(flows, kind, rules, word, number)
    flows.define(
        f"sources: {{s: {{path: '{location}', bookmark: {bookmark and kind != 'sqlite'}}}}}\n"
        f"steps: {{x: {{input: s, {step}}}}}\ntargets: {{t: {{input: x, path: out/t, {target}}}}}\n{ALERTS}"
    )
    jobs.load_job(flows.file)  # raises if the run would fail before it has seen any data
    printed = flows.command("run", "--no-values")
    assert list(flows.workspace.rglob("run.json")), printed
    assert_absent(flows, receiver, printed, word[:-1], number)


@pytest.mark.parametrize("kind", SOURCES)
@settings(canaries, max_examples=6)
@given(st.sampled_from(RULES), st.sampled_from(["text", "json", "junit", "markdown"]), WORDS, NUMBERS)
def test_a_check_and_a_workflow(flows, receiver, started, kind, rules, format, word, number):
    location, page = prepare(flows, kind, rules, word, number), flows.folder / "page.html"
    flags = ["--rules", flows.folder / "rules.dqdl", "--dataset", "d", "--webhook-env", "HOOK", "--html", page]
    printed = [flows.dqdl("check", location, *flags, "--format", format, "--no-values", "-v")]
    printed.append(page.read_text() if page.exists() else "")
    flows.workflow(f"tasks: {{c: {{check: {{path: '{location}', rules: rules.dqdl}}}}}}\n{ALERTS}")
    printed.append(flows.dqdl("workflow", "run", flows.flow, "--no-values"))
    assert started
    assert_absent(flows, receiver, printed, word[:-1], number)


@pytest.mark.parametrize("kind", ["headerless", "xml", "sqlite"])
def test_the_terminal_shows_what_the_record_leaves_out(flows, kind):
    location = prepare(flows, kind, RULES[-1], "Qzxabc", 1)
    assert "Qzxabc" in str(flows.dqdl("check", location, "--rules", flows.folder / "rules.dqdl"))
    steps = "steps: {x: {input: s, select: [name]}}\ntargets: {t: {input: x, path: out}}"
    flows.define(f"sources: {{s: '{location}'}}\n{steps}")
    assert "Qzxabc" in flows.command("run")[2]


@pytest.mark.parametrize("flags", [["--no-values"], ["--format", "json"]])
def test_a_profile_masks_a_doubtful_header(flows, flags):
    location = prepare(flows, "headerless", RULES[0], "Qzxabc", 1)
    status, out, _ = flows.dqdl("profile", location, *flags)
    assert (status, "Qzxabc" in out, "<column 1>" in out) == (0, False, True)


@pytest.mark.parametrize("flags", [["--where", "nope = 1"], ["--by", "nope"], ["--type", "nope=int"]])
def test_a_check_that_cannot_run_keeps_a_doubtful_header_off_the_record(flows, flags):
    data, rules = flows.write("in.csv", "Qzxabc,Leeds\nRoe,York\n"), flows.write("r.dqdl", "Rules = [RowCount > 0]")
    command = ["check", data, "--rules", rules, "--dataset", "d"]
    flows.dqdl(*command)
    assert "Qzxabc" in str(flows.dqdl(*command, *flags))
    assert "Qzxabc" not in str(flows.dqdl(*command, *flags, "--no-values"))
    stored = [str(flows.dqdl("history", "show", run, "--format", "json")) for run in ("2", "3")]
    assert [("<column 1>" in each, "Qzxabc" in each) for each in stored] == [(True, False)] * 2


def test_a_rule_that_names_a_column_confirms_the_header(flows):
    data = flows.write("in.csv", "Flavour,Home Town\nJohn Roe,Leeds\n")
    typo = 'ColumnExists "x"'
    doubted, confirmed = (
        dqdl.evaluate(data, f"Rules = [{each}]") for each in (typo, f'{typo}, IsComplete "home town"')
    )
    assert "Flavour" not in doubted.rules[0].message
    assert "Flavour" in confirmed.rules[0].message


@pytest.mark.parametrize(
    ("rules", "options", "is_stored"),
    [
        ('Rules = [ColumnValues "n" > 0]', {}, False),
        ('Rules = [ColumnValues "n" > 0]', {"observe_rules": True}, True),
        ('Rules = [ColumnValues "n" > 0] Analyzers = [ColumnValues "n"]', {}, True),
        ('Rules = [DetectAnomalies "ColumnValues" "n"]', {}, True),
    ],
)
def test_extremes_are_stored_only_where_they_are_forecast(tmp_path, rules, options, is_stored):
    history = dqdl.History(tmp_path / "h.db")
    result = dqdl.evaluate(pl.DataFrame({"n": [1, 987654321]}), rules, history=history, **options)
    assert (987654321 in [each.value for each in history.run(result.run_id).measurements]) == is_stored
    assert result.to_dict()["RuleResults"][0]["EvaluatedMetrics"]["Column.n.Maximum"] == 987654321
