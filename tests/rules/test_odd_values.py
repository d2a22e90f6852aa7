"""One odd value changes nothing for the other values of its column."""

import json
import sqlite3
from contextlib import closing

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dqdl
from dqdl.sources.inference.inferred_columns import SAMPLE_ROWS
from tests.helpers import judge, outcomes, passing, run, write
from tests.rules.odd_values import COLUMNS, ODD, outcomes_by_row, rules_for, text_of

ODD_ID = 1_000_001


def assert_no_other_row_changes(clean, dirty, rules):
    before, after = (run(each, *rules, references={"clean": clean, "same": each}) for each in (clean, dirty))
    working = {rule.description for rule in before.rules if rule.outcome != "ERROR"}
    assert len(working) > len(rules) / 2
    assert working.isdisjoint(rule.description for rule in after.rules if rule.outcome == "ERROR")
    wanted, got = outcomes_by_row(before.rows()), outcomes_by_row(after.rows())
    assert {key: (wanted[key] ^ got[key]) & working for key in wanted} == {key: set() for key in wanted}


@pytest.mark.parametrize("kind", COLUMNS)
@settings(max_examples=2)
@given(data=st.data())
def test_one_odd_value_changes_no_other_rows_outcome(tmp_path_factory, kind, data):
    pool, conditions = COLUMNS[kind]
    values = list(enumerate(data.draw(st.permutations(pool)) + data.draw(st.lists(st.sampled_from(pool), max_size=4))))
    place, odd = data.draw(st.integers(0, len(values))), data.draw(st.sampled_from(ODD))
    folder = tmp_path_factory.mktemp("odd")
    clean = write(folder, "clean.csv", text_of(values))
    dirty = write(folder, "dirty.csv", text_of([*values[:place], (ODD_ID, odd), *values[place:]]))
    assert_no_other_row_changes(clean, dirty, rules_for(conditions))


def test_nor_does_one_that_comes_after_the_sample(tmp_path):
    pool, conditions = COLUMNS["points"]
    values = list(enumerate(["1"] * SAMPLE_ROWS + pool))
    clean = write(tmp_path, "clean.csv", text_of(values))
    dirty = write(tmp_path, "dirty.csv", text_of([*values[:-7], (ODD_ID, "n/a"), *values[-7:]]))
    assert_no_other_row_changes(clean, dirty, rules_for(conditions))


def as_json(path, rows):
    path.write_text("".join(json.dumps(dict(zip(("id", "v", "cap"), row, strict=True))) + "\n" for row in rows))
    return path


def as_sqlite(path, rows):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("create table t (id, v, cap)")
        database.executemany("insert into t values (?, ?, ?)", rows)
    return f"sqlite:///{path}?table=t"


@pytest.mark.parametrize("saved", [as_json, as_sqlite])
@pytest.mark.parametrize("values", [[1, 1.0, -0.5, 0.75, 3e9, None], [1, -7, 1, 9007199254740993, None]])
def test_nor_does_one_among_typed_values(tmp_path, saved, values):
    rows = [(place, value, place % 2) for place, value in enumerate(values)]
    clean, dirty = saved(tmp_path / "a.jsonl", rows), saved(tmp_path / "b.jsonl", [*rows, (ODD_ID, "n/a", 0)])
    assert_no_other_row_changes(clean, dirty, rules_for(COLUMNS["points"][1]))


@pytest.fixture
def amounts(tmp_path):
    return write(tmp_path, "t.csv", "id,amt\n1,-0.50\n2,n/a\n3,0.75\n4,3000000000\n5,?\n6,\n")


@pytest.mark.parametrize(
    "rule", ['CustomSql "select count(*) from primary where amt < 0" = 1', 'RowCount = 1 where "amt > 1000000"']
)
def test_the_note_counts_the_odd_values_that_sql_takes_for_null(amounts, rule):
    result = judge(amounts, rule)
    assert (result.outcome, result.message) == ("PASS", 'SQL reads as null 2 odd values of "amt"')


@pytest.mark.parametrize(
    ("test", "count"), [("amt is null", 1), ("amt = 'n/a'", 1), ("amt != 'n/a'", 4), ("amt like '%/%'", 1)]
)
def test_an_odd_value_is_itself_to_sql_that_needs_no_number(amounts, test, count):
    result = judge(amounts, f'RowCount = {count} where "{test}"')
    assert (result.outcome, result.message) == ("PASS", "")


def test_odd_values_are_keys_of_their_own(tmp_path):
    path = write(tmp_path, "t.csv", "id,k\n1,1\n2,1.0\n3,2\n4,C7\n5,C7\n6,C8\n7,3\n8,4\n")
    assert passing(path, 'IsUnique "k"') == [False, False, True, False, False, True, True, True]
    joined = 'CustomSql "select count(*) from primary a join primary b using (k)" = 12'
    assert outcomes(path, joined, 'DistinctValuesCount "k" = 6') == ["PASS", "PASS"]


def test_numbers_that_are_widened_to_text_are_still_numbers(tmp_path):
    pl.DataFrame({"id": [1, 2**53 + 1, 2**53]}).write_parquet(tmp_path / "a.parquet")
    pl.DataFrame({"id": [1.0, -0.5]}).write_parquet(tmp_path / "b.parquet")
    assert passing(tmp_path, 'IsUnique "id"') == [False, True, True, False, True]
    assert outcomes(tmp_path, 'RowCount = 1 where "id < 0"') == ["PASS"]


def test_a_column_of_mostly_words_loses_no_digit_to_a_comparison(tmp_path):
    path = write(tmp_path, "t.csv", "id,v\n1,fig\n2,pear\n3,plum\n4,-0.5\n5,3000000000\n")
    assert outcomes(path, 'RowCount = 1 where "v < 0"', 'RowCount = 1 where "v > 1000000"') == ["PASS", "PASS"]


def test_a_stored_string_keeps_sparks_coercions():
    assert outcomes({"v": ["-0.5", "n/a"]}, 'RowCount = 0 where "v < 0"') == ["PASS"]


def test_a_declared_type_makes_the_rest_odd(tmp_path):
    path = write(tmp_path, "t.csv", "id,v\n1,fig\n2,pear\n3,plum\n4,-0.5\n")
    result = judge(dqdl.read(path, types={"V": "double"}), 'CustomSql "select max(v) from primary" = -0.5')
    assert (result.outcome, result.message) == ("PASS", 'SQL reads as null 3 odd values of "v"')


def test_a_word_inside_a_json_value_costs_the_numbers_beside_it_no_digit(tmp_path):
    path = write(tmp_path, "t.jsonl", '{"o": {"a": -0.5}, "l": [-0.5]}\n{"o": {"a": "n/a"}, "l": ["n/a"]}\n')
    assert outcomes(path, 'RowCount = 1 where "o.a < 0"', 'RowCount = 1 where "l[0] < 0"') == ["PASS", "PASS"]


def test_nan_in_a_text_file_is_found_by_isnan(tmp_path):
    assert outcomes(write(tmp_path, "t.csv", "id,n\n1,1.5\n2,NaN\n3,?\n"), 'RowCount = 1 where "isnan(n)"') == ["PASS"]


def test_an_ambiguous_date_is_matched_only_in_the_files_own_spelling(tmp_path):
    path = write(tmp_path, "t.csv", "id,day\n1,03/04/2021\n2,05/06/2021\n")
    rules = [f"RowCount = 1 where \"day = '{day}'\"" for day in ("03/04/2021", "3/4/2021", "2021-03-04")]
    assert outcomes(path, *rules) == ["PASS", "ERROR", "ERROR"]


@pytest.mark.parametrize("middle", ["n/a", "", "7"])
def test_text_that_is_made_of_an_inferred_number_keeps_its_fraction(tmp_path, middle):
    texts = ["nvl(v, '0')", "trim(v)", "replace(v, '$', '')", "case when v = 'n/a' then '0' else v end"]
    texts += ["cast(v as string)", "split(v, ';')[0]"]
    queries = [f"select count(*) from primary where {text} < 0" for text in texts]
    queries.append("select count(*) from (select trim(v) w from primary union all select 'x') where w < 0")
    rules = [f'CustomSql "{query}" = 1' for query in queries]
    records = "".join(f'{{"v": {each}}}\n' for each in (-0.5, {"n/a": '"n/a"', "": "null"}.get(middle, middle), 0.75))
    for name, text in (("t.csv", f"id,v\n1,-0.50\n2,{middle}\n3,0.75\n"), ("t.jsonl", records)):
        assert outcomes(write(tmp_path, name, text), *rules) == ["PASS"] * len(rules)


@pytest.mark.parametrize("files", [1, 3])
def test_an_odd_value_inside_json_never_makes_numbers_compare_as_text(tmp_path, files):
    for place, value in enumerate([-0.5, "-", 10]):
        with (tmp_path / f"{place % files}.jsonl").open("a") as file:
            print(json.dumps({"o": {"a": value, "word": "x"}, "l": [value]}), file=file)
    right = ["count_if(o.a < 0)", "count_if(l[0] < 0)", "count_if(trim(o.a) < 0)", "length(max(o.word))"]
    refused = ["max(o.a)", "min(l[0])", "count_if(o.a < '9')", "count_if(o.a < l[0])"]
    rules = (f'CustomSql "select {each} from primary" = 1' for each in (*right, *refused))
    assert outcomes(tmp_path, *rules) == ["PASS"] * len(right) + ["ERROR"] * len(refused)
