"""Rules that Glue would refuse, or would read in another way."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import pairwise

from lark import Token

from dqdl.diagnostics import Diagnostic, SourceText, Span
from dqdl.regexes.parser import parse
from dqdl.regexes.tree import Anchor, Choice, children
from dqdl.rules.registry import rule_types
from dqdl.rules.signature import Mistake
from dqdl.syntax import strings, tree
from dqdl.syntax.grammar import nesting, significant, span_of, tokenize
from dqdl.syntax.tree import Condition, Node, Operator, Rule, Ruleset
from dqdl.validation.advice import type_name
from dqdl.validation.traits import SEGMENT_LABEL


def refused_spellings(source: SourceText) -> Iterator[Diagnostic]:
    tokens = tokenize(source.text)
    for place, what in (*_in_file(source.text, tokens), *_in_rules(significant(tokens))):
        yield source.warning(place, f"Glue refuses {what}", "dqdl fmt fixes this")


def _in_file(text: str, tokens: Sequence[Token]) -> Iterator[tuple[Span, str]]:
    if text.startswith("\ufeff"):
        yield Span(0, 1), "a byte-order mark"
    ends = [0, *(end for token in tokens for end in span_of(token)), len(text)]
    gaps = zip(ends[::2], ends[1::2], strict=True)
    if (at := next((found for gap in gaps if (found := text.find("\r", *gap)) >= 0), None)) is not None:
        yield Span(at, at + 1), "Windows line ends (CRLF)"
    if tokens[-1].type == "COMMENT" and tokens[-1].end_pos == len(text):
        yield span_of(tokens[-1]), "a last comment with no line break after it"


def _in_rules(tokens: Sequence[Token]) -> Iterator[tuple[Span, str]]:
    for previous, token in pairwise(tokens):
        if previous.type == "COMMA" and nesting(token) < 0:
            yield span_of(previous), "a trailing comma"
        if previous.type == "NUMBER" and token.type == "TIME_UNIT":
            yield span_of(token), f'the singular "{token}", and wants "{token}s"'
        if previous.type == "NUMBER" and token[0].isalpha() and previous.end_pos == token.start_pos:
            yield span_of(previous, token), "a unit with no space before it"
        if token.type == "NOW" and token != "now()":
            yield span_of(token), "spaces inside now()"


MOST_RULES, MOST_CHARACTERS = 2_000, 65_536
_DATA_TYPES = ("BOOLEAN", "DATE", "TIMESTAMP", "INTEGER", "LONG", "FLOAT", "DOUBLE")
_SYNONYMS = {"INT": "INTEGER", "BIGINT": "LONG", "BOOL": "BOOLEAN"}


def glue_differences(ruleset: Ruleset, source: SourceText) -> Iterator[Mistake]:
    yield from _service_limits(ruleset, source)
    labels = list(ruleset.default_labels)
    for node in tree.walk(ruleset):
        if isinstance(node, Condition):
            yield from _condition(node, source)
        elif isinstance(node, tree.Arithmetic) and _relies_on_precedence(node):
            message = "Glue works from left to right, so it gets another number here"
            yield Mistake(node, message, f"write {node}")
        elif isinstance(node, tree.Date) and isinstance(node.value, datetime):
            yield Mistake(node, "Glue has no timestamp literal: it takes this for text", "use a date, or now()")
        elif isinstance(node, Rule | tree.Composite):
            labels += node.labels
    for label in labels:
        if not label.value:
            yield Mistake(label, "Glue's parser refuses a label with an empty value")
        elif label.key == SEGMENT_LABEL:
            yield Mistake(label, 'Glue ignores the label "by", and judges the whole table')
    for constant in ruleset.constants:
        for keyword in (item for item in constant.value if isinstance(item, tree.Keyword)):
            yield Mistake(
                keyword, f'in a constant, Glue reads {keyword} as the text "{keyword}"', "list it in the rule"
            )
    for rule in ruleset.leaves():
        yield from _rule(rule)
        yield from _particular_to_type(rule)


def _service_limits(ruleset: Ruleset, source: SourceText) -> Iterator[Mistake]:
    if len(ruleset.rules) > MOST_RULES:
        yield Mistake(ruleset.rules[MOST_RULES], f"Glue takes at most {MOST_RULES:,} rules", "split the ruleset")
    if len(source.text) > MOST_CHARACTERS:
        message = f"Glue takes at most {MOST_CHARACTERS:,} characters, and this ruleset has {len(source.text):,}"
        yield Mistake(Node(span=Span(MOST_CHARACTERS, MOST_CHARACTERS + 1)), message, "split the ruleset")


def _start(node: Node) -> int:
    return node.span.start if node.span else 0


def _relies_on_precedence(node: tree.Arithmetic) -> bool:
    """Return whether the order of operations matters here.

    Parentheses are part of a node's span, so a right side without them starts where its own left side does.
    """
    return isinstance(node.right, tree.Arithmetic) and _start(node.right) == _start(node.right.left)


def _condition(condition: Condition, source: SourceText) -> Iterator[Mistake]:
    is_comparison = condition.operator in (Operator.EQUAL, Operator.NOT_EQUAL)
    for operand in condition.operands:
        if isinstance(operand, tree.ConstantUse) and (is_comparison or source[condition.span].endswith("]")):
            yield Mistake(
                operand, "Glue's parser fails on a constant here", f"it takes in {operand} and not in {operand}"
            )
        elif isinstance(operand, tree.Text) and is_comparison and source[operand.span] != f'"{operand.value}"':
            listed = Operator.IN if condition.operator is Operator.EQUAL else Operator.NOT_IN
            message = f'after "{condition.operator}", Glue keeps the backslashes as part of the value'
            yield Mistake(operand, message, f"write {Condition(listed, (operand,))}")


def _rule(rule: Rule) -> Iterator[Mistake]:
    if not rule_types()[rule.type].signature.in_glue:
        yield Mistake(type_name(rule), f"Glue has no {rule.type}; only Deequ has", "CustomSql can measure it in both")
    for parameter in rule.parameters:
        if parameter.constant is None and any(s.fullmatch(parameter.value) for s in (strings.DATE, strings.TIME)):
            yield Mistake(parameter, "Glue refuses a parameter that looks like a date or a time")
    for tag in rule.tags:
        if isinstance(tag.value, tuple):
            yield Mistake(tag, "Glue's parser refuses a list as the value of a tag")
    after_with = [*rule.tags, *([rule.threshold] if rule.threshold else [])]
    if rule.labels and any(_start(node) < _start(rule.labels[0]) for node in after_with):
        yield Mistake(rule.labels[0], 'Glue\'s parser refuses labels after "with"', "put the labels first")
    if (pattern := rule.pattern) and _is_half_anchored(pattern.value):
        message = "Glue anchors only the start of the first alternative and the end of the last"
        yield Mistake(pattern, message, f'write "({pattern.value})"')


def _particular_to_type(rule: Rule) -> Iterator[Mistake]:
    if rule.where and rule.type in ("ReferentialIntegrity", "DetectAnomalies"):
        yield Mistake(rule.where, f'Glue refuses "where" on {rule.type}')
    match rule:
        case Rule("ColumnLength", threshold=Condition() as threshold):
            help = 'it takes one on ColumnValues, where matches ".{5}" tests the length'
            yield Mistake(threshold, "Glue refuses a threshold on ColumnLength", help)
        case Rule("ColumnDataType", condition=Condition(values=(tree.Text(name) as written,))):
            name = name.strip().upper()
            if name not in _DATA_TYPES and not name.startswith("DECIMAL("):
                help = f'write "{_SYNONYMS[name]}"' if name in _SYNONYMS else f"it has {', '.join(_DATA_TYPES)}"
                yield Mistake(written, f"Glue has no data type {name}", help)
        case Rule("AggregateMatch", condition=Condition() as condition):
            if any(isinstance(node, tree.Call) and node.function == "last" for node in tree.walk(condition)):
                yield Mistake(condition, "Glue does not take last() in AggregateMatch")
        case Rule("DetectAnomalies", (tree.Parameter("CustomSql") as watched, *_)):
            yield Mistake(watched, 'Glue spells this "CustomSQL" in DetectAnomalies')


def _is_half_anchored(pattern: str) -> bool:
    """Whether `^a|b$`, which is what Glue makes of `a|b`, matches more than the whole value."""
    root = parse(pattern).root
    if not isinstance(root, Choice):
        return False
    options = [children(option) for option in root.options]
    starts = all(items[:1] == (Anchor.START,) for items in options[1:])
    ends = all(items[-1:] in ((Anchor.END,), (Anchor.LAST_LINE_END,)) for items in options[:-1])
    return not (starts and ends)
