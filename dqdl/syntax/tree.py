"""A ruleset as immutable values. Spans never take part in equality, and `str(node)` is DQDL text."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from decimal import Decimal
from enum import StrEnum
from typing import Literal, NamedTuple


class Span(NamedTuple):
    """Character offsets into the source text; `end` is exclusive."""

    start: int
    end: int


@dataclass(frozen=True)
class Node:
    span: Span | None = field(default=None, compare=False, repr=False, kw_only=True)

    def __str__(self) -> str:
        from dqdl.syntax.printer import to_text

        return to_text(self)


@dataclass(frozen=True)
class Number(Node):
    value: Decimal


@dataclass(frozen=True)
class Text(Node):
    """A string operand, with its escapes already read. After `matches` it is the regex as written."""

    value: str


@dataclass(frozen=True)
class Keyword(Node):
    name: Literal["NULL", "EMPTY", "WHITESPACES_ONLY"]


@dataclass(frozen=True)
class Date(Node):
    """A quoted date, or a timestamp, in which case `value` is a datetime with a zone."""

    value: date
    text: str


@dataclass(frozen=True)
class TimeOfDay(Node):
    value: time
    text: str


@dataclass(frozen=True)
class Duration(Node):
    amount: int
    unit: Literal["minutes", "hours", "days"]

    @property
    def value(self) -> timedelta:
        return timedelta(**{self.unit: self.amount})


@dataclass(frozen=True)
class Now(Node):
    """`now()`, moved by `offset` in the direction of `sign` where there is one."""

    offset: Duration | None = None
    sign: Literal["+", "-"] = "-"


@dataclass(frozen=True)
class Size(Node):
    amount: int
    unit: Literal["B", "KB", "MB", "GB", "TB"]

    @property
    def bytes(self) -> int:
        return self.amount << 10 * ("B", "KB", "MB", "GB", "TB").index(self.unit)


@dataclass(frozen=True)
class Arithmetic(Node):
    operator: Literal["+", "-", "*", "/"]
    left: Operand
    right: Operand


@dataclass(frozen=True)
class Call(Node):
    """`last`, or a function over its results."""

    function: str
    arguments: tuple[Operand, ...] = ()


@dataclass(frozen=True)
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


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class Parameter(Node):
    """A column, alias, path, regex or query. `constant` is the name that supplied it, if one did."""

    value: str
    constant: str | None = None
    quoted: bool = field(default=True, compare=False)


@dataclass(frozen=True)
class Tag(Node):
    """`with name = value`. A bare `true` or `false` is held as that text."""

    name: str
    value: str | Decimal | tuple[str, ...]


@dataclass(frozen=True)
class Label(Node):
    key: str
    value: str


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class Composite(Node):
    operator: Literal["and", "or"]
    operands: tuple[Rule | Composite, ...]
    labels: tuple[Label, ...] = ()

    def leaves(self) -> Iterator[Rule]:
        for operand in self.operands:
            yield from operand.leaves()


@dataclass(frozen=True)
class Constant(Node):
    """`name = "text"` or `name = [...]`, as written between the quotes: escapes depend on where it is used."""

    name: str
    value: str | tuple[str | Keyword, ...]


@dataclass(frozen=True)
class Setting(Node):
    """An entry of `Metadata` or `DataSources`."""

    key: str
    value: str | tuple[str, ...]


@dataclass(frozen=True)
class Ruleset(Node):
    rules: tuple[Rule | Composite, ...] = ()
    analyzers: tuple[Rule, ...] = ()
    constants: tuple[Constant, ...] = ()
    default_labels: tuple[Label, ...] = ()
    metadata: tuple[Setting, ...] = ()
    data_sources: tuple[Setting, ...] = ()
    name: str | None = field(default=None, compare=False)  # under which it is saved in a catalog

    def leaves(self) -> Iterator[Rule]:
        """Every rule, operand of a composite and analyzer."""
        for item in (*self.rules, *self.analyzers):
            yield from item.leaves()

    def labels_of(self, rule: Rule | Composite) -> dict[str, str]:
        """The default labels, overridden by the rule's own."""
        return {label.key: label.value for label in (*self.default_labels, *rule.labels)}


def children(node: Node) -> tuple[Node, ...]:
    """The rules, conditions and operands directly inside a node."""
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
    """The node and everything that `children` reaches from it, in the order of the text."""
    pending = [node]
    while pending:
        yield (current := pending.pop())
        pending.extend(reversed(children(current)))
