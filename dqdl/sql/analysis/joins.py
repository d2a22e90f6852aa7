"""One join of two relations."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from dqdl.errors import RuleError
from dqdl.sql.analysis.expressions import condition
from dqdl.sql.analysis.scope import Relation, Scope, ScopeField
from dqdl.sql.functions import call
from dqdl.sql.plan import QueryPlan
from dqdl.sql.values.amendments import Coercion, amendments
from dqdl.sql.values.coercion import comparable
from dqdl.sql.values.terms import Term, constant
from dqdl.sql.values.types import BOOLEAN, STRING


def join(left: Relation, right: Relation, node: exp.Join, scope: Scope, plan: QueryPlan) -> Relation:
    is_filter = node.kind in ("SEMI", "ANTI")
    is_known = node.side in ("", "LEFT") if is_filter else node.kind in ("", "INNER", "OUTER", "CROSS")
    if not is_known or node.method not in ("", "NATURAL"):
        raise RuleError(f"{' '.join(filter(None, [node.method, node.side, node.kind]))} JOIN is not supported")
    fields = list(left.fields) if is_filter else [*left.fields, *right.fields]
    if names := _shared_names(left, right) if node.method else [key.name for key in node.args.get("using") or []]:
        pairs = [(_column(left, name), _column(right, name)) for name in names]
        on = call("and", *(_same_key(ours, theirs, node) for ours, theirs in pairs))
        fields = _merged(fields, pairs, node.side)
    elif node.args.get("on"):
        on = condition(node.args["on"], replace(scope, fields=[*left.fields, *right.fields], clause="ON"))
    else:
        on = constant(True, BOOLEAN)
    kind = node.kind if is_filter else node.side or "INNER"
    return Relation(fields, lambda: f"({left.sql()} {kind} JOIN {right.sql()} ON {plan.filter(on)})")


def _same_key(ours: ScopeField, theirs: ScopeField, node: exp.Join) -> Term:
    left, right = ours.load().term, theirs.load().term
    same = call("=", left, right)
    if (left.type == STRING) != (right.type == STRING) and not (left.key or right.key):
        key = exp.column(ours.name, quoted=True)
        key.parent = node
        kind = comparable(left, right, for_equality=True)[0].type
        amendments().key_coercions.append(Coercion(key, kind, is_widened=False))
    return same


def _shared_names(left: Relation, right: Relation) -> list[str]:
    theirs = {each.name for each in right.fields if not each.is_hidden}
    return [each.name for each in left.fields if not each.is_hidden and each.name in theirs]


def _column(side: Relation, name: str) -> ScopeField:
    return Scope(side.fields).resolve([name])[0]


def _merged(
    fields: Sequence[ScopeField], pairs: Sequence[tuple[ScopeField, ScopeField]], side: str
) -> list[ScopeField]:
    """Return the columns after USING, where each key is one column and comes first."""
    if side == "FULL":
        keys = [
            ScopeField.of(ours.name, call("coalesce", ours.load().term, theirs.load().term)) for ours, theirs in pairs
        ]
    else:
        keys = [theirs if side == "RIGHT" else ours for ours, theirs in pairs]
    replaced = {each for pair in pairs for each in pair}
    return [
        *keys,
        *(replace(each, is_hidden=True) if each in replaced else each for each in fields if each not in keys),
    ]
