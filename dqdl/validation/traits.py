"""What a rule's text alone tells: whether it has failing rows, and by which columns it is segmented."""

from __future__ import annotations

import re
from functools import lru_cache

from dqdl.common.numbers import Number
from dqdl.rules.base import tidy_sql
from dqdl.rules.conditions import metric_meets
from dqdl.rules.registry import parameters_in_role, rule_types
from dqdl.rules.signature import COUNT, SHARE, Role
from dqdl.syntax import tree
from dqdl.syntax.tree import Composite, Label, Operator, Rule, Ruleset

SEGMENT_LABEL = "by"

_NONE: set[tuple[Operator, object]] = {(Operator.EQUAL, 0), (Operator.AT_MOST, 0), (Operator.LESS, 1)}
_COLUMN = re.compile(r"(?:`[^`]*`|[^,])+")


def judges_rows(rule: Rule) -> bool:
    """Whether the rule passes or fails each row, and not only the table."""
    signature = rule_types()[rule.type].signature
    return signature.row_outcomes and not (signature.condition_optional and rule.condition)


def marks_rows(rule: Rule) -> bool:
    """Whether the rule has rows to blame when it fails."""
    return judges_rows(rule) or forbidden_condition(rule) is not None


def wants_failing_rows(rule: Rule, observed: Number | None = None) -> bool:
    """Whether the rule would fail if every row passed it, as `Completeness "card" = 0` would.

    The rows that fail it are then not the ones at fault. A range can be missed on either side, so there only the
    `observed` metric tells. A bound that is still to be computed tells nothing.
    """
    rule_type = rule_types()[rule.type]
    condition, signature = rule_type.expectation(rule), rule_type.signature
    bounds = [each.value for each in condition.values if isinstance(each, tree.Number)]
    if not judges_rows(rule) or len(bounds) < len(condition.values):
        return False
    counts_failures = signature.bounds == COUNT and not signature.threshold
    if not signature.threshold and not (counts_failures or signature.bounds == SHARE):  # the condition is on each row
        return False
    if condition.operator is Operator.BETWEEN:
        return observed is not None and (observed <= bounds[0] if counts_failures else observed >= bounds[1])
    return not metric_meets(0 if counts_failures else 1, condition.operator, bounds)


def forbidden_condition(rule: Rule) -> str | None:
    """Return the SQL condition of a rule that counts the rows which meet it, and wants none."""
    if not (rule.condition and rule_types()[rule.type].signature.counts_rows):
        return None
    bound = rule.condition.values[0]
    if not isinstance(bound, tree.Number) or (rule.condition.operator, bound.value) not in _NONE:
        return None
    return _counted_by(rule)


def _counted_by(rule: Rule) -> str | None:
    if rule.where:
        return rule.where.value
    return next((counted_condition(query.value) for query in parameters_in_role(rule, Role.SQL)), None)


@lru_cache(maxsize=1024)
def counted_condition(query: str) -> str | None:
    """Return P if the query is `select count(*) from primary where P`, however it is laid out."""
    from dqdl.sql import counts

    return counts.counted_condition(tidy_sql(query))


def reads_the_clock(rule: Rule | Composite) -> bool:
    return bool(re.search(r"Freshness|now\s*\(|current_(date|timestamp)", str(rule), re.IGNORECASE))


def can_be_segmented(rule: Rule) -> bool:
    """Whether the rule means something on a part of the rows. Those on files or the schema do not."""
    rule_type = rule_types()[rule.type]
    is_count = rule_type.signature.counts_rows and _counted_by(rule) is not None
    return rule_type.takes_where(rule) or judges_rows(rule) or is_count


def segment_label(rule: Rule | Composite) -> Label | None:
    return next((label for label in rule.labels if label.key == SEGMENT_LABEL), None)


def default_by(ruleset: Ruleset) -> str:
    return next((label.value for label in ruleset.default_labels if label.key == SEGMENT_LABEL), "")


def segment_columns(rule: Rule | Composite, default: str = "") -> tuple[str, ...]:
    """Return the columns of the rule's own `by`, or else of the default one if the rule can take it."""
    if own := segment_label(rule):
        return column_list(own.value)
    if not default or has_segmented_operand(rule) or not all(map(can_be_segmented, rule.leaves())):
        return ()
    return column_list(default)


def has_segmented_operand(rule: Rule | Composite) -> bool:
    operands = rule.operands if isinstance(rule, Composite) else ()
    return any(segment_label(operand) or has_segmented_operand(operand) for operand in operands)


def column_list(text: str) -> tuple[str, ...]:
    """Split names at their commas. One that holds a comma is written in backticks."""
    return tuple(dict.fromkeys(filter(None, (name.strip() for name in _COLUMN.findall(text)))))
