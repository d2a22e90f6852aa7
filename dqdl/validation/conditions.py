"""The operands of a condition: their kinds, and the functions that they call."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from dqdl.rules.conditions import MEMBERSHIP
from dqdl.rules.signature import Mistake, Operands
from dqdl.syntax import strings, tree
from dqdl.syntax.limits import MAX_COUNT
from dqdl.syntax.tree import Condition, Operand, Operator
from dqdl.validation.advice import alternatives, first_word, one_of, regex_mistakes

_KIND_NAMES = {
    Operands.NUMBER: "a number",
    Operands.TEXT: "text",
    Operands.DATE: "a date or time",
    Operands.DURATION: "a duration",
    Operands.SIZE: "a size",
    Operands.KEYWORD: "a keyword",
}
_REDUCERS = ("avg", "median", "min", "max", "sum", "std")
# The fewest and the most arguments, and an example.
_FUNCTIONS: dict[str, tuple[int, int | None, str]] = {
    "last": (0, 1, "last(5)"),
    "abs": (1, 1, "abs(last())"),
    "index": (2, 2, "index(last(5), 0)"),
    **{name: (1, None, f"{name}(last(5))") for name in _REDUCERS},
}
_OTHER_NAMES = {"average": "avg", "mean": "avg", "stddev": "std", "stdev": "std", "today": "now", "now": "now"}


def condition_mistakes(
    condition: Condition, allowed: Sequence[Operands], owner: str, example: str
) -> Iterator[Mistake]:
    """`owner` names what the condition belongs to."""
    values = condition.values
    if condition.operator in (Operator.MATCHES, Operator.NOT_MATCHES):
        if Operands.TEXT not in allowed:
            yield Mistake(condition, f'{owner} does not take "{condition.operator}"', example)
        elif isinstance(values[0], tree.Text):
            yield from regex_mistakes(values[0], values[0].value)
    elif inside := [mistake for value in values for mistake in _expression(value)]:
        yield from inside
    elif wrong := _wrong_kind(condition, allowed, owner, example):
        yield wrong


def _wrong_kind(condition: Condition, allowed: Sequence[Operands], owner: str, example: str) -> Mistake | None:
    first: Operand | None = None
    for value in condition.values:
        kind = _kind(value, allowed)
        if kind not in allowed:
            wanted = alternatives(_KIND_NAMES[each] for each in allowed if each is not Operands.KEYWORD)
            return Mistake(value, f"{owner} takes {wanted}, not {_KIND_NAMES[kind]}", _unquote(value) or example)
        if kind in (Operands.TEXT, Operands.KEYWORD) and condition.operator not in MEMBERSHIP:
            help = _unquote(value) or 'use =, !=, in or matches; a date is written "2025-03-09"'
            return Mistake(value, f'"{condition.operator}" cannot compare with {_KIND_NAMES[kind]}', help)
        if kind is Operands.KEYWORD:
            continue
        first = first or value
        if (first_kind := _kind(first, allowed)) is not kind:
            message = f"one condition cannot mix {_KIND_NAMES[first_kind]} with {_KIND_NAMES[kind]}"
            return Mistake(value, message, _as_text(first) or _as_text(value))
    return None


def _kind(operand: Operand, allowed: Sequence[Operands] = ()) -> Operands:
    match operand:
        case tree.Text():
            return Operands.TEXT
        case tree.Keyword():
            return Operands.KEYWORD
        case tree.Date() | tree.TimeOfDay() | tree.Now():
            return Operands.DATE
        case tree.Duration():
            return Operands.DURATION
        case tree.Size():
            return Operands.SIZE
        case tree.Number(value) if Operands.SIZE in allowed and value >= 0 and value == value.to_integral_value():
            return Operands.SIZE
    return Operands.NUMBER


def _unquote(operand: Operand) -> str | None:
    if isinstance(operand, tree.Text) and re.fullmatch(r"-?[0-9]+(\.[0-9]+)?( [a-zA-Z]+)?", operand.value):
        return f"leave out the quotes: {operand.value}"
    return None


def _as_text(operand: Operand) -> str | None:
    if isinstance(operand, tree.Date | tree.TimeOfDay):
        return f"a backslash makes a date or time plain text: {strings.quote_value(operand.text)}"
    return None


def _expression(operand: Operand) -> Iterator[Mistake]:
    if not isinstance(operand, tree.Arithmetic | tree.Call):
        return
    for node in tree.walk(operand):
        if isinstance(node, tree.Call):
            yield from _call(node)
        elif isinstance(node, tree.Now):
            yield Mistake(operand, "now() can only be moved by a duration, in parentheses", "write (now() - 3 days)")
            return
        elif isinstance(node, tree.Duration | tree.Size):
            yield Mistake(node, f"there is no arithmetic on {_KIND_NAMES[_kind(node)]}")
            return


def _call(call: tree.Call) -> Iterator[Mistake]:
    if call.function not in _FUNCTIONS:
        meant = _OTHER_NAMES.get(call.function.lower())
        help = f"did you mean {meant}?" if meant else one_of(call.function, _FUNCTIONS)
        yield Mistake(first_word(call, call.function), f'unknown function "{call.function}"', help)
        return
    fewest, most, example = _FUNCTIONS[call.function]
    match call.arguments:
        case arguments if len(arguments) < fewest or (most is not None and len(arguments) > most):
            yield Mistake(call, f"wrong number of arguments for {call.function}", f"for example: {example}")
        case (tree.Number(runs),) if call.function == "last" and runs > MAX_COUNT:
            yield Mistake(call, f"last() reaches back at most {MAX_COUNT:,} runs")
