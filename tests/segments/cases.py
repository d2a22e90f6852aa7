"""Random tables, and the check that a rule with `by` says of each segment what a run on that segment alone says."""

import math
from datetime import UTC, date, datetime

import polars as pl
import pytest
from hypothesis import strategies as st

import dqdl
from dqdl.vocabulary.engine import FAIL_COLUMN, PASS_COLUMN, SKIP_COLUMN

NOW = datetime(2024, 1, 3, tzinfo=UTC)
RULES = [
    "RowCount > 1",
    'RowCount = 0 where "n > 2"',
    'CustomSql "select count(*) from primary p where p.n > 1" = 0',
    'CustomSql "select count(1) from primary where x < 1" between 0 and 3',
    'CustomSql "select id from primary where n > 0" with threshold > 0.4',
    'IsComplete "n"',
    'Completeness "s" > 0.5 where "n > 0"',
    'IsUnique "s"',
    'IsPrimaryKey "n" "s"',
    'Uniqueness "n" > 0.5 where "x > 0"',
    'UniqueValueRatio "s" > 0.5',
    'DuplicateRowCount "n" "s" = 0',
    'DistinctValuesCount "s" < 3',
    'Entropy "n" > 0.5',
    'Sum "n" > 2',
    'Mean "x" < 1 where "s = \'a\'"',
    'StandardDeviation "x" < 1.1',
    'ColumnCorrelation "n" "x" > 0.1',
    'ColumnValues "n" between 0 and 3 with threshold >= 0.5',
    'ColumnValues "s" in ["a", "b"]',
    'ColumnLength "s" = 1',
    'ColumnDataType "s" = "INTEGER" with threshold > 0.2',
    'DataFreshness "day" <= 1 days',
    'ReferentialIntegrity "n" "known.n" > 0.5 where "n is not null"',
    'DatasetMatch "known" "n" "s" > 0',
    '((IsUnique "n") or (ColumnValues "x" > 0))',
    '((IsComplete "s") and (Mean "n" > 1))',
]
KNOWN = pl.DataFrame({"n": [0, 1], "s": ["a", "b"]})
_COLUMNS = {
    "g": (pl.String, ["UA", "ua", "", "null", None]),
    "f": (pl.Float64, [0.0, -0.0, 1.5, math.nan, None]),
    "flag": (pl.Boolean, [True, False, None]),
    "day": (pl.Date, [date(2024, 1, 1), date(2024, 1, 2), None]),
    "n": (pl.Int64, [0, 1, 2, 3, None]),
    "x": (pl.Float64, [-1.0, 0.5, 2.0, None]),
    "s": (pl.String, ["a", "b", "12", None]),
}
keys = st.sampled_from([("g",), ("f",), ("day",), ("n",), ("flag", "g")])
tables = st.lists(
    st.tuples(*(st.sampled_from(values) for _, values in _COLUMNS.values())), min_size=1, max_size=14
).map(
    lambda rows: (
        pl.DataFrame(rows, {name: held for name, (held, _) in _COLUMNS.items()}, orient="row")
        .with_row_index("id")
        .cast({"id": pl.Int64})
    )
)


def _run(table, rules, **options):
    text = f'DefaultLabels = ["on_fail"="quarantine"] Rules = [{", ".join(rules)}]'
    return dqdl.evaluate(table, text, references={"known": KNOWN}, now=NOW, **options)


def _frame(rows):
    return rows.collect() if isinstance(rows, pl.LazyFrame) else pl.from_arrow(rows.toArrow())


def _marks(result):
    return _frame(result.rows()).select("id", PASS_COLUMN, FAIL_COLUMN, SKIP_COLUMN).sort("id").rows()


def _said(rule):
    metrics = {metric.name: float(metric.value) for metric in rule.metrics}
    return rule.outcome, rule.evidence and rule.evidence[:3], metrics


def assert_as_a_run_for_each(table, by, rules, **options):
    whole = _run(table, rules, by=by, **options)
    parts = table.partition_by(by)
    alone = [_run(part, rules, **options | {"engine": None}) for part in parts]
    for at, rule in enumerate(whole.rules):
        found = {repr(each.values): each for each in rule.segments.results}
        assert len(found) == len(parts)
        for part, run in zip(parts, alone, strict=True):
            values = tuple(value + 0.0 if isinstance(value, float) else value for value in part.select(by).row(0))
            segment, (outcome, rows, metrics) = found[repr(values)], _said(run.rules[at])
            assert segment.rows == part.height
            assert _said(segment.result) == (outcome, rows, pytest.approx(metrics, nan_ok=True)), rule.description
        verdicts = [run.rules[at] for run in alone]
        assert rule.passed == all(each.passed for each in verdicts)
        assert rule.blames_rows == (not rule.passed and all(each.passed or each.blames_rows for each in verdicts))
    assert _marks(whole) == sorted(mark for run in alone for mark in _marks(run))

    if quarantining := [text for text, rule in zip(rules, whole.rules, strict=True) if rule.blames_rows][:3]:
        kept, rejected = (sorted(_frame(each)["id"]) for each in _run(table, quarantining, by=by, **options).split())
        each_alone = (_run(part, quarantining, **options | {"engine": None}).split()[1] for part in parts)
        assert rejected == sorted(row for rows in each_alone for row in _frame(rows)["id"])
        assert sorted(kept + rejected) == table["id"].to_list()
