"""A gate's rules as they apply to rows that come back from quarantine."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import TYPE_CHECKING, TypeGuard

from catalog_adapter.jobs.definition.model import producer
from dqdl.errors import RuleError
from dqdl.rules.base import EVERYTHING
from dqdl.rules.registry import parameters_in_role, rule_types
from dqdl.rules.signature import Role
from dqdl.syntax.tree import Composite, Condition, Label, Number, Operator, Rule, Ruleset, walk
from dqdl.validation import parse
from dqdl.validation.document import SEVERITY_LABEL
from dqdl.validation.traits import (
    SEGMENT_LABEL,
    column_list,
    default_by,
    forbidden_condition,
    has_segmented_operand,
    marks_rows,
    segment_columns,
    wants_failing_rows,
)
from dqdl.verdicts.rule_results import Outcome, RuleResult, severity

if TYPE_CHECKING:
    from dqdl.sql.parser import Statement

_ON_UNIQUENESS = ("IsUnique", "IsPrimaryKey", "Uniqueness")
_ON_REPEATS = (*_ON_UNIQUENESS, "UniqueValueRatio", "DuplicateRowCount")
_NONE = Condition(Operator.EQUAL, (Number(Decimal(0)),))
_HOLD = Label(SEVERITY_LABEL, "quarantine")


def row_rules(text: str) -> str:
    """Return the binding rules that a few rows can be held to, without the rest of their delivery."""
    ruleset = binding_rules(text)
    rules = tuple(rule for rule in ruleset.rules if not queries_other_rows(rule))
    return str(replace(ruleset, rules=rules)) if rules else ""


def binding_rules(text: str) -> Ruleset:
    """Return the rules that one row can meet or fail, with no threshold left for it to hide under.

    A halting rule that allows a share of failures is about the batch, which has passed it with these rows in it.
    """
    ruleset = parse(text)

    def binds(rule: Rule | Composite) -> bool:
        is_strict = all(map(_allows_no_failure, rule.leaves()))
        on_fail = severity(rule, ruleset.labels_of(rule))
        blames = all(marks_rows(leaf) and not wants_failing_rows(leaf) for leaf in rule.leaves())
        return blames and (on_fail == "quarantine" or (on_fail == "halt" and is_strict))

    def strict(rule: Rule | Composite) -> Rule | Composite:
        if any(map(forbidden_condition, rule.leaves())):  # a count lists its rows only under the default given below
            rule = replace(
                rule, labels=tuple(each for each in rule.labels if each.key != SEVERITY_LABEL or each == _HOLD)
            )
        if isinstance(rule, Composite):
            return replace(rule, operands=tuple(map(strict, rule.operands)))
        if _allows_no_failure(rule):
            return rule
        if rule.type == "DuplicateRowCount":
            return replace(rule, condition=_NONE)
        return replace(rule, threshold=None) if rule.threshold else replace(rule, condition=EVERYTHING)

    by = default_by(ruleset)
    rules = tuple(strict(rule) for whole in ruleset.rules for rule in _conjuncts(whole, by) if binds(rule))
    defaults = ruleset.default_labels
    if any(forbidden_condition(leaf) for rule in rules for leaf in rule.leaves()):
        defaults = (*(label for label in defaults if label.key != SEVERITY_LABEL), _HOLD)
    return replace(ruleset, rules=rules, analyzers=(), default_labels=defaults)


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
    if rule.type == "DuplicateRowCount":  # it counts the rows that fail
        return str(expectation) in ("= 0", "<= 0", "< 1")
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


def is_on_uniqueness(rule: Rule | Composite) -> TypeGuard[Rule]:
    """Whether all that it wants is that no two rows are alike in its columns."""
    return isinstance(rule, Rule) and rule.type in _ON_UNIQUENESS and not queries_other_rows(rule)


def looks_at_other_rows(rule: Rule | Composite) -> bool:
    """Whether its verdict on a row may change with the rest of the batch."""
    return queries_other_rows(rule) or any(leaf.type in _ON_REPEATS for leaf in rule.leaves())


def queries_other_rows(rule: Rule | Composite) -> bool:
    return any(
        "primary" in statement.tables and (is_condition or not is_row_by_row(text, "primary"))
        for text, is_condition, statement in _sql_of(rule)
    )


def tables_queried(rule: Rule | Composite) -> set[str]:
    return {name.lower() for *_, statement in _sql_of(rule) for name in statement.tables}


def segments_of(rule: Rule | Composite, ruleset: Ruleset) -> tuple[str, ...]:
    return tuple(name.strip("`") for name in segment_columns(rule, default_by(ruleset)))


def names_read(rule: Rule | Composite, ruleset: Ruleset, columns: Iterable[str]) -> set[str]:
    """Return, in lower case, the names that may be columns which it reads. Some rules read all the `columns`."""
    from sqlglot import exp

    found = {name for node in walk(rule) if isinstance(node, Rule | Composite) for name in segments_of(node, ruleset)}
    for leaf in rule.leaves():
        found.update(each.value for each in parameters_in_role(leaf, Role.COLUMN))
        for each in parameters_in_role(leaf, Role.TEXT)[: 1 if leaf.type == "ReferentialIntegrity" else None]:
            found.update(name.partition("->")[0].strip() for name in column_list(each.value))
        if (leaf.type, len(leaf.arguments)) in (("DuplicateRowCount", 0), ("DatasetMatch", 2)):
            found.update(columns)
    for *_, statement in _sql_of(rule):
        found.update(part.name for each in statement.tree.find_all(exp.Column) for part in each.parts)
        found.update(each.name for join in statement.tree.find_all(exp.Join) for each in join.args.get("using") or ())
    names = {name.strip("`").lower() for name in found}
    return names | {name.partition(".")[0] for name in names}  # of a struct's field


def _sql_of(rule: Rule | Composite) -> Iterator[tuple[str, bool, Statement]]:
    """Yield each piece of SQL, with whether it is a condition. One that cannot be parsed is for the gate to report."""
    from dqdl.sql.parser import parse_statement

    for leaf in rule.leaves():
        condition = leaf.where.value if leaf.where else forbidden_condition(leaf)
        for text in [condition] if condition else [each.value for each in parameters_in_role(leaf, Role.SQL)]:
            with suppress(RuleError):
                yield text, bool(condition), parse_statement(text, is_condition=bool(condition))


def is_row_by_row(query: str, table: str) -> bool:
    """Whether the query reads the table once, and gives for each of its rows what it would give for that row alone."""
    from sqlglot import exp

    from dqdl.sql.functions.registry import AGGREGATES
    from dqdl.sql.parser import parse_query, table_name

    tree = parse_query(query).tree

    def is_aggregate(node: exp.Expr) -> bool:
        return isinstance(node, exp.Anonymous) and node.name.lower() in AGGREGATES

    def holds_for(name: str) -> bool:
        uses = [node for node in tree.find_all(exp.Table) if table_name(node).lower() in (name, producer(name))]
        return len(uses) == 1 and holds_above(uses[0])

    def holds_above(node: exp.Expr) -> bool:
        clause = node.parent
        if isinstance(clause, exp.CTE):
            return holds_for(clause.alias.lower())
        if isinstance(clause, exp.Subquery):
            return holds_above(clause)
        if not isinstance(clause, exp.From | exp.Join) or not isinstance(select := clause.parent, exp.Select):
            return clause is None
        joins = select.args.get("joins") or []
        is_looked_up = isinstance(clause, exp.Join) and bool(clause.side or clause.kind in ("SEMI", "ANTI"))
        own = select.walk(prune=lambda each: each is not select and isinstance(each, exp.Query | exp.With))
        return not (
            is_looked_up
            or any(join.side in ("RIGHT", "FULL") for join in joins)
            or any(select.args.get(key) for key in ("group", "having", "distinct", "limit", "offset", "qualify"))
            or any(isinstance(each, exp.Window | exp.AggFunc) or is_aggregate(each) for each in own)
        ) and holds_above(select)

    return holds_for(table.lower())
