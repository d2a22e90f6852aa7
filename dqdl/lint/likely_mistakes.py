"""What is valid, yet seldom meant."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import TypeVar

from dqdl.diagnostics import SourceText
from dqdl.rules.analysis import ALL_COLUMNS
from dqdl.rules.registry import parameters_in_role
from dqdl.rules.signature import Mistake, Role
from dqdl.syntax.strings import DATE
from dqdl.syntax.tree import Arithmetic, Composite, Condition, ConstantUse, Label, Node, Operator, Rule, Ruleset, walk
from dqdl.validation.document import SEVERITY_LABEL
from dqdl.validation.traits import SEGMENT_LABEL

Repeated = TypeVar("Repeated", bound=Node)

_DOUBLED_ESCAPE = re.compile(r"(?<!\\)\\\\([dws])[+*{]")
_LEADING_EXCLUSION = re.compile(r"(?:\(\?[a-zA-Z]+\))?(?:\((?:\?:)?)*\(\?!")


def likely_mistakes(ruleset: Ruleset, source: SourceText) -> Iterator[Mistake]:
    for rule in _repeats(ruleset.rules):
        yield Mistake(rule, "this rule is there already", "it counts twice in the score")
    for analyzer in _repeats(ruleset.analyzers):
        yield Mistake(analyzer, "this analyzer is there already")
    yield from _unused_constants(ruleset)
    yield from _label_keys(ruleset.default_labels)
    for node in walk(ruleset):
        if isinstance(node, Condition):
            yield from _condition(node)
        if isinstance(node, Arithmetic) and DATE.fullmatch(written := source[node.span]):
            yield Mistake(node, "this is a subtraction, not a date", f'write "{written}"')
        if isinstance(node, Rule | Composite):
            yield from _label_keys(node.labels)
        if isinstance(node, Composite):
            yield from _composite(node)
    for item in ruleset.rules:
        for rule in item.leaves():
            yield from _rule(rule)


def _repeats(nodes: Iterable[Repeated]) -> Iterator[Repeated]:
    seen = set()
    for node in nodes:
        if node in seen:
            yield node
        seen.add(node)


def _unused_constants(ruleset: Ruleset) -> Iterator[Mistake]:
    used = {parameter.constant for rule in ruleset.leaves() for parameter in rule.parameters}
    used |= {node.name for node in walk(ruleset) if isinstance(node, ConstantUse)}
    for constant in ruleset.constants:
        if constant.name not in used:
            help = f"${constant.name} is replaced only outside quotes"
            yield Mistake(constant, f"the constant {constant.name} is never used", help)


def _label_keys(labels: Iterable[Label]) -> Iterator[Mistake]:
    for label in labels:
        if label.key != SEVERITY_LABEL and re.fullmatch(r"\s*on[-_ ]?fail(ure|ed|s)?\s*", label.key, re.IGNORECASE):
            yield Mistake(label, f'the label "{label.key}" sets no severity', f'did you mean "{SEVERITY_LABEL}"?')
        if label.key != SEGMENT_LABEL and re.fullmatch(r"\s*((group|segment)[-_ ]?)?by\s*", label.key, re.IGNORECASE):
            yield Mistake(label, f'the label "{label.key}" sets no segments', f'did you mean "{SEGMENT_LABEL}"?')


def _composite(composite: Composite) -> Iterator[Mistake]:
    for operand in _repeats(composite.operands):
        yield Mistake(operand, "this rule is in the composite already")
    for operand in composite.operands:
        if operand.labels:
            help = "label the whole composite: ((rule) and (rule)) labels=[...]"
            yield Mistake(operand.labels[0], "labels on one side have no effect, a stricter on_fail aside", help)


def _condition(condition: Condition) -> Iterator[Mistake]:
    if condition.operator in (Operator.IN, Operator.NOT_IN):
        for value in _repeats(condition.values):
            yield Mistake(value, f"{value} is in the list already")


def _rule(rule: Rule) -> Iterator[Mistake]:
    columns = parameters_in_role(rule, Role.COLUMN)
    for column in _repeats(columns):
        yield Mistake(column, f'the rule names "{column.value}" twice')
    for column in columns:
        if column.value == ALL_COLUMNS and not column.quoted:
            yield Mistake(column, "AllColumns means each column only in an analyzer", "write a rule for each column")
    if (pattern := rule.pattern) and (doubled := _DOUBLED_ESCAPE.search(pattern.value)):
        message = f"\\\\{doubled[1]} matches a backslash and the letter {doubled[1]}"
        yield Mistake(pattern, message, f"a regex is read as it stands: write \\{doubled[1]}")
    searched: list[tuple[Node, object]] = [(each, each.value) for each in parameters_in_role(rule, Role.REGEX)]
    for node, regex in (*searched, *((tag, tag.value) for tag in rule.tags if tag.name == "uriRegex")):
        if _LEADING_EXCLUSION.match(str(regex)):
            message = "this look-ahead excludes nothing: the regex is searched for, and is found further on"
            yield Mistake(node, message, f'anchor it: "^{regex}"')
