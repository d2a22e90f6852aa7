"""In a job's step, a cast or a sum that would lose a value stops the run. Rules keep Spark's null and its wrapping."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from dqdl.errors import RuleError
from dqdl.sql.values.amendments import Coercion, LossGuard, amendments
from dqdl.sql.values.terms import ConstantTerm, Term, apply, on_batches
from dqdl.sql.values.types import STRING, Type

FRACTION = r"\A\s*[+-]?[0-9]*\.[0-9]*[1-9][0-9]*\s*\z"  # the same to Polars and to Java


def guarded(guard: LossGuard, operands: Sequence[Term], result: Term) -> Term:
    """Return `result`, such that it raises where it is null although no operand is. Blank text is no value."""
    found = amendments()
    found.guards.append(guard)

    def check(*columns: pl.Series) -> pl.Series:
        *given, values = columns
        if values.has_nulls():
            lost = values.is_null() & (given[0].str.strip_chars(" ") != "" if guard.reads_text else True)
            for each in given:
                lost &= each.is_not_null()
            if lost.any():
                shown = [each.filter(lost)[0] for each in given]
                value = f" {guard.kind} ".join(map(str, shown)) if len(shown) > 1 else shown[0]
                found.lost[:] = [] if guard.kind == "sum" else [(value, 0)]
                raise RuleError(guard.message)
        return values

    kind, compute = result.type, result.kernel
    if compute and result.args == tuple(operands):  # or each level of `a + b + c` would double the one below
        return apply(
            kind,
            operands,
            lambda *args: on_batches(check, [*args, compute(*args).cast(kind.polars)], kind.polars),
            refuses=True,
        )
    return apply(kind, [*operands, result], lambda *args: on_batches(check, args, kind.polars), refuses=True)


def without_fraction(text: Term, target: Type) -> Term:
    """Return text that a comparison casts to `target`, guarded if a strict statement would cut off its fraction."""
    found = amendments()
    if not (found.is_strict and text.type == STRING and target.is_integral) or isinstance(text, ConstantTerm):
        return text
    if (node := found.nodes.get(text)) is None:
        return text
    message = (
        "text with a fraction is compared with a whole number, which would cut the fraction off; cast it to double"
    )
    whole = apply(STRING, [text], lambda value: pl.when(~value.str.contains(FRACTION)).then(value))
    return guarded(LossGuard("fraction", node, (), target, message), [text], whole)


def read_strictly(text: Term, result: Term) -> Term:
    """Return the cast that a function makes of its argument by itself, guarded if the statement is strict."""
    found = amendments()
    if text.type != STRING or (node := found.nodes.get(text)) is None:
        return result
    if not found.is_strict:
        found.coercions += [] if isinstance(text, ConstantTerm) else [Coercion(node, result.type, is_widened=False)]
        return result
    message = f"text that is no {result.type} would become null; mend such values, or make them null with try_cast"
    return guarded(LossGuard("text", node, (node,), result.type, message, reads_text=True), [text], result)
