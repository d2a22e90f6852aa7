"""Subqueries inside expressions."""

from __future__ import annotations

from collections.abc import Sequence

from sqlglot import exp

from dqdl.errors import RuleError
from dqdl.sql.analysis.scope import Relation, Scope
from dqdl.sql.values.amendments import OddMatch, amendments
from dqdl.sql.values.coercion import common_type, unified
from dqdl.sql.values.terms import Term, apply
from dqdl.sql.values.texts import as_common_key, as_keys
from dqdl.sql.values.types import BOOLEAN, NULL, STRING


def scalar(node: exp.Subquery, scope: Scope) -> Term:
    relation = _relation(node, scope)
    if len(relation.fields) != 1:
        raise RuleError(f"a subquery used as a value must select one column, not {len(relation.fields)}")
    value = relation.fields[0].load().at(relation.fields[0].item)
    return apply(
        value.type, [value], sql=lambda column: f"SELECT {column} FROM ({relation.sql()}) AS q", operation=("standard",)
    )


def exists(node: exp.Exists, scope: Scope) -> Term:
    relation = _relation(node.this, scope)
    return apply(BOOLEAN, [], sql=lambda: f"EXISTS ({relation.sql()})", operation=("standard",))


def contains(node: exp.In, values: Sequence[Term], scope: Scope) -> Term:
    """Return the term for IN with a subquery. As in Spark, IN and NOT IN give false where the standard gives null."""
    relation = _relation(node.args["query"], scope)
    if len(relation.fields) != len(values):
        raise RuleError(f"IN has {len(values)} on its left, but its subquery selects {len(relation.fields)} columns")
    selected = [field.load().at(field.item) for field in relation.fields]
    pairs = [_matched(node, place, pair) for place, pair in enumerate(zip(values, selected, strict=True))]

    def sql(*parts: str) -> str:
        found = f"({', '.join(parts[::2])}) IN (SELECT {', '.join(parts[1::2])} FROM ({relation.sql()}) AS q)"
        return f"coalesce({found}, {is_negated(node)})"

    return apply(BOOLEAN, [term for pair in pairs for term in pair], sql=sql, operation=("standard",))


def _matched(node: exp.In, place: int, pair: Sequence[Term]) -> list[Term]:
    """Return both sides as one type. An odd value equals only the same text; as a null, it would void NOT IN."""
    pair = as_keys(pair)
    if not any(term.key for term in pair) or any(term.type in (STRING, NULL) for term in pair):
        return unified(pair, "IN")
    found, common = amendments(), common_type([term.type for term in pair], "IN")
    ours, theirs = (found.uses.get(term) if term.key else None for term in pair)
    found.matches.append(OddMatch(node, place, common, ours, theirs))
    return [as_common_key(term, common) for term in pair]


def is_negated(node: exp.Expr) -> bool:
    negated = False
    while isinstance(node.parent, exp.Not | exp.Paren | exp.And | exp.Or):
        node = node.parent
        negated ^= isinstance(node, exp.Not)
    return negated


def _relation(node: exp.Expr, scope: Scope) -> Relation:
    if scope.subquery is None:
        raise RuleError(f"a subquery is not allowed in {scope.clause}")
    return scope.subquery(node, scope)
