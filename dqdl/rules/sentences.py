"""A rule as a data owner reads it: a plain sentence, and the dimension of quality that it tests."""

from __future__ import annotations

from collections.abc import Mapping

from dqdl.rules.base import Dimension, tidy_sql
from dqdl.rules.registry import rule_types
from dqdl.rules.wording import predicate, series
from dqdl.syntax.tree import Composite, Rule


def sentence(rule: Rule | Composite, labels: Mapping[str, str] | None = None) -> str:
    """Return what a valid rule asks of the data, or its label `name`. `labels` are by default the rule's own."""
    labels = _labels(rule, labels)
    if name := labels.get("name", "").strip():
        return name
    by = [column.strip() for column in labels.get("by", "").split(",") if column.strip()]
    return _claim(rule) + (f", for each {series(by)}" if by else "")


def dimension(rule: Rule | Composite, labels: Mapping[str, str] | None = None) -> Dimension:
    """Return the dimension that the label `dimension` names, or else that of the rule's type.

    A composite of several dimensions tests consistency.
    """
    named = _labels(rule, labels).get("dimension", "").strip().lower()
    if named in tuple(Dimension):
        return Dimension(named)
    found = {rule_types()[leaf.type].dimension_of(leaf) for leaf in rule.leaves()}
    return found.pop() if len(found) == 1 else Dimension.CONSISTENCY


def _labels(rule: Rule | Composite, labels: Mapping[str, str] | None) -> Mapping[str, str]:
    return {label.key: label.value for label in rule.labels} if labels is None else labels


def _claim(rule: Rule | Composite) -> str:
    if isinstance(rule, Rule):
        scope = f", among rows where {predicate(tidy_sql(rule.where.value))}" if rule.where else ""
        return rule_types()[rule.type].sentence(rule) + scope
    clauses = []
    for operand in rule.operands:
        claim = _claim(operand)
        claim = claim[0].lower() + claim[1:]
        clauses.append(f"({claim})" if isinstance(operand, Composite) or operand.where else claim)
    if rule.operator == "or":
        return f"Either {', or '.join(clauses)}"
    joined = ", and ".join(clauses)
    return joined[0].upper() + joined[1:]
