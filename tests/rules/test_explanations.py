from fractions import Fraction

import pytest

from dqdl.common.numbers import format_number, format_share
from tests.helpers import judge


def test_observed_beside_expected_with_nulls_apart_and_the_commonest_values():
    rule = judge({"n": [5, -1, -1, None, -7]}, 'ColumnValues "n" > 0 with threshold > 0.9')
    assert rule.message == "observed 0.2, expected > 0.9; 4 of 5 rows (80%) failed, 1 of them null"
    assert rule.values == ((-1, 2), (-7, 1))


@pytest.mark.parametrize(
    ("data", "rule", "hint"),
    [
        ({"n": [0, 3]}, 'ColumnValues "n" between 0 and 5', "between excludes both ends, and 1 row is on one"),
        ({"s": ["ab"]}, 'ColumnLength "s" between 2 and 5', "between excludes both ends"),
        ({"n": [1]}, "RowCount between 1 and 5", "between excludes both ends"),
        ({"a b": [1, None]}, 'ColumnValues "a b" > 0', 'where "`a b` is not null"'),
        ({"n": [1, 2]}, 'CustomSql "select n from primary where n < 0"', "selects the bad rows"),
        ({"a": [1, 0], "b": [0, 1]}, '(ColumnValues "a" > 0) or (ColumnValues "b" > 0)', "every row passes"),
    ],
)
def test_hints(data, rule, hint):
    (given,) = judge(data, rule).hints
    assert hint in given


@pytest.mark.parametrize(
    "rule", ['ColumnValues "n" between 0 and 2', 'ColumnValues "n" != NULL', '(ColumnValues "n" > 5) or (Sum "n" = 0)']
)
def test_no_hint_where_nobody_tripped(rule):
    result = judge({"n": [3, None] if "NULL" in rule else [3]}, rule)
    assert (result.outcome, list(result.hints)) == ("FAIL", [])


def test_an_unknown_column_gets_the_nearest():
    assert judge({"total": [1]}, 'Mean "totl" > 0').message == 'no column "totl"; did you mean "total"?'
    assert "same case" in judge({"Ab": [1], "aB": [1]}, 'IsComplete "ab"').message


def test_a_filter_that_keeps_no_row_says_so():
    rule = judge({"n": [1]}, 'Completeness "n" < 0.5 where "n > 5"')
    assert (rule.outcome, rule.message) == ("PASS", "checked 0 rows: the filter keeps none")


def test_a_composite_that_passes_names_the_operand_that_checked_no_row():
    rule = judge({"n": [1]}, '(IsComplete "n" where "n > 5") and (RowCount = 1)')
    assert rule.outcome == "PASS"
    assert rule.message == 'IsComplete "n" where "n > 5": checked 0 rows: the filter keeps none'


def test_a_composite_that_passes_names_the_operand_that_could_not_run():
    rule = judge({"n": [1]}, '(IsComplete "nope") or (RowCount = 1)')
    assert rule.outcome == "PASS"
    assert 'no column "nope"' in rule.message


def test_a_near_miss_never_reads_as_a_hit():
    assert format_number(Fraction(99_999_999, 10**8)) == "0.99999999"
    assert format_number(0.9499999996, [Fraction(95, 100)]) == "0.9499999996"
    assert format_number(1234567.891) == "1,234,568"
    assert [format_share(part, 10**6) for part in (0, 1, 999_960, 10**6)] == ["0%", "0.0001%", "99.996%", "100%"]


def test_row_level_sql_shows_the_keys_that_it_did_not_return():
    data = {"id": [1, 2], "n": [5, -5]}
    assert judge(data, 'CustomSql "select id from primary where n > 0"').values == ((2, 1),)
    assert judge(data, 'CustomSql "select * from primary where n > 0"').values == (({"id": 2, "n": -5}, 1),)


def test_clauses_after_a_filter_still_count():
    assert judge({"n": [1, 2]}, 'CustomSql "select * from primary where n > 0 order by n limit 1"').evidence.failed == 1
