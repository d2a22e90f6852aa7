"""Edits to a rule's text that let it pass batches which it fails, the smallest first."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from dqdl.common.names import find_column
from dqdl.common.numbers import to_float
from dqdl.diagnostics import Span
from dqdl.syntax.tree import (
    Composite,
    Condition,
    ConstantUse,
    Node,
    Number,
    Operator,
    Rule,
    Ruleset,
    Text,
    walk,
)
from dqdl.verdicts.rule_results import RuleResult
from recommender import round_numbers
from recommender.nodes import can_be_listed, condition
from recommender.survey.column import SurveyedColumn
from recommender.tiers import AS_SHARES, TAKE_THRESHOLD

_MOST_ADDED = 20  # values to a list
_MARGIN = 0.1  # of a metric, or for a share of what it lacks, so that tomorrow's noise does not fail it again
_FLOORS = {Operator.GREATER: 0, Operator.AT_LEAST: 0, Operator.BETWEEN: 0}  # with the operand's place
_CEILINGS = {Operator.LESS: 0, Operator.AT_MOST: 0, Operator.BETWEEN: 1}
_SHARES = ("Completeness", "Uniqueness", "UniqueValueRatio", "ReferentialIntegrity", "DatasetMatch", "SchemaMatch")


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def edited(text: str, edits: Sequence[Edit]) -> str:
    for start, end, new in sorted(set(edits), reverse=True):
        text = text[:start] + new + text[end:]
    return text


def span_of(node: Node) -> Span:
    assert node.span  # which the parser gives to every node
    return node.span


def split_keys(rule: Rule | Composite, text: str) -> Iterator[Edit]:
    """Yield edits that write each IsPrimaryKey as its two claims, so that only the broken one is loosened."""
    for key in (leaf for leaf in rule.leaves() if leaf.type == "IsPrimaryKey"):
        start, end = span_of(key)
        rest = text[span_of(key.parameters[-1]).end : end]
        claims = ["IsUnique" + text[start + len(key.type) : end]]
        claims += [f"IsComplete {text[slice(*span_of(each))]}{rest}" for each in key.parameters]
        line = text[text.rfind("\n", 0, start) + 1 : start]
        comma = "," + ("\r\n" if "\r\n" in text else "\n") + line if line.isspace() else ", "
        yield Edit(start, end, comma.join(claims) if key is rule else " and ".join(f"({each})" for each in claims))


def loosenings(
    rule: Rule | Composite,
    failures: Sequence[RuleResult],
    columns: Mapping[str, SurveyedColumn],
    ruleset: Ruleset,
) -> Iterator[list[Edit]]:
    """Yield ways to loosen the rule, given its results on the batches that fail it. Each has yet to be tried."""
    if isinstance(rule, Composite):
        yield from _of_operands(rule, failures, columns, ruleset)
        return
    judged = [part.result for each in failures if each.segments for part in each.segments.failing] or failures
    if rule.type in TAKE_THRESHOLD or rule.type == "ColumnLength":
        name = find_column(rule.arguments[0], list(columns))
        if rule.type == "ColumnValues" and rule.condition and name:
            yield from _with_values(rule, rule.condition, columns[name], judged, ruleset)
        shares = [
            1 - each.evidence.failed / each.evidence.checked
            for each in judged
            if each.evidence and each.evidence.checked
        ]
        if shares and rule.threshold:
            yield _moved(rule.threshold, shares, is_share=True)
        elif shares and rule.type in TAKE_THRESHOLD:
            yield [
                Edit(span_of(rule).end, span_of(rule).end, f" with threshold >= {_below(min(shares), is_share=True)}")
            ]
        elif rule.condition:
            yield _moved(rule.condition, [to_float(each.value) for result in judged for each in result.metrics])
        return
    metrics = [to_float(each.metrics[0].value) for each in judged if each.metrics]
    if metrics and rule.type in AS_SHARES:
        start, end = span_of(rule).start, span_of(rule.parameters[-1]).end
        floor = _below(min(metrics), is_share=True)
        yield [Edit(start, start + len(rule.type), AS_SHARES[rule.type]), Edit(end, end, f" >= {floor}")]
    elif metrics and rule.type == "ColumnCount" and rule.condition and rule.condition.operator is Operator.EQUAL:
        for operator in (Operator.EQUAL, Operator.AT_LEAST):
            yield [Edit(*span_of(rule.condition), str(condition(operator, min(metrics))))]
        yield _moved(rule.condition, metrics)
    elif metrics and (bound := rule.threshold or rule.condition):
        is_share = bool(rule.threshold) or rule.type in _SHARES or (rule.type == "CustomSql" and 0 < min(metrics) < 1)
        yield _moved(bound, metrics, is_share=is_share)


def _of_operands(
    rule: Composite,
    failures: Sequence[RuleResult],
    columns: Mapping[str, SurveyedColumn],
    ruleset: Ruleset,
) -> Iterator[list[Edit]]:
    """Of an `or`, one operand is enough. Of an `and`, each that fails takes its first way, or else its last."""
    ways = []
    for at, operand in enumerate(rule.operands):
        if failed := [each.operands[at] for each in failures if each.operands and not each.operands[at].passed]:
            ways.append(list(loosenings(operand, failed, columns, ruleset)))
    if rule.operator == "or":
        yield from (edits for each in ways for edits in each)
    elif all(ways):
        yield from ([edit for each in ways for edit in each[which]] for which in (0, -1))


def _with_values(
    rule: Rule, test: Condition, column: SurveyedColumn, failures: Sequence[RuleResult], ruleset: Ruleset
) -> Iterator[list[Edit]]:
    """The column's other values say nothing of the rows that a filter keeps, so there the failures alone count."""
    is_filtered = rule.where is not None and rule.where.value.replace("`", "") != f"{column.name} is not null"
    if test.operator is Operator.IN and all(isinstance(each, Text | Number) for each in test.values):
        known = {each.value for each in test.values if isinstance(each, Text | Number)}
        offending = {str(value) for each in failures for value, _ in each.values}
        seen = {
            value: value if isinstance(value, str) else Decimal(str(value))
            for value in column.counts
            if can_be_listed(value) and not isinstance(value, bool) and (not is_filtered or str(value) in offending)
        }
        new = sorted(value for value, key in seen.items() if key not in known and value not in column.placeholders)
        if 0 < len(new) <= _MOST_ADDED and not column.identifying:
            yield [_listing(rule, test, "".join(f",{each}" for each in condition(Operator.IN, *new).operands), ruleset)]
    elif column.type.is_number and len(column.ordered) and test.operator in (*_FLOORS, *_CEILINGS):
        ends = [to_float(metric.value) for each in failures for metric in each.metrics if metric.is_incidental]
        yield _moved(test, ends if is_filtered else column.ends)


def _listing(rule: Rule, test: Condition, added: str, ruleset: Ruleset) -> Edit:
    """Return the edit that adds to a list. A constant that rules on other columns share is written out."""
    last, lists = test.operands[-1], {each.name: each for each in ruleset.constants if isinstance(each.value, tuple)}
    if not isinstance(last, ConstantUse) or last.name not in lists:
        return Edit(span_of(last).end, span_of(last).end, added)
    uses = (leaf for leaf in ruleset.leaves() if any(getattr(node, "name", None) == last.name for node in walk(leaf)))
    if all(leaf.arguments == rule.arguments for leaf in uses):
        return Edit(end := lists[last.name].end - len("]"), end, added)
    return Edit(*span_of(last), f"[{','.join(map(str, test.values))}{added}]")


def _moved(bound: Condition, values: Sequence[float], *, is_share: bool = False) -> list[Edit]:
    """Return the edits that move each broken end past the values. An end that is computed stays."""
    ends = [float(each.value) if isinstance(each, Number) else None for each in bound.operands]
    if not values:
        return []
    low, high = min(values), max(values)
    floor, ceiling = _below(low, is_share=is_share), _above(high, is_share=is_share)
    if bound.operator is Operator.EQUAL and ends[0] is not None:
        if ends[0] == 0 and low >= 0:
            return [Edit(*span_of(bound), f"<= {ceiling}")]
        between = f"between {_below(min(low, ends[0]))} and {_above(max(high, ends[0]))}"
        return [Edit(*span_of(bound), f">= {floor}" if is_share and ends[0] == 1 else between)]
    edits = []
    if (at := _FLOORS.get(bound.operator)) is not None and (end := ends[at]) is not None and low <= end:
        edits += [Edit(*span_of(bound.operands[at]), floor)] * (low < end or bound.operator is not Operator.AT_LEAST)
    if (at := _CEILINGS.get(bound.operator)) is not None and (end := ends[at]) is not None and high >= end:
        edits += [Edit(*span_of(bound.operands[at]), ceiling)] * (high > end or bound.operator is not Operator.AT_MOST)
    return edits


def _below(value: float, *, is_share: bool = False) -> str:
    margin = _MARGIN * (min(value, 1 - value) if is_share else abs(value)) or (0.0 if is_share else 1.0)
    return f"{round_numbers.down(value - margin, margin):f}"


def _above(value: float, *, is_share: bool = False) -> str:
    if is_share:
        return (
            f"{round_numbers.up(value + _MARGIN * (1 - value), _MARGIN * (1 - value) or 0.01):f}"
            if value < 1
            else "1.01"
        )
    margin = max(_MARGIN * abs(value), float(value == int(value)))
    return f"{round_numbers.up(value + margin, margin):f}"
