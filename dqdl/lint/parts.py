"""The parts of a ruleset that several checks look at."""

from __future__ import annotations

from dqdl.rules.registry import rule_types
from dqdl.rules.signature import Role
from dqdl.syntax.tree import Operator, Parameter, Rule, Text


def parameters_in_role(rule: Rule, role: Role) -> list[Parameter]:
    slots = rule_types()[rule.type].signature.parameters
    return [each for at, each in enumerate(rule.parameters) if slots[min(at, len(slots) - 1)].role is role]


def value_pattern(rule: Rule) -> Text | None:
    """The regex after `matches` or `not matches`."""
    if rule.condition and rule.condition.operator in (Operator.MATCHES, Operator.NOT_MATCHES):
        return next(operand for operand in rule.condition.operands if isinstance(operand, Text))
    return None
