"""A rule says what its SQL passed over: text that a cast lost, a null under NOT IN, rows that share a key."""

import polars as pl
import pytest

import dqdl
from dqdl.engines.polars.engine import PolarsEngine
from tests.helpers import judge, passing, run, write
from tests.rules.passed_over import CODES, CUT_X, LOST_X, NO_NUMBER, ON_FILES, ON_STORED, STORED, files, none_where


@pytest.mark.parametrize(("rule", "outcome", "message"), ON_STORED)
def test_on_stored_types(rule, outcome, message):
    result = judge(STORED, rule, references={"codes": CODES})
    assert (result.outcome, result.message) == (outcome, message)


@pytest.mark.parametrize(("rule", "outcome", "message"), ON_FILES)
def test_on_inferred_types(tmp_path, rule, outcome, message):
    path, references = files(tmp_path)
    result = judge(path, rule, references=references)
    assert (result.outcome, result.message) == (outcome, message)


def test_text_that_is_stored_or_declared_keeps_its_verdict(tmp_path):
    note = 'SQL reads as null 2 values of "a" that it cannot cast to a'
    declared = dqdl.read(write(tmp_path, "t.csv", "id,a\n1,$5\n2,$6\n"), types={"a": "string"})
    for data in (declared, write(tmp_path, "t.jsonl", '{"a": "$5"}\n{"a": "$6"}\n'), {"a": ["$5", "$6"]}):
        result = judge(data, none_where("a > 1"))
        assert result.passed
        assert result.message.startswith(note)


def test_a_cast_that_cannot_be_counted_is_still_told():
    result = judge({"a": [["1", "x"]]}, none_where("exists(a, v -> v > 5.5)"))
    assert result.message == 'SQL reads as null any value of "v" that it cannot cast to a number'


def test_a_rule_by_segment_is_told_too(tmp_path):
    assert f"{LOST_X}an int; {CUT_X}" in judge(STORED, none_where("x < 0"), by="id").message
    counted = judge(STORED, 'CustomSql "select count(*) from primary where x < 0" = 0', by="id")
    assert CUT_X in counted.message
    assert NO_NUMBER in judge(files(tmp_path)[0], none_where("amount > 100"), by="id").message


def test_a_plain_filter_quarantines_the_rows_that_miss_it():
    rule = 'CustomSql "select id, n from primary where n > 0"'
    assert passing(STORED, rule) == [True, False, True, True, False]
    good, bad = run(STORED, f'{rule} labels=["on_fail"="quarantine"]').split()
    assert (good.collect()["n"].to_list(), bad.collect()["n"].to_list()) == ([5, 3, 4], [-5, -1])


def test_sql_on_sound_types_is_measured_once(monkeypatch):
    calls, measure = [], PolarsEngine.measure
    monkeypatch.setattr(PolarsEngine, "measure", lambda *args: calls.append(1) or measure(*args))
    rules = [
        none_where("n > 9 and x = 'a' and date_format(date_from_unix_date(n), 'yyyy') = 1"),
        none_where("n not in (select n from primary where n is not null)"),
        'CustomSql "select id, n from primary where n > -9"',
        'CustomSql "select n from primary join (select 1 as one)"',
    ]
    assert run(STORED, *rules).passed
    assert len(calls) == 1


def test_unchanged_files_keep_their_counts(tmp_path):
    (tmp_path / "in").mkdir()
    for name in "ab":
        pl.DataFrame({"x": ["$6", "1"]}).write_parquet(tmp_path / "in" / f"{name}.parquet")
    history = dqdl.History(tmp_path / "history.db")
    messages = [judge(tmp_path / "in", none_where("x > 5.5"), history=history).message for _ in range(2)]
    assert messages == ['SQL reads as null 2 values of "x" that it cannot cast to a number'] * 2
