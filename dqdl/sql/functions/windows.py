"""Functions that exist only over a window."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from dqdl.errors import RuleError
from dqdl.sql.functions.registry import WINDOW_FUNCTIONS, Over, function
from dqdl.sql.values.coercion import ANY, coerced
from dqdl.sql.values.terms import Term, constant, constant_value
from dqdl.sql.values.types import DOUBLE, INT

windowed = partial(function, among=WINDOW_FUNCTIONS)

windowed("row_number")(lambda over: over("row_number", INT))
windowed("rank")(lambda over: over("rank", INT))
windowed("dense_rank")(lambda over: over("dense_rank", INT))
windowed("percent_rank")(lambda over: over("percent_rank", DOUBLE))
windowed("cume_dist")(lambda over: over("cume_dist", DOUBLE))
windowed("ntile", INT)(lambda over, count: over("ntile", INT, _positive(count, "ntile()")))


def _positive(count: Term, what: str) -> Term:
    if (constant_value(count, f"the number in {what}") or 0) < 1:
        raise RuleError(f"the number in {what} must be above 0")
    return count


def _nulls(over: Over) -> str:
    return "IGNORE NULLS" if over.ignore_nulls else ""


@windowed("nth_value", ANY, INT)
def nth_value(over: Over, value: Term, place: Term) -> Term:
    return over("nth_value", value.type, value, _positive(place, "nth_value()"), suffix=_nulls(over))


def _neighbour(name: str) -> Callable[..., Term]:
    def build(over: Over, value: Term, offset: Term | None = None, default: Term | None = None) -> Term:
        steps = constant(constant_value(offset, f"the offset of {name}()") if offset else 1, INT)
        fallback = coerced(default, value.type, f"{name}()") if default else constant(None, value.type)
        return over(name, value.type, value, steps, fallback, suffix=_nulls(over))

    return build


windowed("lag", ANY, INT, ANY)(_neighbour("lag"))
windowed("lead", ANY, INT, ANY)(_neighbour("lead"))
