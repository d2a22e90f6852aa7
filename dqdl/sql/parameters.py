"""Values for `:name`. They are put into the parsed tree, so no value can be read as SQL."""

from __future__ import annotations

from collections.abc import Mapping
from decimal import Decimal

from sqlglot import exp

from dqdl.common.names import unknown
from dqdl.errors import RuleError
from dqdl.sql.dialect import SPAN
from dqdl.sql.parser import Statement

Parameters = Mapping[str, str | int | float | Decimal | bool]


def bound(statement: Statement, parameters: Parameters) -> Statement:
    def bind(node: exp.Expr) -> exp.Expr:
        if not isinstance(node, exp.Placeholder):
            return node
        value = literal(node)
        value.meta.update({SPAN: node.meta[SPAN]} if SPAN in node.meta else {})
        return value

    def literal(node: exp.Placeholder) -> exp.Expr:
        if node.name not in parameters:
            raise RuleError(unknown("parameter", node.name, parameters))
        value = parameters[node.name]
        if isinstance(value, bool):
            return exp.Boolean(this=value)
        if isinstance(value, str):
            return exp.Literal.string(value)
        number = exp.Literal(this=f"{value:f}" if isinstance(value, Decimal) else str(value), is_string=False)
        # By itself there, a number would be taken for a column's position.
        return exp.Paren(this=number) if isinstance(node.parent, exp.Ordered | exp.Group) else number

    return Statement(statement.tree.transform(bind))
