"""Conditions, shares and names in plain English, from which each rule type makes its sentence."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from decimal import Decimal

from dqdl.syntax import tree
from dqdl.syntax.tree import Condition, Operand, Operator

_MOST_LISTED = 8
_BOUNDS = {
    Operator.EQUAL: "{}",
    Operator.GREATER: "more than {}",
    Operator.AT_LEAST: "at least {}",
    Operator.LESS: "less than {}",
    Operator.AT_MOST: "at most {}",
    Operator.BETWEEN: "more than {} and less than {}",  # "between" would suggest that the ends are allowed
    Operator.NOT_BETWEEN: "at most {} or at least {}",
}
_TIME_BOUNDS = _BOUNDS | {
    Operator.GREATER: "later than {}",
    Operator.AT_LEAST: "no earlier than {}",
    Operator.LESS: "earlier than {}",
    Operator.AT_MOST: "no later than {}",
    Operator.BETWEEN: "later than {} and earlier than {}",
    Operator.NOT_BETWEEN: "no later than {} or no earlier than {}",
}
_KEYWORDS = {"NULL": "missing", "EMPTY": "empty", "WHITESPACES_ONLY": "only spaces"}
_ARITHMETIC = {"+": "plus", "-": "minus", "*": "times", "/": "divided by"}
_REDUCERS = {"avg": "average", "min": "lowest", "max": "highest", "std": "standard deviation"}
_SQL_WORDS = {
    "is not null": "is present",
    "is null": "is missing",
    "not in": "is none of",
    "in": "is one of",
    "=": "is",
    "==": "is",
    "<>": "is not",
    "!=": "is not",
    ">": "is more than",
    ">=": "is at least",
    "<": "is less than",
    "<=": "is at most",
}
_SQL_PIECE = re.compile(
    r"""('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`)"""
    r"""|\s*(\bis (?:not )?null\b|\b(?:not )?in(?= ?\()|[-<>=!]*[<>=])\s*""",
    re.IGNORECASE | re.DOTALL,
)
_TAKES_AN = re.compile(r"(?!eu|one|u[^aeioun][aeiou]|uni|ur[il]|uu|utc|utm)[aeiou]|hour", re.IGNORECASE)


def series(words: Sequence[str], conjunction: str = "and") -> str:
    """Return "a, b and c", with a count in place of the end of a long list."""
    if len(words) > _MOST_LISTED:
        words = [*words[: _MOST_LISTED - 1], f"{len(words) - _MOST_LISTED + 1:,} others"]
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def with_article(name: str) -> str:
    return f"{'an' if _TAKES_AN.match(name) else 'a'} {name}"


def as_written(number: Decimal) -> str:
    """Return a number with no separators, as befits a column's value, which may be a year or an id."""
    return f"{number:f}"


def quantity(number: Decimal) -> str:
    return f"{number:,f}"


def percent(number: Decimal) -> str:
    whole, _, fraction = f"{number:%}".removesuffix("%").partition(".")
    return f"{whole}.{fraction}".rstrip("0").rstrip(".") + "%"


def bound(condition: Condition | None, number: Callable[[Decimal], str] = quantity) -> str:
    """Return what completes "The value is ...", such as "at least 5"."""
    if condition is None:
        return "measured"
    operator, words = condition.operator, [_operand(value, number) for value in condition.values]
    if operator in (Operator.MATCHES, Operator.NOT_MATCHES):
        return f"{'' if operator is Operator.MATCHES else 'not '}written in the pattern {words[0]}"
    if operator is Operator.IN:
        return series(words, "or")
    if operator in (Operator.NOT_IN, Operator.NOT_EQUAL):
        return f"not {words[0]}" if len(words) == 1 else f"none of {series(words)}"
    is_time = any(isinstance(value, tree.Date | tree.TimeOfDay | tree.Now) for value in condition.values)
    return (_TIME_BOUNDS if is_time else _BOUNDS)[operator].format(*words)


def how_many(condition: Condition | None, noun: str) -> str:
    """Return a count of things, such as "at least 5 rows" or "no rows"."""
    if is_exactly(condition, 0):
        return f"no {noun}s"
    words = bound(condition).replace("less than", "fewer than")
    if condition and (not is_fixed(condition) or condition.operator in (Operator.NOT_EQUAL, Operator.NOT_IN)):
        return f"a number of {noun}s that is {bound(condition)}"
    return f"{words} {noun}{'' if words.rpartition(' ')[2] == '1' else 's'}"


def share_of(condition: Condition | None, noun: str, one: str, many: str) -> str:
    """Return a sentence on a share: "Every row has ..." from `one`, or "At least 95% of rows have ..." from `many`."""
    if condition is None or is_exactly(condition, 1) or condition == Condition(Operator.AT_LEAST, _only(1)):
        return f"Every {noun} {one}"
    if is_exactly(condition, 0):
        return f"No {noun} {one}"
    if not is_fixed(condition):
        return f"The share of {noun}s that {many} is {bound(condition)}"
    words = f"{'exactly ' if condition.operator is Operator.EQUAL else ''}{bound(condition, percent)}"
    return f"{words[0].upper()}{words[1:]} of {noun}s {many}"


def ratio(condition: Condition | None, ours: str, theirs: str) -> str:
    """Return a sentence that compares two measures by their quotient."""
    if is_exactly(condition, 1):
        return f"The {ours} equals the {theirs}"
    if condition and is_fixed(condition):
        return f"The {ours} is {bound(condition, percent)} of the {theirs}"
    return f"The {ours}, divided by the {theirs}, is {bound(condition)}"


def is_fixed(condition: Condition) -> bool:
    return all(isinstance(value, tree.Number) for value in condition.values)


def is_exactly(condition: Condition | None, number: int) -> bool:
    return condition == Condition(Operator.EQUAL, _only(number))


def predicate(sql: str) -> str:
    """Return an SQL condition, laid out with single spaces, with words for its comparisons."""

    def in_words(piece: re.Match[str]) -> str:
        words = _SQL_WORDS.get((piece[2] or "").lower())
        return f" {words} " if words else piece[0]

    return _SQL_PIECE.sub(in_words, sql).replace(" )", ")").replace("  ", " ").strip()


def _only(number: int) -> tuple[Operand, ...]:
    return (tree.Number(Decimal(number)),)


def _operand(operand: Operand, number: Callable[[Decimal], str]) -> str:
    match operand:
        case tree.Number(value):
            return number(value)
        case tree.Text(value):
            return f'"{value}"' if value else "empty"
        case tree.Keyword(name):
            return _KEYWORDS[name]
        case tree.Date(_, text) | tree.TimeOfDay(_, text):
            return text
        case tree.Duration(amount, unit):
            return f"{amount:,} {unit[:-1] if amount == 1 else unit}"
        case tree.Now(offset, sign):
            return f"{_operand(offset, number)} {'ago' if sign == '-' else 'from now'}" if offset else "now"
        case tree.Arithmetic(symbol, left, right):
            first, second = (
                f"({_operand(side, number)})" if isinstance(side, tree.Arithmetic) else _operand(side, number)
                for side in (left, right)
            )
            return f"{first} {_ARITHMETIC[symbol]} {second}"
        case tree.Call("last", () | (tree.Number(1),)):
            return "that of the previous run"
        case tree.Call("last", (length,)):
            return f"the last {_operand(length, quantity)} runs"
        case tree.Call("index", (source, tree.Number(position))):
            return f"number {quantity(position + 1)}, from the newest, of {_operand(source, number)}"
        case tree.Call("abs", (argument,)):
            return f"the size of ({_operand(argument, number)})"
        case tree.Call(function, arguments):
            return f"the {_REDUCERS.get(function, function)} of {series([_operand(a, number) for a in arguments])}"
    return str(operand)
