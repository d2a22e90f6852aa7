"""A ruleset as immutable values. Spans never take part in equality, and `str(node)` is DQDL text.

That text parses back to an equal tree, and is spelled as Glue takes it wherever Glue can.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import field
from datetime import date, time, timedelta
from decimal import Decimal
from enum import StrEnum
from typing import Literal

from dqdl.common.immutables import frozen
from dqdl.diagnostics import Span
from dqdl.errors import RulesetError
from dqdl.syntax.strings import parse_moment, quote_plain, quote_raw, quote_value

INDENT = "    "

_BARE_WORD = re.compile(r"[A-Za-z_][A-Za-z0-9_.]*")
_RESERVED = re.compile(
    r"and|AND|or|OR|of|OF|not|in|between|matches|where|with|labels|minutes|hours|days|[KMGT]?B"
    r"|NULL|EMPTY|WHITESPACES_ONLY|null|empty|whitespaces_only|Metadata|DataSources|DefaultLabels|Rules|Analyzers"
)


@frozen
class Node:
    span: Span | None = field(default=None, compare=False, repr=False, kw_only=True)

    def __str__(self) -> str:
        return to_text(self)


@frozen
class Number(Node):
    value: Decimal


@frozen
class Text(Node):
    """A string operand, with its escapes already read. After `matches` it is the regex as written."""

    value: str


@frozen
class Keyword(Node):
    name: Literal["NULL", "EMPTY", "WHITESPACES_ONLY"]


@frozen
class Date(Node):
    """A quoted date, or a timestamp, in which case `value` is a datetime with a zone."""

    value: date
    text: str


@frozen
class TimeOfDay(Node):
    value: time
    text: str


@frozen
class Duration(Node):
    amount: int
    unit: Literal["minutes", "hours", "days"]

    @property
    def value(self) -> timedelta:
        return timedelta(**{self.unit: self.amount})


@frozen
class Now(Node):
    """`now()`, moved by `offset` in the direction of `sign` where there is one."""

    offset: Duration | None = None
    sign: Literal["+", "-"] = "-"


@frozen
class Size(Node):
    amount: int
    unit: Literal["B", "KB", "MB", "GB", "TB"]

    @property
    def bytes(self) -> int:
        return self.amount << 10 * ("B", "KB", "MB", "GB", "TB").index(self.unit)


@frozen
class Arithmetic(Node):
    operator: Literal["+", "-", "*", "/"]
    left: Operand
    right: Operand


@frozen
class Call(Node):
    """`last`, or a function over its results."""

    function: str
    arguments: tuple[Operand, ...] = ()


@frozen
class ConstantUse(Node):
    """`$name` in a condition, with the operands that it stands for."""

    name: str
    values: tuple[Operand, ...] = ()


Operand = Number | Text | Keyword | Date | TimeOfDay | Duration | Now | Size | Arithmetic | Call | ConstantUse


class Operator(StrEnum):
    EQUAL = "="
    NOT_EQUAL = "!="
    GREATER = ">"
    AT_LEAST = ">="
    LESS = "<"
    AT_MOST = "<="
    BETWEEN = "between"
    NOT_BETWEEN = "not between"
    IN = "in"
    NOT_IN = "not in"
    MATCHES = "matches"
    NOT_MATCHES = "not matches"


@frozen
class Condition(Node):
    operator: Operator
    operands: tuple[Operand, ...]

    @property
    def values(self) -> tuple[Operand, ...]:
        """The operands, with constants replaced by what they stand for."""
        return tuple(
            value
            for operand in self.operands
            for value in (operand.values if isinstance(operand, ConstantUse) else (operand,))
        )


@frozen
class Parameter(Node):
    """A column, alias, path, regex or query. `constant` is the name that supplied it, if one did."""

    value: str
    constant: str | None = None
    quoted: bool = field(default=True, compare=False)


@frozen
class Tag(Node):
    """`with name = value`. A bare `true` or `false` is held as that text."""

    name: str
    value: str | Decimal | tuple[str, ...]


@frozen
class Label(Node):
    key: str
    value: str


@frozen
class Rule(Node):
    """One rule. An analyzer is a rule with no condition, filter, threshold or labels."""

    type: str
    parameters: tuple[Parameter, ...] = ()
    condition: Condition | None = None
    where: Text | None = None
    threshold: Condition | None = None
    tags: tuple[Tag, ...] = ()
    labels: tuple[Label, ...] = ()

    @property
    def arguments(self) -> tuple[str, ...]:
        return tuple(parameter.value for parameter in self.parameters)

    @property
    def pattern(self) -> Text | None:
        """The regex after `matches` or `not matches`."""
        if self.condition and self.condition.operator in (Operator.MATCHES, Operator.NOT_MATCHES):
            return next(operand for operand in self.condition.operands if isinstance(operand, Text))
        return None

    def tag(self, name: str) -> str | Decimal | tuple[str, ...] | None:
        return next((tag.value for tag in self.tags if tag.name == name), None)

    def leaves(self) -> Iterator[Rule]:
        yield self


@frozen
class Composite(Node):
    operator: Literal["and", "or"]
    operands: tuple[Rule | Composite, ...]
    labels: tuple[Label, ...] = ()

    def leaves(self) -> Iterator[Rule]:
        for operand in self.operands:
            yield from operand.leaves()


@frozen
class Constant(Node):
    """`name = "text"` or `name = [...]`, as written between the quotes: escapes depend on where it is used."""

    name: str
    value: str | tuple[str | Keyword, ...]
    end: int = field(default=0, compare=False, repr=False)  # of its value in the text; the span is of its name


@frozen
class Setting(Node):
    """An entry of `Metadata` or `DataSources`."""

    key: str
    value: str | tuple[str, ...]


@frozen
class Ruleset(Node):
    rules: tuple[Rule | Composite, ...] = ()
    analyzers: tuple[Rule, ...] = ()
    constants: tuple[Constant, ...] = ()
    default_labels: tuple[Label, ...] = ()
    metadata: tuple[Setting, ...] = ()
    data_sources: tuple[Setting, ...] = ()
    name: str | None = field(default=None, compare=False)  # under which it is saved in a catalog

    def leaves(self) -> Iterator[Rule]:
        """Yield every rule, operand of a composite and analyzer."""
        for item in (*self.rules, *self.analyzers):
            yield from item.leaves()

    def labels_of(self, rule: Rule | Composite) -> dict[str, str]:
        """Return the default labels, overridden by the rule's own."""
        return {label.key: label.value for label in (*self.default_labels, *rule.labels)}


def children(node: Node) -> tuple[Node, ...]:
    """Return the rules, conditions and operands directly inside a node."""
    match node:
        case Rule():
            return tuple(condition for condition in (node.condition, node.threshold) if condition is not None)
        case Composite() | Condition():
            return node.operands
        case Arithmetic():
            return node.left, node.right
        case Call():
            return node.arguments
        case Now(Duration() as offset):
            return (offset,)
        case Ruleset():
            return node.rules + node.analyzers
    return ()


def walk(node: Node) -> Iterator[Node]:
    """Yield the node and everything that `children` reaches from it, in the order of the text."""
    pending = [node]
    while pending:
        yield (current := pending.pop())
        pending.extend(reversed(children(current)))


def read_moment(written: str, span: Span | None = None) -> Date | TimeOfDay:
    """Return the node for text that `is_moment`. Raises ValueError if there is no such day or time."""
    value = parse_moment(written)
    return TimeOfDay(value, written, span=span) if isinstance(value, time) else Date(value, written, span=span)


def to_text(node: Node) -> str:
    """Return a node's DQDL. Raises RulesetError if DQDL cannot express it, as with a name that ends in a backslash."""
    match node:
        case Rule():
            return _rule(node)
        case Composite():
            return _composite(node)
        case Ruleset():
            return "".join(f"{section}\n" for section in _sections(node))
        case Parameter():
            return _parameter(node)
        case Condition():
            return _condition(node)
        case Tag(name, value):
            return f"with {name} = {_setting(value)}"
        case Label(key, value):
            return f"{quote_plain(key)}={quote_plain(value)}"
        case Setting(key, value):
            return f"{quote_plain(key)}: {_setting(value)}"
        case Constant(name, str(written)):
            return f"{name} = {quote_raw(written)}"
        case Constant(name, items):
            return f"{name} = {_list(quote_raw(item) if isinstance(item, str) else item.name for item in items)}"
        case _:
            return _operand(node)


def _operand(node: Node) -> str:
    match node:
        case Number(value):
            return _number(value)
        case Text(value):
            return quote_value(value)
        case Keyword(name):
            return name
        case Date(_, text) | TimeOfDay(_, text):
            return f'"{text}"'
        case Duration(amount, unit) | Size(amount, unit):
            return f"{amount} {unit}"
        case Now(offset, sign):
            return "now()" if offset is None else f"(now() {sign} {_operand(offset)})"
        case Arithmetic():
            return _arithmetic(node)
        case Call(function, arguments):
            return f"{function}({','.join(map(_operand, arguments))})"
        case ConstantUse(name):
            return f"${name}"
    raise TypeError(f"{type(node).__name__} is not part of a ruleset")


def _number(value: Decimal) -> str:
    if not value.is_finite():
        raise RulesetError(f"DQDL cannot express the number {value}")
    return f"{value:f}"


def _arithmetic(node: Arithmetic) -> str:
    """Write arithmetic for Glue, which works from left to right: only a left side as tight goes without parentheses."""
    left, right = _operand(node.left), _operand(node.right)
    if isinstance(node.left, Arithmetic) and node.left.operator in "+-" and node.operator in "*/":
        left = f"({left})"
    if isinstance(node.right, Arithmetic):
        right = f"({right})"
    return f"{left} {node.operator} {right}"


def _condition(node: Condition) -> str:
    match node.operator, node.operands:
        case Operator.MATCHES | Operator.NOT_MATCHES, (Text(pattern),):
            return f"{node.operator} {quote_raw(pattern)}"
        case Operator.IN | Operator.NOT_IN, (ConstantUse(name),):
            return f"{node.operator} ${name}"
        case Operator.IN | Operator.NOT_IN, operands:
            return f"{node.operator} {_list(map(_operand, operands))}"
        case _:
            return f"{node.operator} {' and '.join(map(_operand, node.operands))}"


def _parameter(node: Parameter) -> str:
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


def _labels(labels: Iterable[Label]) -> str:
    return f"[{', '.join(map(to_text, labels))}]"


def _rule(node: Rule) -> str:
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


def _listed_tag(tag: Tag) -> str:
    """Write a tag as in `with bins = 10, rebin = false`, which Glue documents for this one type."""
    return f"{tag.name} = {tag.value if tag.value in ('true', 'false') else _setting(tag.value)}"


def _composite(node: Composite) -> str:
    if len(node.operands) < 2:
        raise RulesetError("DQDL cannot express a composite of fewer than two rules")
    text = f" {node.operator.upper()} ".join([f"({to_text(operand)})" for operand in node.operands])
    return f"({text}) labels={_labels(node.labels)}" if node.labels else text


def preamble(node: Ruleset) -> Iterable[str]:
    """Yield a line for each section and constant that comes before the rules."""
    for name, settings in (("Metadata", node.metadata), ("DataSources", node.data_sources)):
        if settings:
            yield f"{name} = {{ {', '.join(map(to_text, settings))} }}"
    yield from map(to_text, node.constants)
    if node.default_labels:
        yield f"DefaultLabels = {_labels(node.default_labels)}"


def _sections(node: Ruleset) -> Iterable[str]:
    yield from preamble(node)
    if node.rules or not node.analyzers:
        yield _section("Rules", map(to_text, node.rules))
    if node.analyzers:
        yield _section("Analyzers", map(to_text, node.analyzers))


def _section(name: str, items: Iterable[str]) -> str:
    return f"{name} = [\n" + ",\n".join(INDENT + item for item in items) + "\n]"
