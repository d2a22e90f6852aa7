"""Odd values, and the characters of a text file, mean the same on Spark."""

import pytest

import dqdl
from dqdl.engines.spark.tables import Executors
from tests.helpers import write
from tests.jobs import odd_values
from tests.jobs.project import Project
from tests.rules import passed_over
from tests.rules.odd_values import COLUMNS, rules_for, text_of
from tests.spark.twins import assert_alike


@pytest.mark.parametrize(
    ("kind", "odd"), [("points", ["n/a"]), ("whole", []), ("slashes", ["pending"]), ("truths", ["?"])]
)
def test_both_engines_read_them_alike(spark, tmp_path, kind, odd):
    pool, conditions = COLUMNS[kind]
    clean = write(tmp_path, "clean.csv", text_of(enumerate(pool)))
    path = write(tmp_path, "t.csv", text_of(enumerate([*pool, *odd])))
    assert_alike(path, rules_for(conditions), references={"clean": clean, "same": path}, rows=False)


def test_the_note_counts_them(spark, tmp_path):
    path = write(tmp_path, "t.csv", "id,amt,day,v\n1,-0.50,5/31/2021,a\n2,n/a,6/1/2021,b\n3,0.75,6/2/2021,-0.5\n")
    rules = [
        'CustomSql "select count(*) from primary where amt < 0" = 1',
        "RowCount = 2 where \"day > '05/31/2021'\"",
        'RowCount = 1 where "v < 0"',
        'CustomSql "select count(*) from primary p join primary q using (amt)" = 3',
    ]
    result = assert_alike(path, rules)
    assert (result.passed, result.rules[0].message) == (True, 'SQL reads as null 1 odd value of "amt"')


@pytest.fixture
def project(spark, tmp_path, capsys):
    return Project(tmp_path, capsys)


@pytest.mark.parametrize("step", odd_values.COPYING_STEPS[2:])
def test_a_column_that_no_step_computes_keeps_its_characters(project, step):
    odd_values.assert_characters_are_kept(project, step, "spark")


@pytest.mark.parametrize(("lossy", "value", "lenient"), odd_values.LOSSES, ids=lambda text: text[:20])
def test_a_step_stops_where_it_would_lose_a_value(project, lossy, value, lenient):
    odd_values.assert_loss_stops(project, lossy, value, lenient, "spark")


def test_once_an_odd_value_is_gone_its_column_has_its_type(project):
    steps = [odd_values.gate('ColumnValues "amt" > -9'), "filter: amt > 0"]
    odd_values.define(project, odd_values.DIRTY, *steps, engine="spark")
    project.load()
    assert sorted(project.read().rows()) == [(3, 0.75), (4, 3e9)]


@pytest.mark.parametrize("last", ["2", '"n/a"'])
def test_json_is_read_alike(spark, tmp_path, last):
    path = write(tmp_path, "t.jsonl", f'{{"v": -0.5, "o": {{"a": -0.5}}}}\n{{"v": {last}, "o": {{"a": {last}}}}}\n')
    tests = [
        "v < 0",
        "o.a < 0",
        "v != 'n/a' and v like '-%'",
        "v in (select w from (select v w from primary) where w like '-%')",
    ]
    assert assert_alike(path, [f'RowCount = 1 where "{test}"' for test in tests]).passed


def test_each_file_has_its_own_spelling(spark, tmp_path):
    write(tmp_path, "in/a.csv", "kg;day\n" + "1;1/1/2021\n" * 1100 + "1,5;31/5/2021\n2,5;3/4/2021\n")
    write(tmp_path, "in/b.csv", 'kg,day\n1.250,5/31/2021\n"1,000.5",3/4/2021\n')
    table = dqdl.read(tmp_path / "in", cluster=Executors(spark, takes_all=True))
    rules = ['Sum "kg" = 2105.75', "RowCount = 2 where \"day in ('2021-04-03', '2021-03-04')\"", 'IsUnique "day" "kg"']
    result = assert_alike(tmp_path / "in", rules, on_spark=table, rows=False)
    assert [rule.outcome for rule in result.rules] == ["PASS", "PASS", "FAIL"]


def test_a_string_keeps_the_characters_of_each_file(spark, tmp_path):
    write(tmp_path, "in/k=1/a.csv", "kg;day;k\n1.200;31.05.2021;1\n1,5;01.06.2021;2\n")
    write(tmp_path, "in/k=2/b.csv", "kg,day,k\n1.10,2021-05-31,2\n")
    here, there = (
        dqdl.read(tmp_path / "in", cluster=cluster, types={"kg": "string"})
        for cluster in (None, Executors(spark, takes_all=True))
    )
    rules = ['ColumnValues "kg" in ["1.200", "1,5", "1.10"]', 'ColumnLength "day" = 10', 'Sum "kg" > 0']
    result = assert_alike(here, rules, on_spark=there, rows=False)
    assert [rule.outcome for rule in result.rules] == ["PASS", "ERROR", "ERROR"]
    assert here.notes == there.notes
    assert any("other values in 1 file" in note for note in there.notes)


def test_a_step_cuts_no_fraction_off_text(project):
    odd_values.assert_no_fraction_is_cut(project, "spark")


def test_json_lines_keep_the_digits_of_a_number(project):
    odd_values.assert_json_keeps_digits(project, "spark")


def test_what_sql_passes_over_is_told_alike(spark, tmp_path):
    path, references = passed_over.files(tmp_path)
    for data, others, cases in [
        (passed_over.STORED, {"codes": passed_over.CODES}, passed_over.ON_STORED),
        (path, references, passed_over.ON_FILES),
    ]:
        passed_over.assert_told(assert_alike(data, [rule for rule, *_ in cases], references=others), cases)
