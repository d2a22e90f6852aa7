"""How a rule type may be written. Validation, lint and the reference all read this."""

from __future__ import annotations

from enum import Enum, auto
from typing import Literal, NamedTuple

from dqdl.common.immutables import frozen
from dqdl.syntax.tree import Node, Operator


class Role(Enum):
    """What a parameter names."""

    COLUMN = auto()
    ALIAS = auto()
    REGEX = auto()
    SQL = auto()
    PATH = auto()
    TEXT = auto()


class Slot(NamedTuple):
    """A parameter's place. Only the last may repeat."""

    name: str
    role: Role
    optional: bool = False
    repeats: bool = False


class Operands(Enum):
    """A kind of operand. One condition holds one kind, and keywords beside it where they are allowed."""

    NUMBER = auto()  # literals, arithmetic and calls
    TEXT = auto()
    DATE = auto()  # dates, timestamps, now() and times of day
    DURATION = auto()
    SIZE = auto()  # a bare whole number means bytes
    KEYWORD = auto()


class TagSpec(NamedTuple):
    """A `with name = value` that a type takes. `choices` are compared in any letter case."""

    name: str
    kind: Literal["flag", "count", "text", "regex", "zone", "list"]
    choices: tuple[str, ...] = ()


class Bounds(NamedTuple):
    """The values that the compared number can take at all, ends included."""

    lowest: int | None = None
    highest: int | None = None
    whole: bool = False


UNBOUNDED = Bounds()


class Mistake(NamedTuple):
    """What a rule type finds wrong with how it was written."""

    node: Node
    message: str
    help: str | None = None


@frozen
class Signature:
    parameters: tuple[Slot, ...] = ()
    operands: tuple[Operands, ...] = ()  # none: the type takes no condition
    operators: tuple[Operator, ...] = tuple(Operator)
    condition_optional: bool = False
    bounds: Bounds = UNBOUNDED
    where: bool = False
    threshold: bool = False
    tags: tuple[TagSpec, ...] = ()
    row_outcomes: bool = False
    counts_rows: bool = False  # its number may be that of the rows which its filter or query selects
    analyzer_only: bool = False
    in_glue: bool = True

    @property
    def is_analyzer(self) -> bool:
        return self.analyzer_only or bool(self.operands)


COLUMN = Slot("column", Role.COLUMN)
COLUMNS = Slot("column", Role.COLUMN, repeats=True)
REFERENCE = Slot("reference", Role.ALIAS)
NUMERIC = (Operands.NUMBER,)
SHARE = Bounds(0, 1)
COUNT = Bounds(0, whole=True)
NOT_NEGATIVE = Bounds(0)
