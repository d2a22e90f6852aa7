"""A source's next batch is read by the types and spellings of its earlier ones."""

import json
from datetime import date

import polars as pl
import pytest

import dqdl
from catalog_adapter.jobs.sources.formats import read_as_before, remembered
from catalog_adapter.runtime.errors import RefusalError
from tests.sources.helpers import write


def last_of(tmp_path, *batches, suffix="csv", **options):
    """The last batch, and what is remembered after it."""
    known = {}
    for place, text in enumerate(batches):
        given = options if place == len(batches) - 1 else {}
        table = read_as_before(dqdl.read(write(tmp_path / f"{place}.{suffix}", text), **given), known)
        known = json.loads(json.dumps(remembered(table, known)))
    return table, known


def batch(values):
    return "id;v\n" + "".join(f"{place};{value}\n" for place, value in enumerate(values.split()))


def usual(table):
    return table.frame.select(table.usual_value("v")).collect().to_series()


@pytest.mark.parametrize(
    ("batches", "expected"),
    [
        (["1.234,50 950", "1.200 950"], [1200.0, 950.0]),
        (["1,5", "7", "1.200"], [1200.0]),
        (["2.5", "1,200"], [1200.0]),
        (["5/31/2021", "03/04/2021"], [date(2021, 3, 4)]),
        (["31/5/2021", "1/1/2021", "03/04/2021"], [date(2021, 4, 3)]),
        (["2021-05-31", "5/31/2021"], [date(2021, 5, 31)]),
        (["2021-05-31", "5/31/21"], [date(2021, 5, 31)]),
        (["31/5/2021", "13/06/21"], [date(2021, 6, 13)]),
        (["00501", "10001"], ["10001"]),
        (["0.5 n/a", "-1"], [-1.0]),
        (["8 9", "10 012"], [10, None]),
        (["8 9", "soon"], [None]),
    ],
)
def test_a_batch_is_read_as_the_earlier_ones_were(tmp_path, batches, expected):
    table, _ = last_of(tmp_path, *map(batch, batches))
    assert [(type(each), each) for each in usual(table)] == [(type(each), each) for each in expected]
    assert table.typed().collect()["v"].null_count() == 0


def test_a_declared_type_is_read_in_the_remembered_spelling(tmp_path):
    table, _ = last_of(tmp_path, batch("1.234,50"), batch("1.200"), types={"v": "decimal(9,2)"})
    assert (usual(table).dtype, usual(table)[0]) == (pl.Decimal(9, 2), 1200)


def test_json_that_holds_only_odd_values_keeps_its_type(tmp_path):
    table, _ = last_of(tmp_path, '{"v": 1.5}\n', '{"v": "n/a"}\n', suffix="jsonl")
    assert (table.usual_type("v"), table.is_mixed("v")) == (pl.Float64, True)


@pytest.mark.parametrize(
    ("first", "second", "option"),
    [("1,5", "2.5", {"decimal_comma": False}), ("5/31/2021", "31/5/2021", {"date_order": "dmy"})],
)
def test_a_file_in_the_other_spelling_stops_unless_an_option_says_so(tmp_path, first, second, option):
    with pytest.raises(RefusalError, match=rf"1\.csv.*{next(iter(option))}") as caught:
        last_of(tmp_path, batch(first), batch(second))
    assert second not in str(caught.value)
    table, known = last_of(tmp_path, batch(first), batch(second), **option)
    assert (usual(table).null_count(), option.items() <= known["v"].items()) == (0, True)


@pytest.mark.parametrize(("order", "expected"), [("ymd", date(2013, 1, 29)), ("dmy", date(2029, 1, 13))])
def test_a_short_year_after_dates_that_began_with_the_year_needs_an_order(tmp_path, order, expected):
    batches = batch("2013-01-27"), batch("13/01/29 13/01/28")
    with pytest.raises(RefusalError, match=r"1\.csv.*date_order") as caught:
        last_of(tmp_path, *batches)
    assert "13/01" not in str(caught.value)
    assert usual(last_of(tmp_path, *batches, date_order=order)[0])[0] == expected


def test_only_types_and_spellings_are_remembered(tmp_path):
    _, known = last_of(tmp_path, "id;v;day;note;none\n1;1,5;31.05.2021;fig;\n")
    assert known == {
        "id": {"type": "bigint"},
        "v": {"type": "double", "decimal_comma": True},
        "day": {"type": "date", "date_order": "dmy"},
        "note": {"type": "string"},
    }


@pytest.mark.parametrize("workbooks", [1, 2])
def test_number_cells_neither_follow_the_remembered_mark_nor_change_it(tmp_path, workbooks):
    known = {"v": {"type": "double", "decimal_comma": True}}
    for place in range(workbooks):
        pl.DataFrame({"v": [1.125, 950]}).write_excel(tmp_path / f"{place}.xlsx")
    table = read_as_before(dqdl.read(tmp_path), known)
    assert (usual(table).to_list(), remembered(table, known)) == ([1.125, 950] * workbooks, known)


def test_a_short_delivery_is_read_in_the_encoding_of_the_earlier_ones(project):
    project.define("sources: {s: {path: in, bookmark: true}}\ntargets: {t: {input: s, path: out/clean}}")
    deliveries = [("Москва", "cp1251"), ("Rome", "ascii"), ("Ош", "cp1251"), ("Łódź", "utf-8"), ("Ий", "cp1251")]
    for place, (city, encoding) in enumerate(deliveries):
        write(project.folder / f"in/{place}.csv", f"id,city\n{place},{city}\n".encode(encoding))
        project.load()
    assert project.read().sort("id")["city"].to_list() == [city for city, _ in deliveries]


def test_a_string_loads_with_the_characters_of_each_file(project):
    project.define("""
        sources: {s: {path: in, bookmark: true, types: {v: string}}}
        targets: {t: {input: s, path: out}}
        """)
    for day in "12":
        project.write(f"in/{day}a.csv", f"id,v\n{day}1,1.10\n")
        project.write(f"in/{day}b.csv", f"id;v\n{day}2;1.200,5\n")
        project.load()
    assert project.read("out").sort("id")["v"].to_list() == ["1.10", "1.200,5"] * 2
