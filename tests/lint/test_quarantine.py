import polars as pl
import pytest

import dqdl
from dqdl.lint import lint
from dqdl.lint.quarantine import impossible_quarantines

QUARANTINE = 'labels=["on_fail"="quarantine"]'
WHOLE = [
    "RowCount > 9",
    'Mean "a" > 9',
    'DistinctValuesCount "a" > 9',
    'ColumnExists "z"',
    'DetectAnomalies "RowCount"',
    'CustomSql "select max(a) from primary" > 9',
    '((RowCount > 9) or (Mean "a" > 9))',
    '((IsComplete "a") and (RowCount > 0))',
    'Completeness "a" = 0',
    'Uniqueness "a" < 0.2',
    '((Completeness "a" < 0.9) and (IsUnique "a"))',
]
BY_ROW = [
    'IsComplete "a"',
    'Completeness "a" > 0.9',
    'IsUnique "a"',
    'ColumnLength "a" > 0',
    'Completeness "a" between 0.8 and 0.9',
    'ColumnValues "a" > 1',
    'CustomSql "select a from primary where a > 1"',
    '((IsComplete "a") and (ColumnValues "a" > 0))',
]
DATA = pl.DataFrame({"a": [1, 2, 2, None]})


@pytest.mark.parametrize("rule", WHOLE)
def test_it_is_an_error_on_a_rule_that_could_only_halt(rule):
    text = f"Rules = [ {rule} {QUARANTINE} ]"
    (found,) = lint(text)
    assert (found.severity, found.source[found.span]) == ("error", '"on_fail"="quarantine"')
    assert "no failing rows to quarantine" in found.message
    with pytest.raises(dqdl.DataQualityError):
        dqdl.evaluate(DATA, text).split()


@pytest.mark.parametrize("rule", BY_ROW)
def test_it_is_fine_on_a_rule_that_does_quarantine(rule):
    text = f"Rules = [ {rule} {QUARANTINE} ]"
    assert lint(text) == []
    assert dqdl.evaluate(DATA, text).split()[1].collect().height > 0


def test_a_default_label_counts_unless_the_rule_overrides_it():
    ruleset = dqdl.parse(
        'DefaultLabels = ["on_fail"="quarantine"]\n'
        'Rules = [ IsComplete "a", RowCount > 1, Mean "a" > 1 labels=["on_fail"="halt"] ]'
    )
    (mistake,) = impossible_quarantines(ruleset)
    assert str(mistake.node) == "RowCount > 1"
    assert "DefaultLabels" in mistake.help


@pytest.mark.parametrize(
    "rule",
    [
        'Completeness "a" between 0.1 and 0.5',
        'Completeness "a" < last() + 0.5',
        "DuplicateRowCount between 3 and 9",
        "DuplicateRowCount > 2",
        'ColumnValues "a" = 2 with threshold < 0.1',
        'ReferentialIntegrity "a" "blocked.a" = 0',
    ],
)
@pytest.mark.parametrize("by", [[], ["shop"]])
def test_a_rule_that_too_many_rows_pass_halts_and_sets_no_good_row_aside(rule, by, tmp_path):
    data, history = DATA.with_columns(shop=1), dqdl.History(tmp_path / "history.db")
    given = {"references": {"blocked": pl.DataFrame({"a": [2]})}, "history": history, "by": by}
    with pytest.raises(dqdl.DataQualityError):
        dqdl.evaluate(data, f"Rules = [ {rule} {QUARANTINE} ]", **given).split()


@pytest.mark.parametrize("bound", ["< 2", "between 0 and 2"])
def test_too_many_duplicates_are_set_aside(bound):
    _, rejected = dqdl.evaluate(DATA, f"Rules = [ DuplicateRowCount {bound} {QUARANTINE} ]").split()
    assert rejected.collect()["a"].to_list() == [2, 2]
