"""A rule that counts rows and wants none has those rows as its failing ones."""

import polars as pl
import pytest

import dqdl
from dqdl.lint import lint
from dqdl.results.samples import failing_rows
from tests.helpers import judge, passing, run

DATA = {"a": [1, 5, None, 7], "s": ["x", "p.a", "y", "z"]}
QUARANTINE = 'labels=["on_fail"="quarantine"]'
COUNTS = [
    'RowCount = 0 where "a > 1"',
    'RowCount < 1 where "a > 1"',
    'CustomSql "select count(*) from primary where a > 1" = 0',
    'CustomSql "SELECT COUNT(1) AS bad FROM primary WHERE(primary.a > 1)" <= 0',
    """CustomSql "select count(*) from primary p where p.a > 6 or p.s = 'p.a'" = 0""",
    'CustomSql "select count(*) from primary where a > (select min(a) from primary)" = 0',
]


@pytest.mark.parametrize("rule", COUNTS)
def test_it_gives_samples_and_stays_under_skip(rule):
    result = run(DATA, rule)
    assert [row.cells for row in failing_rows(result.engine, result.rules, ["a"], 5)[0]] == [(5,), (7,)]
    assert result.rows().collect()["DataQualityRulesSkip"].list.len().to_list() == [1] * 4
    assert result.to_dict()["AggregatedMetrics"]["TotalRowsFailed"] == 0


@pytest.mark.parametrize("rule", [*COUNTS, f'(({COUNTS[0]}) and (IsComplete "s"))'])
def test_it_can_quarantine(rule):
    rule = f"{rule} {QUARANTINE}"
    kept, rejected = (each.collect()["a"].to_list() for each in run(DATA, rule).split())
    assert (kept, rejected, passing(DATA, rule)) == ([1, None], [5, 7], [True, False, True, False])
    assert [each for each in lint(f"Rules = [{rule}]") if each.severity == "error"] == []


@pytest.mark.parametrize(
    "rule",
    [
        "RowCount = 0",
        'RowCount < 2 where "a > 1"',
        'CustomSql "select count(a) from primary where a > 1" = 0',
        'CustomSql "select count(*) from primary where a > 6 group by a" = 0',
        'CustomSql "select count(*) from primary where a > 1 having count(*) > 0" = 0',
        'CustomSql "select count(*) from primary where a > 1 union select 2" = 0',
        'CustomSql "select count(*) from primary p where exists (select 1 from primary where a < p.a)" = 0',
    ],
)
def test_any_other_count_blames_no_row(rule):
    result = run(DATA, f"{rule} {QUARANTINE}")
    assert (result.rules[0].outcome, result.rules[0].evidence) == ("FAIL", None)
    with pytest.raises(dqdl.DataQualityError):
        result.split()


@pytest.mark.parametrize("label", ["", QUARANTINE])
def test_the_label_does_not_change_the_verdict_of_a_composite(label):
    rule = f'(({COUNTS[0]}) or (IsComplete "a")) {label}'
    assert judge(DATA, rule, composite="row").outcome == "FAIL"


def test_a_foreign_key_may_be_null():
    rule, known = 'ReferentialIntegrity "a" "known.a" = 1 where "a is not null"', {"known": pl.DataFrame({"a": [1, 5]})}
    assert judge(DATA, rule, references=known).evidence[:2] == (3, 1)
    assert passing(DATA, rule, references=known) == [True, True, True, False]
