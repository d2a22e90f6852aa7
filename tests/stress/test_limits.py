"""Input at the limits that the manual states, and input that once crashed a parser or took it minutes."""

import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest

import dqdl
from catalog_adapter import crawl, open_catalog
from catalog_adapter.catalog.hive_types import parse_type
from catalog_adapter.jobs import run_job
from catalog_adapter.jobs.definition.job_file import load_job
from catalog_adapter.runtime import document
from catalog_adapter.workflows.workflow_file import load_workflow
from dqdl import regexes
from dqdl.sql import connections
from dqdl.storage import sqlite_files
from dqdl.storage.workspace import Workspace
from dqdl.syntax import parser
from dqdl_cli.main import main
from tests.helpers import judge, write

JOB = "sources: {a: data}\ntargets: {b: {input: a, path: out}}\n"


def job(text):
    Path("job.yaml").write_text(text, encoding="utf-8")
    return load_job("job.yaml")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (r'name: "\UFFFFFFFF"', "an escape or a number"),
        (r'sources: {a: "data\0"}', "holds a NUL"),
        (r'sources: {"\ud800": data}', "not valid Unicode"),
        ("name:\xa0a\nsources: {}", "line 1 has a no-break space"),
        ("keep_runs: " + "9" * 19, "at most 18 digits"),
        ("#" * 1_000_001, "1,000,000 bytes"),
        ("- " * 2000, "nested too deeply"),
        ("a: &a [*a]", "aliases are written out"),
        (f"a: &a {'x' * 10_000}\nb: &b [{'*a,' * 50}]\nc: [{'*b,' * 50}]", "20,000,000 characters"),
        ("name: " + "a://b:" * 50_000 + "c", "a name of at most 64"),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_a_hostile_job_file_is_refused(text, said):
    with pytest.raises(dqdl.DqdlError) as raised:
        job(text)
    assert said in "".join(map(str, [raised.value, *raised.value.diagnostics]))


def test_reading_stops_at_the_value_past_the_limit(monkeypatch):
    monkeypatch.setattr(document, "MAX_NODES", 7)
    assert job(JOB).sources
    with pytest.raises(dqdl.DqdlError, match="too large"):
        job(JOB + "name: a\n} never reached")


def test_at_most_fifty_mistakes_are_shown():
    with pytest.raises(dqdl.DqdlError) as raised:
        job(JOB + "".join(f"key{n}: 1\n" for n in range(500)))
    assert len(raised.value.diagnostics) == 50


def test_a_job_file_may_merge_several_aliases_and_spell_a_character_as_json_does():
    loaded = job(JOB + r'parameters: {<<: [{a: "\ud83d\ude00"}, {a: 2, b: 3, c: 4}], c: 5}')
    assert loaded.parameters == {"a": "😀", "b": 3, "c": 5}


def test_huge_durations_and_long_shares_can_be_used():
    loaded = job(JOB.replace("out", f"out, key: a, max_quarantine: 1.{'0' * 5000}%") + f"timeout: {'9' * 400}h")
    assert 10**8 < loaded.timeout <= threading.TIMEOUT_MAX
    assert loaded.targets["b"].max_quarantine * 100 == 1


def test_a_job_is_not_taken_for_a_workflow():
    job(JOB)
    with pytest.raises(dqdl.DqdlError) as raised:
        load_workflow("job.yaml")
    assert [each.help for each in raised.value.diagnostics] == ["use dqdl job run"]


@pytest.mark.parametrize(
    ("pattern", "said"),
    [
        ("(?<a>x{2147483648})", "200,000 characters"),
        ("(?<a>(?:[)]{1000}){1000,})", "200,000 characters"),
        ("%{IP:a}{5000}", "200,000 characters"),
        ("%{INT:a}" + "x" * 1001, "1,000 plain characters"),
        ("%{INT:a}(?#%{INT:b}", "inside a comment"),
        ("%{INT:_unmatched}", "another name"),
    ],
    ids=lambda text: text[:20],
)
def test_a_grok_pattern_that_cannot_be_used_is_refused(pattern, said):
    with pytest.raises(dqdl.SourceError, match=said):
        dqdl.read("data/t.csv", grok=pattern)


def test_a_grok_pattern_may_have_a_large_upper_count():
    assert dqdl.read("data/t.csv", grok=r"(?<a>[^,]{1,9999999}),\{?").frame.collect()["a"].to_list() == ["a", "1", "2"]


@pytest.mark.parametrize("pattern", [r"(?=a)" + r"a\b" * 5000, r"(?=a)(?:a\b){100000}"], ids=["written", "repeated"])
def test_a_regex_too_costly_to_compile_is_refused(pattern):
    with pytest.raises(dqdl.DqdlError, match="does not support"):
        regexes.search(pattern, "é")


@pytest.mark.parametrize(
    ("text", "said"), [("map<void,int>", "cannot be void"), ("struct<\udcff:int>", "Unicode")], ids=ascii
)
def test_a_hive_type_that_polars_cannot_hold_is_refused(text, said):
    with pytest.raises(dqdl.DqdlError, match=said):
        parse_type(text)


def test_a_bound_of_thousands_of_digits_is_judged():
    assert judge({"a": [1]}, "RowCount < " + " * ".join(["9" * 400] * 20)).passed


@pytest.mark.parametrize("piece", ["(", "[", ")", "abs(1,", "1 + ", "@", "a "])
@pytest.mark.parametrize("start", ["", "Rules = [RowCount > "])
def test_reading_a_ruleset_stops_inside_a_flood(start, piece, monkeypatch):
    monkeypatch.setattr(parser, "MAX_RULE_TOKENS", 100)
    with pytest.raises(dqdl.RulesetError, match="the limit is 100 words") as raised:
        dqdl.parse(start + piece * 500_000 + '"never reached')
    assert [each.span.end < 400 for each in raised.value.diagnostics] == [True]


def test_lists_constants_and_comments_are_no_flood(monkeypatch):
    monkeypatch.setattr(parser, "MAX_RULE_TOKENS", 20)
    constants = "".join(f'a{n} = "x"\n' for n in range(30)) + "".join(f'b{n} = ["x"]\n' for n in range(30))
    rule = "# why\n" * 30 + f"ColumnValues a in [{'1,' * 30}],"
    assert len(dqdl.parse(f"{constants} Rules = [{rule * 30}]").rules) == 30


def test_a_sign_and_a_point_are_not_digits():
    assert judge({"a": [1]}, f"RowCount > -0.{'9' * 399}").passed
    with pytest.raises(dqdl.RulesetError, match="400 digits"):
        dqdl.parse(f"Rules = [RowCount > 0.{'9' * 400}]")


@pytest.mark.parametrize(
    ("pattern", "said"),
    [("(a?)" * 1001, "1,000 groups"), ("(?:a{500}){501}", "250,000 repeats")],
    ids=["groups", "steps"],
)
def test_a_backtracking_regex_past_a_limit_is_refused(pattern, said):
    with pytest.raises(dqdl.DqdlError, match=said):
        regexes.search(f"(?=.){pattern}", "a")


def answer(query):
    return judge({"n": [1, 2]}, f'CustomSql "{query}" > 0')


def cube(keys):
    return f"cube({', '.join(f'n + {each}' for each in range(keys))})"


@pytest.mark.parametrize(
    ("query", "said"),
    [
        (f"select count(*) from primary group by {cube(10)}", "512 grouping sets"),
        (f"select count(*) from primary group by {cube(9)}, {cube(9)}, {cube(9)}", "512 grouping sets"),
        (f"select count(*) from primary group by grouping sets ({cube(9)}, (n))", "512 grouping sets"),
        (f"select count(*) from ({' union all '.join(['select n from primary'] * 201)})", "more than 200 times"),
        ("select length(repeat('a', 10000001))", "10,000,000 characters"),
        ("select length(lpad('a', 2000000000, 'b'))", "10,000,000 characters"),
        ("select size(sequence(0, 10000000))", "10,000,000 values"),
        ("select size(array_repeat(1, 10000001))", "10,000,000 values"),
    ],
    ids=lambda text: text[-24:],
)
def test_sql_past_a_limit_is_an_error(query, said):
    verdict = answer(query)
    assert (verdict.outcome, said in verdict.message) == ("ERROR", True), verdict.message


def test_a_query_that_runs_out_of_memory_is_an_error(monkeypatch):
    monkeypatch.setitem(connections._CONFIG, "memory_limit", "1MB")
    verdict = answer(f"select count(*) from (select count(*) from primary group by {cube(6)})")
    assert (verdict.outcome, "ran out of memory" in verdict.message) == ("ERROR", True), verdict.message


@pytest.mark.parametrize(
    "query",
    [
        f"select max({'abs(' * 79}n{')' * 79}) from primary",
        f"select max(n) from {'(select n from ' * 60}primary{')' * 60}",
    ],
    ids=["calls", "subqueries"],
)
def test_sql_may_be_nested_as_deeply_as_stated(query):
    assert answer(query).passed


def test_a_row_of_too_many_fields_is_refused():
    with pytest.raises(dqdl.SourceError, match="limit of 100,000"):
        dqdl.read(write(Path(), "wide.csv", ("1," * 100_000 + "1\n") * 2))


@pytest.mark.parametrize(
    ("value", "state"), [("x" * 253, "succeeded"), ("x" * 254, "failed"), ("é" * 130, "failed")], ids=range(3)
)
def test_a_partition_needs_a_name_that_a_folder_can_have(value, state):
    write(Path(), "data/t.csv", f"a,n\n{value},1\n")
    record = run_job(job(JOB.replace("out", "out, partition_by: a"))).record
    assert (record.state, "too long for a folder's name" in (record.message or "")) == (state, state == "failed")


def test_crawled_names_that_are_cut_short_stay_apart():
    for end in "ab":
        write(Path("lake"), f"{'t' * 200}{end}/x.csv", f"{end},{end}2\n1,2\n")
    crawl(catalog := open_catalog(), "lake", "d")
    assert [len(table.name.table) for table in catalog.tables("d")] == [128, 128]


@pytest.mark.parametrize(
    ("store", "words"),
    [("history", "check data --rules r.dqdl --dataset d"), ("catalog", "catalog crawl data --database d")],
)
def test_the_wait_for_a_locked_store_ends(store, words, monkeypatch, capsys):
    monkeypatch.setattr(sqlite_files, "_LOCK_WAIT_SECONDS", 0.01)
    assert main(words.split()) == 0
    with closing(sqlite3.connect(Workspace.find().path / f"{store}.db")) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert main(words.split()) == 2
    assert f"another process has kept the {store}" in capsys.readouterr().err
