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
]
BY_ROW = [
    'IsComplete "a"',
    'Completeness "a" > 0.9',
    'IsUnique "a"',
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
