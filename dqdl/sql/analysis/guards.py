"""The expressions that could lose a value, each with the guard that a job's step puts on it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from sqlglot import exp

from dqdl.sql.functions import call
from dqdl.sql.values.amendments import LossGuard, TextCast, amendments
from dqdl.sql.values.casts import cast, is_plain
from dqdl.sql.values.losses import guarded
from dqdl.sql.values.terms import ConstantTerm, Term
from dqdl.sql.values.types import MAX_PRECISION, NAMED, NULL, STRING

CASTS = (*(kind.name for kind in NAMED), "decimal")
PARSERS = ("to_date", "to_timestamp", "to_timestamp_ltz", "unix_timestamp", "to_unix_timestamp")
_TRIES: dict[type[exp.Expr], tuple[Literal["+", "-", "*"], str]] = {
    exp.Add: ("+", "try_add"),
    exp.Sub: ("-", "try_subtract"),
    exp.Mul: ("*", "try_multiply"),
}


def of_cast(node: exp.Expr, operand: exp.Expr, value: Term, result: Term, way_out: str = "try_cast") -> Term:
    source, target = value.type, result.type
    _note_text_cast(node, operand, value, result)
    if not amendments().is_strict or source in (target, NULL) or target == STRING or target.is_nested:
        return result
    if is_plain(source, target):
        return result
    message = f"{target} cannot hold a value that is cast to it; mend such values, or make them null with {way_out}"
    if source.is_numeric and target.is_integral:
        guard = LossGuard("wrap", node, (operand,), target, message)
        return guarded(guard, [value], cast(value, target, checked=True))
    return guarded(LossGuard("null", node, (operand,), target, message, source == STRING), [value], result)


def of_call(node: exp.Anonymous, args: Sequence[Term], result: Term) -> Term:
    name = node.name.lower()
    if name not in (*CASTS, *PARSERS) or not args:
        return result
    if name in CASTS:
        return of_cast(node, node.expressions[0], args[0], result)
    _note_text_cast(node, node.expressions[0], args[0], result)
    if not amendments().is_strict:
        return result
    message = f"{name}() cannot read a value; mend such values, or make them null with try_to_timestamp"
    guard = LossGuard("null", node, (node.expressions[0],), result.type, message, args[0].type == STRING)
    return guarded(guard, args[:1], result)


def _note_text_cast(node: exp.Expr, operand: exp.Expr, value: Term, result: Term) -> None:
    if value.type == STRING and not isinstance(value, ConstantTerm):
        amendments().casts.append(TextCast(node, operand, result.type))


def of_operator(node: exp.Expr, left: Term, right: Term, result: Term) -> Term:
    kind = result.type
    may_overflow = kind.is_integral or kind.precision == MAX_PRECISION
    if type(node) not in _TRIES or not may_overflow or not amendments().is_strict:
        return result
    symbol, way_out = _TRIES[type(node)]
    message = f"{symbol} gives a number too large for {kind}; cast to a wider type, or make it null with {way_out}"
    guard = LossGuard(symbol, node, (node.this, node.expression), kind, message)
    checked = call(way_out, left, right) if kind.is_integral else result
    return guarded(guard, checked.args or [left, right], checked)


def of_sum(node: exp.Expr, result: Term, checked: Term) -> Term:
    message = f"sum() gives a number too large for {result.type}; cast to a decimal, or make it null with try_sum"
    return guarded(LossGuard("sum", node, (), result.type, message), [result], checked)
