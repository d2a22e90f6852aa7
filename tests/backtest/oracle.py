"""Rules of every kind, a table for them, and the one plain check for each batch that a back-test must equal."""

import math
from datetime import UTC, date, datetime, time, timedelta

import polars as pl
import pytest

import dqdl

NOW = datetime(2025, 1, 1, tzinfo=UTC)
FIRST = date(2024, 2, 26)
SHOPS = {"shops": pl.DataFrame({"id": [1, 2, 9]})}
RULES = [
    "RowCount > 2",
    'IsComplete "n"',
    'IsUnique "n"',
    'Uniqueness "word" > 0.5',
    'Mean "x" between 0 and 5',
    'StandardDeviation "x" < 3',
    'Sum "n" > 3 where "word = \'a\'"',
    'ColumnValues "word" in ["a", "b"]',
    'ColumnCorrelation "n" "x" > 0.01',
    '(IsComplete "n") or (ColumnValues "x" > 1)',
    'IsPrimaryKey "n" labels=["on_fail"="quarantine"]',
    'IsComplete "absent"',
    "RowCount >= avg(last(2))",
    'Completeness "n" >= last()',
    'DetectAnomalies "RowCount"',
    'DataFreshness "seen" <= 30 hours',
    'ColumnValues "seen" > (now() - 2 days)',
    'RowCount = 0 where "seen >= current_date()"',
    'RowCount > 0 where "x > (select avg(x) from primary)"',
    'CustomSql "select count(distinct word) from primary" > 1',
    'CustomSql "select n from primary where x > 0" with threshold > 0.5',
    'ReferentialIntegrity "n" "shops.id" > 0.5',
    'Completeness "n" > 0.6 labels=["by"="word"]',
    'RowCount >= last() labels=["by"="word"]',
    'IsUnique "n" labels=["by"="word"]',
    'CustomSql "select count(*) from primary where x > 1" = 0',
    'RowCountMatch "shops" > 0.9',
    'AggregateMatch "sum(n)" "sum(shops.id)" > 0.3',
]
ANALYZERS = ['Distribution "x"', 'Distribution "word"', 'Mean "n"']


def table(rows):
    midnight = datetime.combine(FIRST, time.min)
    return pl.DataFrame(
        [
            (None if day is None else FIRST + timedelta(day), n, x, word, midnight + timedelta(day or 0, hours=hours))
            for day, n, x, word, hours in rows
        ],
        schema={"day": pl.Date, "n": pl.Int64, "x": pl.Float64, "word": pl.String, "seen": pl.Datetime("us")},
        orient="row",
    )


SAMPLE = table([(at % 5, at % 7 or None, at * at % 11 - 1.5, "abc"[at % 3], at * 7 % 50 - 25) for at in range(33)])


def each_day(data):
    days = data["day"].unique().sort(nulls_last=True)
    ends = (NOW if day is None else datetime.combine(day + timedelta(1), time.min, UTC) for day in days)
    return [(data.filter(pl.col("day").eq_missing(day)), end) for day, end in zip(days, ends, strict=True)]


def ruleset(rules, analyzers=()):
    return f"Rules = [{', '.join(rules)}]" + (f" Analyzers = [{', '.join(analyzers)}]" if analyzers else "")


def assert_equals_one_check_each(found, batches, rules, history, **options):
    """`batches` pairs each batch's data with its time, in order."""
    for ours, (data, now) in zip(found.batches, batches, strict=True):
        alone = dqdl.evaluate(data, rules, history=history, now=now, **options)
        assert (ours.result.now, ours.result.row_count) == (now, alone.row_count)
        assert _told(ours.result) == _told(alone)
        assert _measured(ours.result) == pytest.approx(_measured(alone), nan_ok=True, rel=1e-9, abs=1e-9)


def _told(result):
    rules = [
        (rule.description, rule.outcome, rule.message, rule.evidence and rule.evidence[:3]) for rule in result.rules
    ]
    counts = [(each.message, [found.counts for found in each.distributions]) for each in result.analyzers]
    return rules, counts, [each.description for each in result.observations]


def _measured(result):
    metrics = (metric for each in (*result.rules, *result.analyzers) for metric in each.metrics)
    return {str(metric.series): math.nan if metric.value is None else float(metric.value) for metric in metrics}
