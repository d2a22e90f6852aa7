from datetime import date

import pytest

from tests.jobs.differing_types import UNIONS, assert_union_keeps_values, define


def gate(rule):
    return f"""check: {{rules: 'Rules = [{rule} labels=["on_fail"="quarantine"]]', quarantine: out/rejected}}"""


@pytest.mark.parametrize("case", UNIONS)
def test_a_union_changes_no_value(project, case):
    assert_union_keeps_values(project, case, "polars")


def test_whole_numbers_and_fractions_keep_their_characters(project):
    define(project, "+4712 3", "1.10 2.50", "union: all", target="format: csv")
    project.load()
    (file,) = (each for each in project.files() if each.suffix == ".csv")
    assert file.read_text().split() == ["id,k", "0,+4712", "1,3", "10,1.10", "11,2.50"]


@pytest.mark.parametrize("kind", ["all", "distinct"])
@pytest.mark.parametrize(
    ("one", "other", "values"),
    [
        ("1.234 2.5", "1,5 1.200,0 n/a", [1.234, 2.5, 1.5, 1200]),
        ("1,5 1.200", "1.25 3.5 n/a", [1.5, 1200, 1.25, 3.5]),
        ([1.234], "1,5 2,5 n/a", [1.234, 1.5, 2.5]),
        ("1,5 n/a 2,5", "1.25 ? 3.5", [1.5, 2.5, 1.25, 3.5]),
        ("1,5 1,234", "3 4 n/a", [1.5, 1.234, 3, 4]),
    ],
)
def test_numbers_beside_odd_values_keep_their_meaning(project, kind, one, other, values):
    define(project, one, other, f"union: {kind}", gate('ColumnValues "k" > 0'))
    project.load()
    assert project.read()["k"].to_list() == values


def test_dates_beside_odd_values_keep_their_meaning(project):
    define(
        project, "5/31/2021 6/1/2021", "31/5/2021 6/1/2021 n/a", "union: all", gate('ColumnValues "k" > "2020-01-01"')
    )
    project.load()
    assert project.read()["k"].to_list() == [date(2021, 5, 31), date(2021, 6, 1), date(2021, 5, 31), date(2021, 1, 6)]


def test_a_distinct_union_compares_numbers_beside_odd_values(project):
    define(project, "1.10 2.5", "1.1 2.50 n/a", "union: distinct")
    project.write("b.csv", "id|k\n0|1.1\n1|2.50\n2|n/a\n")
    project.load()
    assert project.read()["k"].to_list() == ["1.10", "2.5", "n/a"]


def test_sql_does_not_misread_numbers_that_a_union_made_text(project):
    define(project, "1.200 2,5", "A1 B2", "union: all", "derive: {k: try_cast(k as double)}")
    assert "SQL would misread" in project.refusal()


def test_characters_are_kept_when_the_other_source_has_nothing_new(project):
    project.define("""
        sources: {a: {path: in/a, bookmark: true}, b: {path: in/b, bookmark: true}}
        steps: {both: {input: [a, b], union: all}}
        targets: {clean: {input: both, path: out/clean}}
        """)
    project.write("in/a/1.csv", "id,sku\n1,1.10\n")
    project.write("in/b/1.csv", "id,sku\n2,A1\n")
    project.load()
    project.write("in/a/2.csv", "id,sku\n3,2.50\n")
    project.load()
    project.write("in/b/2.csv", "id,sku\n4,3.10\n")
    project.load()
    assert project.read().sort("id")["sku"].to_list() == ["1.10", "A1", "2.50", "3.10"]
