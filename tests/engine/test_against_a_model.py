"""The engine beside a plain row-by-row model, on random small tables with nulls and NaN."""

import math
import operator
import statistics
from collections import Counter
from unittest import mock

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dqdl.engines.polars import key_counts, keys, scan, sorter
from tests.helpers import judge, metrics, run

quick = settings(max_examples=60)
SCHEMA = {"n": pl.Int64, "x": pl.Float64, "s": pl.String, "g": pl.Int32}
tables = st.lists(
    st.fixed_dictionaries(
        {
            "n": st.none() | st.integers(-3, 3),
            "x": st.sampled_from([None, math.nan, -0.0, 0.0, 0.5, 1.0, 2.5, -1.5]),
            "s": st.sampled_from([None, "", " ", "a", "ab", "1", "2.5", "é"]),
            "g": st.none() | st.integers(0, 1),
        }
    ),
    min_size=1,
    max_size=12,
)
FILTERS = {
    "": lambda row: True,
    ' where "g = 1"': lambda row: row["g"] == 1,
    ' where "g is null or n > 0"': lambda row: row["g"] is None or (row["n"] or 0) > 0,
}
filters = st.sampled_from(list(FILTERS))
bounds = st.sampled_from([-1, 0, 0.5, 1, 2, 2.5])
ORDERINGS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}


@st.composite
def conditions(draw):
    """Its text, whether a number meets it, and whether a null does."""
    a, b = draw(bounds), draw(bounds)
    choices = [(f"{sign} {a}", lambda v, test=test: test(v, a), False) for sign, test in ORDERINGS.items()]
    choices += [
        (f"= {a}", lambda v: v == a, False),
        (f"!= {a}", lambda v: v != a, True),
        (f"between {a} and {b}", lambda v: a < v < b, False),
        (f"not between {a} and {b}", lambda v: v <= a or v >= b, False),
        (f"in [{a}, {b}]", lambda v: v in (a, b), False),
        (f"not in [{a}, {b}]", lambda v: v not in (a, b), True),
    ]
    return draw(st.sampled_from(choices))


PATHS = ["in one batch", "in many batches", "by spilling", "with colliding hashes", "with a few counters"]


@pytest.fixture(params=PATHS, scope="module")
def path(request):
    """Small tables are sent down the paths that only large ones take."""
    sample = 1 if request.param in PATHS[2:] else keys._SAMPLE_ROWS
    real, spills = keys.fingerprints, request.param == "by spilling"
    hashes = (lambda frame: real(frame) % 2) if request.param == "with colliding hashes" else real
    with (
        mock.patch.object(scan, "_BATCH_ROWS", scan._BATCH_ROWS if request.param == "in one batch" else 3),
        mock.patch.object(scan, "_ROWS_WORTH_THREADS", 2 if request.param == "in many batches" else 100),
        mock.patch.object(keys, "_SAMPLE_ROWS", sample),
        mock.patch.object(keys, "fingerprints", hashes),
        mock.patch.object(keys, "COUNTER_BYTES", 4 if request.param == "with a few counters" else 0),
        mock.patch.object(sorter, "_HELD_HASHES", 4 if spills else 100),
        mock.patch.object(keys, "_MOST_COLLISIONS_FOLLOWED", 2 if spills else 100),
        mock.patch.object(key_counts, "_HELD_BYTES", 20 if spills else 10**6),
        mock.patch.object(key_counts, "_PARTS", 3),
        mock.patch.object(sorter, "_RANGES", 4),
    ):
        yield


def frame(rows):
    return pl.DataFrame(rows, schema=SCHEMA)


def key(row, columns):
    return tuple("NaN" if row[name] != row[name] else row[name] for name in columns)


def assert_row_by_row(rows, rule, where, passes):
    result = run(frame(rows), rule + where)
    in_scope = [FILTERS[where](row) for row in rows]
    expected = [passes(row) or not kept for row, kept in zip(rows, in_scope, strict=True)]
    marked = (result.rows().collect()["DataQualityEvaluationResult"] == "Passed").to_list()
    assert marked == expected
    assert result.rules[0].outcome == ("PASS" if all(expected) else "FAIL")
    assert result.rules[0].evidence.failed == marked.count(False)
    for name, value in metrics(result.rules[0]).items():
        if name.endswith("Compliance"):
            assert 1 - value == pytest.approx(marked.count(False) / sum(in_scope))


@quick
@given(tables, st.sampled_from("nxs"), conditions(), filters)
def test_column_values(rows, column, condition, where):
    text, meets, null_meets = condition

    def passes(row):
        if row[column] is None:
            return null_meets
        try:
            return meets(float(row[column]))
        except ValueError:
            return False

    assert_row_by_row(rows, f'ColumnValues "{column}" {text}', where, passes)


@quick
@given(tables, conditions(), filters)
def test_column_length(rows, condition, where):
    text, meets, _ = condition
    assert_row_by_row(rows, f'ColumnLength "s" {text}', where, lambda row: meets(len(row["s"] or "")))


@quick
@given(tables, st.lists(st.sampled_from("nxs"), min_size=1, max_size=3, unique=True), filters)
def test_primary_key(path, rows, columns, where):
    counts = Counter(key(row, columns) for row in rows if FILTERS[where](row))
    rule = "IsPrimaryKey " + " ".join(f'"{name}"' for name in columns)
    assert_row_by_row(rows, rule, where, lambda row: counts[key(row, columns)] == 1 and None not in key(row, columns))


@quick
@given(tables, tables, st.sampled_from("nxs"))
def test_referential_integrity(path, rows, others, column):
    known = {key(row, [column]) for row in others} - {(None,)}
    expected = [key(row, [column]) in known for row in rows]
    result = run(frame(rows), f'ReferentialIntegrity "{column}" "r.{column}" = 1', references={"r": frame(others)})
    assert (result.rows().collect()["DataQualityEvaluationResult"] == "Passed").to_list() == expected
    assert metrics(result.rules[0])["Column.r.ReferentialIntegrity"] * len(rows) == sum(expected)


def moment(values, power):
    return statistics.fmean((value - statistics.fmean(values)) ** power for value in values)


STATISTICS = {
    "Mean": statistics.fmean,
    "Sum": sum,
    "Variance": lambda values: moment(values, 2),
    "StandardDeviation": lambda values: math.sqrt(moment(values, 2)),
    "Skewness": lambda values: moment(values, 2) and moment(values, 3) / moment(values, 2) ** 1.5,
    "Kurtosis": lambda values: moment(values, 2) and moment(values, 4) / moment(values, 2) ** 2 - 3,
    "Range": lambda values: max(values) - min(values),
    "InterquartileRange": lambda values: operator.sub(
        *statistics.quantiles(values * (2 if len(values) == 1 else 1), method="inclusive")[::-2]
    ),
}


@quick
@given(tables, st.sampled_from("nx"), filters)
def test_statistics(path, rows, column, where):
    values = [row[column] for row in rows if FILTERS[where](row) and row[column] is not None]
    result = run(frame(rows), *(f'{name} "{column}" != 12345{where}' for name in STATISTICS))
    for rule, model in zip(result.rules, STATISTICS.values(), strict=True):
        if not values:
            assert rule.outcome == "ERROR"
        elif any(map(math.isnan, values)):
            assert rule.outcome == "FAIL"
        else:
            assert float(rule.metrics[0].value) == pytest.approx(model(values), abs=1e-9)


@quick
@given(tables, st.sampled_from("nxs"), filters)
def test_frequencies(path, rows, column, where):
    kept = [key(row, [column]) for row in rows if FILTERS[where](row)]
    counts = Counter(value for value in kept if value != (None,))
    names = ("DistinctValuesCount", "Uniqueness", "UniqueValueRatio", "Entropy")
    distinct, *others = run(frame(rows), *(f'{name} "{column}" >= 0{where}' for name in names)).rules
    assert distinct.metrics[0].value == len(set(kept))
    if counts:
        once, total = list(counts.values()).count(1), counts.total()
        entropy = -sum(count / total * math.log(count / total) for count in counts.values())
        expected = [once / total, once / len(counts), entropy]
        assert [float(rule.metrics[0].value) for rule in others] == pytest.approx(expected)


@quick
@given(tables)
def test_correlation(path, rows):
    pairs = [(row["n"], row["g"]) for row in rows if row["n"] is not None and row["g"] is not None]
    rule = judge(frame(rows), 'ColumnCorrelation "n" "g" > -2')
    try:
        expected = statistics.correlation([n for n, _ in pairs], [g for _, g in pairs])
    except statistics.StatisticsError:
        assert rule.outcome == "ERROR"
    else:
        assert rule.metrics[0].value == pytest.approx(expected, abs=1e-9)


@quick
@given(tables, st.sampled_from(["n > 0", "x > 0 or s = 'a'", "g is null", "n > (select min(g) from primary)"]))
def test_a_query_that_only_filters_marks_the_rows_that_it_returns(rows, predicate):
    shapes = ("select * from primary where {}", "select n, x, s, g from primary where {}")
    result = run(frame(rows), *(f'CustomSql "{shape.format(predicate)}"' for shape in shapes))
    assert set(result.rows().collect()["DataQualityRulesFail"].list.len()) <= {0, 2}
    assert result.rules[0].evidence.failed == result.rules[1].evidence.failed
