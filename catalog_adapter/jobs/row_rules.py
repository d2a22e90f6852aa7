"""A gate's rules as they apply to rows that come back from quarantine."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from dqdl.rules.base import EVERYTHING
from dqdl.rules.registry import rule_types
from dqdl.syntax.tree import Composite, Label, Rule, Ruleset
from dqdl.validation import parse
from dqdl.validation.document import SEVERITY_LABEL
from dqdl.validation.traits import (
    SEGMENT_LABEL,
    default_by,
    forbidden_condition,
    has_segmented_operand,
    marks_rows,
    segment_columns,
)
from dqdl.verdicts.rule_results import Outcome, RuleResult, severity

_ON_UNIQUENESS = ("IsUnique", "IsPrimaryKey", "Uniqueness")
_HOLD = Label(SEVERITY_LABEL, "quarantine")


def row_rules(text: str) -> str:
    """Return the rules that one row can meet or fail, with no threshold left for it to hide under.

    A halting rule that allows a share of failures is about the batch, which has passed it with these rows in it.
    """
    ruleset = parse(text)

    def binds(rule: Rule | Composite) -> bool:
        is_strict = all(map(_allows_no_failure, rule.leaves()))
        on_fail = severity(rule, ruleset.labels_of(rule))
        return all(map(marks_rows, rule.leaves())) and (on_fail == "quarantine" or (on_fail == "halt" and is_strict))

    def strict(rule: Rule | Composite) -> Rule | Composite:
        if any(map(forbidden_condition, rule.leaves())):  # a count lists its rows only under the default given below
            rule = replace(
                rule, labels=tuple(each for each in rule.labels if each.key != SEVERITY_LABEL or each == _HOLD)
            )
        if isinstance(rule, Composite):
            return replace(rule, operands=tuple(map(strict, rule.operands)))
        if _allows_no_failure(rule):
            return rule
        return replace(rule, threshold=None) if rule.threshold else replace(rule, condition=EVERYTHING)

    by = default_by(ruleset)
    rules = tuple(strict(rule) for whole in ruleset.rules for rule in _conjuncts(whole, by) if binds(rule))
    defaults = ruleset.default_labels
    if any(forbidden_condition(leaf) for rule in rules for leaf in rule.leaves()):
        defaults = (*(label for label in defaults if label.key != SEVERITY_LABEL), _HOLD)
    return str(replace(ruleset, rules=rules, analyzers=(), default_labels=defaults)) if rules else ""


def _conjuncts(rule: Rule | Composite, by: str = "") -> Iterator[Rule | Composite]:
    """Yield each operand of an `and`, which binds by itself under the labels and segments of the whole."""
    if isinstance(rule, Rule) or rule.operator == "or":
        yield rule
        return
    if by and not segment_columns(rule, by) and not has_segmented_operand(rule):
        rule = replace(
            rule, labels=(*(each for each in rule.labels if each.key != SEGMENT_LABEL), Label(SEGMENT_LABEL, ""))
        )
    for operand in rule.operands:
        own = tuple(each for each in operand.labels if each.key not in {label.key for label in rule.labels})
        yield from _conjuncts(replace(operand, labels=(*rule.labels, *own)))


def _allows_no_failure(rule: Rule) -> bool:
    if forbidden_condition(rule):
        return True
    expectation = rule_types()[rule.type].expectation(rule)
    return expectation is EVERYTHING or str(expectation).replace(">=", "=") in ("= 1", "= 1.0")


def holding(rule: RuleResult) -> RuleResult:
    """Return the result such that a row which fails a halting rule stays where it is, and holds up no other."""
    segments = rule.segments.failing if rule.segments else []
    if rule.outcome is not Outcome.FAIL or any(each.result.outcome is Outcome.ERROR for each in segments):
        return rule
    rule = replace(rule, segments=None)  # each row answers for itself, however its segment did
    if rule.evidence and not rule.evidence.failed:  # an `or` of which each row meets one side
        return replace(rule, outcome=Outcome.PASS, message="")
    return replace(rule, labels={**rule.labels, "on_fail": "quarantine"})


def on_uniqueness(ruleset: Ruleset) -> list[tuple[Rule, tuple[str, ...]]]:
    """Return the rules that want no two rows of a batch alike in their columns, each with its segment's columns."""
    rules = [rule for rule in ruleset.rules if isinstance(rule, Rule) and rule.type in _ON_UNIQUENESS]
    return [(rule, tuple(name.strip("`") for name in segment_columns(rule, default_by(ruleset)))) for rule in rules]
