"""A column's name in double quotes. Most SQL reads that as the column, but Spark reads it as text."""

from __future__ import annotations

from sqlglot import exp

from dqdl.errors import RuleError
from dqdl.sql.analysis.scope import Scope
from dqdl.sql.functions.registry import AGGREGATES
from dqdl.sql.parser import DOUBLE_QUOTED

_KEYS = (exp.Group, exp.Rollup, exp.Cube, exp.Ordered, exp.Distinct, exp.Window)
_CLOCK = ("current_date", "current_timestamp")


def refuse_quoted_column(text: exp.Literal, scope: Scope) -> None:
    """Refuse a column's name in double quotes where a constant makes no sense. `kind = "country"` is allowed."""
    if text.meta.get(DOUBLE_QUOTED) and _is_column(text.name, scope) and _needs_column(text):
        raise RuleError(
            f'in Spark SQL "{text.name}" is text, not the column; '
            f"write `{text.name}` for the column, or '{text.name}' for the text"
        )


def _is_column(name: str, scope: Scope | None) -> bool:
    if scope is None:
        return False
    return any(each.name == name for each in (*scope.fields, *scope.shadowing)) or _is_column(name, scope.outer)


def _needs_column(node: exp.Expr) -> bool:
    """Whether it is tested, aggregated or made a key, alone or in a constant such as `upper("a")`; or selected bare."""
    is_alone = True
    while (parent := node.parent) is not None:
        if isinstance(parent, exp.Select):  # after UNION, a label needs no alias
            return is_alone and not (isinstance(parent.parent, exp.Union) and parent.arg_key == "expression")
        name = parent.name.lower() if isinstance(parent, exp.Anonymous) else ""
        if isinstance(parent, _KEYS) or name in AGGREGATES:
            return True
        if not _is_constant(parent):
            return False
        if isinstance(parent, exp.Predicate | exp.RegexpLike) or name in ("isnull", "isnotnull"):
            return True
        node, is_alone = parent, is_alone and isinstance(parent, exp.Paren)
    return False


def _is_constant(node: exp.Expr) -> bool:
    return all(part.name.lower() in _CLOCK for part in node.find_all(exp.Identifier, exp.Star, exp.Query))
