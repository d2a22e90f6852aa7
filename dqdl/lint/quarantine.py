"""Rules labelled `quarantine` that have no rows to quarantine, so that a failure halts the load all the same."""

from __future__ import annotations

from collections.abc import Callable

from dqdl.rules.signature import Mistake
from dqdl.syntax.tree import Composite, Rule, Ruleset
from dqdl.validation.document import SEVERITY_LABEL
from dqdl.validation.traits import marks_rows, wants_failing_rows
from dqdl.verdicts.rule_results import severity


def impossible_quarantines(ruleset: Ruleset) -> list[Mistake]:
    """Return one mistake for each such rule. A composite has failing rows only if each of its operands has."""
    return _mistakes(ruleset, lambda leaf: not marks_rows(leaf))


def inverted_quarantines(ruleset: Ruleset) -> list[Mistake]:
    """Return one for each rule whose failing rows are not the ones at fault. A job may still run it, and halts."""
    return _mistakes(ruleset, wants_failing_rows)


def _mistakes(ruleset: Ruleset, is_at_fault: Callable[[Rule], bool]) -> list[Mistake]:
    return [
        _mistake(rule, whole)
        for rule in ruleset.rules
        if severity(rule, ruleset.labels_of(rule)) == "quarantine"
        and (whole := next(filter(is_at_fault, rule.leaves()), None))
    ]


def _mistake(rule: Rule | Composite, whole: Rule) -> Mistake:
    judge = "CustomSql with a condition" if whole.type == "CustomSql" else whole.type
    subject = "this composite has" if isinstance(rule, Composite) else "it has"
    message = f"{judge} judges the table as a whole, so {subject} no failing rows to quarantine"
    help = f'label it "{SEVERITY_LABEL}"="halt" or "warn"'
    if wants_failing_rows(whole):
        message = f"this {whole.type} fails when too many rows pass it, so {subject} no failing rows to quarantine"
        help += ', or name the rows that you do not want, as in RowCount = 0 where "..."'
    elif whole.type == "CustomSql":
        help += (
            ', write "select count(*) from primary where ..." = 0, or drop the condition and select the rows that pass'
        )
    elif whole.type == "RowCount" and whole.where:
        help += "; only with = 0 are the rows of its filter to blame"
    own = next((label for label in rule.labels if label.key == SEVERITY_LABEL), None)
    if own is None:
        help += "; it takes quarantine from DefaultLabels"
    return Mistake(own if own and own.value == "quarantine" else rule, message, help)
