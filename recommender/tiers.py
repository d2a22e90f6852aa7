"""What a rule's failure does: it stops a load where that is very probably a fault, and otherwise it warns."""

from __future__ import annotations

from dataclasses import replace
from enum import Enum, auto
from typing import TypeVar

from dqdl.syntax.tree import Composite, Label, Rule

STRAY_SHARE = 0.006  # room for a stray row, and none for one in a hundred
MANY_ROWS = 0.03  # the share from which rows in a new form are no longer strays
MANY_IF_IRREGULAR = 0.3  # the same, where exceptions are a habit and their share comes and goes
FEW_ROWS = 3  # are strays in however small a batch, and as many can be missing from those seen by chance
MOST_EXCEPTIONS = 0.1  # of the rows, for a relation that is worth watching
TELLING_BATCHES = 4  # from so many on, a bound rests on how the batches vary, and not on a prior alone
TELLING_ROWS = 20_000  # so many without an exception show that a column has none
GROSS = 1.6  # times the way to a bound that rests on a prior

TAKE_THRESHOLD = ("ColumnValues", "ColumnDataType")
AS_SHARES = {"IsComplete": "Completeness", "IsUnique": "Uniqueness", "IsPrimaryKey": "Uniqueness"}

_WARNS = (Label("on_fail", "warn"),)

Entry = TypeVar("Entry", Rule, Composite)


class Stops(Enum):
    """When a rule stops a load."""

    ALWAYS = auto()  # one such row is a fault, as a thirteenth month is
    IN_BULK = auto()  # a small breach warns, and a second rule stops a large one
    WITH_HISTORY = auto()  # only batches can show that the metric is steady
    NEVER = auto()


def warning(rule: Entry) -> Entry:
    return replace(rule, labels=_WARNS)


def only_warns(rule: Rule | Composite) -> bool:
    return rule.labels == _WARNS
