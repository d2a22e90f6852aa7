"""The places where a statement reads text in a way that Spark needs help with."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime

import polars as pl
from sqlglot import exp

from dqdl.engines.spark.sql.dates import PARSERS
from dqdl.errors import RuleError
from dqdl.sql.analysis.expressions import unwrapped
from dqdl.sql.functions.registry import SCALARS
from dqdl.sql.parsing import Statement
from dqdl.sql.values import calendar
from dqdl.sql.values.types import BINARY, DATE, STRING, TIMESTAMP, Type

COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.NullSafeEQ, exp.Between, exp.In)
_TO_TIMES = ("date", "timestamp", "to_date", "to_timestamp", "to_timestamp_ltz", "try_to_timestamp")
_ON_TEXT = (exp.Like, exp.ILike, exp.RegexpLike, exp.DPipe, exp.Substring, exp.StrPosition, exp.Overlay, exp.Trim)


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


def as_text(statement: Statement, names: Collection[str], now: datetime) -> list[exp.Column]:
    """Where these columns of dates, named in lower case, go to something that takes text."""
    columns = (node for node in statement.tree.find_all(exp.Column) if node.name.lower() in names)
    return [node for node in columns if _takes_text(_with_parentheses(node), now)]


def other_names(statement: Statement, name: str) -> set[str]:
    """Those that AS gives to a column, in lower case."""
    renamings = [
        (node.name.lower(), alias.alias.lower())
        for alias in statement.tree.find_all(exp.Alias)
        if isinstance(node := unwrapped(alias.this), exp.Column)
    ]
    found = {name}
    while more := {new for old, new in renamings if old in found} - found:
        found |= more
    return found - {name}


def _takes_text(node: exp.Expr, now: datetime) -> bool:
    match parent := node.parent:
        case exp.Cast():
            return parent.to.is_type(*exp.DataType.TEXT_TYPES)
        case exp.In() if node is parent.this:
            return _has_other_spelling(parent.expressions, now)
        case exp.EQ() | exp.NEQ() | exp.NullSafeEQ() | exp.NullSafeNEQ():
            return _has_other_spelling(parent.iter_expressions(), now)
        case exp.Case() if node is parent.this:
            return _has_other_spelling((branch.this for branch in parent.args["ifs"]), now)
        case exp.Anonymous() if parent.name.lower() == "equal_null":
            return _has_other_spelling(parent.expressions, now)
        case exp.Anonymous() if parent.name.lower() == "decode" and len(parent.expressions) > 2:
            return node.index == 0 and _has_other_spelling(parent.expressions[1:-1:2], now)
        case exp.Anonymous() if parent.name.lower() == "nullif" and _has_other_spelling(parent.expressions, now):
            raise RuleError("on Spark, nullif() needs the date written as yyyy-MM-dd")  # or it would give text
        case exp.Anonymous() if parent.name.lower() in PARSERS:
            return len(parent.expressions) == 2
        case exp.Anonymous():
            return parent.name.lower() in ("concat", "concat_ws", "string") or _wanted(node) in (STRING, BINARY)
    return isinstance(parent, _ON_TEXT)


def _has_other_spelling(nodes: Iterable[exp.Expr], now: datetime) -> bool:
    """Whether one is text that Spark cannot read as a date, which `as_spelled` matches with the file's text."""
    texts = [calendar.spelled_out(text, now) for text in map(literal, nodes) if text]
    return bool(texts) and pl.DataFrame({"v": texts}).select(calendar.parse_date(pl.first())).to_series().has_nulls()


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
