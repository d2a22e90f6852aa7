"""Text in a condition that is the name of another column. DQDL reads it as text, which is seldom what was meant."""

from __future__ import annotations

from collections.abc import Collection
from decimal import Decimal

from dqdl.common.names import find_column, listed
from dqdl.rules.compliance import sql_name
from dqdl.rules.conditions import EXCLUSION, MEMBERSHIP
from dqdl.rules.signature import Mistake
from dqdl.syntax import tree
from dqdl.syntax.tree import Condition, Operator, Parameter, Rule


def column_as_text(rule: Rule, columns: Collection[str]) -> Mistake | None:
    """Return the mistake in a ColumnValues rule, with the rule that does compare the columns."""
    if rule.type != "ColumnValues" or not rule.condition or rule.condition.operator not in MEMBERSHIP:
        return None
    operands, excludes = rule.condition.values, rule.condition.operator in EXCLUSION
    texts = [operand.value for operand in operands if isinstance(operand, tree.Text)]
    if len(texts) < len(operands) or (len(texts) > 1 and not excludes):  # kinds of contact are "email" and "phone"
        return None
    own = find_column(rule.arguments[0], columns)
    others = [name for text in texts if (name := find_column(text, columns)) not in (None, own) and name]
    if own is None or len(others) < len(texts):
        return None
    tests = (f"{sql_name(own)} {'=' if excludes else '<=>'} {sql_name(other)}" for other in others)
    bad = " or ".join(tests) if excludes else f"not ({next(tests)})"
    bad = f"({rule.where.value}) and ({bad})" if rule.where else bad
    query = Parameter(f"select count(*) from primary where {bad}")
    comparing = Rule("CustomSql", (query,), Condition(Operator.EQUAL, (tree.Number(Decimal(0)),)))
    message = f"{listed(texts)} is compared as text, though it is the name of a column"
    return Mistake(rule.condition, message, f"to compare the columns, write {comparing}")
