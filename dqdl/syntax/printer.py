"""A tree as DQDL text that parses back to an equal tree, spelled as Glue takes it wherever Glue can."""

from __future__ import annotations

import re
from collections.abc import Iterable
from decimal import Decimal

from dqdl.errors import RulesetError
from dqdl.syntax import tree
from dqdl.syntax.strings import quote_plain, quote_raw, quote_value
from dqdl.syntax.tree import Operator

INDENT = "    "

_BARE_WORD = re.compile(r"[A-Za-z_][A-Za-z0-9_.]*")
_RESERVED = re.compile(
    r"and|AND|or|OR|of|OF|not|in|between|matches|where|with|labels|minutes|hours|days|[KMGT]?B"
    r"|NULL|EMPTY|WHITESPACES_ONLY|null|empty|whitespaces_only|Metadata|DataSources|DefaultLabels|Rules|Analyzers"
)


def to_text(node: tree.Node) -> str:
    """Raises RulesetError for a tree that DQDL cannot express, such as a name that ends in a backslash."""
    match node:
        case tree.Rule():
            return _rule(node)
        case tree.Composite():
            return _composite(node)
        case tree.Ruleset():
            return "".join(f"{section}\n" for section in _sections(node))
        case tree.Parameter():
            return _parameter(node)
        case tree.Condition():
            return _condition(node)
        case tree.Tag(name, value):
            return f"with {name} = {_setting(value)}"
        case tree.Label(key, value):
            return f"{quote_plain(key)}={quote_plain(value)}"
        case tree.Setting(key, value):
            return f"{quote_plain(key)}: {_setting(value)}"
        case tree.Constant(name, str(written)):
            return f"{name} = {quote_raw(written)}"
        case tree.Constant(name, items):
            return f"{name} = {_list(quote_raw(item) if isinstance(item, str) else item.name for item in items)}"
        case _:
            return _operand(node)


def _operand(node: tree.Node) -> str:
    match node:
        case tree.Number(value):
            return _number(value)
        case tree.Text(value):
            return quote_value(value)
        case tree.Keyword(name):
            return name
        case tree.Date(_, text) | tree.TimeOfDay(_, text):
            return f'"{text}"'
        case tree.Duration(amount, unit) | tree.Size(amount, unit):
            return f"{amount} {unit}"
        case tree.Now(offset, sign):
            return "now()" if offset is None else f"(now() {sign} {_operand(offset)})"
        case tree.Arithmetic():
            return _arithmetic(node)
        case tree.Call(function, arguments):
            return f"{function}({','.join(map(_operand, arguments))})"
        case tree.ConstantUse(name):
            return f"${name}"
    raise TypeError(f"{type(node).__name__} is not part of a ruleset")


def _number(value: Decimal) -> str:
    if not value.is_finite():
        raise RulesetError(f"DQDL cannot express the number {value}")
    return f"{value:f}"


def _arithmetic(node: tree.Arithmetic) -> str:
    """Glue works from left to right, so only a left side that binds as tightly goes without parentheses."""
    left, right = _operand(node.left), _operand(node.right)
    if isinstance(node.left, tree.Arithmetic) and node.left.operator in "+-" and node.operator in "*/":
        left = f"({left})"
    if isinstance(node.right, tree.Arithmetic):
        right = f"({right})"
    return f"{left} {node.operator} {right}"


def _condition(node: tree.Condition) -> str:
    match node.operator, node.operands:
        case Operator.MATCHES | Operator.NOT_MATCHES, (tree.Text(pattern),):
            return f"{node.operator} {quote_raw(pattern)}"
        case Operator.IN | Operator.NOT_IN, (tree.ConstantUse(name),):
            return f"{node.operator} ${name}"
        case Operator.IN | Operator.NOT_IN, operands:
            return f"{node.operator} {_list(map(_operand, operands))}"
        case _:
            return f"{node.operator} {' and '.join(map(_operand, node.operands))}"


def _parameter(node: tree.Parameter) -> str:
    if node.constant is not None:
        return f"${node.constant}"
    if not node.quoted and _BARE_WORD.fullmatch(node.value) and not _RESERVED.fullmatch(node.value):
        return node.value
    return quote_plain(node.value)


def _setting(value: str | Decimal | tuple[str, ...]) -> str:
    if isinstance(value, Decimal):
        return _number(value)
    return quote_plain(value) if isinstance(value, str) else _list(map(quote_plain, value))


def _list(items: Iterable[str]) -> str:
    if not (listed := ",".join(items)):
        raise RulesetError("DQDL cannot express an empty list")
    return f"[{listed}]"


def _labels(labels: Iterable[tree.Label]) -> str:
    return f"[{', '.join(map(to_text, labels))}]"


def _rule(node: tree.Rule) -> str:
    parts = [node.type, *map(_parameter, node.parameters)]
    if node.condition is not None:
        parts.append(_condition(node.condition))
    if node.where is not None:
        parts.append(f"where {quote_plain(node.where.value)}")
    if node.labels:
        parts.append(f"labels={_labels(node.labels)}")
    if node.threshold is not None:
        parts.append(f"with threshold {_condition(node.threshold)}")
    if node.type == "Distribution" and node.tags:
        parts.append(f"with {', '.join(map(_listed_tag, node.tags))}")
    else:
        parts.extend(map(to_text, node.tags))
    return " ".join(parts)


def _listed_tag(tag: tree.Tag) -> str:
    """Glue documents this one type's tags as `with bins = 10, rebin = false`."""
    return f"{tag.name} = {tag.value if tag.value in ('true', 'false') else _setting(tag.value)}"


def _composite(node: tree.Composite) -> str:
    if len(node.operands) < 2:
        raise RulesetError("DQDL cannot express a composite of fewer than two rules")
    text = f" {node.operator.upper()} ".join([f"({to_text(operand)})" for operand in node.operands])
    return f"({text}) labels={_labels(node.labels)}" if node.labels else text


def preamble(node: tree.Ruleset) -> Iterable[str]:
    """A line for each section and constant that comes before the rules."""
    for name, settings in (("Metadata", node.metadata), ("DataSources", node.data_sources)):
        if settings:
            yield f"{name} = {{ {', '.join(map(to_text, settings))} }}"
    yield from map(to_text, node.constants)
    if node.default_labels:
        yield f"DefaultLabels = {_labels(node.default_labels)}"


def _sections(node: tree.Ruleset) -> Iterable[str]:
    yield from preamble(node)
    if node.rules or not node.analyzers:
        yield _section("Rules", map(to_text, node.rules))
    if node.analyzers:
        yield _section("Analyzers", map(to_text, node.analyzers))


def _section(name: str, items: Iterable[str]) -> str:
    return f"{name} = [\n" + ",\n".join(INDENT + item for item in items) + "\n]"
