"""A gate's rules as they apply to rows that come back from quarantine."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from dqdl.rules.base import EVERYTHING
from dqdl.rules.registry import rule_types
from dqdl.syntax.tree import Composite, Rule, Ruleset
from dqdl.validation import parse
from dqdl.verdicts.composites import marks_rows
from dqdl.verdicts.rule_results import Outcome, RuleResult, severity

_ON_UNIQUENESS = ("IsUnique", "IsPrimaryKey", "Uniqueness")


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
        if isinstance(rule, Composite):
            return replace(rule, operands=tuple(map(strict, rule.operands)))
        if _allows_no_failure(rule):
            return rule
        return replace(rule, threshold=None) if rule.threshold else replace(rule, condition=EVERYTHING)

    rules = tuple(strict(rule) for whole in ruleset.rules for rule in _conjuncts(whole) if binds(rule))
    return str(replace(ruleset, rules=rules, analyzers=())) if rules else ""


def _conjuncts(rule: Rule | Composite) -> Iterator[Rule | Composite]:
    """Each operand of an `and` binds by itself, under the labels of the whole."""
    if isinstance(rule, Rule) or rule.operator == "or":
        yield rule
        return
    for operand in rule.operands:
        own = tuple(each for each in operand.labels if each.key not in {label.key for label in rule.labels})
        yield from _conjuncts(replace(operand, labels=(*rule.labels, *own)))


def _allows_no_failure(rule: Rule) -> bool:
    expectation = rule_types()[rule.type].expectation(rule)
    return expectation is EVERYTHING or str(expectation).replace(">=", "=") in ("= 1", "= 1.0")


def holding(rule: RuleResult) -> RuleResult:
    """A row that fails a halting rule stays where it is, and holds up no other."""
    if rule.outcome is not Outcome.FAIL:
        return rule
    if rule.evidence and not rule.evidence.failed:  # an `or` of which each row meets one side
        return replace(rule, outcome=Outcome.PASS, message="")
    return replace(rule, labels={**rule.labels, "on_fail": "quarantine"})


def on_uniqueness(ruleset: Ruleset) -> list[Rule]:
    """Return the rules that want no two rows of a batch alike in their columns."""
    return [rule for rule in ruleset.rules if isinstance(rule, Rule) and rule.type in _ON_UNIQUENESS]
