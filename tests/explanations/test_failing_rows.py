import pickle
from datetime import datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlglot.dialects.spark import Spark

import dqdl
from dqdl.explanations.conditions import bound, reference
from dqdl.vocabulary.types import DOUBLE
from tests.explanations.cases import (
    AWKWARD_NAMES,
    AWKWARD_VALUES,
    RULE,
    every_third,
    explain,
    failing,
    flights,
    recount,
    wheres,
)
from tests.helpers import run, write

FLIGHTS = flights()
UA, JFK = pl.col("carrier") == "UA", pl.col("origin") == "JFK"


@pytest.mark.parametrize(
    ("segment", "expected"),
    [
        (UA, [{"carrier = 'UA'"}]),
        (UA & JFK, [{"carrier = 'UA'", "origin = 'JFK'"}]),
        (UA | JFK, [{"origin = 'JFK'"}, {"carrier = 'UA'"}]),
        (pl.col("fare") > 300, [{"fare >= 300"}]),
        (pl.col("gate") == 17, [{"gate = 17"}]),
        (
            pl.col("left_at").dt.day() == 4,
            [{"left_at >= timestamp '2025-03-04 00:00:00'", "left_at < timestamp '2025-03-05 00:00:00'"}],
        ),
    ],
    ids=["value", "pair", "two causes", "range", "id", "day"],
)
def test_the_planted_segment_is_named_and_counted(segment, expected):
    data = failing(FLIGHTS, segment)
    found = explain(data)
    assert [set(where.split(" and ")) for where in wheres(found)] == expected
    assert [recount(data, each) for each in found.segments] == [(each.rows, each.failed) for each in found.segments]
    assert (found.rest.rows, found.rest.failed) == (data.filter(~segment).height, 0)


@pytest.mark.parametrize("seed", range(5))
def test_failures_by_chance_are_called_even(seed):
    found = explain(failing(flights(seed=seed), pl.lit(False), outside=0.05))
    assert (found.pattern, found.segments, found.stretches) == ("even", [], [])
    assert "spread evenly" in str(found)


def test_failures_in_many_small_segments_are_not_called_even():
    data = pl.select(shop=pl.format("s{}", pl.int_range(15_000) % 750)).sample(fraction=1, shuffle=True, seed=1)
    found = explain(failing(data, pl.col("shop").str.ends_with("7")))
    assert [(each.rows, each.failed) for each in found.segments] == [(20, 20)] * 5


def test_a_few_failures_or_nothing_else_are_not_called_even():
    assert explain(failing(FLIGHTS, pl.int_range(pl.len()).is_in([5, 900]))).pattern == "few"
    assert explain(failing(FLIGHTS, pl.lit(True))).pattern == "all"
    assert explain({"checked": [None, 1] * 20}).pattern == "even"


def test_each_failed_rule_has_one_explanation_in_order():
    rules = ["RowCount > 0", "ColumnCount = 1", 'IsComplete "missing"', f'{RULE} labels=["on_fail"="warn"]']
    found = run(failing(FLIGHTS, UA), *rules).explain()
    assert [(each.number, wheres(each)) for each in found] == [(2, []), (4, ["carrier = 'UA'"])]
    assert pickle.loads(pickle.dumps(found)) == found
    assert run(FLIGHTS, "RowCount > 0").explain() == []


@pytest.mark.parametrize(
    "rule",
    [
        'ColumnValues "FARE" < 250',
        '(ColumnValues "fare" < 250) and (IsComplete "origin")',
        '(RowCount > 0) and (ColumnValues "fare" < 250)',
        'CustomSql "select * from primary where fare < 250"',
        'RowCount = 0 where "Fare >= 250"',
        'CustomSql "select count(*) from primary where fare >= 250" = 0',
        'ColumnValues "fare" < 250 labels=["by"="carrier"]',
    ],
)
def test_the_tested_column_explains_nothing(rule):
    data = FLIGHTS.with_columns(fare=pl.when(UA).then(pl.col("fare") + 120).otherwise(pl.col("fare")))
    assert wheres(explain(data, rule)) == ["carrier = 'UA'"]


@pytest.mark.parametrize("filtered_rows", ["passed", "skipped"])
def test_a_condition_includes_the_rules_filter(filtered_rows):
    data = failing(FLIGHTS, UA)
    found = explain(data, f"{RULE} where \"origin = 'JFK' or origin = 'EWR' -- New York\"", filtered_rows=filtered_rows)
    assert wheres(found) == ["(origin = 'JFK' or origin = 'EWR') and carrier = 'UA'"]
    assert recount(data, found.segments[0]) == (found.segments[0].rows, found.segments[0].failed)
    assert found.rest.rows == data.filter(~UA, pl.col("origin") != "LGA").height


def test_rules_that_fail_on_the_same_rows_say_so_and_do_not_explain_each_other():
    data = failing(FLIGHTS, UA, 0.5).with_columns(other="checked")
    first, second, third = run(data, RULE, 'IsComplete "other"', 'ColumnValues "gate" > 30').explain()
    assert wheres(first) == wheres(second) == ["carrier = 'UA'"]
    assert 'the same rows fail IsComplete "other"' in str(first)
    assert ([each.number for each in second.overlaps], third.overlaps) == ([1], [])


def test_a_rule_by_segment_is_explained_by_the_segments_that_fail():
    data = failing(FLIGHTS, (UA & JFK) | (pl.col("gate") < 60))
    (segment, *_) = explain(data, 'Completeness "checked" > 0.7 labels=["by"="carrier"]').segments
    assert set(segment.where.split(" and ")) == {"carrier = 'UA'", "origin = 'JFK'"}
    assert recount(data, segment) == (segment.rows, segment.failed)


def test_duplicates_are_explained():
    data = FLIGHTS.with_columns(id=pl.when(UA).then(0).otherwise(pl.int_range(1, pl.len() + 1)))
    assert wheres(explain(data, 'IsUnique "id"')) == ["carrier = 'UA'"]


def test_a_large_table_is_searched_in_all_its_failing_rows_and_counted_exactly():
    data = pl.select(row=pl.int_range(400_000)).select(store=pl.col("row") % 5_000, kind=pl.col("row") % 7)
    data = failing(data, pl.col("store") == 4_321, 0.5)
    (segment,) = explain(data).segments
    assert (segment.where, segment.rows, segment.failed) == ("store = 4321", 80, data["checked"].null_count())


def test_many_failing_rows_are_sampled_from_the_whole_table():
    data = failing(pl.select(day=pl.int_range(200_000) // 10_000), pl.col("day").is_in([2, 18]) | (pl.col("day") == 9))
    found = explain(data)
    assert sorted((each.where, each.rows) for each in found.segments) == [(f"day = {n}", 10_000) for n in (18, 2, 9)]


@pytest.mark.parametrize("kind", AWKWARD_VALUES)
def test_any_value_can_be_pasted(kind):
    data = every_third("x", *AWKWARD_VALUES[kind])
    (segment,) = explain(data).segments
    assert recount(data, segment) == (segment.rows, segment.failed) == (20, 20)
    assert segment.where.isprintable()
    assert '"' not in segment.where


@pytest.mark.parametrize(
    ("bad", "good", "dtype"),
    [
        (0.1, 0.2, pl.Float32),
        (0.1, 0.2, pl.Float16),
        ("a", "b", pl.Categorical),
        (2**64 - 1, 2**64 - 2, pl.UInt64),
        (1_500, 5_000, pl.Datetime("ns")),
        (datetime(2024, 1, 1), datetime(2024, 1, 2), pl.Datetime("ms", "Asia/Kolkata")),
    ],
    ids=str,
)
def test_any_type_can_be_pasted(bad, good, dtype):
    data = every_third("x", bad, good, dtype)
    (segment,) = explain(data).segments
    assert recount(data, segment) == (segment.rows, segment.failed) == (20, 20)


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_any_name_can_be_pasted(name):
    data = every_third(name, "a", "b")
    (segment,) = explain(data).segments
    assert (segment.columns, recount(data, segment)) == ([name], (20, 20))


def test_columns_that_no_condition_can_name_are_passed_over():
    others = {"a": "carrier", "A": "carrier", "list": pl.lit([1]), "long": pl.col("carrier") + "x" * 300}
    far = pl.when(pl.col("gate") < 99).then(pl.lit(10**8).cast(pl.Date)).otherwise(pl.col("left_at").dt.date())
    data = failing(FLIGHTS, UA).select(pl.exclude("carrier"), **others, far=far, airline="carrier")
    assert wheres(explain(data)) == ["airline = 'UA'"]


def test_every_keyword_is_read_as_a_column():
    names = sorted(
        {word.lower() for each in Spark.tokenizer_class.KEYWORDS for word in each.split() if word.isidentifier()}
    )
    rules = [f"RowCount = 1 where \"{reference([name])} = 'a' and {reference([name])} is not null\"" for name in names]
    result = run({name: ["a", "b"] for name in names}, *rules)
    assert [rule.description for rule in result.rules if not rule.passed] == []


@settings(max_examples=100, deadline=None)
@given(st.lists(st.floats(), min_size=2, max_size=2, unique=True).filter(lambda pair: pair[0] < pair[1]))
def test_a_cut_parts_two_neighbours(pair):
    lower, upper = (bound("x", DOUBLE, *pair, is_lower=each) for each in (True, False))
    rules = [f'RowCount = 1 where "{lower} and n = 2"', f'RowCount = 1 where "{upper} and n = 1"']
    assert run({"x": pair, "n": [1, 2]}, *rules, f'RowCount = 2 where "({lower}) != ({upper})"').passed


@pytest.mark.parametrize(
    ("bad", "where"), [("n/a", "x = 'n/a'"), ("", "x is null"), ("7,5", "x = 7.5")], ids=["odd", "blank", "usual"]
)
def test_a_text_files_odd_values_are_no_nulls(tmp_path, bad, where):
    rows = [f"k;{bad};" if at % 40 == 0 else "k;?;1" if at == 1 else f"k;{at % 5},25;1" for at in range(800)]
    path = write(tmp_path, "t.csv", "\n".join(["kind;x;checked", *rows]))
    (segment,) = explain(path).segments
    assert (segment.where, recount(path, segment), segment.rows) == (where, (20, 20), 20)


def test_a_stretch_of_rows_is_named_where_no_column_tells_it():
    found = explain(failing(FLIGHTS, pl.int_range(pl.len()).is_between(700, 849)))
    assert [(each.first, each.last, each.rows, each.failed) for each in found.stretches] == [(701, 850, 150, 150)]
    assert found.segments == []


def test_a_file_is_named_and_a_partition_is_a_column(tmp_path):
    for at in range(4):
        part = failing(flights(300, at), pl.lit(at == 2), 0.4)
        write(tmp_path, f"plain/{at}.csv", part.write_csv())
        write(tmp_path, f"parted/day={at}/a.csv", part.write_csv())
    (stretch,) = explain(tmp_path / "plain").stretches
    assert (stretch.file, stretch.rows, stretch.share) == (str(tmp_path / "plain/2.csv"), 300, 1)
    assert wheres(explain(tmp_path / "parted")) == ["day = 2"]


def test_data_that_has_changed_is_not_explained(tmp_path):
    result = run(path := write(tmp_path, "t.csv", "a,checked\n1,\n2,1\n"), RULE)
    path.write_text("a,checked\n")
    with pytest.raises(dqdl.SourceError, match="has changed"):
        result.explain()


def test_one_repeated_row_is_no_segment():
    rows = pl.select(id=pl.int_range(1000), day=pl.int_range(1000) * 7 % 997, kind=pl.lit("a"))
    assert explain(pl.concat([rows, rows[500]]), 'IsUnique "id"').places == []
