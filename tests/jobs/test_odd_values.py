"""No value changes on its way through a job, and an odd one changes no other."""

import polars as pl
import pytest

from catalog_adapter.runtime.errors import DefinitionError
from tests.jobs.odd_values import (
    COPYING_STEPS,
    DIRTY,
    LOSSES,
    assert_characters_are_kept,
    assert_json_keeps_digits,
    assert_loss_stops,
    assert_no_fraction_is_cut,
    define,
    gate,
)

NUMBERS_ONLY = gate('ColumnValues "amt" > -9')


@pytest.mark.parametrize("source", [{}, {"types": {"amt": "double"}}])
def test_a_gate_sees_the_other_values_as_numbers(project, source):
    negatives = 'CustomSql "select count(*) from primary where amt < 0" = 0'
    define(project, DIRTY, gate('ColumnDataType "amt" = "DOUBLE"', negatives), source=source)
    assert (project.run().record.state, project.files()) == ("halted", [])


@pytest.mark.parametrize(
    "steps",
    [
        ["filter: amt > 0"],
        ["aggregate: {columns: {t: sum(amt), m: max(amt)}}"],
        ["drop_duplicates: [amt]"],
        ["rename: {amt: a}", "sql: select id, a amt from s1 where id > 0", "filter: amt > 0"],
        ["derive: {amt: trim(amt)}", "sql: select id from s1 order by amt"],
        ["{input: [s0, s0], union: all}", "filter: amt > 0"],
    ],
)
def test_a_step_that_computes_with_an_odd_value_stops(project, steps):
    define(project, DIRTY, *steps)
    run = project.run()
    assert 'double cannot hold 1 value of "amt"' in run.record.message.replace("2 values", "1 value")
    assert ("n/a" in run.detail, b"n/a" in project.stored_bytes(), project.files()) == (True, False, [])


def test_so_does_one_in_json(project):
    project.write("in.jsonl", '{"amt": 9}\n{"amt": 10}\n{"amt": "$500"}\n')
    define(project, "", "aggregate: {columns: {m: max(amt)}}", source={"path": "in.jsonl"})
    assert 'bigint cannot hold 1 value of "amt"' in project.refusal()
    define(project, "", NUMBERS_ONLY, "aggregate: {columns: {m: max(amt)}}", source={"path": "in.jsonl"})
    project.load()
    assert project.read().rows() == [(10,)]


@pytest.mark.parametrize(
    "first", [NUMBERS_ONLY, "filter: amt != 'n/a'", "filter: id != 2", "derive: {amt: \"nullif(amt, 'n/a')\"}"]
)
@pytest.mark.parametrize("rows", [DIRTY, DIRTY.replace(",", ";").replace(".", ",")], ids=["points", "commas"])
def test_once_it_is_gone_the_column_has_its_type(project, rows, first):
    define(project, rows, first, "filter: amt > 0")
    project.load()
    assert project.read().rows() == [(3, 0.75), (4, 3e9)]


def test_a_copy_keeps_the_odd_value_and_the_others(project):
    define(project, DIRTY, "filter: id > 0", "drop_duplicates: true")
    project.load()
    assert project.read()["amt"].to_list() == ["-0.50", "n/a", "0.75", "3000000000"]


def test_duplicates_are_found_by_value(project):
    define(project, "a,b\n1.0,5\n1.00,5.0\n2.5,n/a\n2.5,?\n", "drop_duplicates: true")
    project.load()
    assert project.read().rows() == [(1.0, "5"), (2.5, "n/a"), (2.5, "?")]


def test_a_gate_after_a_step_judges_values(project):
    define(project, "id,day\n1,5/31/2021\n", "rename: {day: sown}", gate('ColumnDataType "sown" = "DATE"'))
    project.load()
    assert project.ids() == [1]


@pytest.mark.parametrize("step", COPYING_STEPS)
def test_a_column_that_no_step_computes_keeps_its_characters(project, step):
    assert_characters_are_kept(project, step, "polars")


def test_characters_that_would_be_misread_in_the_target_are_not_kept(project):
    source = {"decimal_comma": True, "date_order": "dmy"}
    define(project, "a;b;day\n1.200;1,50;03/04/2021\n", source=source, target={"format": "csv"})
    project.load()
    assert project.files()[-1].read_text().split() == ["a,b,day", '1200,"1,50",2021-04-03']


def test_what_a_spreadsheet_left_of_a_long_number_is_no_whole_number(project):
    define(project, "id,n\n1,1.23457E+11\n", source={"types": {"n": "bigint"}})
    assert 'bigint cannot hold 1 value of "n"' in project.refusal()


@pytest.mark.parametrize(("lossy", "value", "lenient"), LOSSES, ids=[each[0][:30] for each in LOSSES])
def test_a_step_stops_where_it_would_lose_a_value(project, lossy, value, lenient):
    assert_loss_stops(project, lossy, value, lenient, "polars")


def test_a_cast_that_no_row_reaches_stops_nothing(project):
    query = "sql: select if(kind = 'n', cast(v as int), 0) v, cast(blank as int) b from s0 where v != 'skip'"
    define(project, "kind,v,blank\nn,7, \nw,fig, \nn,skip, \nw,pear, \n", query)
    project.load()
    assert project.read().rows() == [(7, None), (0, None), (0, None)]


@pytest.mark.parametrize("target", [{"key": ["version"]}, {"table": "shop.copy"}], ids=["key", "catalog"])
def test_characters_are_kept_past_bookmark_keys_and_into_any_text_target(project, target):
    rows, target = "version,price\n1.10,2.50\n", {"format": "csv", "mode": "append", **target}
    for text in (rows, rows + "1.20,3.00\n"):
        define(project, text, "filter: price > 0", source={"bookmark_keys": ["version"]}, target=target)
        project.load()
    lines = {line for file in project.files() if file.suffix == ".csv" for line in file.read_text().split()}
    assert lines == {"version,price", "1.10,2.50", "1.20,3.00"}
    if "table" in target:
        assert [each.type for each in project.catalog.table("shop.copy").columns] == ["double", "double"]


def test_an_odd_value_is_still_odd_past_bookmark_keys(project):
    define(project, DIRTY, "filter: amt > 0", source={"bookmark_keys": ["id"]}, target={"mode": "append"})
    assert 'double cannot hold 1 value of "amt"' in project.refusal()


def test_null_fills_no_null(project):
    define(project, DIRTY, "fill_nulls: {amt: null}")
    with pytest.raises(DefinitionError, match="null cannot fill"):
        project.run()


def test_a_step_cuts_no_fraction_off_text(project):
    assert_no_fraction_is_cut(project, "polars")


def test_json_lines_keep_the_digits_of_a_number(project):
    assert_json_keeps_digits(project, "polars")


def test_codes_reach_a_csv_target_unless_the_job_declares_a_type_that_cannot_hold_them(project):
    rows = "phone,sku,version,id\n+4930123456,12E3,1.10,1.23457E+11\n"
    define(project, rows, source={"types": {"id": "bigint"}}, target={"format": "csv"})
    assert 'bigint cannot hold 1 value of "id"' in project.refusal()
    define(project, rows, target={"format": "csv"})
    project.load()
    assert "".join(file.read_text() for file in project.files("out/clean")) == rows


@pytest.mark.parametrize("values", [["a", None, "b", None], [None, None]])
def test_the_nulls_of_one_column_are_read_back_from_csv(project, values):
    project.write("in.parquet", pl.DataFrame({"v": values}, {"v": pl.String}))
    project.copying("path: out/clean, format: csv")
    project.load()
    assert project.read()["v"].to_list() == values


def test_a_time_that_is_too_fine_for_delta_is_shown_in_full(project):
    project.write("in.parquet", pl.DataFrame({"t": [20_123_456_789]}).cast(pl.Datetime("ns")))
    project.copying("path: out/clean, format: delta")
    run = project.run()
    assert ("in nanoseconds, not microseconds" in run.record.message, "20.123456789" in run.detail) == (True, True)
