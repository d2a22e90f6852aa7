"""Changes to runs of a statement's tokens, which may lie inside each other."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from sqlglot import exp

from dqdl.errors import RuleError
from dqdl.sql.analysis.constructs import spelling
from dqdl.sql.dialect import SPAN

Span = tuple[int, int]  # where the first token and the last start


class Rewrite(NamedTuple):
    """`change` is given the text of the span and then that of each of its `parts`, with inner changes made."""

    span: Span
    change: Callable[..., str]
    parts: Sequence[Span] = ()


def span_of(node: exp.Expr) -> Span:
    return _own_span(node, "this")[0], _own_span(node, "expression")[1]


def _own_span(node: exp.Expr, side: str) -> Span:
    """Of the node or, for an operator, of the operand at that end."""
    while SPAN not in node.meta and isinstance(node, exp.Binary):
        node = node.args[side]
    if SPAN in node.meta:
        first, last = node.meta[SPAN]
        return first, last
    raise RuleError(f'on Spark, the SQL "{spelling(node)[:60]}" is not supported here')


def applied(rewrites: Sequence[Rewrite], written: Mapping[int, str]) -> str:
    """Return the SQL, from what is `written` for each token by its start. Of equal spans, the later goes outside."""
    places = {start: place for place, start in enumerate(written)}
    texts = list(written.values())

    def run(span: Span) -> slice:
        return slice(places[span[0]], places[span[1]] + 1)

    for span, change, parts in sorted(rewrites, key=lambda each: each.span[1] - each.span[0]):
        old = texts[run(span)]
        new = change("".join(old), *("".join(texts[run(part)]) for part in parts))
        texts[run(span)] = [f" {new} ", *[""] * (len(old) - 1)]
    return "".join(texts)
