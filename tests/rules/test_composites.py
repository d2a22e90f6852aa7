import pytest

from tests.helpers import judge, outcomes, passing, run

DATA = {"p": [9, 0, 0], "q": [0, 9, 9], "g": [1, 1, 2]}
EITHER = '(ColumnValues "p" > 5) or (ColumnValues "q" > 5)'


@pytest.mark.parametrize("operand", ['Completeness "p" > 0.5', 'ColumnValues "p" > 5 with threshold > 0.1'])
def test_row_mode_names_an_operand_that_judges_a_share(operand):
    rule = judge(DATA, f'({operand}) or (IsComplete "q")', composite="row")
    assert rule.outcome == "ERROR"
    assert operand in rule.message


def test_row_mode_falls_back_where_an_operand_has_no_rows():
    rules = ['(ColumnValues "p" > 5) or (Mean "q" > 9)', f"({EITHER}) and (RowCount = 3)"]
    assert outcomes(DATA, *rules, composite="row") == ["FAIL", "PASS"]


def test_row_mode_with_uniqueness():
    rule = '(IsUnique "p") or (ColumnValues "g" = 1)'
    assert passing(DATA, rule, composite="row") == [True, True, False]
    assert judge(DATA, rule, composite="row").evidence.failed == 1


@pytest.mark.parametrize(("filtered_rows", "last_row"), [("passed", "Pass"), ("skipped", "Skip")])
def test_a_filtered_operand(filtered_rows, last_row):
    rule = '(ColumnValues "q" > 5 where "g = 1") or (ColumnValues "g" > 5)'
    rows = run(DATA, rule, filtered_rows=filtered_rows).rows().collect()
    listed = [
        next(name for name in ("Pass", "Fail", "Skip") if row[f"DataQualityRules{name}"]) for row in rows.to_dicts()
    ]
    assert listed == ["Fail", "Pass", last_row]


def test_an_operand_in_error_is_false_and_takes_the_row_outcomes_away():
    result = run(DATA, '(IsComplete "nope") and (IsComplete "p")', '(IsComplete "x") or (IsComplete "y")')
    assert [rule.outcome for rule in result.rules] == ["FAIL", "ERROR"]
    assert result.rows().collect()["DataQualityRulesSkip"].list.len().to_list() == [2, 2, 2]
