"""Calls of aggregate and window functions, with their DISTINCT, FILTER, WITHIN GROUP and OVER."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from sqlglot import exp

from dqdl.errors import RuleError
from dqdl.sql.analysis import guards
from dqdl.sql.analysis.constructs import unsupported
from dqdl.sql.analysis.scope import Scope
from dqdl.sql.functions import call, check_name
from dqdl.sql.functions.registry import AGGREGATES, WINDOW_FUNCTIONS, Over
from dqdl.sql.values.amendments import amendments
from dqdl.sql.values.casts import cast
from dqdl.sql.values.coercion import coerced, sortable
from dqdl.sql.values.terms import ConstantTerm, Term, apply, constant, constant_value
from dqdl.sql.values.texts import as_key
from dqdl.sql.values.types import BIGINT, BOOLEAN, DATE, INT, MICROS, NULL, TIMESTAMP, TINYINT

Analyse = Callable[[exp.Expr, Scope], Term]

_WRAPPERS = (exp.Window, exp.Filter, exp.IgnoreNulls, exp.RespectNulls, exp.WithinGroup)
_GROUPING = ("grouping", "grouping_id")
_COUNTS = ("count", "approx_count_distinct")
_ORDERED_SETS = ("percentile_cont", "percentile_disc")


def is_call(node: exp.Expr) -> bool:
    return isinstance(node, _WRAPPERS) or _name(node) in (*AGGREGATES, *WINDOW_FUNCTIONS, *_GROUPING)


def has_aggregate(node: exp.Expr) -> bool:
    """Whether the expression aggregates the rows of its own query. `sum(x) over ()` does not."""
    for part in node.walk(prune=lambda part: isinstance(part, exp.Query)):
        if _name(part) in AGGREGATES:
            while isinstance(part.parent, _WRAPPERS) and part.arg_key == "this":
                part = part.parent
            if not isinstance(part, exp.Window):
                return True
    return False


def direction(node: exp.Expr) -> str:
    return f"{'DESC' if node.args.get('desc') else 'ASC'} NULLS {'FIRST' if node.args.get('nulls_first') else 'LAST'}"


def analyse_call(node: exp.Expr, scope: Scope, analyse: Analyse) -> Term:
    wrappers: dict[type[exp.Expr], exp.Expr] = {}
    whole = node
    while isinstance(node, _WRAPPERS):
        wrappers[type(node)], node = node, node.this
    if not (name := _name(node)):
        raise unsupported(node)
    args = list(node.expressions)
    if args and isinstance(args[-1], exp.IgnoreNulls | exp.RespectNulls):
        wrappers[type(args[-1])], args[-1] = args[-1], args[-1].this
    if name in _GROUPING:
        return _grouping(name, args, scope)

    window = wrappers.get(exp.Window)
    inner = _argument_scope(name, scope, windowed=window is not None)
    over = Over(ignore_nulls=exp.IgnoreNulls in wrappers)
    if args and isinstance(args[0], exp.Distinct):
        over, args = replace(over, distinct=True), [*args[0].expressions, *args[1:]]
    if where := wrappers.get(exp.Filter):
        over = replace(over, only=coerced(analyse(where.expression.this, inner), BOOLEAN, "FILTER"))
    if (exp.WithinGroup in wrappers) != (name in _ORDERED_SETS):
        raise RuleError(f"WITHIN GROUP goes with {' and '.join(_ORDERED_SETS)}, which need it")
    if within := wrappers.get(exp.WithinGroup):
        order = within.expression.expressions
        over, args = replace(over, descending=bool(order[0].args.get("desc"))), [*(key.this for key in order), *args]
    if window:
        if over.distinct or over.only:
            raise RuleError("a window function cannot have DISTINCT or FILTER")
        over = replace(over, window=_window(name, window, scope, lambda part: analyse(part, inner)))
    if name == "count" and len(args) == 1 and isinstance(args[0], exp.Star):
        terms = [inner.visible(each).load().term for each in inner.fields] if over.distinct else [constant(1, INT)]
    else:
        terms = [analyse(arg, inner) for arg in args]
    if name in _COUNTS:
        terms = list(map(as_key, terms))
    result = (AGGREGATES | WINDOW_FUNCTIONS)[name](name, terms, over)
    if name == "sum" and result.type.is_integral and amendments().is_strict:
        return guards.of_sum(whole, result, AGGREGATES["try_sum"](name, terms, over))
    return result


def _name(node: exp.Expr) -> str:
    return node.name.lower() if isinstance(node, exp.Anonymous) else ""


def _argument_scope(name: str, scope: Scope, *, windowed: bool) -> Scope:
    if name not in AGGREGATES and name not in WINDOW_FUNCTIONS:
        check_name(name)
        raise RuleError(f"{name}() is not an aggregate or window function")
    if windowed:
        if scope.windows is None:
            raise RuleError(f"a window function is not allowed in {scope.clause}")
        return replace(scope, windows=None, clause="a window function")
    if name in WINDOW_FUNCTIONS:
        raise RuleError(f"{name}() needs OVER")
    if scope.groups is None:
        raise RuleError(f"the aggregate {name}() is not allowed in {scope.clause}")
    return scope.ungrouped()


def _grouping(name: str, args: Sequence[exp.Expr], scope: Scope) -> Term:
    groups = scope.groups or {}
    identities = [scope.identity(arg) for arg in args] or list(groups)
    if not groups or any(each not in groups for each in identities) or (name == "grouping" and len(args) != 1):
        raise RuleError(f"{name}() takes columns of GROUP BY")
    kind = TINYINT if name == "grouping" else BIGINT
    keys = [groups[each].carried for each in identities]
    return apply(kind, keys, sql=lambda *parts: f"CAST(grouping({', '.join(parts)}) AS {kind.duckdb})")


def _window(name: str, node: exp.Expr, scope: Scope, analyse: Callable[[exp.Expr], Term]) -> Term:
    """Return what follows OVER, as a term without a value."""
    seen = set()
    while reference := node.text("alias").lower():
        if reference in seen or reference not in (scope.windows or {}):
            raise RuleError(f'no window "{reference}"')
        if any(node.args.get(part) for part in ("partition_by", "order", "spec")):
            raise RuleError("a named window cannot be extended")
        seen.add(reference)
        node = (scope.windows or {})[reference]
    partition = [as_key(analyse(key)) for key in node.args.get("partition_by") or []]
    ordering = node.args["order"].expressions if node.args.get("order") else []
    order = [sortable(analyse(key.this)) for key in ordering]
    if name in WINDOW_FUNCTIONS and not order:
        raise RuleError(f"{name}() needs ORDER BY in its window")
    frame, order = _frame(node.args["spec"], order, analyse) if node.args.get("spec") else ("", order)

    def sql(*keys: str) -> str:
        sorted_by = [f"{key} {direction(how)}" for key, how in zip(keys[len(partition) :], ordering, strict=True)]
        clauses = {"PARTITION BY": keys[: len(partition)], "ORDER BY": sorted_by}
        return " ".join([*(f"{word} {', '.join(items)}" for word, items in clauses.items() if items), frame])

    return apply(NULL, [*partition, *order], sql=sql)


def _frame(spec: exp.Expr, order: list[Term], analyse: Callable[[exp.Expr], Term]) -> tuple[str, list[Term]]:
    kind = spec.text("kind").upper()
    if kind not in ("ROWS", "RANGE"):
        raise unsupported(spec)
    bounds = []
    for end in ("start", "end"):
        bound, side = spec.args.get(end) or "CURRENT ROW", spec.text(f"{end}_side").upper()
        if isinstance(bound, exp.Expr):
            offset = analyse(bound)
            if kind == "RANGE":
                bound, key = _range_offset(offset, order)
            else:
                bound, key = constant_value(coerced(offset, INT, "ROWS"), "a window's bound"), None
            bounds.append((f"{bound} {side}", key))
        else:
            bounds.append((f"{bound.upper()} {side}", None))
    keys = [key for _, key in bounds if key]
    return f"{kind} BETWEEN {bounds[0][0]} AND {bounds[1][0]}", keys[:1] or order


def _range_offset(offset: Term, order: Sequence[Term]) -> tuple[object, Term]:
    """Return the offset as a number, and the sort key in the same unit."""
    if len(order) != 1 or not isinstance(offset, ConstantTerm) or offset.value is None:
        raise RuleError("RANGE with an offset needs a constant, and one ORDER BY key")
    (key,) = order
    if key.type.is_datetime and offset.type.unit in MICROS:
        return offset.value, call("unix_micros", cast(key, TIMESTAMP))
    if key.type == DATE and offset.type.is_integral:
        return offset.value, call("unix_date", key)
    if key.type.is_numeric and offset.type.is_numeric:
        return constant_value(cast(offset, key.type), "the offset"), cast(key, BIGINT) if key.type.is_integral else key
    raise RuleError(f"RANGE over {key.type} with an offset of {offset.type} is not supported")
