"""The places where a statement reads text in a way that Spark needs help with."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from datetime import datetime

from sqlglot import exp

from dqdl.sql.analysis.expressions import unwrapped
from dqdl.sql.functions.registry import SCALARS
from dqdl.sql.parser import Statement
from dqdl.sql.values import calendar
from dqdl.sql.values.types import DATE, TIMESTAMP, Type

COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.NullSafeEQ, exp.Between, exp.In)
_TO_TIMES = ("date", "timestamp", "to_date", "to_timestamp", "to_timestamp_ltz", "try_to_timestamp")


def regexes(statement: Statement) -> Iterator[tuple[exp.Expr, exp.Expr]]:
    """Each pattern, with the text that it searches. Spark makes a regex of LIKE too."""
    for node in statement.tree.walk():
        is_call = isinstance(node, exp.Anonymous) and re.fullmatch("rlike|regexp.*|split", node.name.lower())
        if is_call and len(node.expressions) > 1:
            yield unwrapped(node.expressions[1]), node.expressions[0]
        elif isinstance(node, exp.RegexpLike):
            yield unwrapped(node.expression), node.this
        elif isinstance(node, exp.Like | exp.ILike) and (pattern := literal(node.expression)):
            parts = ({"%": ".*", "_": "."}.get(each) or rf"\x{{{ord(each):x}}}" for each in pattern)
            yield exp.Literal.string(rf"(?s)\A{''.join(parts)}\z"), node.this


def times_in_words(statement: Statement, times: Collection[str], now: datetime) -> Iterator[tuple[exp.Literal, str]]:
    """Each word such as 'yesterday' that is sure to be read as a time, and that time. `times` are columns."""
    for node in statement.tree.find_all(exp.Literal):
        if (word := literal(node)) and (time := calendar.spelled_out(word, now)) and time != word:
            operand = _with_parentheses(node)
            beside = operand.parent.iter_expressions() if isinstance(operand.parent, COMPARISONS) else ()
            is_wanted = _wanted(operand) in (DATE, TIMESTAMP) or _is_cast_to_time(operand.parent)
            if is_wanted or any(_is_time(unwrapped(other), times) for other in beside):
                yield node, time


def _is_time(node: exp.Expr, times: Collection[str]) -> bool:
    return node.name.lower() in times if isinstance(node, exp.Column) else _is_cast_to_time(node)


def _is_cast_to_time(node: exp.Expr | None) -> bool:
    if isinstance(node, exp.Anonymous):
        return node.name.lower() in _TO_TIMES and len(node.expressions) == 1
    return isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.TEMPORAL_TYPES)


def _wanted(argument: exp.Expr) -> Type | None:
    """The type that its function casts it to."""
    function = SCALARS.get(argument.parent.name.lower()) if isinstance(argument.parent, exp.Anonymous) else None
    return function.takes[: (argument.index or 0) + 1][-1] if function and function.takes else None


def _with_parentheses(node: exp.Expr) -> exp.Expr:
    while isinstance(node.parent, exp.Paren):
        node = node.parent
    return node


def literal(node: exp.Expr) -> str | None:
    node = unwrapped(node)
    return node.name if node.is_string or isinstance(node, exp.RawString) else None
